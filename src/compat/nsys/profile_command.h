// `warpmeter nsys profile`: profiles a program, and writes the files that nsys would write.
#pragma once

#include "base/text.h"

namespace warpmeter::compat::nsys {

int profile_command(const Words& arguments);

}  // namespace warpmeter::compat::nsys
