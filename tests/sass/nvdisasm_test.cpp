// The decoder, the assembler and every twin, held against nvdisasm.

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "sass/assemble.h"
#include "sass/constants.h"
#include "sass/tensor.h"
#include "sass/zoo.h"

namespace warpmeter::test {
namespace {

using namespace sass;

constexpr std::uint64_t somewhere = 0x7f34'0000'0000;

bool is_predicate(const std::string& operand) {
  return (operand.size() == 2 && operand[0] == 'P' && operand != "PT" && operand != "PR") ||
         (operand.size() == 3 && operand.starts_with("UP") && std::isdigit(operand[2]) != 0);
}

std::string guard_text(const DecodedInstruction& step) {
  const Predicate guard = step.bits.guard();
  if (guard == always) return "";
  return sformat("@{}{}P{}", guard.negated ? "!" : "", step.opcode->has(trait::uniform) ? "U" : "",
                 guard.is_constant() ? "T" : std::to_string(guard.index));
}

// Results are printed first: up to two predicates, perhaps after a register.
void expect_writes_known(const DecodedInstruction& step, const Line& line) {
  if (step.flow() != Flow::none) return;
  const std::size_t results = contains(line.name, "PLOP3") ? 2 : 3;
  for (std::size_t at = 0; at < results && at + 1 < line.operands.size(); ++at) {
    if (!is_predicate(line.operands[at])) continue;
    EXPECT_TRUE(written_predicates(step)[line.operands[at].back() - '0']) << line.text();
  }
}

// "HMMA.16816.F32" and "HGMMA.64x16x16.F32" give the shape.
void expect_tensor_work(const DecodedInstruction& step, const Line& line) {
  const auto work = tensor_work(step.bits, *step.opcode);
  if (!work) return;
  const auto parts = split(line.name, '.');
  const std::string shape(
      *std::ranges::find_if(parts, [](auto part) { return std::isdigit(part[0]); }));
  std::uint64_t operations = 2;
  if (contains(shape, "x")) {
    for (const auto side : split(shape, 'x')) operations *= std::stoi(std::string(side));
  } else {
    const bool tall = shape.starts_with("16");
    operations *= (tall ? 128U : 64U) * std::stoul(shape.substr(tall ? 3 : 2));
  }
  EXPECT_EQ(work->operations, operations / (contains(line.name, "GMMA") ? 4 : 1)) << line.text();
  EXPECT_EQ(work->input == "bf16", contains(line.name, "BF16")) << line.text();
  EXPECT_EQ(work->input == "tf32", contains(line.name, "TF32")) << line.text();
}

std::string address_text(const Access& access) {
  const Address& address = access.address;
  std::vector<std::string> terms;
  if (address.base != zero_register)
    terms.push_back(
        sformat("R{}{}", address.base, address.scale > 1 ? sformat(".X{}", address.scale) : ""));
  if (address.uniform) terms.push_back(sformat("UR{}", *address.uniform));
  if (address.offset != 0) terms.push_back(sformat("{:#x}", address.offset));
  return join(terms, "+");
}

unsigned bytes_in(const Line& line) {
  if (line.opcode().ends_with("SM")) return 16;
  static const std::map<std::string_view, unsigned> sizes{
      {"U8", 1},  {"S8", 1},    {"U16", 2},  {"S16", 2},    {"64", 8},  {"S64", 8},
      {"F64", 8}, {"F32x2", 8}, {"128", 16}, {"F32x4", 16}, {"256", 32}};
  for (const std::string_view part : split(line.name, '.')) {
    if (sizes.contains(part)) return sizes.at(part);
  }
  return 4;
}

void expect_access(const DecodedInstruction& step, const Line& line,
                   const Architecture& architecture) {
  const auto access = access_of(step, architecture);
  if (!access) return;
  const std::string text = line.text();
  std::string printed = text.substr(text.rfind('[') + 1, text.rfind(']') - text.rfind('[') - 1);
  if (access->has_wide_address() && access->address.base != zero_register) {
    EXPECT_EQ(access->address.wide_base, !contains(printed, ".U32")) << text;
  }
  for (const std::string_view silent : {".64", ".U32", "+URZ", "URZ+", "URZ", "RZ+", "RZ"}) {
    if (contains(printed, silent)) printed.erase(printed.find(silent), silent.size());
  }
  EXPECT_EQ(address_text(*access), printed) << text;
  EXPECT_EQ(access->bytes, bytes_in(line)) << text;
  EXPECT_EQ(has_system_scope(step, architecture),
            contains(text, ".STRONG.SYS") || contains(text, ".MMIO"))
      << text;
  EXPECT_EQ(access->condition != always, line.opcode() == "LDGSTS" && line.operands.size() == 3)
      << text;
}

void expect_decoded(const DecodedInstruction& step, const Line& line,
                    const Architecture& architecture, std::size_t index) {
  ASSERT_EQ(step.opcode->name, line.opcode()) << line.text();
  EXPECT_EQ(guard_text(step), line.guard) << line.text();
  expect_writes_known(step, line);
  expect_tensor_work(step, line);
  expect_access(step, line, architecture);
  if (line.opcode() == "LDG" || line.opcode() == "LD") {
    EXPECT_EQ(is_strong_load(step, architecture),
              contains(line.name, "STRONG") || contains(line.name, "MMIO"))
        << line.text();
  }
  if (const auto offset = step.offset(architecture)) {
    // A table branch is printed with its offset, and the others with where that leads.
    const std::int64_t next = step.flow() == Flow::table_branch ? 0 : 16 * (index + 1);
    EXPECT_EQ(next + *offset, line.last_number()) << line.text();
  }
  if (const auto target = step.target_register()) {
    EXPECT_THAT(line.registers(), testing::ElementsAre(*target)) << line.text();
  }
}

// A twin reads it from the end of its own bank.
std::string with_original_bank_address(std::string text, const Cubin& cubin) {
  if (!contains(text, "c[0x0]")) return text;
  const auto bank = std::ranges::find(cubin.sections(), user_bank, &Section::name);
  for (const unsigned half : {0, 4}) {
    const auto old = sformat("c[0x0][{:#x}]", architecture_of(cubin.sm()).bank_address + half);
    if (bank == cubin.sections().end() || !contains(text, old)) continue;
    text.replace(text.find(old), old.size(),
                 sformat("c[0x3][{:#x}]", (bank->sh_size + 7) / 8 * 8 + half));
  }
  return text;
}

// A function of a twin, and where it lies in the listing.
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
    if (image.empty()) GTEST_SKIP() << "The zoo was not built, for want of nvcc.";
    cubin.emplace(image);
    addresses = some_addresses(*cubin);
  }

