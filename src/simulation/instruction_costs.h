// What each instruction of a launch takes of the SM and of the memory system, on average.
#pragma once

#include "simulation/caches.h"

namespace warpmeter::simulation {

// Where an instruction goes once it has issued.
enum class Route : std::uint8_t {
  fixed_latency,  // down a pipe of its scheduler
  queued,         // through a queue to a slow pipe of its scheduler
  wgmma,          // likewise, and it completes in a group
  shared_queue,   // to L1, through the queue that ncu's MIO throttle is named for
  global_queue,   // likewise, and then through that of its LG throttle
  bulk_copy,      // to the TMA
  barrier,
  exit,
};

// Times are in SM cycles. Those of L2 and DRAM are of this SM's share of them.
struct InstructionCost {
  Route route = Route::fixed_latency;
  Pipe pipe = Pipe::issue;
  double pipe_cycles = 0;        // of one scheduler's part of the pipe
  double latency = 0;            // until its result is ready, if it hits in L1 and nothing queues
  Wait wait = Wait::arithmetic;  // what a wait for it counts as

  double l1_cycles = 0;
  double l2_cycles = 0;
  double dram_cycles = 0;
  double contention_cycles = 0;  // of the one slice of L2 that serves its atomics' busiest line
  double l1_miss_chance = 0;     // that any of its sectors misses
  double l2_miss_chance = 0;
  double first_miss_chance = 1;  // as in SiteTraffic
  unsigned sharers = 1;          // the warps of a block that read the same lines
  double dram_sectors = 0;
  double missed_lines = 1;  // these two are for when it misses
  double missed_sectors = 1;
  double dram_load = 0;  // the share of the launch for which DRAM is busy

  bool is_store = false;     // nothing waits for it but a fence
  bool joins_group = false;  // of cp.async, of wgmma or of the TMA's stores
  bool ends_group = false;
  bool delays_exit = false;  // its warp cannot exit until it is done, even if the result is unused
  bool is_fence = false;
  double branch_cycles = 0;  // for which it holds its warp, taken or not
  // BAR defers its blocking: the warp runs on, up to the first instruction for which this is true.
  bool waits_for_barrier = true;

  [[nodiscard]] bool passes_l1() const {
    return route == Route::global_queue || route == Route::shared_queue;
  }
};

// The result is parallel to `launch.instructions`, and `traffic` to `launch.sites`.
std::vector<InstructionCost> instruction_costs(const TracedLaunch& launch,
                                               std::span<const SiteTraffic> traffic);

}  // namespace warpmeter::simulation
