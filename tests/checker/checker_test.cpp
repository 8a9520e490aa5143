// The checker passes the compiler's code and our probes, and fails each kind of planted error.

#include "base/error.h"
#include "checker/checked.h"

namespace warpmeter::checker {
namespace {

TEST_P(Checked, TheCompilersCodePassesAndGivesTheHostsResults) {
  for (const std::string& name : checked_kernels())
    EXPECT_NO_THROW(run_kernel(name, originals.at(name))) << name;
}

TEST_P(Checked, InstructionProbesChangeNothingAndCountExactly) { expect_all_right({}); }
TEST_P(Checked, SoDoThoseInBorrowedRegisters) { expect_all_right({.borrows = true}); }
TEST_P(Checked, AccessProbesChangeNothingAndCountExactly) { expect_all_right({every_probe}); }
TEST_P(Checked, SoDoAccessProbesInBorrowedRegisters) { expect_all_right({every_probe, true}); }
TEST_P(Checked, SoDoThoseWithBorrowedPredicates) { expect_all_right({every_probe, false, true}); }
TEST_P(Checked, SoDoThoseThatBorrowBoth) { expect_all_right({every_probe, true, true}); }
TEST_P(Checked, SoDoThoseWithFewerPredicates) {
  for (const std::size_t predicates : {1, 2})
    expect_all_right({.options = every_probe, .most_predicates = predicates});
}
TEST_P(Checked, SoDoInstructionProbesThatBorrowBoth) { expect_all_right({{}, true, true}); }

TEST_P(Checked, ResidencyProbesChangeNothing) {
  if (is_before_volta()) {
    EXPECT_THROW(instrument({{.residency = true}}), Error);
  } else {
    expect_all_right({{.residency = true}});
  }
}

struct PlantedError {
  std::string kernel;
  std::string_view opcode;  // or its beginning, of the instructions that are changed
  void (*plant)(Kernel&, Instruction&);
  std::string_view message;
};

const std::vector<PlantedError> maxwell_errors{
    {"run_loops", "ISETP",
     [](Kernel&, Instruction& test) { test.control.stall = std::min(test.control.stall, 6U); },
     "too short a stall: P"},
    {"run_loops", "SSY", [](Kernel&, Instruction& push) { push.opcode = "NOP"; },
     "no reconvergence"},
    // As if a probe between the halves of a 64-bit operation had set the condition code.
    {"run_wide_integers", "IADD",
     [](Kernel&, Instruction& add) {
       add.outputs[0].sets_condition_code = true;
       add.control = {.stall = 15, .wait_mask = add.control.wait_mask};
     },
     "a wrong"},
    {"run_condition_code_test", "CSETP",
     [](Kernel&, Instruction& test) {
       test.inputs[1] = {.kind = Operand::Kind::reg, .reg = {File::predicate}, .inverted = true};
     },
     "a wrong count"},
};

const std::vector<PlantedError> volta_errors{
    {"run_loops", "LOP3",
     [](Kernel&, Instruction& logic) { logic.control.stall = std::min(logic.control.stall, 10U); },
     "too short a stall: P"},
    {"run_loops", "BSSY", [](Kernel&, Instruction& open) { open.opcode = "NOP"; },
     "no reconvergence"},
};

const std::vector<PlantedError> common_errors{
    {"run_loops", "VOTE", [](Kernel&, Instruction& vote) { vote.control.stall = 1; },
     "too short a stall"},
    {"run_loops", "POPC",
     [](Kernel&, Instruction& count) { count.control.write_scoreboard.reset(); },
     "may still write"},
    {"run_loops", "RED", [](Kernel&, Instruction& add) { add.control.read_scoreboard.reset(); },
     "may still read"},
    {"run_loops", "RED", [](Kernel&, Instruction& add) { add.inputs[0].value += 8; }, "count"},
    {"run_loops", "RED", [](Kernel&, Instruction& add) { add.inputs[0].value += 1 << 23; },
     "an illegal address"},
    {"run_loops", "EXIT", [](Kernel& kernel, Instruction&) { kernel.registers = 12; },
     "beyond the kernel's"},
    {"run_calls", "EXIT", [](Kernel& kernel, Instruction&) { kernel.stack_bytes /= 2; },
     "an illegal address"},
    {"run_wide_integers", "SHF",
     [](Kernel&, Instruction& shift) { shift.inputs[1].inverted = shift.has("U64"); },
     "a wrong result"},
};

TEST_P(Checked, EachKindOfPlantedErrorIsFound) {
  instrument({});
  std::vector<PlantedError> errors = is_before_volta() ? maxwell_errors : volta_errors;
  errors.insert(errors.end(), common_errors.begin(), common_errors.end());
  for (const auto& [name, opcode, plant, message] : errors) {
    Kernel kernel = instrumented.at(name);
    for (Instruction& instruction : kernel.code) {
      if (instruction.opcode.starts_with(opcode)) plant(kernel, instruction);
    }
    EXPECT_THAT(check(name, kernel), testing::HasSubstr(message)) << opcode;
  }
}

// As if a probe had come between the halves of a 64-bit operation, and had used its carry.
TEST_P(Checked, ALostCarryIsFound) {
  Kernel kernel = originals.at("run_integer_division");
  for (Instruction& instruction : kernel.code) {
    if (is_before_volta()) std::erase(instruction.modifiers, "X");
    for (Operand& input : instruction.inputs) {
      if (instruction.has("X") && input.reg.is_predicate())
        input = {.kind = Operand::Kind::reg, .reg = {File::predicate}, .inverted = true};
    }
  }
  EXPECT_THROW(run_kernel("run_integer_division", kernel), Violation);
}

// nvprof gives these figures for the same accesses on a GTX 1080 Ti: shared_load_transactions,
// shared_store_transactions, gld_transactions, gst_transactions, each of them per request, and
// inst_compute_ld_st.
class OnPascal : public Checked {};

TEST_P(OnPascal, WideAccessesAreCountedAsByNvprof) {
  instrument({{.accesses = true}});
  const sass::ProbePlan& plan = plans.at("add_up");
  Memory memory;
  memory.allocate(input_address, 64);
  memory.allocate(output_address, 8);
  const auto& counters = memory.allocate(counters_address, plan.memory_bytes());
  run_block(instrumented.at("add_up"), lane_count, std::array{output_address, input_address},
            memory);
  std::map<std::string_view, std::pair<std::uint64_t, std::uint64_t>> requests_and_units;
  std::uint64_t threads = 0;
  for (const auto& executed :
       derive_counts(plan, sass::items_in<std::uint64_t>(counters)).instructions) {
    for (const sass::MemoryTraffic& traffic : executed.traffic) {
      auto& [requests, units] = requests_and_units[executed.instruction().opcode->name];
      requests += traffic.requests;
      units += traffic.units;
      threads += executed.executions.enabled_threads;
    }
  }
  EXPECT_EQ(requests_and_units,
            (decltype(requests_and_units){
                {"LDS", {11, 17}}, {"STS", {6, 12}}, {"LDG", {1, 2}}, {"STG", {1, 1}}}));
  EXPECT_EQ(threads, 197);
}

INSTANTIATE_TEST_SUITE_P(Gtx1080Ti, OnPascal, testing::Values("sm_61"));
INSTANTIATE_TEST_SUITE_P(Each, Checked, testing::ValuesIn(cubin_names()),
                         [](const auto& cubin) { return cubin.param; });

}  // namespace
}  // namespace warpmeter::checker
