// The schedulers and the load and store unit act in the order of their clocks, and every other unit
// serves first come, first served.

#include "simulation/sm_timing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simulation/mbarrier_waits.h"
#include "simulation/pending_results.h"
#include "simulation/scheduler.h"
#include "simulation/wait_tally.h"
#include "simulation/warp_clock.h"
#include "simulation/warp_paths.h"

namespace warpmeter::simulation {
namespace {

// Waves beyond `min_waves` are simulated only while they fit in this many instructions.
constexpr double wave_budget = 100'000;
// Loops are cut short to fit in this many. It is larger, since shorter loops starve young warps
// less.
constexpr double loop_budget = 1'000'000;
constexpr double min_waves = 3;
constexpr double max_waves = 24;
constexpr double max_bulk_loads = 10'000;  // in a block, whatever the counts say

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double taken_branch_cycles = 9;
constexpr double max_wait_in_turn = 4;  // a warp that waits for longer loses its turn
constexpr double block_launch_cycles = 550;
constexpr double min_block_interval = 110;  // from the start of one block on an SM to the next
// In a grid of many waves, the blocks of an SM are out of step by about this much.
constexpr double block_stagger_cycles = 800;
// The SM starts without the kernel's code, and without each line of its constants. LDC has a cache
// of its own for those, and only the use of its result waits for a miss there.
constexpr double first_miss_cycles = 320;
constexpr double constant_miss_cycles = 105;
// Later instructions are prefetched, but the first warp to run one still waits this long for it.
constexpr double first_fetch_cycles = 3;

struct Warp {
  std::vector<std::uint32_t> path;
  std::size_t position = 0;
  double time = 0;                                // its waits up to here have been recorded
  std::vector<std::pair<WaitKey, double>> waits;  // since it last issued
  std::optional<double> clock_at_issue;           // what the WarpClock read then
  double keeps_turn_until = 0;
  std::optional<std::uint32_t> barrier;  // one that it has reached and that is still closed
  Pending barrier_release;
  PendingResults results;
  std::optional<std::uint32_t> allowed_copies;  // groups, if its last instruction waited for some
  double bulk_loads_needed = 0;                 // how many of its block's it has waited for

  [[nodiscard]] std::uint32_t next() const { return path[position]; }
  [[nodiscard]] bool is_at_end() const { return position + 1 == path.size(); }

  // The wait belongs to the instruction that it is to issue next.
  void wait_until(double end, Wait wait, std::uint32_t awaited) {
    if (end <= time) return;
    waits.emplace_back(WaitKey{next(), wait, awaited}, end - time);
    time = end;
  }
};

struct ThreadBlock {
  double start = 0;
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
               loop_budget / static_cast<double>(extent.simulated * warps_per_block_)),
        cold_start_scale_(static_cast<double>(extent.simulated) / static_cast<double>(extent.all)),
        blocks_to_start_(extent.simulated),
        warps_(extent.resident * warps_per_block_),
        statuses_(warps_.size()),
        blocks_(extent.resident),
        memory_(launch, costs_, cold_start_scale_),
        load_store_unit_(memory_),
        fetched_at_(instructions_.size()),
        waits_(instructions_) {
    for (std::size_t scheduler = 0; scheduler < schedulers; ++scheduler)
      schedulers_.emplace_back(load_store_unit_.queues(scheduler));
  }

  std::map<WaitKey, double> run() && {
    const double stagger =
        blocks_to_start_ > blocks_.size() ? block_stagger_cycles : min_block_interval;
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      start_block(block, stagger * static_cast<double>(block));
    for (;;) {
      Scheduler& scheduler = *std::ranges::min_element(schedulers_, {}, &Scheduler::wakes_at);
      const double now = scheduler.wakes_at();
      if (load_store_unit_.dispatches_at() < now) {
        dispatch();
      } else if (now == never) {
        return scaled_waits();
      } else if (const auto warp = scheduler.choose(statuses_)) {
        issue(*warp, now);
      }
    }
  }

 private:
  Scheduler& scheduler_of(std::size_t warp) { return schedulers_[warp % schedulers]; }
  ThreadBlock& block_of(std::size_t warp) { return blocks_[warp / warps_per_block_]; }

