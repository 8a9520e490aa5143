// Checks the encoding of Maxwell and Pascal against nvdisasm. tests/checker runs rewritten code.

#include <random>
#include <regex>

#include "base/error.h"
#include "base/text.h"
#include "sass/decoding_checks.h"
#include "sass/encoding.h"
#include "sass/maxwell_assemble.h"
#include "sass/maxwell_bundles.h"
#include "sass/maxwell_opcodes.h"

namespace warpmeter::test {
namespace {

using namespace sass;

constexpr int pascal = 61;  // which has every opcode

// The operand of the form c[0x0][0x20], as the decoder finds it.
std::string constant_in(const DecodedInstruction& instruction) {
  const auto operand = maxwell_encoding().constant_operand(instruction);
  if (!operand) return "";
  return sformat("c[{:#x}][{:#x}]", instruction.bits.get(operand->bank),
                 instruction.bits.get(operand->offset) * operand->unit);
}

std::string constant_in(const Line& line) {
  static const std::regex operand(R"((c\[0x\w+\]) ?(\[0x\w+\]))");
  const std::string text = line.text();
  std::smatch match;
  return std::regex_search(text, match, operand) ? match.str(1) + match.str(2) : "";
}

class MaxwellZoo : public WithNvdisasm, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    require_nvdisasm(50);
    image = read_zoo_cubin(GetParam());
    if (image.empty()) GTEST_SKIP() << "The zoo was not built, because nvcc is missing.";
    cubin.emplace(image);
    addresses = placeholder_addresses(*cubin);
  }

  std::optional<Program> program_of(const std::string& kernel) try {
    return read_program(*cubin, kernel, addresses);
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("takes the address of _Z6negatef")) << kernel;
    return std::nullopt;
  }

  Bytes image;
  std::optional<Cubin> cubin;
  SymbolAddresses addresses;
};

TEST_P(MaxwellZoo, EveryInstructionIsDecodedAndPackedAgain) {
  Bytes all;
  std::vector<DecodedInstruction> code;
  for (const Section& section : cubin->sections()) {
    if (!section.name.starts_with(".text.")) continue;
    std::vector<Instruction> unpacked;
    for (const DecodedInstruction& instruction : maxwell::unpack_code(section.bytes)) {
      code.push_back(instruction);
      unpacked.push_back(instruction.bits);
    }
    // ptxas aims a branch at itself in either of the two ways, so the bytes may differ there.
    std::vector<Instruction> again;
    for (const DecodedInstruction& each : maxwell::unpack_code(maxwell::pack_code(unpacked)))
      again.push_back(each.bits);
    again.resize(unpacked.size());
    EXPECT_EQ(again, unpacked) << section.name;
    all.insert(all.end(), section.bytes.begin(), section.bytes.end());
  }
  const std::vector<Line> lines = disassemble(cubin->sm(), all, code.size());
  for (std::size_t index = 0; index < code.size() && !HasFailure(); ++index) {
    const DecodedInstruction& instruction = code[index];
    const Line& line = lines[index];
    expect_decoded(instruction, line, architecture_of(cubin->sm()), index);
    EXPECT_EQ(constant_in(instruction), constant_in(line)) << line.text();
    EXPECT_EQ(instruction.condition_code.has_value(), contains(line.text(), " CC.")) << line.text();
    if (instruction.bits.get(field::write_scoreboard) != no_scoreboard) {
      EXPECT_TRUE(instruction.opcode->has(trait::variable_latency_write)) << line.text();
    }
  }
  EXPECT_GT(code.size(), 5000);
}

// Each kernel is instrumented in the previous kernel's output, so that one file holds them all.
TEST_P(MaxwellZoo, InstrumentedModulesAreValidCubins) {
  Bytes instrumented = image;
  std::set<std::uint32_t> done;
  for (const std::string& kernel : kernels_of(*cubin)) {
    const auto program = program_of(kernel);
    const auto is_new = [&](const Function& function) {
      return done.insert(function.section).second;
    };
    if (!program || !std::ranges::all_of(program->functions, is_new)) continue;
    const ProbePlan plan = plan_probes(*program, {.accesses = contains(kernel, "access_forms")});
    const auto spare = spare_scratch(plan);
    instrumented =
        instrument_module(Cubin(instrumented), addresses, spare ? plan : group_probes(plan),
                          spare ? *spare : borrowed_scratch(plan), counters_address);
  }
  EXPECT_GT(done.size(), 50);
  EXPECT_EQ(nvdisasm_errors(instrumented), "");
}

TEST_P(MaxwellZoo, PointersToConstantsUseTheOriginalBank) {
  const ProbePlan plan = plan_probes(program_of("_Z13keep_constantPPKf").value());
  const Bytes bytes =
      instrument_module(*cubin, addresses, plan, spare_scratch(plan).value(), counters_address);
  const std::string listing =
      listing_of(cubin->sm(), Cubin(bytes).sections()[plan.program.kernel().section].bytes);
  EXPECT_THAT(listing, testing::Not(testing::HasSubstr("c[0x0][0xd")));
  EXPECT_THAT(listing, testing::HasSubstr("c[0x3]["));
}

INSTANTIATE_TEST_SUITE_P(Each, MaxwellZoo, testing::ValuesIn(zoo_cubins("sm_[56]*")),
                         name_of_cubin);

class MaxwellWords : public WithNvdisasm {
 protected:
  void SetUp() override { require_nvdisasm(pascal); }

