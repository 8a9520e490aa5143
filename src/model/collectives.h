// The record of a call to NCCL. model/context.h explains `fields`.
#pragma once

#include "model/context.h"

namespace warpmeter {

// A rank entered a collective, a send or a receive.
struct Collective {
  static constexpr std::string_view table = "collectives";
  Instant time;
  ThreadId thread;
  StringId operation;                  // as NCCL names it, without the prefix: "AllReduce"
  StringId communicator;               // the same text on every rank of the communicator
  std::optional<std::uint32_t> rank;   // within the communicator
  std::optional<std::uint32_t> ranks;  // the communicator's size
  // For all-gather and reduce-scatter, the part of one rank.
  std::optional<std::uint64_t> bytes;
  // The number of collectives that this rank had entered on the communicator before, inside the
  // capture window or not. Sends and receives have none.
  std::optional<std::uint64_t> sequence;
  std::optional<std::uint32_t> peer;
  std::uint32_t correlation = 0;  // that of its kernel's launch, if another tool's file gives it

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("thread", self.thread);
    visit("operation", self.operation);
    visit("communicator", self.communicator);
    visit("rank", self.rank);
    visit("ranks", self.ranks);
    visit("bytes", self.bytes);
    visit("sequence", self.sequence);
    visit("peer", self.peer);
    visit("correlation", self.correlation);
  }
};

}  // namespace warpmeter
