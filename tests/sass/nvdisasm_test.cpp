// Checks the decoder, the assembler and the rewriter's output against nvdisasm.

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "model/names.h"
#include "sass/assemble.h"
#include "sass/constants.h"
#include "sass/decoding_checks.h"

namespace warpmeter::test {
namespace {

using namespace sass;

// Instrumented code reads the original bank's address from the end of its own constant bank.
std::string with_original_bank_address(std::string text, const Cubin& cubin) {
  if (!contains(text, "c[0x0]")) return text;
  const auto bank = std::ranges::find(cubin.sections(), user_constant_bank, &Section::name);
  for (const unsigned half : {0, 4}) {
    const auto old = sformat("c[0x0][{:#x}]", architecture_of(cubin.sm()).bank_address + half);
    if (bank == cubin.sections().end() || !contains(text, old)) continue;
    text.replace(text.find(old), old.size(),
                 sformat("c[0x3][{:#x}]", (bank->sh_size + 7) / 8 * 8 + half));
  }
  return text;
}

// An instrumented function, and its position in the disassembly listing.
struct Rewritten {
  Function original;
  ScratchRegisters scratch;
  std::size_t first = 0;
  std::size_t size = 0;
  std::size_t original_first = 0;
};

class Zoo : public WithNvdisasm, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    WithNvdisasm::SetUp();
    image = read_zoo_cubin(GetParam());
    if (image.empty()) GTEST_SKIP() << "The zoo was not built, because nvcc is missing.";
    cubin.emplace(image);
    addresses = placeholder_addresses(*cubin);
  }

  std::optional<ProbePlan> plan_of(const std::string& kernel, bool accesses = false) {
    try {
      return plan_probes(read_program(*cubin, kernel, addresses), {accesses, accesses, accesses});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("takes the address of _Z6negatef")) << kernel;
      return std::nullopt;
    }
  }

  // Instruments a kernel, and adds each of its functions to `code` unless it is already there.
  void add_instrumented_kernel(const ProbePlan& plan, const ScratchRegisters& scratch) {
    const Bytes bytes = instrument_module(*cubin, addresses, plan, scratch, counters_address);
    const Cubin instrumented(bytes);
    for (const Function& function : plan.program.functions) {
      if (!added.insert({function.section, scratch.borrowed}).second) continue;
      const auto [original, is_new] = originals.try_emplace(function.section, code.size());
      for (const ProgramInstruction& instruction :
           is_new ? function.instructions : std::vector<ProgramInstruction>{}) {
        code.push_back(instruction.bits);
      }
      const auto new_code = items_in<Instruction>(instrumented.sections()[function.section].bytes);
      rewritten.push_back({function, scratch, code.size(), new_code.size(), original->second});
      code.insert(code.end(), new_code.begin(), new_code.end());
    }
  }

  void check_function(const Rewritten& function, const std::vector<Line>& lines);
  void check_copy(const Rewritten& function, std::size_t index, const Line& copy,
                  const std::vector<Line>& lines, const std::vector<std::size_t>& entries);

  Bytes image;
  std::optional<Cubin> cubin;
  SymbolAddresses addresses;
  std::vector<Instruction> code;
  std::vector<Rewritten> rewritten;
  std::map<std::uint32_t, std::size_t> originals;
  std::set<std::pair<std::uint32_t, bool>> added;
};

std::vector<std::string> predicate_names(const ScratchRegisters& scratch) {
  std::vector<std::string> names;
  names.reserve(scratch.predicates.size());
  for (const Predicate used : scratch.predicates) names.push_back(sformat("P{}", used.index));
  return names;
}