  std::optional<ProbePlan> plan_of(const std::string& kernel, bool accesses = false) {
    try {
      return plan_probes(read_program(*cubin, kernel, addresses), {accesses, accesses});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("takes the address of _Z6negatef")) << kernel;
      return std::nullopt;
    }
  }

  // Adds its functions to `code`, unless they are there already.
  void add_instrumented_launch(const ProbePlan& plan, const ScratchRegisters& scratch) {
    const Bytes bytes = instrument_module(*cubin, addresses, plan, scratch, somewhere);
    const Cubin twin(bytes);
    for (const Function& function : plan.program.functions) {
      if (!added.insert({function.section, scratch.borrowed}).second) continue;
      const auto [place, is_new] = originals.try_emplace(function.section, code.size());
      for (const ProgramInstruction& step :
           is_new ? function.steps : std::vector<ProgramInstruction>{}) {
        code.push_back(step.bits);
      }
      const auto own = items_in<Instruction>(twin.sections()[function.section].bytes);
      rewritten.push_back({function, scratch, code.size(), own.size(), place->second});
      code.insert(code.end(), own.begin(), own.end());
    }
  }

  void check_function(const Rewritten& function, const std::vector<Line>& lines);
  void check_copy(const Rewritten& function, std::size_t at, const Line& copy,
                  const std::vector<Line>& lines, const std::vector<std::size_t>& entries);

  Bytes image;
  std::optional<Cubin> cubin;
  SymbolAddresses addresses;
  std::vector<Instruction> code;
  std::vector<Rewritten> rewritten;
  std::map<std::uint32_t, std::size_t> originals;
  std::set<std::pair<std::uint32_t, bool>> added;
};

