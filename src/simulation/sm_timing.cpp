// Warps advance in the order of their clocks, and every unit serves them first come, first served.
// Each instruction's mean time in the simulation is then multiplied by its exact count.

#include "simulation/sm_timing.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>
#include <random>
#include <utility>

#include "simulation/instruction_costs.h"
#include "simulation/warp_paths.h"

namespace warpmeter::simulation {
namespace {

constexpr double instruction_budget = 80'000;  // for the whole simulation
constexpr double min_waves = 3;
constexpr double max_waves = 24;

// These are fitted to ncu's PC samples on an H100. Times are in SM cycles.
constexpr double l2_latency = 300;  // these two are on top of a hit in L1
constexpr double dram_latency = 620;
constexpr double latency_spread = 0.25;  // the share of a miss's time that is random
constexpr double register_read_cycles = 10;
constexpr double taken_branch_cycles = 4;
constexpr double block_launch_cycles = 500;
// In a grid of many waves, the blocks of an SM are out of step by about this much.
constexpr double block_stagger_cycles = 600;
constexpr std::size_t pipe_queue_depth = 2;
constexpr std::size_t l1_queue_depth = 96;
// L1 stops taking requests while L2 or DRAM is this far behind.
constexpr double max_read_backlog = 8000;
constexpr double max_write_backlog = 3000;

// A unit that serves one request at a time, behind a queue with `depth` places.
class Unit {
 public:
  explicit Unit(std::size_t depth = 1) : starts_(depth) {}

  // The earliest time at which the queue has room.
  [[nodiscard]] double has_room_at() const { return starts_[oldest_]; }
  [[nodiscard]] double free_at() const { return free_at_; }
  // Returns the time at which the service ends.
  double serve(double arrival, double cycles) {
    starts_[oldest_] = std::max(arrival, free_at_);
    free_at_ = starts_[oldest_] + cycles;
    oldest_ = (oldest_ + 1) % starts_.size();
    return free_at_;
  }

 private:
  std::vector<double> starts_;  // a ring: when each of the latest requests left the queue
  std::size_t oldest_ = 0;
  double free_at_ = 0;
};

// When an earlier instruction's result will be ready.
struct Pending {
  double ready = 0;
  std::uint32_t instruction = 0;

  void include(const Pending& other) {
    if (other.ready > ready) *this = other;
  }
};

// cp.async and wgmma complete in groups.
struct Groups {
  Pending open;
  std::deque<Pending> committed;
};

struct Warp {
  // An instruction passes these in turn. The warp yields to earlier ones whenever time passes.
  enum class Stage : std::uint8_t { operands, unit, scheduler };

  std::vector<std::uint32_t> path;
  std::size_t position = 0;
  Stage stage = Stage::operands;
  double time = 0;
  double served = 0;         // when the unit has finished with the instruction
  double extra_latency = 0;  // what its misses add
  std::array<Pending, sass::scoreboard_count> scoreboards;
  Groups copies;
  Groups products;
  Pending stores;  // to global memory, for which a fence waits
};

struct ThreadBlock {
  std::size_t running = 0;
  std::vector<std::size_t> at_barrier;
};

class SmSimulation {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a capture must always give the same answer.
  SmSimulation(const TracedLaunch& launch, std::span<const SiteTraffic> traffic,
               std::uint64_t resident_blocks, std::uint64_t blocks)
      : instructions_(launch.instructions),
        costs_(instruction_costs(launch, traffic)),
        warps_per_block_(launch.launch.warps_per_block),
        blocks_to_start_(blocks),
        paths_(instructions_, instruction_budget / static_cast<double>(blocks * warps_per_block_)),
        warps_(resident_blocks * warps_per_block_),
        blocks_(resident_blocks),
        executions_(instructions_.size()),
        waits_(instructions_.size()) {
    for (std::size_t pipe = 0; pipe < schedulers * pipe_count; ++pipe)
      queues_.emplace_back(pipe_queue_depth);
  }

  std::map<WaitKey, double> run() && {
    const double stagger = blocks_to_start_ > blocks_.size() ? block_stagger_cycles : 0;
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      start_block(block, stagger * static_cast<double>(block));
    while (!ready_.empty()) {
      const std::size_t warp = ready_.top().second;
      ready_.pop();
      step(warp);
    }
    return scaled_waits();
  }

 private:
  void start_block(std::size_t block, double time) {
    if (blocks_to_start_ == 0) return;
    const auto seed = static_cast<std::uint32_t>(--blocks_to_start_);
    blocks_[block].running = warps_per_block_;
    for (std::uint32_t rank = 0; rank < warps_per_block_; ++rank) {
      const std::size_t warp = block * warps_per_block_ + rank;
      warps_[warp] = {.path = paths_.path(seed, rank), .time = time};
      ready_.emplace(time, warp);
    }
  }

