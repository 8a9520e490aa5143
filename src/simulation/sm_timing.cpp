// The schedulers issue in the order of their clocks, and every unit serves first come, first
// served. Each instruction's mean time in the simulation is then multiplied by its exact count.

#include "simulation/sm_timing.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "simulation/mbarrier_waits.h"
#include "simulation/memory_pipeline.h"
#include "simulation/scheduler.h"
#include "simulation/warp_paths.h"

namespace warpmeter::simulation {
namespace {

constexpr double instruction_budget = 300'000;  // for the whole simulation
constexpr double min_waves = 3;
constexpr double max_waves = 24;
constexpr double max_bulk_loads = 10'000;  // in a block, whatever the counts say

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double register_read_cycles = 16;
constexpr double taken_branch_cycles = 8;
constexpr double block_launch_cycles = 500;
// In a grid of many waves, the blocks of an SM are out of step by about this much.
constexpr double block_stagger_cycles = 1000;
// The SM starts without the kernel's code, and then without its parameters. Each miss takes this.
constexpr double first_miss_cycles = 250;
// Later instructions are prefetched, but the first warp to run one still waits this long for it.
constexpr double first_fetch_cycles = 5;

// When an earlier instruction's result will be ready.
struct Pending {
  double ready = 0;
  std::uint32_t instruction = 0;

  void include(const Pending& other) {
    if (other.ready > ready) *this = other;
  }
};

// cp.async, wgmma and the TMA's stores complete in groups.
struct Groups {
  Pending open;
  std::deque<Pending> committed;
};

struct Warp {
  std::vector<std::uint32_t> path;
  std::size_t position = 0;
  double time = 0;                       // its waits up to here have been recorded
  std::optional<std::uint32_t> barrier;  // one that it has reached and that is still closed
  Pending barrier_release;
  std::array<Pending, sass::scoreboard_count> scoreboards;
  Groups copies;
  Groups products;
  Pending stores;                // to global memory, for which a fence waits
  double bulk_loads_needed = 0;  // how many of its block's it has waited for

  [[nodiscard]] std::uint32_t next() const { return path[position]; }
};

struct ThreadBlock {
  double start = 0;
  double drained = 0;  // it keeps its slot until L1 has accepted all its accesses
  std::size_t running = 0;
  std::vector<std::size_t> at_barrier;
  // Each entry is when one of the TMA's loads, and all before it, will have arrived. Those beyond
  // the issued ones were started early, by a warp that needed them.
  std::vector<Pending> bulk_loads;
  std::size_t bulk_loads_issued = 0;
};

// How much of a launch is simulated, in thread blocks of one SM.
struct Extent {
  std::uint64_t resident = 0;
  std::uint64_t simulated = 0;
  std::uint64_t all = 0;
};

class SmSimulation {
 public:
  SmSimulation(const TracedLaunch& launch, std::span<const SiteTraffic> traffic, Extent extent)
      : instructions_(launch.instructions),
        costs_(instruction_costs(launch, traffic)),
        mbarrier_waits_(find_mbarrier_waits(launch, costs_)),
        warps_per_block_(launch.launch.warps_per_block),
        paths_(instructions_,
               instruction_budget / static_cast<double>(extent.simulated * warps_per_block_)),
        cold_start_scale_(static_cast<double>(extent.simulated) / static_cast<double>(extent.all)),
        blocks_to_start_(extent.simulated),
        warps_(extent.resident * warps_per_block_),
        statuses_(warps_.size()),
        blocks_(extent.resident),
        fetched_at_(instructions_.size()),
        executions_(instructions_.size()),
        waits_(instructions_.size()) {}

  std::map<WaitKey, double> run() && {
    const double stagger = blocks_to_start_ > blocks_.size() ? block_stagger_cycles : 0;
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      start_block(block, stagger * static_cast<double>(block));
    for (;;) {
      Scheduler& scheduler = *std::ranges::min_element(schedulers_, {}, &Scheduler::wakes_at);
      const double now = scheduler.wakes_at();
      if (now == never) return scaled_waits();
      if (const auto warp = scheduler.choose(statuses_)) issue(*warp, now);
    }
  }