// A probe writes only its own registers and predicate, and reads little else.
void expect_harmless(const Line& line, const ScratchRegisters& scratch,
                     const ProgramInstruction& step) {
  static const std::set<std::string> allowed{
      "NOP",  "MOV",   "S2R", "IMAD", "SHF", "LOP3", "POPC", "ISETP", "SEL", "PLOP3",
      "VOTE", "MATCH", "STL", "LDL",  "RED", "REDG", "CALL", "QSPC",  "LDG"};
  ASSERT_TRUE(allowed.contains(line.opcode())) << line.text();
  EXPECT_FALSE(contains(line.text(), "?") || contains(line.text(), "INVALID")) << line.text();
  const bool looks_at_target = line.opcode() == "MATCH" || line.opcode() == "ISETP";
  for (const unsigned used : line.registers()) {
    const bool own = std::ranges::count(scratch.pairs, used / 2 * 2) > 0;
    const bool stack =
        scratch.borrowed && used == stack_pointer && contains(line.text(), "[R1+-0x");
    const bool target =
        looks_at_target && step.target_register() && used - *step.target_register() < 2;
    const bool address = line.opcode() == "IMAD" && line.operands[1] == sformat("R{}", used) &&
                         used - step.bits.get(field::source_a) < 2;
    EXPECT_TRUE((own && used + 3 <= scratch.registers) || stack || target || address)
        << line.text();
  }
  for (std::size_t at = 0; at < 2 && at + 1 < line.operands.size(); ++at) {
    if (!is_predicate(line.operands[at])) continue;
    EXPECT_EQ(line.operands[at], sformat("P{}", scratch.predicate.index)) << line.text();
  }
}

void Zoo::check_copy(const Rewritten& function, std::size_t at, const Line& copy,
                     const std::vector<Line>& lines, const std::vector<std::size_t>& entries) {
  const ProgramInstruction& step = function.original.steps[at];
  const Line& expected = lines[function.original_first + at];
  if (!step.offset(architecture_of(cubin->sm()))) {
    const auto binds = [&](const Relocation& place) { return place.offset == 16 * at; };
    if (std::ranges::any_of(cubin->relocations_of(function.original.section), binds)) return;
    EXPECT_EQ(copy.text(), with_original_bank_address(expected.text(), *cubin));
  } else if (step.flow() == Flow::table_branch) {
    const std::int64_t moved = 16 * (&copy - &lines[function.first + at]);
    EXPECT_EQ(copy.last_number() + moved, expected.last_number()) << copy.text();
  } else {
    const std::size_t target = expected.last_number() / 16 - function.original_first;
    const std::size_t wanted = step.is_direct() ? entries.at(target) : function.first + target;
    EXPECT_EQ(copy.last_number(), 16 * wanted) << copy.text();
  }
}

// Each old place jumps to some probes and the copy of what was there.
void Zoo::check_function(const Rewritten& function, const std::vector<Line>& lines) {
  const std::vector<ProgramInstruction>& steps = function.original.steps;
  std::vector<std::size_t> entries;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Line& old_place = lines[function.first + at];
    // Before Hopper, an LEPC stays in its place. counting_test.cpp checks that.
    if (old_place.opcode() == "LEPC") return;
    ASSERT_EQ(old_place.guard + old_place.name, "BRA");
    entries.push_back(old_place.last_number() / 16);
  }
  EXPECT_EQ(entries.front(), function.first + steps.size());
  entries.push_back(function.first + function.size);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    // Probes come before an instruction, but after the one that sets the stack pointer.
    const bool probes_follow = at + 1 == steps.size() ||
                               lines[entries[at]].text() == lines[function.original_first].text();
    const std::size_t copy =
        probes_follow && (at == 0 || at + 1 == steps.size()) ? entries[at] : entries[at + 1] - 1;
    if (at + 1 < steps.size()) check_copy(function, at, lines[copy], lines, entries);
    for (std::size_t line = entries[at]; line < entries[at + 1]; ++line) {
      if (line != copy && at + 1 < steps.size())
        expect_harmless(lines[line], function.scratch, steps[at]);
    }
    if (HasFailure()) FAIL() << "in " << cubin->symbols()[function.original.symbol].name;
  }
}

