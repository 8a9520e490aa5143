// Follows NCCL's communicators and collectives through the payloads of its NVTX ranges.
#pragma once

#include <mutex>
#include <unordered_map>

#include "collector/nvtx/payload.h"
#include "model/collectives.h"

namespace warpmeter::collector {

struct NcclCall {
  std::string_view operation;
  std::uint64_t communicator = 0;  // NCCL's hash; 0 before 2.25, which does not give it
  Collective collective;           // without its time, thread and strings
};

// It runs on the program's threads, inside the capture window or not: only there is the order of
// calls known when several threads use a communicator.
class NcclCalls {
 public:
  static constexpr std::string_view domain = "NCCL";

  // Takes the payload that a range named `function` began or ended with. Returns the call if it is
  // a collective, a send or a receive.
  std::optional<NcclCall> follow(std::string_view function, const Payload& payload);

 private:
  struct Communicator {
    std::optional<std::uint32_t> rank;
    std::optional<std::uint32_t> ranks;
    std::uint64_t collectives = 0;
  };
  struct Parameters;

  void note_creation(const Parameters& parameters);
  Communicator* find_or_add(std::uint64_t hash);

  std::mutex mutex_;  // guards the members below
  std::unordered_map<std::uint64_t, Communicator> communicators_;
  std::optional<std::uint64_t> first_device_;
  // The ranks of a communicator share its hash, so the calls of several in one process cannot be
  // told apart.
  bool has_several_ranks_ = false;
};

}  // namespace warpmeter::collector
