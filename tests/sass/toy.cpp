#include "sass/toy.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "sass/rewriter.h"

namespace warpmeter::test {
namespace {

using namespace sass;
using namespace sass::write_map;
using namespace std::string_view_literals;

constexpr std::uint32_t code_section = 4;

bool is_true(const ToyWarp::Thread& thread, Predicate predicate) {
  return thread.predicates.at(predicate.index) != predicate.negated;
}

std::uint32_t evaluate_lut(unsigned table, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
  std::uint32_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const auto select = [&](unsigned bit, std::uint32_t value) {
      return (row & bit) != 0 ? value : ~value;
    };
    if ((table >> row & 1U) != 0) result |= select(4, a) & select(2, b) & select(1, c);
  }
  return result;
}

using WarpPart =
    std::pair<std::size_t, std::uint32_t>;  // an instruction, and the lanes that are there
using WarpParts = std::vector<WarpPart>;

// The smaller side runs first. As on an H100, the other joins any lanes that already wait there.
void take_branch(WarpPart first, WarpPart second, WarpParts& parts) {
  if (std::popcount(first.second) > std::popcount(second.second)) std::swap(first, second);
  const auto waiting = std::ranges::find(parts, second.first, &WarpPart::first);
  if (first.second != 0 && waiting != parts.end()) {
    waiting->second |= second.second;
  } else {
    parts.push_back(second);
  }
  if (first.second != 0) parts.push_back(first);
}

// The warp's convergence barriers. Threads that have exited are not waited for.
class Barriers {
 public:
  void execute(const DecodedInstruction& instruction, std::size_t pc, std::uint32_t lanes,
               WarpParts& parts) {
    Barrier& named = barriers_.at(instruction.bits.get(convergence_barrier));
    if (instruction.flow() == Flow::set_reconvergence) named = {lanes};
    if (instruction.flow() == Flow::reconverge)
      named = {named.members, named.arrived | lanes, pc + 1};
    for (Barrier& barrier : barriers_) {
      if (instruction.flow() == Flow::exit) barrier.members &= ~lanes;
      if (barrier.arrived != 0 && barrier.arrived == barrier.members)
        parts.emplace_back(barrier.next, std::exchange(barrier.arrived, 0));
    }
  }

 private:
  struct Barrier {
    std::uint32_t members = 0;
    std::uint32_t arrived = 0;
    std::size_t next = 0;
  };