// A probe may write only the scratch registers and predicates, and may borrow a guard. Of the
// program's registers, it may read only the stack pointer, a branch's target and the address of an
// access that is still to come in its basic block. `code` starts with the instruction that the
// probe precedes.
void expect_harmless(const Line& line, const ScratchRegisters& scratch,
                     std::span<const ProgramInstruction> code) {
  const ProgramInstruction& instruction = code.front();
  const auto block_end = std::ranges::find_if(code.subspan(1), &ProgramInstruction::starts_block);
  static const std::set<std::string> allowed{
      "NOP",   "MOV",   "S2R", "IMAD", "SHF",  "LOP3", "POPC", "ISETP", "SEL", "PLOP3",
      "VOTE",  "MATCH", "STL", "LDL",  "RED",  "REDG", "CALL", "QSPC",  "LDG", "STG",
      "ATOMG", "BREV",  "BRA", "FLO",  "SHFL", "P2R",  "R2P",  "CS2R"};
  ASSERT_TRUE(allowed.contains(line.opcode())) << line.text();
  EXPECT_FALSE(contains(line.text(), "?") || contains(line.text(), "INVALID")) << line.text();
  const bool looks_at_target = line.opcode() == "MATCH" || line.opcode() == "ISETP";
  for (const unsigned used : line.registers()) {
    const bool is_scratch = std::ranges::count(scratch.pairs, used / 2 * 2) > 0;
    const bool stack =
        scratch.borrowed && used == stack_pointer && contains(line.text(), "[R1+-0x");
    const bool target = looks_at_target && instruction.target_register() &&
                        used - *instruction.target_register() < 2;
    const std::string name = sformat("R{}", used);
    const bool address =
        line.opcode() == "IMAD" && line.operands[0] != name &&
        (line.operands[1] == name || line.operands.back() == name) &&
        std::any_of(code.begin(), block_end, [&](const ProgramInstruction& access) {
          return used - access.bits.get(field::source_a) < 2;
        });
    EXPECT_TRUE((is_scratch && used + 3 <= scratch.registers) || stack || target || address)
        << line.text();
  }
  for (std::size_t index = 0; index < 2 && index + 1 < line.operands.size(); ++index) {
    if (!is_predicate(line.operands[index])) continue;
    const auto has_as_guard = [&](const ProgramInstruction& access) {
      return sformat("P{}", access.bits.guard().index) == line.operands[index];
    };
    EXPECT_TRUE(std::ranges::count(predicate_names(scratch), line.operands[index]) > 0 ||
                (scratch.predicates_borrowed && std::any_of(code.begin(), block_end, has_as_guard)))
        << line.text();
  }
}

void Zoo::check_copy(const Rewritten& function, std::size_t index, const Line& copy,
                     const std::vector<Line>& lines, const std::vector<std::size_t>& entries) {
  const ProgramInstruction& instruction = function.original.instructions[index];
  const Line& expected = lines[function.original_first + index];
  if (!instruction.offset(architecture_of(cubin->sm()))) {
    const auto binds = [&](const Relocation& entry) { return entry.offset == 16 * index; };
    if (std::ranges::any_of(cubin->relocations_of(function.original.section), binds)) return;
    EXPECT_EQ(copy.text(), with_original_bank_address(expected.text(), *cubin));
  } else if (instruction.flow() == Flow::indirect_branch) {
    const std::int64_t moved = 16 * (&copy - &lines[function.first + index]);
    EXPECT_EQ(copy.last_number() + moved, expected.last_number()) << copy.text();
  } else {
    const std::size_t target = expected.last_number() / 16 - function.original_first;
    const std::size_t wanted =
        instruction.is_direct() ? entries.at(target) : function.first + target;
    EXPECT_EQ(copy.last_number(), 16 * wanted) << copy.text();
  }
}

// Each original offset must hold a trampoline to any probes, followed by the instruction's copy.
void Zoo::check_function(const Rewritten& function, const std::vector<Line>& lines) {
  const std::vector<ProgramInstruction>& instructions = function.original.instructions;
  std::vector<std::size_t> entries;
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    const Line& trampoline = lines[function.first + index];
    // Before Hopper, an LEPC stays at its address. counting_test.cpp checks that.
    if (trampoline.opcode() == "LEPC") return;
    ASSERT_EQ(trampoline.guard + trampoline.name, "BRA");
    entries.push_back(trampoline.last_number() / 16);
  }
  EXPECT_EQ(entries.front(), function.first + instructions.size());
  entries.push_back(function.first + function.size);
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    // Probes precede their instruction, except that they follow the one that sets the stack
    // pointer.
    const bool probes_follow = index + 1 == instructions.size() ||
                               lines[entries[index]].text() ==
                                   lines[function.original_first + function.original.body].text();
    const std::size_t copy =
        probes_follow && (index == function.original.body || index + 1 == instructions.size())
            ? entries[index]
            : entries[index + 1] - 1;
    if (index < function.original.body) {
      EXPECT_EQ(entries[index + 1], entries[index] + 1) << "a probe is in the prologue";
    }
    if (index + 1 < instructions.size()) check_copy(function, index, lines[copy], lines, entries);
    for (std::size_t line = entries[index]; line < entries[index + 1]; ++line) {
      if (line != copy && index + 1 < instructions.size())
        expect_harmless(lines[line], function.scratch, std::span(instructions).subspan(index));
    }
    if (HasFailure()) FAIL() << "in " << cubin->symbols()[function.original.symbol].name;
  }
}

