// `warpmeter nsys status`: nsys's check of the CPU environment, followed by a check of the GPUs.
#pragma once

#include <functional>

#include "base/text.h"

namespace warpmeter::compat::nsys {

// `check_gpus` prints the second part. The exit status is 0, whatever it finds.
int status_command(const Words& arguments, const std::function<void()>& check_gpus);

}  // namespace warpmeter::compat::nsys
