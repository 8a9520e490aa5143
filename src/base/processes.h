// The state of other processes, read from /proc.
#pragma once

#include <sys/types.h>

#include <vector>

namespace warpmeter {

// Whether the process is stopped by a signal.
bool is_stopped(pid_t pid);

// Whether any thread of the process is running, or is waiting for a CPU or a disk.
bool is_busy(pid_t pid);

// Returns the process and all its descendants, with each parent before its children.
std::vector<pid_t> process_tree(pid_t root);

}  // namespace warpmeter
