// A profile as a single report.
#pragma once

#include "report/profile.h"

namespace warpmeter::report {

// The pid of each process. Where two had the same one, the later gets one that no other has.
std::unordered_map<ProcessId, std::uint32_t> distinct_pids(const Profile& profile);

// A temporary report with all that the profile would read, on its one clock and with those pids.
Database merge(const Profile& profile, std::string name);

}  // namespace warpmeter::report
