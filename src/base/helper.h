// Runs a short-lived program of our own, and takes what it prints.
#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/environment.h"

namespace warpmeter {

// Both of its streams. It is killed after `limit`. Throws SystemError if it cannot be started.
std::string output_of(const std::vector<std::string>& command, const Variables& added, Nanos limit);

}  // namespace warpmeter