TEST_P(Zoo, EveryKernelIsDecodedAndRewrittenRightly) {
  for (std::size_t number = 0; const std::string& kernel : kernels_of(*cubin)) {
    const auto plan = plan_of(kernel, contains(kernel, "access_forms"));
    if (!plan) continue;
    const auto spare = spare_scratch(*plan);
    if (spare) add_instrumented_launch(*plan, *spare);
    // Borrowing makes long code, so only some kernels are tried with it.
    if (!spare || (++number % 4 == 0 && !contains(kernel, "recursion"))) {
      add_instrumented_launch(gather_probes(*plan), borrowed_scratch(*plan));
    }
  }
  const std::vector<Line> lines = disassemble(cubin->sm(), code);
  ASSERT_FALSE(HasFailure() || rewritten.empty());
  for (const Rewritten& function : rewritten) {
    for (std::size_t at = function.original_first;
         const ProgramInstruction& step : function.original.steps) {
      expect_decoded(step, lines[at], architecture_of(cubin->sm()), at);
      for (const unsigned used : lines[at].registers()) {
        EXPECT_TRUE(function.scratch.borrowed || used < function.scratch.pairs[0])
            << lines[at].text();
      }
      if (!function.scratch.predicate_borrowed) {
        EXPECT_EQ(std::ranges::count(lines[at].operands,
                                     sformat("P{}", function.scratch.predicate.index)),
                  0)
            << lines[at].text();
      }
      ASSERT_FALSE(HasFailure());
      ++at;
    }
    check_function(function, lines);
    ASSERT_FALSE(HasFailure());
  }
}