TEST_P(Zoo, EveryKernelIsDecodedAndRewrittenCorrectly) {
  for (std::size_t number = 0; const std::string& kernel : kernels_of(*cubin)) {
    const auto plan =
        plan_of(kernel, contains(kernel, "access_forms") || contains(kernel, "_spin"));
    if (!plan) continue;
    const auto spare = spare_scratch(*plan);
    if (spare) add_instrumented_kernel(*plan, *spare);
    // Borrowing registers produces long code, so only some kernels are tried with it.
    if (!spare || (++number % 4 == 0 && !contains(kernel, "recursion"))) {
      add_instrumented_kernel(group_probes(*plan), borrowed_scratch(*plan));
    }
  }
  const std::vector<Line> lines = disassemble(cubin->sm(), code);
  ASSERT_FALSE(HasFailure() || rewritten.empty());
  for (const Rewritten& function : rewritten) {
    for (std::size_t index = function.original_first;
         const ProgramInstruction& instruction : function.original.instructions) {
      expect_decoded(instruction, lines[index], architecture_of(cubin->sm()), index);
      for (const unsigned used : lines[index].registers()) {
        EXPECT_TRUE(function.scratch.borrowed || used < function.scratch.pairs[0])
            << lines[index].text();
      }
      for (const std::string& name : predicate_names(function.scratch)) {
        EXPECT_TRUE(function.scratch.predicates_borrowed ||
                    std::ranges::count(lines[index].operands, name) == 0)
            << lines[index].text();
      }
      ASSERT_FALSE(HasFailure());
      ++index;
    }
    check_function(function, lines);
    ASSERT_FALSE(HasFailure());
  }
}