  std::array<Barrier, 16> barriers_{};
};

std::set<std::uint64_t> recorded_bytes(const ToyRun& run, std::span<const std::uint64_t> bitmaps) {
  std::set<std::uint64_t> recorded;
  for (std::uint64_t first = 0; const std::uint64_t two_words : bitmaps) {
    for (std::uint64_t byte = first; two_words != 0 && byte < first + 64; ++byte) {
      if ((two_words >> (byte - first) / 32 * 32 & bit_of(byte)) != 0)
        recorded.insert(run.mapped_pages[byte / page_bytes] * page_bytes + byte % page_bytes);
    }
    first += 64;
  }
  return recorded;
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
  constexpr std::uint64_t counters = 0x7f00'ffff'ff00;  // the copies cross a 4 GiB boundary
  const Bytes image = toy_cubin(sm, code);
  const Cubin cubin(image);
  const ProbePlan plan = plan_probes(read_program(cubin, toy_name, {}), run.options);
  const ScratchRegisters scratch =
      run.borrows ? borrowed_scratch(plan) : spare_scratch(plan).value();
  const Bytes instrumented_image =
      instrument_module(cubin, {}, run.borrows ? group_probes(plan) : plan, scratch, counters);
  const std::uint64_t first_bitmap = (counters + plan.memory_bytes()) / bitmap_alignment + 1;
  const std::size_t bitmaps_offset = first_bitmap * bitmap_alignment - counters;
  std::vector<std::uint64_t> memory((bitmaps_offset + run.mapped_pages.size() * page_bitmap_bytes) /
                                    8);
  for (std::uint64_t bitmap = first_bitmap; const std::uint32_t page : run.mapped_pages) {
    memory[plan.write_map_offset() / 8 + page % slots] = page | bitmap << 32U;
    bitmap += page_bitmap_bytes / bitmap_alignment;
  }
  if (run.options.trace) {
    const std::size_t stripe = ToyWarp::usual_sm % address_trace::stripes;
    memory[(plan.trace_offset() + stripe * address_trace::cursor_stride) / 8] = run.traced_before;
    for (std::size_t copy = 0; copy < plan.layout.bytes(); copy += plan.layout.copy_bytes())
      memory[copy / 8 + plan.trace_position] = run.traced_before;
  }
  ToyWarp original(sm, code, {}, 0);
  ToyWarp instrumented(sm, toy_code(Cubin(instrumented_image)), memory, counters);
  for (ToyWarp* warp : {&original, &instrumented}) {
    if (run.prepare) run.prepare(*warp);
    warp->run(run.lanes);
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    ToyWarp::Thread& actual = instrumented.threads.at(lane);
    const ToyWarp::Thread& expected = original.threads.at(lane);
    if (!run.borrows)
      std::fill(actual.registers.begin() + scratch.pairs[0], actual.registers.end(), 0);
    for (const Predicate used : scratch.predicates) {
      if (!scratch.predicates_borrowed)
        actual.predicates.at(used.index) = expected.predicates.at(used.index);
    }
    if (actual.registers != expected.registers || actual.predicates != expected.predicates)
      throw std::logic_error("the instrumented kernel left a different state");
  }
  const auto unused = std::span(memory).first(bitmaps_offset / 8).subspan(plan.memory_bytes() / 8);
  if (std::ranges::any_of(unused, [](std::uint64_t word) { return word != 0; }))
    throw std::logic_error("the probes wrote past their memory");
  if (run.recorded != nullptr)
    *run.recorded = recorded_bytes(run, std::span(memory).subspan(bitmaps_offset / 8));
  InstructionCounts counts = derive_counts(plan, memory);
  counts.trace = trace_of(plan, memory);
  return counts;
}

std::vector<address_trace::Record> records_after(const address_trace::Trace& trace,
                                                 std::uint32_t traced_before) {
  std::vector<address_trace::Record> all;
  for (const auto& records : trace) all.insert(all.end(), records.begin(), records.end());
  return {all.begin() + traced_before, all.end()};
}

ToyWarp::ToyWarp(int architecture, std::vector<Instruction> code, std::span<std::uint64_t> memory,
                 std::uint64_t address)
    : architecture_(architecture), code_(std::move(code)), memory_(memory), address_(address) {}

std::uint32_t ToyWarp::lanes_where(Predicate predicate, std::uint32_t lanes) const {
  std::uint32_t found = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if (is_true(threads.at(lane), predicate)) found |= 1U << lane;
  }
  return found & lanes;
}

std::map<std::size_t, ExecutionCounts> ToyWarp::run(std::uint32_t lanes) {
  std::map<std::size_t, ExecutionCounts> counts;
  Barriers barriers;
  WarpParts parts{{0, lanes}};
  while (!parts.empty()) {
    const auto [pc, active] = parts.back();
    parts.pop_back();
    if (active == 0) continue;
    const DecodedInstruction instruction{code_.at(pc), opcode_of(code_.at(pc), architecture_)};
    const std::uint32_t enabled = lanes_where(instruction.bits.guard(), active);
    const std::uint32_t votes = lanes_where(instruction.bits.predicate_in(), enabled);
    ExecutionCounts& count = counts[pc];
    ++clock;
    ++count.warps;
    count.threads += std::popcount(active);
    count.enabled_threads += std::popcount(enabled);

    const bool goes_on =
        instruction.flow() == Flow::none || instruction.flow() == Flow::set_reconvergence;
    const std::uint32_t leaving = goes_on ? 0 : votes;
    if (instruction.flow() == Flow::branch) {
      const std::size_t target = pc + 1 + *instruction.offset(architecture_of(architecture_)) / 16;
      take_branch({pc + 1, active & ~leaving}, {target, leaving}, parts);
      if (leaving != 0 && leaving != active) count.extra_targets = ++count.split_branches;
    } else {
      if (leaving != active) parts.emplace_back(pc + 1, active & ~leaving);
      barriers.execute(instruction, pc, votes, parts);
    }
    std::ranges::transform(threads, sources_.begin(), [&](const Thread& thread) {
      return thread.registers.at(instruction.bits.get(field::source_a));
    });
    for (unsigned lane = 0; instruction.flow() == Flow::none && lane < warp_size; ++lane) {
      if ((enabled >> lane & 1U) != 0) execute(instruction, lane, enabled, votes);
    }
  }
  return counts;
}