  // Drops the words that nvdisasm rejects, and returns the lines of the others.
  std::vector<Line> disassemble_valid(std::vector<std::uint64_t>& words) {
    constexpr std::uint64_t no_scoreboards = 0x001f'8400'fc20'07e1;
    constexpr std::uint64_t nop = 0x50b0'0000'0007'0f00;
    static const std::regex rejection("address 0x([0-9a-f]+)");
    for (;;) {
      std::vector<std::uint64_t> bundles;
      for (const std::uint64_t word : words)
        bundles.insert(bundles.end(), {no_scoreboards, word, nop, nop});
      const std::string listing = listing_of(pascal, bytes_of(bundles));
      const std::size_t before = words.size();
      for (std::sregex_iterator at(listing.begin(), listing.end(), rejection), end; at != end; ++at)
        words.at(std::stoull(at->str(1), nullptr, 16) / 32) = 0;
      std::erase(words, 0);
      if (words.size() == before) return disassemble(pascal, bytes_of(bundles), 3 * before);
    }
  }
};

// The zoo lacks many forms of these opcodes. A branch's random target would be rejected.
TEST_F(MaxwellWords, RandomWordsOfEveryOpcodeHaveNvdisasmsNameAndResults) {
  std::mt19937_64 random(1);  // NOLINT(*-seed): it must repeat
  std::vector<std::uint64_t> words;
  std::set<std::string_view> unseen;
  for (const maxwell::OpcodeRow& row : maxwell::opcodes) {
    if (row.opcode.flow != Flow::none) continue;
    unseen.insert(row.opcode.name);
    for (const maxwell::Pattern& pattern : row.patterns) {
      for (int count = 0; count < 24 && pattern.mask != 0; ++count) {
        std::uint64_t free_bits = random();
        // Every other word has few bits set.
        for (int round = 0; count % 2 == 0 && round < 2; ++round) free_bits &= random();
        words.push_back((free_bits & ~(std::uint64_t{pattern.mask} << 48U)) |
                        std::uint64_t{pattern.value} << 48U);
      }
    }
  }
  const std::vector<Line> lines = disassemble_valid(words);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const DecodedInstruction instruction = maxwell::decode_word(words[index]).value();
    const Line& line = lines[3 * index];
    ASSERT_EQ(instruction.opcode->name, line.opcode()) << std::hex << words[index];
    EXPECT_EQ(guard_text(instruction), line.guard) << line.text();
    expect_writes_known(instruction, line);
    unseen.erase(instruction.opcode->name);
  }
  EXPECT_THAT(unseen, testing::IsEmpty());
}

TEST_F(MaxwellWords, TheAssemblerEncodesTheIntendedInstructions) {
  namespace as = maxwell::assemble;
  const Predicate p1{1};
  const Predicate p2{2};
  const std::vector<std::pair<Instruction, std::string>> expected{
      {as::bra(4), " BRA 0x38"},
      {as::bra(-2).only_if(!p1), "@!P1 BRA 0x0"},
      {as::nop(), " NOP "},
      {as::mov(4, 5), " MOV R4, R5"},
      {as::mov32i(4, 0x87654321), " MOV32I R4, 0x87654321"},
      {as::mov_constant(4, 0x104), " MOV R4, c[0x0][0x104]"},
      {as::s2r(4, 0x39), " S2R R4, SR_LTMASK"},
      {as::iadd(4, 5, 6, true), " IADD R4, R5, -R6"},
      {as::imul32i(4, 5, 0x12345678, true), " IMUL32I.U32.U32.HI R4, R5, 0x12345678"},
      {as::shr(4, 5, 6), " SHR.U32 R4, R5, R6"},
      {as::lop3(4, 0x3c, 5, 6, 7), " LOP3.LUT R4, R5, R6, R7, 0x3c"},
      {as::popc(4, 5, true), " POPC R4, ~R5"},
      {as::flo(4, 5), " FLO.U32 R4, R5"},
      {as::iset_less(4, 5, 6), " ISET.LT.U32.AND R4, R5, R6, PT"},
      {as::isetp(p1, 4, as::Compare::at_least, 5, as::Combine::logical_or, !p2),
       " ISETP.GE.U32.OR P1, PT, R4, R5, !P2"},
      {as::csetp(p1, 2, !p2), " CSETP.EQ.AND P1, PT, CC, !P2"},
      {as::sel(4, p1), " SEL R4, RZ, 0x1, !P1"},
      {as::vote(2, 4, p1, !p2), " VOTE.EQ R4, P1, !P2"},
      {as::shfl(4, 5, 6, 30), " SHFL.IDX PT, R4, R5, R6, 0x1e"},
      {as::stl(-8, 4), " STL.64 [R1+-0x8], R4"},
      {as::ldl(4, -8), " LDL.64 R4, [R1+-0x8]"},
      {as::red(4, 0x7fff8, 6), " RED.E.ADD.U64 [R4+0x7fff8], R6"},
  };
  std::vector<Instruction> code;
  code.reserve(expected.size());
  for (const auto& [bits, text] : expected) code.push_back(Instruction(bits).stall(1));
  const std::vector<Line> lines = disassemble(pascal, maxwell::pack_code(code), 24);
  for (std::size_t index = 0; index < expected.size(); ++index)
    EXPECT_EQ(lines[index].text(), expected[index].second);
}

}  // namespace
}  // namespace warpmeter::test