  // The standard distributions differ between libraries, and the engine does not.
  double uniform() { return std::ldexp(static_cast<double>(random_()), -32); }

  void wait_until(Warp& warp, double time, Wait wait, std::uint32_t awaited) {
    if (time <= warp.time) return;
    if (warp.position < warp.path.size()) {
      auto& waits = waits_[warp.path[warp.position]];
      waits[{wait, awaited}] += time - warp.time;
    }
    warp.time = time;
  }

  void wait_for(Warp& warp, const Pending& pending) {
    wait_until(warp, pending.ready, costs_[pending.instruction].wait, pending.instruction);
  }

  void step(std::size_t index) {
    Warp& warp = warps_[index];
    for (double start = warp.time; warp.time == start;) {
      if (warp.position == warp.path.size()) return finish(index);
      const std::uint32_t number = warp.path[warp.position];
      if (warp.stage == Warp::Stage::operands) {
        await_operands(warp, number);
        warp.stage = Warp::Stage::unit;
      } else if (warp.stage == Warp::Stage::unit) {
        await_unit(warp, number, index % schedulers);
        warp.stage = Warp::Stage::scheduler;
      } else {
        // A warp keeps its scheduler for as long as it can issue in every cycle.
        start = schedulers_.at(index % schedulers).serve(warp.time, 1);
        wait_until(warp, start, Wait::arithmetic, number);
        issue(warp, number);
        if (costs_[number].route == Route::barrier) return arrive_at_barrier(index);
      }
    }
    ready_.emplace(warp.time, index);
  }

  void await_operands(Warp& warp, std::uint32_t number) {
    const TracedInstruction& instruction = instructions_[number];
    Pending latest;
    for (unsigned scoreboard = 0; scoreboard < sass::scoreboard_count; ++scoreboard) {
      if ((instruction.wait_mask >> scoreboard & 1U) != 0)
        latest.include(warp.scoreboards.at(scoreboard));
    }
    if (costs_[number].is_fence) latest.include(warp.stores);
    wait_for(warp, latest);
  }

  void await_unit(Warp& warp, std::uint32_t number, std::size_t scheduler) {
    const InstructionCost& cost = costs_[number];
    Unit& pipe = queues_[scheduler * pipe_count + static_cast<std::size_t>(cost.pipe)];
    if (cost.route == Route::memory) {
      wait_until(warp, l1_.has_room_at(), cost.wait, number);
      warp.served = access_memory(warp, number);
    } else if (cost.pipe_cycles > 0) {
      const bool has_queue = cost.route != Route::fixed_latency;
      wait_until(warp, has_queue ? pipe.has_room_at() : pipe.free_at(), cost.wait, number);
      if (cost.route == Route::queued && cost.l1_cycles > 0)
        wait_until(warp, l1_.has_room_at(), cost.wait, number);
      warp.served = pipe.serve(warp.time, cost.pipe_cycles);
      if (cost.l1_cycles > 0)
        warp.served = std::max(warp.served, l1_.serve(warp.time, cost.l1_cycles));
    } else {
      warp.served = warp.time;
    }
  }

  // Returns the time at which L1 has taken the request. Sets the warp's `extra_latency`.
  double access_memory(Warp& warp, std::uint32_t number) {
    const InstructionCost& cost = costs_[number];
    const double draw = uniform();
    const bool misses = draw < cost.l1_miss_chance;
    const double backlog = cost.is_store ? max_write_backlog : max_read_backlog;
    const double arrival =
        misses ? std::max(warp.time, std::max(l2_.free_at(), dram_.free_at()) - backlog)
               : warp.time;
    const double taken =
        l1_.serve(arrival, std::max(cost.l1_cycles, cost.pipe_cycles / schedulers));
    double end = taken;
    if (misses) {
      const bool reaches_dram = draw < cost.l2_miss_chance;
      const double dram_chance = cost.is_store ? cost.l1_miss_chance : cost.l2_miss_chance;
      end = l2_.serve(taken, cost.l2_cycles / cost.l1_miss_chance);
      if (reaches_dram || (cost.is_store && cost.dram_cycles > 0))
        end = std::max(end, dram_.serve(taken, cost.dram_cycles / dram_chance));
      end += reaches_dram ? dram_latency : l2_latency;
    }
    const double spread = -std::log(1 - uniform());
    warp.extra_latency = (end - taken) * (1 + latency_spread * (spread - 1));
    return taken;
  }

