// The members of NCCL's communicators, from the recorded calls that create and destroy them. For a
// communicator that was split from another, NCCL gives the rank and size only at its end.
#pragma once

#include <map>

#include "report/profile.h"

namespace warpmeter::analysis {

struct Communicator {
  struct Member {
    std::uint32_t rank = 0;
    std::optional<Instant> created;
  };

  std::uint32_t ranks = 0;
  std::map<ProcessId, Member> members;
};

// The key is the text of Collective::communicator.
using Communicators = std::map<std::string, Communicator, std::less<>>;

Communicators read_communicators(const report::Profile& profile);

inline bool is_of_nccl(const report::Profile& profile, const NvtxEvent& event) {
  return event.domain && profile.text(event.domain) == "NCCL";
}

}  // namespace warpmeter::analysis
