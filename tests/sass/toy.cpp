#include "sass/toy.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "sass/rewriter.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace sass::write_map;
using namespace std::string_view_literals;

constexpr std::uint32_t code_section = 4;

bool holds(const ToyWarp::Thread& thread, Predicate predicate) {
  return thread.predicates.at(predicate.index) != predicate.negated;
}

std::uint32_t look_up(unsigned table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const auto where = [&](unsigned bit, std::uint32_t value) {
      return (row & bit) != 0 ? value : ~value;
    };
    if ((table >> row & 1U) != 0) result |= where(4, a) & where(2, b) & where(1, c);
  }
  return result;
}

std::set<std::uint64_t> marked_bytes(const ToyRun& run, std::span<const std::uint64_t> marks) {
  std::set<std::uint64_t> marked;
  for (std::uint64_t first = 0; const std::uint64_t two_words : marks) {
    for (std::uint64_t at = first; two_words != 0 && at < first + 64; ++at) {
      if ((two_words >> (at - first) / 32 * 32 & mark_of(at)) != 0)
        marked.insert(run.mapped_pages[at / page_bytes] * page_bytes + at % page_bytes);
    }
    first += 64;
  }
  return marked;
}

}  // namespace

Bytes toy_cubin(int sm, const std::vector<Instruction>& code) {
  constexpr auto names = "\0toy\0"sv;
  const std::vector<Elf64_Sym> symbols{
      {}, {.st_name = 1, .st_info = STT_FUNC, .st_other = 0x10, .st_shndx = code_section}};
  const std::vector<std::uint32_t> attributes{0x82f04, 1, toy_registers, 0x81204, 1, 0};

  Bytes image(sizeof(Elf64_Ehdr));
  std::vector<Elf64_Shdr> sections(1);
  const auto add = [&](std::uint32_t type, ByteView bytes) {
    sections.push_back(
        {.sh_type = type, .sh_offset = image.size(), .sh_size = bytes.size(), .sh_link = 1});
    image.insert(image.end(), bytes.begin(), bytes.end());
  };
  add(SHT_STRTAB, Bytes(names.begin(), names.end()));
  add(SHT_SYMTAB, bytes_of(symbols));
  add(SHT_LOPROC, bytes_of(attributes));
  add(SHT_PROGBITS, bytes_of(code));
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, 1, 1, 0, 7},
                          .e_machine = EM_CUDA,
                          .e_shoff = image.size(),
                          .e_flags = static_cast<Elf64_Word>(sm),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = static_cast<Elf64_Half>(sections.size()),
                          .e_shstrndx = 1};
  std::memcpy(image.data(), &header, sizeof header);
  std::ranges::copy(bytes_of(sections), std::back_inserter(image));
  return image;
}

std::vector<Instruction> toy_code(const Cubin& cubin) {
  return items_in<Instruction>(cubin.sections()[code_section].bytes);
}

InstructionCounts count_on_toy(int sm, const std::vector<Instruction>& code, const ToyRun& run) {
  constexpr std::uint64_t counters = 0x7f00'ffff'ff00;  // its copies cross 4 GiB
  const Bytes image = toy_cubin(sm, code);
  const Cubin cubin(image);
  const ProbePlan plan = plan_probes(read_program(cubin, toy_name, {}), run.options);
  const ScratchRegisters scratch =
      run.borrows ? borrowed_scratch(plan) : spare_scratch(plan).value();
  const Bytes twin_image =
      instrument_module(cubin, {}, run.borrows ? gather_probes(plan) : plan, scratch, counters);
  const std::uint64_t first_marks = (counters + plan.memory_bytes()) / marks_alignment + 1;
  const std::size_t marks_offset = first_marks * marks_alignment - counters;
  std::vector<std::uint64_t> memory((marks_offset + run.mapped_pages.size() * page_marks_bytes) /
                                    8);
  for (std::uint64_t marks = first_marks; const std::uint32_t page : run.mapped_pages) {
    memory[plan.layout.bytes() / 8 + page % slots] = page | marks << 32U;
    marks += page_marks_bytes / marks_alignment;
  }
  ToyWarp original(sm, code, {}, 0);
  ToyWarp twin(sm, toy_code(Cubin(twin_image)), memory, counters);
  for (ToyWarp* warp : {&original, &twin}) {
    if (run.prepare) run.prepare(*warp);
    warp->run(run.lanes);
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    ToyWarp::Thread& own = twin.threads.at(lane);
    const ToyWarp::Thread& meant = original.threads.at(lane);
    if (!run.borrows) std::fill(own.registers.begin() + scratch.pairs[0], own.registers.end(), 0);
    if (!scratch.predicate_borrowed)
      own.predicates.at(scratch.predicate.index) = meant.predicates.at(scratch.predicate.index);
    if (own.registers != meant.registers || own.predicates != meant.predicates)
      throw std::logic_error("the twin left another state");
  }
  if (run.marked != nullptr)
    *run.marked = marked_bytes(run, std::span(memory).subspan(marks_offset / 8));
  return tally(plan, std::span(memory).first(plan.layout.bytes() / 8));
}

ToyWarp::ToyWarp(int sm, std::vector<Instruction> code, std::span<std::uint64_t> memory,
                 std::uint64_t address)
    : sm_(sm), code_(std::move(code)), memory_(memory), address_(address) {}

std::uint32_t ToyWarp::where(Predicate predicate, std::uint32_t lanes) const {
  std::uint32_t found = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if (holds(threads.at(lane), predicate)) found |= 1U << lane;
  }
  return found & lanes;
}