 private:
  Scheduler& scheduler_of(std::size_t warp) { return schedulers_.at(warp % schedulers); }
  ThreadBlock& block_of(std::size_t warp) { return blocks_[warp / warps_per_block_]; }

  void start_block(std::size_t block, double time) {
    if (blocks_to_start_ == 0) return;
    const auto seed = static_cast<std::uint32_t>(--blocks_to_start_);
    blocks_[block] = {.start = time};
    for (std::uint32_t rank = 0; rank < warps_per_block_; ++rank) {
      const std::size_t index = block * warps_per_block_ + rank;
      warps_[index] = {.path = paths_.path(seed, rank), .time = time};
      if (warps_[index].path.empty()) continue;
      ++blocks_[block].running;
      scheduler_of(index).add(index);
      await_operands(index);
    }
  }

  // The wait belongs to the instruction that the warp is to issue next.
  void wait_until(Warp& warp, double time, Wait wait, std::uint32_t awaited) {
    if (time <= warp.time) return;
    waits_[warp.next()][{wait, awaited}] += time - warp.time;
    warp.time = time;
  }

  void wait_for(Warp& warp, const Pending& pending) {
    wait_until(warp, pending.ready, costs_[pending.instruction].wait, pending.instruction);
  }

  void issue(std::size_t index, double now) {
    Warp& warp = warps_[index];
    const std::uint32_t number = warp.next();
    const InstructionCost& cost = costs_[number];
    wait_until(warp, scheduler_of(index).accepts_at(cost), cost.wait, number);
    wait_until(warp, now, Wait::arithmetic, number);
    const Service service = execute(index, now);
    Pending result{service.done, number};
    if (mbarrier_waits_.is_wait[number]) result.include(next_bulk_loads(index, now));
    const double reads = std::max(service.accepted, service.holds_registers_until);
    note_results(warp, {reads + register_read_cycles, number}, result);
    ++executions_[number];
    if (cost.route == Route::barrier) arrive_at_barrier(index);
    if (warp.position + 1 == warp.path.size()) return finish(index);
    advance(warp);
    await_operands(index);
  }

  Service execute(std::size_t index, double now) {
    const std::uint32_t number = warps_[index].next();
    const InstructionCost& cost = costs_[number];
    if (cost.passes_l1()) {
      const Service service = memory_.request(now, cost);
      scheduler_of(index).hold_memory_queue_until(cost, service.accepted);
      block_of(index).drained = std::max(block_of(index).drained, service.accepted);
      return service;
    }
    Service service = scheduler_of(index).execute(now, cost);
    if (cost.route == Route::wgmma) {
      service.done = std::max(service.done, memory_.read_operands(now, cost) + cost.latency);
    } else if (cost.route == Route::bulk_copy && cost.is_store) {
      service.done = memory_.bulk_copy(now, cost);
    } else if (cost.route == Route::bulk_copy) {
      ThreadBlock& block = block_of(index);
      start_bulk_loads(block, ++block.bulk_loads_issued, number, now);
    }
    return service;
  }

  // Makes the block's loads number at least `count`.
  void start_bulk_loads(ThreadBlock& block, std::size_t count, std::uint32_t number, double now) {
    while (block.bulk_loads.size() < count) {
      Pending load{memory_.bulk_copy(now, costs_[number]), number};
      if (!block.bulk_loads.empty()) load.include(block.bulk_loads.back());
      block.bulk_loads.push_back(load);
    }
  }

  // Paths are made up, so the warp that issues a load may be late, or may never do so. A warp that
  // needs such a load therefore starts it.
  Pending next_bulk_loads(std::size_t index, double now) {
    ThreadBlock& block = block_of(index);
    double& needed = warps_[index].bulk_loads_needed;
    needed = std::min(needed + mbarrier_waits_.copies_per_wait, max_bulk_loads);
    const auto count = static_cast<std::size_t>(std::lround(needed));
    start_bulk_loads(block, count, mbarrier_waits_.usual_copy, now);
    return count > 0 ? block.bulk_loads[count - 1] : Pending{};
  }

