// Runs other programs that we need, without a shell. They are looked for on the path.
#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/environment.h"

namespace warpmeter {

// Both of its streams. It is killed after `limit`. Throws SystemError if it cannot be started.
std::string output_of(const std::vector<std::string>& command, const Variables& added, Nanos limit);

// Starts a program that may outlive us, with none of our streams. False if it cannot be started.
bool start_detached(std::vector<std::string> command);

}  // namespace warpmeter