std::map<std::size_t, Executions> ToyWarp::run(std::uint32_t lanes) {
  std::map<std::size_t, Executions> tally;
  std::vector<std::pair<std::size_t, std::uint32_t>> paths{{0, lanes}};
  while (!paths.empty()) {
    const auto [at, active] = paths.back();
    paths.pop_back();
    if (active == 0) continue;
    const DecodedInstruction step{code_.at(at), opcode_of(code_.at(at), sm_)};
    const std::uint32_t enabled = where(step.bits.guard(), active);
    const std::uint32_t votes = where(step.bits.predicate_in(), enabled);
    Executions& count = tally[at];
    ++count.warps;
    count.threads += std::popcount(active);
    count.enabled_threads += std::popcount(enabled);

    const std::uint32_t leaving = step.flow() == Flow::none ? 0 : votes;
    paths.emplace_back(at + 1, active & ~leaving);
    if (step.flow() == Flow::branch) {
      paths.emplace_back(at + 1 + *step.offset(architecture_of(sm_)) / 16, leaving);
      if (leaving != 0 && leaving != active) count.extra_targets = ++count.split_branches;
    }
    std::ranges::transform(threads, sources_.begin(), [&](const Thread& thread) {
      return thread.registers.at(step.bits.get(field::source_a));
    });
    for (unsigned lane = 0; step.flow() == Flow::none && lane < warp_size; ++lane) {
      if ((enabled >> lane & 1U) != 0) execute(step, lane, enabled, votes);
    }
  }
  return tally;
}

template <class Value>
Value& ToyWarp::word_at(std::uint64_t address) {
  if (address - address_ >= memory_.size_bytes() || address % sizeof(Value) != 0)
    throw std::out_of_range("an access outside the twin's memory");
  return reinterpret_cast<Value*>(memory_.data())[(address - address_) / sizeof(Value)];
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one line for each opcode
void ToyWarp::execute(const DecodedInstruction& step, unsigned lane, std::uint32_t lanes,
                      std::uint32_t votes) {
  Thread& thread = threads.at(lane);
  const Instruction bits = step.bits;
  const std::string_view name = step.opcode->name;
  const auto reg = [&](Field field, unsigned plus = 0) -> std::uint32_t& {
    return thread.registers.at(std::min(bits.get(field) + plus, zero_register));
  };
  const auto pair = [&](Field field) { return reg(field) | std::uint64_t{reg(field, 1)} << 32U; };
  const std::uint32_t a = reg(field::source_a);
  const std::uint32_t number =
      bits.get(field::form) == 1 ? reg(field::source_b) : bits.get(field::immediate);
  const auto offset = static_cast<std::uint32_t>(bits.get_signed({40, 24}));
  const bool in = holds(thread, bits.predicate_in());
  std::uint32_t& to = reg(field::destination);
  bool& flag = thread.predicates.at(bits.get(field::predicate_out));

  if (access_of(step, architecture_of(sm_)) && bits.get(field::stall) == idle_stall) return;
  if (name == "MOV") {
    to = bits.get(field::has_uniform_operand) == 1 ? uniforms.at(number) : number;
  } else if (name == "S2R") {
    to = (1U << lane) - 1;
  } else if (name == "IMAD") {
    const std::uint64_t sum = std::uint64_t{a} * number + pair(field::source_c);
    to = static_cast<std::uint32_t>(sum);
    if (bits.get(field::operation) == 0x025)
      reg(field::destination, 1) = static_cast<std::uint32_t>(sum >> 32U);
  } else if (name == "SHF") {
    to = reg(field::source_c) >> std::min(number, 31U);
  } else if (name == "LOP3") {
    to = look_up(bits.get({72, 8}), a, number, reg(field::source_c));
    flag = to != 0 || in;
  } else if (name == "MATCH") {
    to = 0;
    for (unsigned other = 0; other < warp_size; ++other)
      to |= lanes & (sources_.at(other) == a ? 1U << other : 0);
  } else if (name == "QSPC") {
    const std::uint32_t window = reg(field::source_a, 1);
    flag = bits.get({73, 2}) ==
           (window == local_window ? 1U : 0U) + (window == shared_window ? 2U : 0U);
  } else if (name == "POPC") {
    to = std::popcount(bits.get({63, 1}) == 1 ? ~reg(field::source_b) : reg(field::source_b));
  } else if (name == "ISETP") {
    const bool compared = (a == number) == (bits.get({76, 3}) == 2);
    flag = bits.get({74, 2}) == 1 ? compared || in : compared && in;
  } else if (name == "SEL") {
    to = in ? a : number;
  } else if (name == "PLOP3") {
    flag = in && holds(thread, Predicate::from_bits(bits.get({68, 4})));
  } else if (name == "VOTE") {
    to = votes;
    flag = bits.get({72, 2}) == 1 ? votes != 0 : votes == 0 || votes == lanes;
  } else if (name == "STL") {
    for (const unsigned half : {0, 1})
      thread.stack[a + offset + 4 * half] = reg(field::source_b, half);
  } else if (name == "LDL") {
    for (const unsigned half : {0, 1})
      reg(field::destination, half) = thread.stack.at(a + offset + 4 * half);
  } else if (name == "LDG") {
    const auto loaded = word_at<std::uint64_t>(pair(field::source_a));
    to = static_cast<std::uint32_t>(loaded);
    reg(field::destination, 1) = static_cast<std::uint32_t>(loaded >> 32U);
  } else if (name.starts_with("RED") && bits.get({87, 3}) == 0) {
    word_at<std::uint64_t>(pair(field::source_a) + offset) += pair(field::source_b);
  } else if (name.starts_with("RED")) {
    word_at<std::uint32_t>(pair(field::source_a) + offset) |= reg(field::source_b);
  } else if (name != "NOP") {
    throw std::invalid_argument(std::string(name));
  }
  thread.registers.back() = 0;
  thread.predicates.back() = true;
}

}  // namespace warpmeter::test
