// The records that the performance model takes and gives. model/context.h explains `fields`.
//
// The inputs that start with `Traced` exist only in captures. When a capture is imported, the
// `simulation` layer turns them into ModelledAccess and LineTime records.
#pragma once

#include "model/counts.h"

namespace warpmeter {

// When the warps of a launch were resident, as timed in a replay. An SM is active from the start of
// its first warp to the exit of its last.
struct Residency {
  static constexpr std::string_view table = "residencies";
  Id<CountedLaunch> launch;
  std::uint32_t active_sms = 0;
  std::uint64_t active_cycles = 0;   // summed over the SMs
  Duration active_time{};            // the same, by the GPU's global timer
  std::uint64_t longest_cycles = 0;  // those of the SM that was active for longest
  std::uint64_t warps = 0;
  std::uint64_t warp_cycles = 0;  // the lifetimes of the warps, summed
  std::uint32_t slots = 0;        // the warp slots that were used, over all SMs
  std::uint64_t slot_cycles = 0;  // from an SM's start to a slot's last exit, summed over slots

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("active_sms", self.active_sms);
    visit("active_cycles", self.active_cycles);
    visit("active_time", self.active_time);
    visit("longest_cycles", self.longest_cycles);
    visit("warps", self.warps);
    visit("warp_cycles", self.warp_cycles);
    visit("slots", self.slots);
    visit("slot_cycles", self.slot_cycles);
  }
};

// A counted launch that was also traced. In a capture, it follows the launch's other inputs.
struct ModelledLaunch {
  static constexpr std::string_view table = "modelled_launches";
  Id<CountedLaunch> launch;
  std::uint32_t architecture = 0;  // 86 for sm_86
  std::uint32_t sm_count = 0;
  std::uint64_t l2_bytes = 0;
  std::uint64_t dram_clock_hz = 0;
  std::uint32_t dram_bus_bits = 0;
  std::uint64_t blocks = 0;
  std::uint32_t warps_per_block = 0;
  std::uint32_t blocks_per_sm = 0;  // the most that fit
  std::uint32_t shared_bytes = 0;   // static and dynamic, per block
  std::uint64_t inputs = 0;         // Traced records written, to detect lost ones
  std::string problem;              // why it was not simulated; empty if it was
  std::string residency_problem;    // why it has no Residency
  std::string gpu_name;
  bool l2_was_flushed = false;             // before the replays that timed it
  std::uint64_t code_bytes = 0;            // of each function, up to its last executed instruction
  std::uint32_t traced_blocks_per_sm = 0;  // the most that fit with the probes' registers

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("architecture", self.architecture);
    visit("sm_count", self.sm_count);
    visit("l2_bytes", self.l2_bytes);
    visit("dram_clock_hz", self.dram_clock_hz);
    visit("dram_bus_bits", self.dram_bus_bits);
    visit("blocks", self.blocks);
    visit("warps_per_block", self.warps_per_block);
    visit("blocks_per_sm", self.blocks_per_sm);
    visit("shared_bytes", self.shared_bytes);
    visit("inputs", self.inputs);
    visit("problem", self.problem);
    visit("residency_problem", self.residency_problem);
    visit("gpu_name", self.gpu_name);
    visit("l2_was_flushed", self.l2_was_flushed);
    visit("code_bytes", self.code_bytes);
    visit("traced_blocks_per_sm", self.traced_blocks_per_sm);
  }
};

// What the global or local accesses of an AccessCount, and the TMA's copies from the same line, did
// in the caches and in DRAM.
struct ModelledAccess {
  static constexpr std::string_view table = "modelled_accesses";
  Id<CountedLaunch> launch;
  Id<SourceLocation> place;
  StringId space;
  StringId action;
  bool spill = false;
  bool wasteful = false;            // the AccessCount has more units than its fewest
  std::uint64_t footprint = 0;      // the most 128-byte lines that any one of its instructions used
  std::uint64_t l1_wavefronts = 0;  // including cp.async's writes to shared memory
  std::uint64_t l1_hits = 0;        // sectors
  std::uint64_t l2_requests = 0;    // from L1, each for one line
  std::uint64_t l2_sectors = 0;     // in those requests
  std::uint64_t request_flits = 0;  // the crossbar cycles that the requests and their data took
  std::uint64_t remote_sectors = 0;  // those that crossed between L2's partitions
  std::uint64_t l2_lookups = 0;      // sectors, from any source
  std::uint64_t l2_misses = 0;
  std::uint64_t dram_bytes_read = 0;
  std::uint64_t dram_bytes_written = 0;
  std::uint64_t bulk_bytes = 0;  // what the TMA copied, which no AccessCount includes
  // Those of DRAM's bytes that an L2 of twice the size would save. The simulation is least sure of
  // them.
  std::uint64_t doubtful_dram_bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("place", self.place);
    visit("space", self.space);
    visit("action", self.action);
    visit("spill", self.spill);
    visit("wasteful", self.wasteful);
    visit("footprint", self.footprint);
    visit("l1_wavefronts", self.l1_wavefronts);
    visit("l1_hits", self.l1_hits);
    visit("l2_requests", self.l2_requests);
    visit("l2_sectors", self.l2_sectors);
    visit("request_flits", self.request_flits);
    visit("remote_sectors", self.remote_sectors);
    visit("l2_lookups", self.l2_lookups);
    visit("l2_misses", self.l2_misses);
    visit("dram_bytes_read", self.dram_bytes_read);
    visit("dram_bytes_written", self.dram_bytes_written);
    visit("bulk_bytes", self.bulk_bytes);
    visit("doubtful_dram_bytes", self.doubtful_dram_bytes);
  }
};