template <class Value>
Value& ToyWarp::word_at(std::uint64_t address) {
  if constexpr (std::is_same_v<Value, std::uint32_t>) {
    if (other_memory.contains(address)) return other_memory.at(address);
  }
  if (address - address_ >= memory_.size_bytes() || address % sizeof(Value) != 0)
    throw std::out_of_range("an access outside the probes' memory");
  return reinterpret_cast<Value*>(memory_.data())[(address - address_) / sizeof(Value)];
}

std::uint32_t ToyWarp::special_register(Instruction bits, unsigned lane) const {
  using enum assemble::SpecialRegister;
  const auto which = static_cast<assemble::SpecialRegister>(bits.get({72, 8}));
  if (which == virtual_id) return sm << 20U | warp_id << 8U | lane;
  if (which == lane_id) return lane;
  return which == sm_id ? sm : (1U << lane) - 1;
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one line for each opcode
void ToyWarp::execute(const DecodedInstruction& instruction, unsigned lane, std::uint32_t lanes,
                      std::uint32_t votes) {
  Thread& thread = threads.at(lane);
  const Instruction bits = instruction.bits;
  const std::string_view name = instruction.opcode->name;
  const auto reg = [&](Field field, unsigned plus = 0) -> std::uint32_t& {
    return thread.registers.at(std::min(bits.get(field) + plus, zero_register));
  };
  const auto pair = [&](Field field) { return reg(field) | std::uint64_t{reg(field, 1)} << 32U; };
  const std::uint32_t a = reg(field::source_a);
  const std::uint32_t b =
      bits.get(field::form) == 1 ? reg(field::source_b) : bits.get(field::immediate);
  const auto offset = static_cast<std::uint32_t>(bits.get_signed({40, 24}));
  const unsigned words = (1U << bits.get({73, 3})) / 16;  // of a load or store
  const bool in = is_true(thread, bits.predicate_in());
  std::uint32_t& to = reg(field::destination);
  bool& predicate_out = thread.predicates.at(bits.get(field::predicate_out));

  if ((access_of(instruction, architecture_of(architecture_)) || name.starts_with('U')) &&
      bits.get(field::stall) == skip_stall)
    return;
  if (name == "MOV") {
    to = bits.get(field::has_uniform_operand) == 1 ? uniforms.at(b) : b;
  } else if (name == "S2R") {
    to = special_register(bits, lane);
  } else if (name == "CS2R") {
    to = static_cast<std::uint32_t>(clock);
    reg(field::destination, 1) = static_cast<std::uint32_t>(clock >> 32U);
  } else if (name == "BREV") {
    const std::uint32_t from = reg(field::source_b);
    to = 0;
    for (unsigned bit = 0; bit < 32; ++bit) to = to << 1U | (from >> bit & 1U);
  } else if (name == "FLO") {
    to = std::bit_width(reg(field::source_b)) - 1;
  } else if (name == "SHFL") {
    const unsigned named = reg(field::source_b) % warp_size;
    const unsigned source = named > bits.get({40, 5}) ? lane : named;
    if ((lanes >> source & 1U) == 0) throw std::logic_error("a shuffle reads an inactive lane");
    to = sources_.at(source);
  } else if (name == "IMAD") {
    const std::uint64_t sum = std::uint64_t{a} * b + pair(field::source_c);
    to = static_cast<std::uint32_t>(sum);
    if (bits.get(field::operation) == 0x025)
      reg(field::destination, 1) = static_cast<std::uint32_t>(sum >> 32U);
  } else if (name == "SHF") {
    const std::uint64_t wide = std::uint64_t{reg(field::source_c)} << 32U | a;
    to = b < 32 ? static_cast<std::uint32_t>(wide >> b >> 32 * bits.get({80, 1})) : 0;
  } else if (name == "LOP3") {
    to = evaluate_lut(bits.get({72, 8}), a, b, reg(field::source_c));
    predicate_out = to != 0 || in;
  } else if (name == "MATCH") {
    to = 0;
    for (unsigned other = 0; other < warp_size; ++other)
      to |= lanes & (sources_.at(other) == a ? 1U << other : 0);
    if (bits.get({79, 1}) == 0 && to != lanes) to = 0;  // MATCH.ALL
  } else if (name == "QSPC") {
    const std::uint32_t window = reg(field::source_a, 1);
    predicate_out = bits.get({73, 2}) ==
                    (window == local_window ? 1U : 0U) + (window == shared_window ? 2U : 0U);
  } else if (name == "POPC") {
    to = std::popcount(bits.get({63, 1}) == 1 ? ~reg(field::source_b) : reg(field::source_b));
  } else if (name == "ISETP") {
    // The comparison has one bit each for less, equal and greater.
    const bool compared = (bits.get({76, 3}) >> ((a >= b ? 1U : 0U) + (a > b ? 1U : 0U)) & 1U) != 0;
    predicate_out = bits.get({74, 2}) == 1 ? compared || in : compared && in;
  } else if (name == "P2R") {
    to = 0;
    for (unsigned index = 0; index < Predicate::count; ++index)
      to |= b & (thread.predicates.at(index) ? 1U << index : 0);
  } else if (name == "R2P") {
    for (unsigned index = 0; index < Predicate::count; ++index) {
      if ((b >> index & 1U) != 0) thread.predicates.at(index) = (a >> index & 1U) != 0;
    }
  } else if (name == "SEL") {
    to = in ? a : b;
  } else if (name == "PLOP3") {
    predicate_out = in && is_true(thread, Predicate::from_bits(bits.get({68, 4})));
  } else if (name == "VOTE") {
    to = votes;
    predicate_out = bits.get({72, 2}) == 1 ? votes != 0 : votes == 0 || votes == lanes;
  } else if (name == "STL") {
    for (const unsigned half : {0, 1})
      thread.stack[a + offset + 4 * half] = reg(field::source_b, half);
  } else if (name == "LDL") {
    for (const unsigned half : {0, 1})
      reg(field::destination, half) = thread.stack.at(a + offset + 4 * half);
  } else if (name == "LDG") {
    const std::uint64_t address = pair(field::source_a) + offset;
    for (unsigned word = 0; word < words; ++word)
      reg(field::destination, word) = word_at<std::uint32_t>(address + std::uint64_t{4} * word);
  } else if (name == "STG") {
    for (unsigned word = 0; word < words; ++word)
      word_at<std::uint32_t>(pair(field::source_a) + offset + std::uint64_t{4} * word) =
          reg(field::source_b, word);
  } else if (name == "ATOMG") {
    auto& word = word_at<std::uint32_t>(pair(field::source_a) + offset);
    to = std::exchange(word, word + reg(field::source_b));
  } else if (name.starts_with("RED") && bits.get({87, 3}) == 0) {
    word_at<std::uint64_t>(pair(field::source_a) + offset) += pair(field::source_b);
  } else if (name.starts_with("RED")) {
    word_at<std::uint32_t>(pair(field::source_a) + offset) |= reg(field::source_b);
  } else if (name != "NOP" && name != "YIELD") {
    throw std::invalid_argument(std::string(name));
  }
  thread.registers.back() = 0;
  thread.predicates.back() = true;
}

}  // namespace warpmeter::test
