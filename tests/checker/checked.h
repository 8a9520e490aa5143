// A fixture that runs compiled kernels, and our instrumented copies of them, on the checker.
#pragma once

#include <fstream>
#include <random>

#include "base/format.h"
#include "base/subprocess.h"
#include "checker/algorithms.h"
#include "checker/machine.h"
#include "sass/inspection.h"
#include "sass/instruction_counts.h"
#include "sass/rewriter.h"
#include "support/command.h"

namespace warpmeter::checker {

inline constexpr std::uint64_t output_address = 0x7f10'0000'0000;
// A carry out of an address's lower half must not be lost, so the input lies across one.
inline constexpr std::uint64_t input_address = 0x7f20'ffff'ff00;
inline constexpr std::uint64_t counters_address = 0x7f30'0000'0000;

inline std::uint64_t exchange(Input in, std::uint32_t thread) {
  const std::uint32_t value = in[std::size_t{3} * (thread_count - 1 - thread)];
  return value % 4 == 0 ? 0 : value;
}

inline const std::map<std::string, std::uint64_t (*)(Input, std::uint32_t)> algorithms{
    {"run_branches", branches},
    {"run_loops", loops},
    {"run_neighbours", neighbours},
    {"run_gathers", gathers},
    {"run_calls", calls},
    {"run_integer_division", integer_division},
    {"run_float_division", float_division},
    {"run_wide_integers", wide_integers},
    {"run_doubles", doubles},
    {"run_exchange", exchange},
    // These are compiled only before Volta.
    {"run_generic", [](Input in, std::uint32_t thread) -> std::uint64_t { return in[thread]; }},
    {"run_cases", cases},
    {"run_condition_code_test", condition_code_test}};

inline std::vector<std::uint32_t> seeded_input() {
  std::vector<std::uint32_t> input(input_count);
  std::ranges::generate(input, std::mt19937(input_seed));  // NOLINT(*-seed): it must repeat
  return input;
}

inline std::string describe(const Counts& counts) {
  return sformat("{} warps, {} threads, {} enabled, {} splits, {} requests, {} units", counts.warps,
                 counts.threads, counts.enabled_threads, counts.split_branches,
                 counts.traffic.requests, counts.traffic.units);
}

struct Outcome {
  std::map<std::size_t, Counts> counts;
  std::vector<std::uint64_t> probe_memory;
};

// Throws Violation unless the kernel's results are the host's.
inline Outcome run_kernel(const std::string& name, const Kernel& kernel,
                          std::size_t probe_bytes = 0, Merging merging = Merging::at_barriers) {
  const std::vector<std::uint32_t> input = seeded_input();
  Memory memory;
  std::ranges::copy(sass::bytes_of(input),
                    memory.allocate(input_address, input_count * sizeof input[0]).begin());
  const auto& output = memory.allocate(output_address, thread_count * sizeof(std::uint64_t));
  const auto& probe_memory = memory.allocate(counters_address, probe_bytes);
  auto counts =
      run_block(kernel, thread_count, std::array{output_address, input_address}, memory, merging);
  for (std::uint32_t thread = 0;
       const std::uint64_t result : sass::items_in<std::uint64_t>(output)) {
    const std::uint64_t expected = algorithms.at(name)(input.data(), thread);
    if (result != expected)
      throw Violation(
          sformat("a wrong result: thread {} has {:#x}, and not {:#x}", thread, result, expected));
    ++thread;
  }
  return {std::move(counts), sass::items_in<std::uint64_t>(probe_memory)};
}

// Returns what warpmeter makes of the probes' counters. The checker does not count local memory.
inline std::map<std::size_t, Counts> reported_counts(const sass::ProbePlan& plan,
                                                     const Outcome& outcome) {
  std::map<std::size_t, Counts> all;
  const auto memory = std::span(outcome.probe_memory).first(plan.result_bytes() / 8);
  for (const sass::ExecutedInstruction& executed : derive_counts(plan, memory).instructions) {
    const sass::ExecutionCounts& ran = executed.executions;
    Counts& counts = all[executed.instruction_index] = {ran.warps, ran.threads, ran.enabled_threads,
                                                        ran.split_branches};
    for (const sass::MemoryTraffic& traffic : executed.traffic) {
      if (traffic.space == sass::Space::local) continue;
      counts.traffic.requests += traffic.requests;
      counts.traffic.units += traffic.units;
    }
  }
  return all;
}

struct Probes {
  sass::ProbeOptions options;
  bool borrows = false;
  bool borrows_predicates = false;
  std::size_t most_predicates = sass::ScratchRegisters::most_predicates;
};
inline constexpr sass::ProbeOptions every_probe{.accesses = true, .writes = true, .trace = true};

inline sass::ScratchRegisters scratch_for(const sass::ProbePlan& plan, Probes probes) {
  if (probes.options.residency) return dead_scratch(plan);
  sass::ScratchRegisters scratch =
      probes.borrows ? borrowed_scratch(plan) : spare_scratch(plan).value();
  scratch.predicates.resize(std::min(scratch.predicates.size(), probes.most_predicates));
  // Beside spare registers, no predicate is borrowed that an instruction of variable latency
  // writes.
  const bool writes_predicate_late =
      plan.program.any_instruction([](const sass::ProgramInstruction& instruction) {
        return instruction.bits.get(sass::field::write_scoreboard) != sass::no_scoreboard &&
               written_predicates(instruction).reset(sass::always.index).any();
      });
  if (probes.borrows_predicates && (probes.borrows || !writes_predicate_late)) {
    // These are the ones that ptxas uses most.
    for (unsigned index = 0; sass::Predicate& predicate : scratch.predicates) predicate = {index++};
    scratch.predicates_borrowed = true;
  }
  return scratch;
}

inline Path checked_folder() { return test::zoo_folder() / "checked"; }

inline std::vector<std::string> cubin_names() {
  std::vector<std::string> names;
  for (const Path& file : find_paths(checked_folder(), "*.cubin")) names.push_back(file.stem());
  if (names.empty()) names.emplace_back("none");
  return names;
}

class Checked : public test::OnAnyGpu, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const Path file = checked_folder() / (GetParam() + ".cubin");
    if (!std::filesystem::exists(file)) GTEST_SKIP() << "nvcc is missing.";
    load(file);
  }

  void load(const Path& file) {
    std::ifstream bytes(file, std::ios::binary);
    image_.assign(std::istreambuf_iterator<char>(bytes), {});
    cubin_.emplace(image_);
    if (!std::filesystem::exists(nvdisasm())) GTEST_SKIP() << "nvdisasm is not installed.";
    originals = disassemble(cubin_->image());
  }

  // Each kernel is instrumented in the previous one's output, so that nvdisasm runs once.
  void instrument(Probes probes) {
    addresses = placeholder_addresses(*cubin_);
    sass::Bytes image = image_;
    for (const sass::Symbol& symbol : cubin_->symbols()) {
      if (!symbol.is_kernel()) continue;
      const std::string name(symbol.name);
      const sass::Cubin cubin(image);
      sass::Program program = read_program(cubin, name, addresses);
      sass::ProbePlan plan = probes.options.residency
                                 ? plan_residency_probes(std::move(program))
                                 : plan_probes(std::move(program), probes.options);
      if (probes.borrows) plan = group_probes(std::move(plan));

      image =
          instrument_module(cubin, addresses, plan, scratch_for(plan, probes), counters_address);
      plans.insert_or_assign(name, std::move(plan));
    }
    instrumented = disassemble(image);
  }

  // Returns the first thing that is wrong with an instrumented kernel, or an empty string.
  std::string check(const std::string& name, const Kernel& kernel,
                    Merging merging = Merging::at_barriers) try {
    const sass::ProbePlan& plan = plans.at(name);
    const Outcome outcome = run_kernel(name, kernel, plan.memory_bytes(), merging);
    if (plan.options.residency) return "";
    auto reported = reported_counts(plan, outcome);
    auto expected = run_kernel(name, originals.at(name), 0, merging).counts;
    for (std::size_t index = 0; index < originals.at(name).code.size(); ++index) {
      if (!plan.options.accesses) expected[index].traffic = {};
      if (reported[index] == expected[index]) continue;
      return sformat("a wrong count: `{}` at {:#x} has {}, and not {}",
                     originals.at(name).code[index].text, originals.at(name).code[index].offset,
                     describe(reported[index]), describe(expected[index]));
    }
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }

  void expect_all_right(Probes probes) {
    instrument(probes);
    for (const std::string& name : checked_kernels()) {
      EXPECT_EQ(check(name, instrumented.at(name), Merging::where_parts_wait), "") << name;
      if (is_before_volta() || probes.options.accesses) continue;
      EXPECT_EQ(check(name, instrumented.at(name), Merging::at_barriers), "") << name;
    }
  }

  [[nodiscard]] std::string_view symbol_name(std::uint32_t symbol) const {
    return cubin_->symbols()[symbol].name;
  }
  [[nodiscard]] int sm() const { return cubin_->sm(); }
  [[nodiscard]] bool is_before_volta() const { return cubin_->sm() < volta; }

  [[nodiscard]] std::vector<std::string> checked_kernels() const {
    std::vector<std::string> names;
    for (const auto& [name, kernel] : originals) {
      if (name.starts_with("run_")) names.push_back(name);
    }
    EXPECT_EQ(names.size(), algorithms.size() - (is_before_volta() ? 0 : 3));
    return names;
  }

  sass::SymbolAddresses addresses;
  std::map<std::string, Kernel> originals;
  std::map<std::string, Kernel> instrumented;
  std::map<std::string, sass::ProbePlan> plans;

 private:
  [[nodiscard]] const char* nvdisasm() const {
    return cubin_->sm() < 75 ? WARPMETER_VOLTA_NVDISASM : WARPMETER_NVDISASM;
  }

  std::map<std::string, Kernel> disassemble(sass::ByteView image) {
    const Path file = write("module.cubin", std::string(image.begin(), image.end()));
    auto kernels = parse_listing(
        output_of({nvdisasm(), "--no-dataflow", "-hex", file}, {}, std::chrono::seconds(200)),
        cubin_->sm());
    // The module's constants, and the addresses of its variables.
    for (const sass::Cubin cubin(image); const sass::Section& section : cubin.sections()) {
      if (section.name != ".nv.constant3" && section.name != ".nv.constant4") continue;
      for (auto& [name, kernel] : kernels)
        kernel.constants[section.name.back() - '0'].assign(section.bytes.begin(),
                                                           section.bytes.end());
    }
    return kernels;
  }

  sass::Bytes image_;
  std::optional<sass::Cubin> cubin_;
};

}  // namespace warpmeter::checker
