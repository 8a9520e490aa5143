// What /proc says of other processes.
#pragma once

#include <sys/types.h>

#include <vector>

namespace warpmeter {

// Whether it is stopped by a signal.
bool is_stopped(pid_t pid);

// Whether any of its threads is running, or waiting for a CPU or a disk.
bool is_busy(pid_t pid);

// The process and all that descend from it, each before its children.
std::vector<pid_t> process_tree(pid_t root);

}  // namespace warpmeter