// What a warp waits for. Reports store these numbers.
enum class Wait : std::uint8_t {
  global_memory,  // also local memory and textures
  shared_memory,  // also shuffles, which pass through it
  barrier,
  arithmetic,  // an earlier result, a busy pipe, or the warp's turn to issue
  other,       // constants, special registers and branches
};
inline constexpr std::size_t wait_kinds = 5;

// The time that warps spent at one source location, waiting to issue its instructions. As in PC
// sampling, the wait for a load belongs to the instruction that needs the result.
struct LineTime {
  static constexpr std::string_view table = "line_times";
  Id<CountedLaunch> launch;
  Id<SourceLocation> place;
  Wait wait = Wait::other;
  Id<SourceLocation> awaited;  // the location of the instruction that was waited for
  // Summed over the SMs. Each cycle of an SM is divided among its resident warps.
  std::uint64_t cycles = 0;

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("place", self.place);
    visit("wait", self.wait);
    visit("awaited", self.awaited);
    visit("cycles", self.cycles);
  }
};

// How one executed instruction is scheduled. It has no operands, so the code cannot be rebuilt from
// it. A launch's instructions are in the order of their addresses.
struct TracedInstruction {
  Id<CountedLaunch> launch;
  Id<SourceLocation> place;
  std::string opcode;
  std::string input;  // these two are as in OpcodeCount
  std::string variant;
  std::uint64_t warps = 0;
  std::uint64_t enabled_threads = 0;
  std::uint64_t tensor_operations = 0;
  bool starts_block = false;
  // For a direct branch, the number of the first executed instruction from its target on.
  std::optional<std::uint32_t> branch_target;
  std::uint32_t stall = 0;  // this and the next three are the control code
  std::uint32_t write_scoreboard = 0;
  std::uint32_t read_scoreboard = 0;
  std::uint32_t wait_mask = 0;
  // For a wait for groups of cp.async or wgmma, how many groups may stay pending.
  std::optional<std::uint32_t> pending_groups;
  bool ends_group = false;  // it commits such a group
  bool yields = false;      // its control code lets the scheduler turn to another warp
  // No instruction before it has brought the same line of constants or parameters into its cache.
  bool reads_new_constants = false;

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("place", self.place);
    visit("opcode", self.opcode);
    visit("input", self.input);
    visit("variant", self.variant);
    visit("warps", self.warps);
    visit("enabled_threads", self.enabled_threads);
    visit("tensor_operations", self.tensor_operations);
    visit("starts_block", self.starts_block);
    visit("branch_target", self.branch_target);
    visit("stall", self.stall);
    visit("write_scoreboard", self.write_scoreboard);
    visit("read_scoreboard", self.read_scoreboard);
    visit("wait_mask", self.wait_mask);
    visit("pending_groups", self.pending_groups);
    visit("ends_group", self.ends_group);
    visit("yields", self.yields);
    visit("reads_new_constants", self.reads_new_constants);
  }
};

// What one instruction's probe counted in one memory space.
struct TracedAccess {
  AccessCount count;
  std::uint32_t site = 0;  // what the address trace calls it
  // The instruction's number. It is unset in NVIDIA's libraries, whose instructions are left out.
  std::optional<std::uint32_t> instruction;
  std::uint32_t width = 0;  // the bytes at each address
  bool bypasses_l1 = false;
  bool copies_to_shared = false;  // cp.async
  // The sectors of a sample of the requests, and their passes through L1's banks.
  std::uint64_t sampled_sectors = 0;
  std::uint64_t sampled_passes = 0;
  bool is_bulk_copy = false;  // each request is one copy by the TMA, and is traced as a box

  static void fields(auto& self, auto&& visit) {
    AccessCount::fields(self.count, visit);
    visit("site", self.site);
    visit("instruction", self.instruction);
    visit("width", self.width);
    visit("bypasses_l1", self.bypasses_l1);
    visit("copies_to_shared", self.copies_to_shared);
    visit("sampled_sectors", self.sampled_sectors);
    visit("sampled_passes", self.sampled_passes);
    visit("is_bulk_copy", self.is_bulk_copy);
  }
};

// The next records of a launch's address trace, as sass/address_trace.h lays them out.
struct TracedAddresses {
  Id<CountedLaunch> launch;
  std::string records;
  std::uint32_t period_bits = 0;  // log2 of their sampling period

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("records", self.records);
    visit("period_bits", self.period_bits);
  }
};

}  // namespace warpmeter