TEST_P(Zoo, PointersToConstantsUseTheOriginalBank) {
  const auto plan = plan_of("_Z13keep_constantPPKf");
  ASSERT_TRUE(plan);
  const auto instrument = [&](const Cubin& module) {
    return instrument_module(module, addresses, *plan, spare_scratch(*plan).value(),
                             counters_address);
  };
  const ConstantBank bank = constant_bank(*cubin).value();
  const std::uint32_t section = cubin->symbols()[bank.variable].st_shndx;
  const Bytes instrumented = instrument(*cubin);
  EXPECT_EQ(items_in<std::uint64_t>(Cubin(instrumented).sections()[section].bytes).back(),
            addresses.variables.at(bank.variable) - bank.offset);

  CubinEditor editor(*cubin);
  editor.replace(section, Bytes(0x10000));
  const Bytes full = std::move(editor).finish();
  EXPECT_THAT([&] { instrument(Cubin(full)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no room")));
}

// Each kernel is instrumented in the previous kernel's output, so that one file holds them all.
TEST_P(Zoo, InstrumentedModulesAreValidCubins) {
  Bytes instrumented = image;
  std::set<std::uint32_t> done;
  for (const std::string& kernel : kernels_of(*cubin)) {
    const auto plan = plan_of(kernel);
    const auto is_new = [&](const Function& function) {
      return done.insert(function.section).second;
    };
    if (!plan || !std::ranges::all_of(plan->program.functions, is_new)) continue;
    const auto spare = spare_scratch(*plan);
    instrumented = instrument_module(Cubin(instrumented), addresses, *plan,
                                     spare ? *spare : borrowed_scratch(*plan), counters_address);
  }
  EXPECT_GT(instrumented.size(), image.size());
  EXPECT_EQ(nvdisasm_errors(instrumented), "");
}

TEST_P(Zoo, ResidencyProbesWriteOnlyInThreadsThatStartOrExit) {
  std::vector<std::size_t> exits;
  for (const std::string& kernel : kernels_of(*cubin)) {
    const auto counting = plan_of(kernel);
    if (!counting || !is_listed(base_name(demangle(kernel)), "triad tiled_sgemm softmax")) continue;
    const ProbePlan plan = plan_residency_probes(counting->program);
    const Bytes bytes =
        instrument_module(*cubin, addresses, plan, dead_scratch(plan), counters_address);
    EXPECT_EQ(nvdisasm_errors(bytes), "");
    const Function& function = plan.program.kernel();
    const auto lines = disassemble(
        cubin->sm(), items_in<Instruction>(Cubin(bytes).sections()[function.section].bytes));
    for (std::size_t index = 0; index < function.instructions.size(); ++index) {
      if (function.instructions[index].flow() != Flow::exit) continue;
      exits.push_back(index);
      for (auto line = lines.begin() + lines[index].last_number() / 16; line->name != "EXIT";
           ++line) {
        if (line->name != "NOP") {
          EXPECT_EQ(line->guard, guard_text(function.instructions[index])) << line->text();
        }
      }
    }
  }
  EXPECT_GE(exits.size(), 3);
}

INSTANTIATE_TEST_SUITE_P(Each, Zoo, testing::ValuesIn(zoo_cubins("sm_[17-9]*")), name_of_cubin);

class Architectures : public WithNvdisasm, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override { require_nvdisasm(GetParam()); }
};

TEST_P(Architectures, TheAssemblerEncodesTheIntendedInstructions) {
  using namespace assemble;
  const Architecture& architecture = architecture_of(GetParam());
  const std::string atomic = GetParam() < 90 ? "RED" : "REDG";
  const std::string weak = GetParam() < 80 ? ".SYS" : "";
  const Predicate p1{1};
  const Predicate p2{2};
  std::vector<std::pair<Instruction, std::string>> expected{
      {bra(architecture, 0x12340), " BRA 0x12350"},
      {bra(architecture, -0x20), " BRA 0x0"},
      {mov(4, 9).only_if(!p1), "@!P1 MOV R4, 0x9"},
      {s2r(4, SpecialRegister::lanemask_lt), " S2R R4, SR_LTMASK"},
      {s2r(4, SpecialRegister::virtual_id), " S2R R4, SR_VIRTID"},
      {imad(4, 5, 7), " IMAD.U32 R4, R5, 0x7, RZ"},
      {imad_wide(4, 6, 7), " IMAD.WIDE.U32 R4, R6, 0x7, R4"},
      {shf_right(4, 5, 22), " SHF.R.U32.HI R4, RZ, 0x16, R5"},
      {lop3_and(4, p1, 5, 6, !p2), " LOP3.LUT P1, R4, R5, R6, RZ, 0xc0, !P2"},
      {lop3_immediate(4, operand::a ^ operand::b, 5, 2, 6, p1),
       " LOP3.LUT P1, R4, R5, 0x2, R6, 0x3c, !PT"},
      {mov_uniform(4, 5), " MOV R4, UR5"},
      {shf_right_by(4, 5, 6), " SHF.R.U32.HI R4, RZ, R6, R5"},
      {qspc(p1, Space::local, 4), " QSPC.E.L P1, RZ, [R4]"},
      {red_or(architecture, 4, 6), sformat(" {}.E.OR.STRONG.GPU [R4], R6", atomic)},
      {ldg(architecture, 4, 6), sformat(" LDG.E.64{} R4, [R6]", weak)},
      {ldg(architecture, 4, 8, 48, 16), sformat(" LDG.E.128{} R4, [R8+0x30]", weak)},
      {shf_right_wide(4, 6, 7), " SHF.R.U64 R4, R6, 0x7, R7"},
      {stg(architecture, 4, 8, 6, 8), sformat(" STG.E.64{} [R4+0x8], R6", weak)},
      {stg(architecture, 4, 0, 8, 16), sformat(" STG.E.128{} [R4], R8", weak)},
      {atom_add(architecture, 2, 4, 6), " ATOMG.E.ADD.STRONG.GPU PT, R2, [R4], R6"},
      {s2r(4, SpecialRegister::sm_id), " S2R R4, SR_VIRTUALSMID"},
      {cs2r(4, SpecialRegister::clock), " CS2R R4, SR_CLOCKLO"},
      {cs2r(4, SpecialRegister::global_timer), " CS2R R4, SR_GLOBALTIMERLO"},
      {s2r(4, SpecialRegister::lane_id), " S2R R4, SR_LANEID"},
      {flo(4, 5), " FLO.U32 R4, R5"},
      {shfl(4, 5, 6, 30), " SHFL.IDX PT, R4, R5, R6, 0x1e"},
      {p2r(4, 0x70), " P2R R4, PR, RZ, 0x70"},
      {r2p(4, 0x70), " R2P PR, R4, 0x70"},
      {brev(4, 5), " BREV R4, R5"},
      {isetp(p1, 4, Compare::at_least, 7), " ISETP.GE.U32.AND P1, PT, R4, 0x7, PT"},
      {isetp_registers(p1, 4, Compare::less, 7), " ISETP.LT.U32.AND P1, PT, R4, R7, PT"},
      {popc(4, 5, true), " POPC R4, ~R5"},
      {isetp(p1, 4, Compare::equal, 7, Combine::logical_or, p2),
       " ISETP.EQ.U32.OR P1, PT, R4, 0x7, P2"},
      {isetp(p1, 4, Compare::not_equal, 7), " ISETP.NE.U32.AND P1, PT, R4, 0x7, PT"},
      {sel(4, p1), " SEL R4, RZ, 0x1, !P1"},
      {plop3_and(p1, !p2, !p1, true), " PLOP3.LUT P1, PT, !P2, PT, !UP1, 0x80, 0x0"},
      {vote(Vote::any, 4, always, !p2), " VOTE.ANY R4, PT, !P2"},
      {vote(Vote::equal, zero_register, p1, p2), " VOTE.EQ P1, P2"},
      {match_all(4, 5), " MATCH.ALL PT, R4, R5"},
      {imad_registers(4, 5, 6, 7), " IMAD.U32 R4, R5, R6, R7"},
      {match(4, 5), " MATCH.ANY R4, R5"},
      {stl(-8, 4), " STL.64 [R1+-0x8], R4"},
      {ldl(4, -8), " LDL.64 R4, [R1+-0x8]"},
      {red(architecture, 4, 16, 6), sformat(" {}.E.ADD.64.STRONG.GPU [R4+0x10], R6", atomic)},
      {call(), " CALL.ABS.NOINC 0x0"},
  };
  // Volta has no uniform registers or predicates, so no probe reads one there.
  std::erase_if(expected, [](const auto& entry) {
    return GetParam() < 75 && (contains(entry.second, " UR") || contains(entry.second, "UP1"));
  });
  std::vector<Instruction> code;
  code.reserve(expected.size());
  for (const auto& [bits, text] : expected) code.push_back(bits);
  for (std::size_t index = 0; const Line& line : disassemble(GetParam(), code)) {
    EXPECT_EQ(line.text(), expected[index++].second);
  }
}

// Otherwise each of these would seem to write P0 or P1, and end the group of that guard.
TEST_P(Architectures, AnOpcodeWithOnePredicateResultIgnoresTheSecondField) {
  using namespace assemble;
  constexpr unsigned lea = 0x011;
  constexpr unsigned imad_high = 0x027;
  const Instruction load = ldg(architecture_of(GetParam()), 4, 6);
  std::vector<Instruction> code{lop3(4, operand::a, 5, 6),
                                imad(4, 5, 7),
                                imad_wide(4, 6, 7),

                                imad(4, 5, 7, 0).set(field::operation, lea),
                                load,
                                Instruction(load).set(field::operation_and_form, 0x980)};
  if (GetParam() > 70) code.push_back(imad_wide(4, 6, 7).set(field::operation, imad_high));
  for (Instruction& bits : code) {
    bits.set(field::second_predicate_out, 1);
    EXPECT_FALSE(written_predicates({bits, opcode_of(bits, GetParam())})[1]);
  }
  for (const Line& line : disassemble(GetParam(), code))
    EXPECT_FALSE(contains(line.text(), "P1")) << line.text();
}

INSTANTIATE_TEST_SUITE_P(Each, Architectures,
                         testing::Values(70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121));

}  // namespace
}  // namespace warpmeter::test
