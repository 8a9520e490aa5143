// Instruments random kernels and runs them on a simulated warp.

#include "base/error.h"
#include "sass/assemble.h"
#include "sass/rewriter.h"
#include "sass/toy.h"
#include "support/property.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace assemble;
using testing::HasSubstr;

constexpr Register fuel = 9;

// Generates a kernel. Each loop shifts `fuel` right and repeats while it is nonzero, so every loop
// ends.
std::vector<Instruction> any_kernel(const Architecture& architecture) {
  const int predicates = any_in(1, Predicate::count + 1);
  const auto some_register = [] { return static_cast<Register>(any_in(2, fuel)); };
  const auto some_predicate = [&] {
    return Predicate{static_cast<unsigned>(any_in(0, predicates)), any_in(0, 2) == 1};
  };
  const auto some_guard = [&] { return any_in(0, 3) == 0 ? always : some_predicate(); };
  std::vector<Instruction> code{mov(stack_pointer, 0x1000), s2r(0, SpecialRegister::lanemask_lt)};
  for (Register each = 2; each <= fuel; ++each) code.push_back(imad(each, 0, 0x9E3779B1 * each));
  const std::int64_t first = std::ssize(code);
  std::vector<std::size_t> jumps;
  for (int left = any_in(0, 25); left > 0; --left) {
    const Predicate result{some_predicate().index};
    switch (any_in(0, 7)) {
      case 0:
        code.push_back(exit_now().only_if(some_predicate()));
        break;
      case 1:
        jumps.push_back(code.size());
        code.push_back(bra(architecture, 0)
                           .only_if(some_guard())
                           .set(field::predicate_in, some_guard().bits()));
        break;
      case 2:
        code.push_back(shf_right(fuel, fuel, 11));
        code.push_back(isetp(result, fuel, Compare::not_equal, 0));
        code.push_back(bra(architecture, 16 * (first - std::ssize(code) - 1)).only_if(result));
        break;
      case 3:
      case 4:
        code.push_back(shf_right(0, some_register(), 31));
        code.push_back(isetp(result, 0, Compare::equal, 0).only_if(some_guard()));
        break;
      default:
        code.push_back(imad(some_register(), some_register(), 0x85EBCA6B).only_if(some_guard()));
    }
  }
  code.push_back(exit_now());
  for (const std::size_t jump : jumps) {
    std::size_t target = jump + any_in(1, static_cast<int>(code.size() - jump));
    const auto spends_fuel = [&](std::size_t index) {
      return code[index] == shf_right(fuel, fuel, 11);
    };
    while (spends_fuel(target - 1) || spends_fuel(target - 2)) ++target;
    set_branch_offset(code[jump], architecture, 16 * static_cast<std::int64_t>(target - jump - 1));
  }
  return code;
}

TEST(InstrumentedKernels, CountExactlyAndLeaveTheSameState) {
  expect_always([] {
    const int sm = *rc::gen::element(75, 90);
    const std::vector<Instruction> code = any_kernel(architecture_of(sm));
    const auto lanes = *rc::gen::element<std::uint32_t>(0xFFFFFFFF, 0x1FFF, 1);
    const InstructionCounts counted = count_on_toy(sm, code, {lanes, any_in(0, 2) == 1});
    std::map<std::size_t, ExecutionCounts> by_index;
    for (const ExecutedInstruction& executed : counted.instructions)
      by_index[executed.instruction_index] = executed.executions;
    RC_ASSERT_FALSE(by_index != ToyWarp(sm, code, {}, 0).run(lanes));
    RC_ASSERT(counted.entered_threads == static_cast<unsigned>(std::popcount(lanes)));
  });
}

std::string refusal(int sm, const std::vector<Instruction>& code) {
  try {
    const Bytes image = toy_cubin(sm, code);
    borrowed_scratch(plan_probes(read_program(Cubin(image), toy_name, {})));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(InstrumentedKernels, UnsupportedCodeIsRefusedWithAReason) {
  const Instruction start = mov(stack_pointer, 0);
  const Architecture& hopper = architecture_of(90);
  EXPECT_EQ(refusal(90, {start, exit_now()}), "");
  EXPECT_THAT(refusal(70, {start, exit_now()}), HasSubstr("this is sm_70"));
  EXPECT_THAT(refusal(90, {start, nop().set(field::operation, 0x14a)}),
              HasSubstr("unknown instruction, 0x14a"));
  EXPECT_THAT(refusal(90, {start, nop().set(field::operation, 0x149)}),
              HasSubstr("targets are not listed"));
  EXPECT_THAT(refusal(90, {start, bra(hopper, 160)}), HasSubstr("which is not an instruction"));
  EXPECT_THAT(refusal(90, {start, bra(hopper, -32)}), HasSubstr("its own entry"));
  EXPECT_THAT(refusal(90, {nop(), exit_now()}), HasSubstr("no stack"));
}

// LEPC must still load its original address, even when a return lands on it.
TEST(InstrumentedKernels, KeepLepcAtItsAddressBeforeHopper) {
  const Architecture& turing = architecture_of(75);
  const Instruction lepc = nop().set(field::operation_and_form, 0x34e).set(field::destination, 4);
  const Bytes image = toy_cubin(75, {mov(stack_pointer, 0), call(), lepc, exit_now()});
  const Cubin cubin(image);
  const ProbePlan plan = plan_probes(read_program(cubin, toy_name, {}));
  const Bytes instrumented = instrument_module(cubin, {}, plan, spare_scratch(plan).value(), 0);
  const std::vector<Instruction> code = toy_code(Cubin(instrumented));
  const auto target = [&](std::size_t index) {
    return index + 1 +
           DecodedInstruction{code.at(index), opcode_of(code.at(index), 75)}
                   .offset(turing)
                   .value() /
               16;
  };
  EXPECT_EQ(code[2], lepc);
  EXPECT_EQ(std::ranges::count(code, lepc), 1);
  EXPECT_EQ(opcode_of(code[target(3)], 75)->name, "S2R") << "the block's probes follow it";
  EXPECT_EQ(target(target(3) - 1), 2U);
}

TEST(Registers, TheLimitKeepsAllBlocksResident) {
  EXPECT_EQ(register_limit(1024, 1), 64U);
  EXPECT_EQ(register_limit(256, 8), 32U);
  EXPECT_EQ(register_limit(288, 1), 168U);
  EXPECT_EQ(register_limit(32, 1), 255U);
}

}  // namespace
}  // namespace warpmeter::test