  void issue(Warp& warp, std::uint32_t number) {
    const TracedInstruction& instruction = instructions_[number];
    const InstructionCost& cost = costs_[number];
    const double extra = std::exchange(warp.extra_latency, 0);
    const Pending read{std::max(warp.served, warp.time) + register_read_cycles, number};
    const Pending result{std::max(warp.served, warp.time) + cost.latency + extra, number};
    Groups& groups = cost.route == Route::wgmma || instruction.opcode == "WARPGROUP" ? warp.products
                                                                                     : warp.copies;
    if (cost.route == Route::wgmma || cost.copies_to_shared) groups.open.include(result);
    if (cost.is_store && cost.wait == Wait::global_memory)
      warp.stores.include({result.ready, number});
    if (instruction.read_scoreboard < sass::scoreboard_count)
      warp.scoreboards.at(instruction.read_scoreboard).include(read);
    if (instruction.write_scoreboard < sass::scoreboard_count)
      warp.scoreboards.at(instruction.write_scoreboard)
          .include(instruction.ends_group ? groups.open : result);
    if (instruction.ends_group) groups.committed.push_back(groups.open);

    ++executions_[number];
    ++warp.position;
    warp.stage = Warp::Stage::operands;
    if (warp.position == warp.path.size()) return;
    const std::uint32_t next = warp.path[warp.position];
    wait_until(warp, warp.time + instruction.stall - 1, Wait::arithmetic, next);
    if (next != number + 1) wait_until(warp, warp.time + taken_branch_cycles, Wait::other, next);
    for (; instruction.pending_groups && groups.committed.size() > *instruction.pending_groups;
         groups.committed.pop_front())
      wait_for(warp, groups.committed.front());
  }

  void arrive_at_barrier(std::size_t index) {
    ThreadBlock& block = blocks_[index / warps_per_block_];
    block.at_barrier.push_back(index);
    release_barrier(block, warps_[index].time);
  }

  void release_barrier(ThreadBlock& block, double time) {
    if (block.at_barrier.size() < block.running) return;
    for (const std::size_t index : std::exchange(block.at_barrier, {})) {
      Warp& warp = warps_[index];
      const std::uint32_t barrier = warp.path[warp.position - 1];
      wait_for(warp, {time + costs_[barrier].latency, barrier});
      ready_.emplace(warp.time, index);
    }
  }

  void finish(std::size_t index) {
    const std::size_t block = index / warps_per_block_;
    const double time = warps_[index].time;
    --blocks_[block].running;
    release_barrier(blocks_[block], time);
    if (blocks_[block].running == 0) start_block(block, time + block_launch_cycles);
  }

  // An instruction that no simulated warp ran is rare, and gets the time of its own issue.
  [[nodiscard]] std::map<WaitKey, double> scaled_waits() const {
    std::map<WaitKey, double> scaled;
    for (std::uint32_t number = 0; number < instructions_.size(); ++number) {
      const auto warps = static_cast<double>(instructions_[number].warps);
      if (executions_[number] == 0) {
        scaled[{number, Wait::arithmetic, number}] = warps * (1 + instructions_[number].stall);
        continue;
      }
      for (const auto& [cause, cycles] : waits_[number])
        scaled[{number, cause.first, cause.second}] = cycles * warps / executions_[number];
    }
    return scaled;
  }

  const std::vector<TracedInstruction>& instructions_;
  const std::vector<InstructionCost> costs_;
  const std::size_t warps_per_block_;
  std::uint64_t blocks_to_start_;
  const WarpPaths paths_;

  std::vector<Warp> warps_;
  std::vector<ThreadBlock> blocks_;
  using Turn = std::pair<double, std::size_t>;  // a warp's time and its index
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready_;
  std::array<Unit, schedulers> schedulers_;
  std::vector<Unit> queues_;  // by scheduler, and then by pipe
  Unit l1_{l1_queue_depth};
  Unit l2_;
  Unit dram_;
  std::mt19937 random_;

  std::vector<double> executions_;  // these two are by instruction
  std::vector<std::map<std::pair<Wait, std::uint32_t>, double>> waits_;
};

}  // namespace

std::map<WaitKey, double> simulate_sm(const TracedLaunch& traced,
                                      std::span<const SiteTraffic> traffic) {
  const ModelledLaunch& launch = traced.launch;
  const std::uint64_t blocks = (launch.blocks + launch.sm_count - 1) / launch.sm_count;
  const std::uint64_t resident = std::min<std::uint64_t>(blocks, launch.blocks_per_sm);
  double per_wave = 0;
  for (const TracedInstruction& instruction : traced.instructions)
    per_wave += static_cast<double>(instruction.warps) * static_cast<double>(resident) /
                static_cast<double>(launch.blocks);
  const auto waves = static_cast<std::uint64_t>(
      std::clamp(instruction_budget / std::max(per_wave, 1.0), min_waves, max_waves));
  return SmSimulation(traced, traffic, resident, std::min(blocks, waves * resident)).run();
}

}  // namespace warpmeter::simulation