  void start_block(std::size_t block, double earliest) {
    const double time = std::max(earliest, starts_block_at_);
    starts_block_at_ = time + min_block_interval;
    // The last blocks of the simulation get no more of the SM if the launch has others after them.
    if (blocks_to_start_ > 0 || cold_start_scale_ < 1)
      clock_.add_warps(time, static_cast<int>(warps_per_block_));
    if (blocks_to_start_ == 0) return;
    const auto seed = static_cast<std::uint32_t>(--blocks_to_start_);
    blocks_[block] = {.start = time};
    memory_.start_block(block);
    for (std::uint32_t rank = 0; rank < warps_per_block_; ++rank) {
      const std::size_t index = block * warps_per_block_ + rank;
      warps_[index] = {.path = paths_.path(seed, rank), .time = time};
      if (warps_[index].path.empty()) {
        clock_.add_warps(time, -1);
        continue;
      }
      ++blocks_[block].running;
      scheduler_of(index).add(index);
      await_operands(index);
    }
  }

  // Returns false if it is not yet known for how long.
  bool wait_for(Warp& warp, const std::optional<Pending>& pending) {
    if (pending)
      warp.wait_until(pending->ready, costs_[pending->instruction].wait, pending->instruction);
    return pending.has_value();
  }

  void tally_waits(Warp& warp, double now) {
    double waited = 0;
    for (const auto& [key, cycles] : warp.waits) waited += cycles;
    const double reading = clock_.read(now);
    const auto earlier = std::exchange(warp.clock_at_issue, reading);
    const double rate = earlier ? (reading - *earlier) / waited : clock_.rate();
    for (const auto& [key, cycles] : warp.waits) waits_.add(key, cycles, rate);
    warp.waits.clear();
    waits_.count_execution(warp.next());
  }

  void issue(std::size_t index, double now) {
    Warp& warp = warps_[index];
    const std::uint32_t number = warp.next();
    const InstructionCost& cost = costs_[number];
    warp.wait_until(scheduler_of(index).accepts_at(cost), cost.wait, number);
    warp.wait_until(now, Wait::arithmetic, number);
    tally_waits(warp, now);
    if (warp.is_at_end()) return finish(index);
    if (cost.route == Route::barrier) arrive_at_barrier(index);
    if (cost.passes_l1()) {
      load_store_unit_.push(index % schedulers, {index, number, cost.route}, now);
      warp.results.count_queued(instructions_[number], 1);
    } else {
      note_results(index, number, execute(index, now));
    }
    advance(warp);
    await_operands(index);
  }

  void dispatch() {
    const double now = load_store_unit_.dispatches_at();
    const MemoryRequest request = load_store_unit_.pop();
    warps_[request.warp].results.count_queued(instructions_[request.instruction], -1);
    note_results(request.warp, request.instruction,
                 memory_.request(now, request.instruction, request.warp));
    scheduler_of(request.warp).wake_by(now);
    if (statuses_[request.warp].next == nullptr) await_operands(request.warp);
  }

  Service execute(std::size_t index, double now) {
    const std::uint32_t number = warps_[index].next();
    const InstructionCost& cost = costs_[number];
    Service service = scheduler_of(index).execute(now, cost);
    if (instructions_[number].reads_new_constants && instructions_[number].opcode == "LDC") {
      service.done = std::max(service.done, fetched_at_[number].value() + cost.latency +
                                                cold_start_scale_ * constant_miss_cycles);
    }
    if (cost.route == Route::wgmma) {
      service.done = std::max(service.done, memory_.read_operands(now, number) + cost.latency);
    } else if (cost.route == Route::bulk_copy && cost.is_store) {
      service.done = memory_.bulk_copy(now, number);
    } else if (cost.route == Route::bulk_copy) {
      ThreadBlock& block = block_of(index);
      start_bulk_loads(block, ++block.bulk_loads_issued, number, now);
    }
    return service;
  }

