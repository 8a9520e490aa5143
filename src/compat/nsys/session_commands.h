// The subcommands of `warpmeter nsys` that control a running `nsys launch` or `nsys profile`.
#pragma once

#include "base/text.h"

namespace warpmeter::compat::nsys {

int start_command(const Words& arguments);
int stop_command(const Words& arguments);
int cancel_command(const Words& arguments);
int shutdown_command(const Words& arguments);
int sessions_command(const Words& arguments);

}  // namespace warpmeter::compat::nsys