  void note_results(Warp& warp, const Pending& registers_read, const Pending& result) {
    const TracedInstruction& instruction = instructions_[warp.next()];
    const InstructionCost& cost = costs_[warp.next()];
    Groups& groups = cost.route == Route::wgmma ? warp.products : warp.copies;
    if (cost.joins_group) groups.open.include(result);
    if (cost.is_store && cost.wait == Wait::global_memory) warp.stores.include(result);
    if (instruction.read_scoreboard < sass::scoreboard_count)
      warp.scoreboards.at(instruction.read_scoreboard).include(registers_read);
    if (instruction.write_scoreboard < sass::scoreboard_count)
      warp.scoreboards.at(instruction.write_scoreboard)
          .include(cost.ends_group ? groups.open : result);
    if (cost.ends_group) groups.committed.push_back(groups.open);
  }

  // Moves on from the instruction that has just issued. As in ncu's samples, a taken branch and a
  // wait for wgmma keep the time that they cause, and other instructions pass it to the next.
  void advance(Warp& warp) {
    const std::uint32_t number = warp.next();
    const TracedInstruction& instruction = instructions_[number];
    const double stalled = warp.time + std::max(instruction.stall, 1U);
    const bool jumps = warp.path[warp.position + 1] != number + 1;
    const bool awaits_products = instruction.pending_groups && instruction.opcode == "WARPGROUP";
    if (jumps) wait_until(warp, stalled, Wait::other, number);
    if (awaits_products) await_groups(warp, warp.products, instruction);
    ++warp.position;
    wait_until(warp, stalled, Wait::arithmetic, warp.next());
    if (jumps) wait_until(warp, stalled + taken_branch_cycles, Wait::other, number);
    if (!awaits_products) await_groups(warp, warp.copies, instruction);
  }

  void await_groups(Warp& warp, Groups& groups, const TracedInstruction& instruction) {
    for (; instruction.pending_groups && groups.committed.size() > *instruction.pending_groups;
         groups.committed.pop_front())
      wait_for(warp, groups.committed.front());
  }

  void await_code(Warp& warp) {
    std::optional<double>& fetched_at = fetched_at_[warp.next()];
    if (!fetched_at)
      fetched_at = warp.time + cold_start_scale_ *
                                   (warp.position == 0 ? first_miss_cycles : first_fetch_cycles);
    wait_until(warp, *fetched_at, Wait::other, warp.next());
  }

  // Offers the warp to its scheduler for when its next instruction can issue.
  void await_operands(std::size_t index) {
    Warp& warp = warps_[index];
    const InstructionCost& cost = costs_[warp.next()];
    statuses_[index] = {};
    await_code(warp);
    if (cost.waits_for_barrier) {
      if (warp.barrier) return;
      wait_for(warp, warp.barrier_release);
    }
    Pending latest;
    for (unsigned scoreboard = 0; scoreboard < sass::scoreboard_count; ++scoreboard) {
      if ((instructions_[warp.next()].wait_mask >> scoreboard & 1U) != 0)
        latest.include(warp.scoreboards.at(scoreboard));
    }
    if (cost.is_fence) latest.include(warp.stores);
    wait_for(warp, latest);
    if (cost.reads_constants)
      wait_until(warp, 2 * first_miss_cycles * cold_start_scale_, Wait::other, warp.next());
    statuses_[index] = {block_of(index).start, warp.time, &cost};
    scheduler_of(index).wake_by(warp.time);
  }

  void arrive_at_barrier(std::size_t index) {
    Warp& warp = warps_[index];
    warp.barrier = warp.next();
    block_of(index).at_barrier.push_back(index);
    release_barrier(block_of(index), warp.time);
  }