  // Makes the block's loads number at least `count`.
  void start_bulk_loads(ThreadBlock& block, std::size_t count, std::uint32_t number, double now) {
    while (block.bulk_loads.size() < count) {
      Pending load{memory_.bulk_copy(now, number), number};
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

  void note_results(std::size_t index, std::uint32_t number, const Service& service) {
    Pending result{service.done, number};
    if (mbarrier_waits_.is_wait[number]) result.include(next_bulk_loads(index, service.accepted));
    warps_[index].results.note(instructions_[number], costs_[number], number, service, result);
  }

  // Moves on from the instruction that has just issued. A taken branch and a wait for wgmma keep
  // the time that they cause, and other instructions pass it to the next.
  void advance(Warp& warp) {
    const std::uint32_t number = warp.next();
    const TracedInstruction& instruction = instructions_[number];
    const double stalled = warp.time + std::max(instruction.stall, 1U);
    const bool jumps = warp.path[warp.position + 1] != number + 1;
    const bool awaits_products = instruction.pending_groups && instruction.opcode == "WARPGROUP";
    if (jumps) warp.wait_until(stalled, Wait::other, number);
    if (awaits_products) wait_for(warp, warp.results.await_products(*instruction.pending_groups));
    ++warp.position;
    warp.wait_until(stalled, Wait::arithmetic, warp.next());
    warp.wait_until(
        stalled + std::max(jumps ? taken_branch_cycles : 0, costs_[number].branch_cycles),
        Wait::other, number);
    warp.allowed_copies = awaits_products ? std::nullopt : instruction.pending_groups;
    warp.keeps_turn_until = instruction.yields ? 0 : warp.time + max_wait_in_turn;
  }

  void await_cold_caches(Warp& warp) {
    std::optional<double>& fetched_at = fetched_at_[warp.next()];
    if (!fetched_at) {
      const TracedInstruction& instruction = instructions_[warp.next()];
      const double code = warp.position == 0 ? first_miss_cycles : first_fetch_cycles;
      const double constants =
          instruction.reads_new_constants && instruction.opcode != "LDC" ? constant_miss_cycles : 0;
      fetched_at = warp.time + cold_start_scale_ * (code + constants);
    }
    warp.wait_until(*fetched_at, Wait::other, warp.next());
  }

  // Offers the warp to its scheduler for when its next instruction can issue. If that is not yet
  // known, it is called again when a barrier opens or one of the warp's requests is dispatched.
  void await_operands(std::size_t index) {
    Warp& warp = warps_[index];
    const InstructionCost& cost = costs_[warp.next()];
    statuses_[index] = {};
    if (warp.allowed_copies && !wait_for(warp, warp.results.await_copies(*warp.allowed_copies)))
      return;
    await_cold_caches(warp);
    if (cost.waits_for_barrier) {
      if (warp.barrier) return;
      wait_for(warp, warp.barrier_release);
    }
    if (!wait_for(warp, warp.results.operands(instructions_[warp.next()], cost))) return;
    if (warp.is_at_end() && !wait_for(warp, warp.results.drain())) return;
    statuses_[index] = {block_of(index).start, warp.time, &cost, warp.time < warp.keeps_turn_until};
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
    clock_.add_warps(time, -1);
    std::erase(block.at_barrier, index);
    --block.running;
    release_barrier(block, time);
    if (block.running == 0) start_block(index / warps_per_block_, time + block_launch_cycles);
  }

  [[nodiscard]] std::map<WaitKey, double> scaled_waits() const {
    std::map<WaitKey, double> waits;
    for (const auto& [key, cycles] : waits_.scaled()) {
      const auto retry = mbarrier_waits_.retry_branches.find(key.instruction);
      const bool retries = retry != mbarrier_waits_.retry_branches.end() &&
                           costs_[key.awaited].route == Route::bulk_copy;
      waits[{retries ? retry->second : key.instruction, key.wait, key.awaited}] += cycles;
    }
    return waits;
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
  double starts_block_at_ = 0;  // the next one, at the earliest
  std::vector<Warp> warps_;
  std::vector<WarpStatus> statuses_;  // parallel to `warps_`
  std::vector<ThreadBlock> blocks_;
  MemoryPipeline memory_;
  LoadStoreUnit load_store_unit_;
  std::vector<Scheduler> schedulers_;

  std::vector<std::optional<double>> fetched_at_;  // by instruction
  WaitTally waits_;
  WarpClock clock_;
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
      std::clamp(wave_budget / std::max(per_wave, 1.0), min_waves, max_waves));
  return {resident, std::min(blocks, waves * resident), blocks};
}

}  // namespace

std::map<WaitKey, double> simulate_sm(const TracedLaunch& traced,
                                      std::span<const SiteTraffic> traffic) {
  return SmSimulation(traced, traffic, extent_of(traced)).run();
}

}  // namespace warpmeter::simulation
