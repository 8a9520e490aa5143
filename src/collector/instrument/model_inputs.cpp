#include "collector/instrument/model_inputs.h"

#include <algorithm>
#include <map>
#include <set>

#include "sass/encoding.h"
#include "sass/opcode_names.h"
#include "sass/variants.h"

namespace warpmeter::collector {
namespace {

using sass::ExecutedInstruction;

class InputWriter {
 public:
  InputWriter(Recorder& recorder, const instrument::LaunchResult& result, Id<CountedLaunch> launch)
      : recorder_(recorder), result_(result), launch_(launch) {}

  // Returns the number of records written. The instructions of NVIDIA's libraries are left out,
  // since their order would reveal the code.
  std::uint64_t write(std::span<const Id<SourceLocation>> places) && {
    const bool has_instructions = !result_.kernel->from_vendor;
    for (std::uint32_t number = 0; number < places.size(); ++number) {
      if (has_instructions) write_instruction(number, places[number]);
      const ExecutedInstruction& executed = result_.counts.instructions[number];
      const auto public_number = has_instructions ? std::optional(number) : std::nullopt;
      write_accesses(executed, places[number], public_number);
      if (executed.bulk_traffic)
        write_bulk_copies(*executed.bulk_traffic, places[number], public_number);
    }
    for (unsigned period_bits = sass::address_trace::first_period_bits;
         const auto& records : result_.counts.trace)
      write_trace(records, period_bits++);
    return written_;
  }

 private:
  void add(const capture::Record& record) {
    recorder_.add(record);
    ++written_;
  }

  [[nodiscard]] std::optional<std::uint32_t> branch_target(std::uint32_t number) const {
    const std::vector<ExecutedInstruction>& all = result_.counts.instructions;
    const ExecutedInstruction& branch = all[number];
    const auto offset = branch.instruction().offset(architecture_);
    if (branch.instruction().flow() != sass::Flow::branch || !offset) return std::nullopt;
    const auto distance = *offset / static_cast<std::int64_t>(sass::instruction_size);
    const std::pair target{branch.function, branch.instruction_index + 1 + distance};
    const auto found = std::ranges::lower_bound(all, target, {}, [](const auto& executed) {
      return std::pair{executed.function, executed.instruction_index};
    });
    return static_cast<std::uint32_t>(found - all.begin());
  }

  // LDC has a cache of its own. Nothing waits for the one that sets an unused stack pointer, so its
  // miss is left to the next.
  bool reads_new_constants(const sass::ProgramInstruction& instruction) {
    constexpr unsigned line_bytes = 64;
    const auto operand = architecture_.encoding().constant_operand(instruction);
    const bool is_load = *instruction.opcode == "LDC";
    const bool is_awaited =
        instruction.bits.get(sass::field::write_scoreboard) != sass::no_scoreboard;
    if (!operand || (is_load && !is_awaited)) return false;
    const unsigned line = instruction.bits.get(operand->offset) * operand->unit / line_bytes;
    return constant_lines_.emplace(is_load, instruction.bits.get(operand->bank), line).second;
  }

  void write_instruction(std::uint32_t number, Id<SourceLocation> place) {
    namespace field = sass::field;
    const ExecutedInstruction& executed = result_.counts.instructions[number];
    const sass::ProgramInstruction& instruction = executed.instruction();
    add(TracedInstruction{.launch = launch_,
                          .place = place,
                          .opcode = std::string(instruction.opcode->name),
                          .input = std::string(executed.input),
                          .variant = std::string(variant_of(instruction)),
                          .warps = executed.executions.warps,
                          .enabled_threads = executed.executions.enabled_threads,
                          .tensor_operations = executed.executions.tensor_operations,
                          .starts_block = instruction.starts_block,
                          .branch_target = branch_target(number),
                          .stall = instruction.bits.get(field::stall),
                          .write_scoreboard = instruction.bits.get(field::write_scoreboard),
                          .read_scoreboard = instruction.bits.get(field::read_scoreboard),
                          .wait_mask = instruction.bits.get(field::wait_mask),
                          .pending_groups = pending_groups(instruction),
                          .ends_group = ends_group(instruction),
                          .yields = instruction.bits.get(field::keeps_scheduler) == 0,
                          .reads_new_constants = reads_new_constants(instruction)});
  }