  void release_barrier(ThreadBlock& block, double time) {
    if (block.at_barrier.size() < block.running) return;
    for (const std::size_t index : std::exchange(block.at_barrier, {})) {
      Warp& warp = warps_[index];
      const std::uint32_t barrier = std::exchange(warp.barrier, std::nullopt).value_or(0);
      warp.barrier_release = {time + costs_[barrier].latency, barrier};
      if (statuses_[index].next == nullptr) await_operands(index);
    }
  }

  void finish(std::size_t index) {
    ThreadBlock& block = block_of(index);
    const double time = warps_[index].time;
    scheduler_of(index).remove(index);
    std::erase(block.at_barrier, index);
    --block.running;
    release_barrier(block, time);
    if (block.running == 0)
      start_block(index / warps_per_block_, std::max(time, block.drained) + block_launch_cycles);
  }

  // How many of the real executions each simulated one stands for.
  [[nodiscard]] double scale_of(std::uint32_t number) const {
    return static_cast<double>(instructions_[number].warps) / std::max(executions_[number], 1.0);
  }

  [[nodiscard]] std::uint32_t waiting_place(std::uint32_t number, std::uint32_t awaited) const {
    const auto retry = mbarrier_waits_.retry_branches.find(number);
    const bool retries =
        retry != mbarrier_waits_.retry_branches.end() && costs_[awaited].route == Route::bulk_copy;
    return retries ? retry->second : number;
  }

  // Loops are cut short, so a loop's first wait for something before it must not be multiplied by
  // the trips that were left out. An instruction that no simulated warp ran is rare, and gets the
  // time of its own issue.
  [[nodiscard]] std::map<WaitKey, double> scaled_waits() const {
    std::map<WaitKey, double> scaled;
    for (std::uint32_t number = 0; number < instructions_.size(); ++number) {
      for (const auto& [cause, cycles] : waits_[number]) {
        const auto& [wait, awaited] = cause;
        scaled[{waiting_place(number, awaited), wait, awaited}] +=
            cycles * std::min(scale_of(number), scale_of(awaited));
      }
      if (executions_[number] == 0)
        scaled[{number, Wait::arithmetic, number}] =
            scale_of(number) * (1 + instructions_[number].stall);
    }
    return scaled;
  }

  const std::vector<TracedInstruction>& instructions_;
  const std::vector<InstructionCost> costs_;
  const MbarrierWaits mbarrier_waits_;
  const std::size_t warps_per_block_;
  const WarpPaths paths_;
  // Waits for cold caches come once in a launch, so they must not grow when the times are scaled
  // up.
  const double cold_start_scale_;

  std::uint64_t blocks_to_start_;
  std::vector<Warp> warps_;
  std::vector<WarpStatus> statuses_;  // parallel to `warps_`
  std::vector<ThreadBlock> blocks_;
  std::array<Scheduler, schedulers> schedulers_;
  MemoryPipeline memory_;

  std::vector<std::optional<double>> fetched_at_;  // these three are by instruction
  std::vector<double> executions_;
  std::vector<std::map<std::pair<Wait, std::uint32_t>, double>> waits_;
};

Extent extent_of(const TracedLaunch& traced) {
  const ModelledLaunch& launch = traced.launch;
  const std::uint64_t blocks = (launch.blocks + launch.sm_count - 1) / launch.sm_count;
  const std::uint64_t resident = std::min<std::uint64_t>(blocks, launch.blocks_per_sm);
  double per_wave = 0;
  for (const TracedInstruction& instruction : traced.instructions)
    per_wave += static_cast<double>(instruction.warps) * static_cast<double>(resident) /
                static_cast<double>(launch.blocks);
  const auto waves = static_cast<std::uint64_t>(
      std::clamp(instruction_budget / std::max(per_wave, 1.0), min_waves, max_waves));
  return {resident, std::min(blocks, waves * resident), blocks};
}

}  // namespace

std::map<WaitKey, double> simulate_sm(const TracedLaunch& traced,
                                      std::span<const SiteTraffic> traffic) {
  return SmSimulation(traced, traffic, extent_of(traced)).run();
}

}  // namespace warpmeter::simulation