TEST_P(Zoo, PointersToConstantsAreTheOriginals) {
  const auto plan = plan_of("_Z13keep_constantPPKf");
  ASSERT_TRUE(plan);
  const auto twin_of = [&](const Cubin& module) {
    return instrument_module(module, addresses, *plan, spare_scratch(*plan).value(), somewhere);
  };
  const ConstantBank bank = constant_bank(*cubin).value();
  const std::uint32_t section = cubin->symbols()[bank.variable].st_shndx;
  const Bytes twin = twin_of(*cubin);
  EXPECT_EQ(items_in<std::uint64_t>(Cubin(twin).sections()[section].bytes).back(),
            addresses.variables.at(bank.variable) - bank.offset);

  CubinEditor editor(*cubin);
  editor.replace(section, Bytes(0x10000));
  const Bytes full = std::move(editor).finish();
  EXPECT_THAT([&] { twin_of(Cubin(full)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no room")));
}

// Each twin is made from the last, so that one file has them all.
TEST_P(Zoo, TwinsAreSoundFiles) {
  Bytes twins = image;
  std::set<std::uint32_t> done;
  for (const std::string& kernel : kernels_of(*cubin)) {
    const auto plan = plan_of(kernel);
    const auto is_new = [&](const Function& function) {
      return done.insert(function.section).second;
    };
    if (!plan || !std::ranges::all_of(plan->program.functions, is_new)) continue;
    const auto spare = spare_scratch(*plan);
    twins = instrument_module(Cubin(twins), addresses, *plan,
                              spare ? *spare : borrowed_scratch(*plan), somewhere);
  }
  EXPECT_GT(twins.size(), image.size());
  EXPECT_EQ(complaints_about(twins), "");
}

INSTANTIATE_TEST_SUITE_P(Each, Zoo, testing::ValuesIn(zoo_cubins()), [](const auto& cubin) {
  std::string name = cubin.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

class Architectures : public WithNvdisasm, public testing::WithParamInterface<int> {};

TEST_P(Architectures, ProbesAreMadeOfTheInstructionsThatWeMean) {
  using namespace assemble;
  const Architecture& architecture = architecture_of(GetParam());
  const std::string atomic = GetParam() < 90 ? "RED" : "REDG";
  const Predicate p1{1};
  const Predicate p2{2};
  const std::vector<std::pair<Instruction, std::string>> meant{
      {bra(architecture, 0x12340), " BRA 0x12350"},
      {bra(architecture, -0x20), " BRA 0x0"},
      {mov(4, 9).only_if(!p1), "@!P1 MOV R4, 0x9"},
      {s2r(4, Special::lower_lanes), " S2R R4, SR_LTMASK"},
      {s2r(4, Special::virtual_id), " S2R R4, SR_VIRTID"},
      {imad(4, 5, 7), " IMAD.U32 R4, R5, 0x7, RZ"},
      {imad_wide(4, 6, 7), " IMAD.WIDE.U32 R4, R6, 0x7, R4"},
      {shf_right(4, 5, 22), " SHF.R.U32.HI R4, RZ, 0x16, R5"},
      {lop3_and(4, p1, 5, 6, !p2), " LOP3.LUT P1, R4, R5, R6, RZ, 0xc0, !P2"},
      {lop3_number(4, operand::a ^ operand::b, 5, 2, 6, p1),
       " LOP3.LUT P1, R4, R5, 0x2, R6, 0x3c, !PT"},
      {mov_uniform(4, 5), " MOV R4, UR5"},
      {shf_right_by(4, 5, 6), " SHF.R.U32.HI R4, RZ, R6, R5"},
      {qspc(p1, Space::local, 4), " QSPC.E.L P1, RZ, [R4]"},
      {red_or(architecture, 4, 6), sformat(" {}.E.OR.STRONG.GPU [R4], R6", atomic)},
      {ldg(architecture, 4, 6), GetParam() == 75 ? " LDG.E.64.SYS R4, [R6]" : " LDG.E.64 R4, [R6]"},
      {popc(4, 5, true), " POPC R4, ~R5"},
      {isetp(p1, 4, Compare::equal, 7, Combine::either, p2),
       " ISETP.EQ.U32.OR P1, PT, R4, 0x7, P2"},
      {isetp(p1, 4, Compare::unequal, 7), " ISETP.NE.U32.AND P1, PT, R4, 0x7, PT"},
      {sel(4, p1), " SEL R4, RZ, 0x1, !P1"},
      {plop3_and(p1, !p2, !p1, true), " PLOP3.LUT P1, PT, !P2, PT, !UP1, 0x80, 0x0"},
      {vote(Vote::any, 4, always, !p2), " VOTE.ANY R4, PT, !P2"},
      {vote(Vote::same, zero_register, p1, p2), " VOTE.EQ P1, P2"},
      {match(4, 5), " MATCH.ANY R4, R5"},
      {stl(-8, 4), " STL.64 [R1+-0x8], R4"},
      {ldl(4, -8), " LDL.64 R4, [R1+-0x8]"},
      {red(architecture, 4, 16, 6), sformat(" {}.E.ADD.64.STRONG.GPU [R4+0x10], R6", atomic)},
      {call(), " CALL.ABS.NOINC 0x0"},
  };
  std::vector<Instruction> code;
  code.reserve(meant.size());
  for (const auto& [instruction, text] : meant) code.push_back(instruction);
  for (std::size_t at = 0; const Line& line : disassemble(GetParam(), code)) {
    EXPECT_EQ(line.text(), meant[at++].second);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Architectures, testing::Values(75, 80, 86, 89, 90, 100, 120));

}  // namespace
}  // namespace warpmeter::test