  void write_accesses(const ExecutedInstruction& executed, Id<SourceLocation> place,
                      std::optional<std::uint32_t> number) {
    for (std::size_t index = 0; const sass::MemoryTraffic& traffic : executed.traffic) {
      const sass::TrafficSite& site = executed.sites[index++];
      const sass::Probe& probe = *site.probe;
      add(TracedAccess{
          .count = {launch_, place, recorder_.string(name_of(traffic.space)),
                    recorder_.string(name_of(traffic.action)), executed.instruction().spills,
                    traffic.requests, traffic.bytes, traffic.units, traffic.fewest},
          .site = probe.counter,
          .instruction = number,
          .width = probe.access.bytes,
          .bypasses_l1 = probe.access.bypasses_l1,
          .copies_to_shared = *executed.instruction().opcode == "LDGSTS",
          .sampled_sectors = site.sampled_sectors,
          .sampled_passes = site.sampled_passes});
    }
  }

  void write_bulk_copies(const sass::BulkTraffic& traffic, Id<SourceLocation> place,
                         std::optional<std::uint32_t> number) {
    const std::uint64_t sectors = (traffic.bytes + sass::sector_bytes - 1) / sass::sector_bytes;
    add(TracedAccess{.count = {launch_, place, recorder_.string(name_of(sass::Space::global)),
                               recorder_.string(name_of(traffic.probe->bulk_copy.action)), false,
                               traffic.copies, traffic.bytes, sectors, sectors},
                     .site = traffic.probe->counter,
                     .instruction = number,
                     .bypasses_l1 = true,
                     .is_bulk_copy = true});
  }

  void write_trace(std::span<const sass::address_trace::Record> records, unsigned period_bits) {
    const std::span bytes = std::as_bytes(records);
    const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    static_assert(capture::max_string_size % sizeof(sass::address_trace::Record) == 0);
    for (std::size_t start = 0; start < all.size(); start += capture::max_string_size)
      add(TracedAddresses{launch_, std::string(all.substr(start, capture::max_string_size)),
                          period_bits});
  }

  Recorder& recorder_;
  const instrument::LaunchResult& result_;
  const Id<CountedLaunch> launch_;
  const sass::Architecture& architecture_ = *result_.kernel->plan->program.architecture;
  std::set<std::tuple<bool, unsigned, unsigned>> constant_lines_;  // cache, bank and line
  std::uint64_t written_ = 0;
};

// Instructions are prefetched, so those that a warp skips are read too.
std::uint64_t code_bytes(const sass::InstructionCounts& counts) {
  std::map<const sass::Function*, std::size_t> last_executed;
  for (const ExecutedInstruction& executed : counts.instructions)
    last_executed[executed.function] = executed.instruction_index;
  std::uint64_t bytes = 0;
  for (const auto& [function, index] : last_executed) bytes += (index + 1) * sass::instruction_size;
  return bytes;
}

}  // namespace

void write_model_inputs(Recorder& recorder, const instrument::LaunchResult& result,
                        Id<CountedLaunch> launch, std::span<const Id<SourceLocation>> places) {
  ModelledLaunch modelled = result.modelled.value();
  modelled.launch = launch;
  modelled.code_bytes = code_bytes(result.counts);
  modelled.inputs = InputWriter(recorder, result, launch).write(places);
  if (std::optional<Residency> residency = result.residency) {
    residency->launch = launch;
    recorder.add(*residency);
  } else if (modelled.residency_problem.empty()) {
    modelled.residency_problem =
        result.rerun_problem.empty() ? "it was not replayed" : result.rerun_problem;
  }
  recorder.add(modelled);
}

}  // namespace warpmeter::collector
