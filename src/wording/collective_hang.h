// The sentences for a job that hangs in NCCL.
#pragma once

#include "report/profile.h"

namespace warpmeter::wording {

// Returns printable text, such as "Rank 2 has not entered collective 6 of communicator 0xabc, an
// AllReduce of 4,096 bytes, in which ranks 0 and 1 wait." It is empty if no rank was left waiting.
std::string describe_collective_hang(const report::Profile& profile);

}  // namespace warpmeter::wording
