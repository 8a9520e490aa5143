// Runs access probes on a simulated warp, and compares them with a plain reference model of an
// H100's hardware counters.

#include "sass/toy.h"
#include "support/property.h"

namespace warpmeter::test {
namespace {

using namespace sass;

using Lanes = std::map<unsigned, std::uint64_t>;  // the address of each participating lane

template <class Key>
std::map<std::uint64_t, Lanes> grouped(const Lanes& lanes, Key key) {
  std::map<std::uint64_t, Lanes> groups;
  for (const auto& [lane, address] : lanes) groups[key(lane, address)][lane] = address;
  return groups;
}

std::map<std::uint64_t, Lanes> by_address(const Lanes& lanes, unsigned granularity = 1) {
  return grouped(lanes, [&](unsigned, std::uint64_t address) { return address / granularity; });
}

std::map<std::uint64_t, Lanes> by_lane(const Lanes& lanes, unsigned size) {
  return grouped(lanes, [&](unsigned lane, std::uint64_t) { return lane / size; });
}

bool paired(const Lanes& lanes, unsigned distance) {
  return std::ranges::all_of(lanes, [&](const auto& entry) {
    return !lanes.contains(entry.first ^ distance) ||
           lanes.at(entry.first ^ distance) == entry.second;
  });
}

void add_global(MemoryTraffic& traffic, const Access& access, const Lanes& lanes) {
  for (const auto& [sector, within] : by_address(lanes, 32)) {
    std::size_t transfers = 1;
    for (const auto& [address, same] : by_address(within))
      transfers = std::max(transfers, access.serialized ? same.size() : 1);
    traffic.units += transfers;
  }
  traffic.fewest = (traffic.bytes + 31) / 32;
}

void add_local(MemoryTraffic& traffic, const Access& access, const Lanes& lanes) {
  traffic.requests = std::max(access.bytes / 4, 1U);
  traffic.bytes = lanes.size() * access.bytes;
  for (const auto& [group, within] : by_lane(lanes, 8)) {
    traffic.units += traffic.requests * by_address(within, 4).size();
    traffic.fewest += traffic.requests;
  }
}

void add_shared(MemoryTraffic& traffic, const Access& access, const Lanes& lanes) {
  const bool merges_groups = access.action == Action::load && access.matrix_rows == 0 &&
                             !access.generic && (paired(lanes, 1) || paired(lanes, 2));
  for (const auto& [group, within] : by_lane(lanes, 128 / access.bytes * (merges_groups ? 2 : 1))) {
    std::size_t busiest = 0;
    for (const auto& [bank, same] :
         grouped(within, [](unsigned, std::uint64_t address) { return address / 4 % 32; })) {
      busiest = std::max(busiest, access.serialized ? same.size() : by_address(same, 4).size());
    }
    traffic.units += busiest;
    ++traffic.fewest;
  }
}

MemoryTraffic traffic_of(const Access& access, Space space, const Lanes& lanes) {
  MemoryTraffic traffic{space, access.action, 1, by_address(lanes).size() * access.bytes};
  if (space == Space::global) add_global(traffic, access, lanes);
  if (space == Space::local) add_local(traffic, access, lanes);
  if (space == Space::shared) add_shared(traffic, access, lanes);
  return traffic;
}

struct Writes {
  std::set<std::uint64_t> bytes;  // in the one page that has a bitmap
  bool has_unmapped = false;
};

Writes writes_of(const Access& access, const Lanes& lanes, std::uint32_t page) {
  Writes writes;
  if (access.action == Action::load) return writes;
  for (const auto& [lane, address] : lanes) {
    const bool mapped = address / write_map::page_bytes == page;
    for (unsigned byte = 0; mapped && byte < access.bytes; ++byte)
      writes.bytes.insert(address + byte);
    writes.has_unmapped |= !mapped;
  }
  return writes;
}

// The mask of the parts of each line that is to be traced.
using TracedLines = std::map<std::uint32_t, unsigned>;

void add_traced_lines(TracedLines& lines, Space space, const Lanes& lanes, std::uint32_t position) {
  using namespace address_trace;
  constexpr std::uint32_t toy_slot = ToyWarp::usual_sm << 12U | 7U;
  for (const auto& [lane, address] : lanes) {
    const bool is_global = space == Space::global;
    const auto line = static_cast<std::uint32_t>(
        is_global
            ? address / line_bytes
            : toy_slot * hash_factor + static_cast<std::uint32_t>(address) / local_chunk_bytes);
    if (space != Space::shared && is_sampled(line, period_bits_at(position)))
      lines[line] |= 1U << address / (is_global ? 32 : 4) % 4;
  }
}

constexpr Register base = 4;
constexpr unsigned uniform = 6;
constexpr Predicate access_guard{5};  // one that the probes borrow if none is free

// Generates an sm_90 access whose address is in the register `base`.
Instruction any_access() {
  const int operation = *rc::gen::element(0x03b, 0x180, 0x181, 0x183, 0x184, 0x184, 0x185, 0x186,
                                          0x187, 0x188, 0x18c, 0x18e, 0x1a8);
  const bool atomic = operation >= 0x18c;
  Instruction bits = assemble::nop()
                         .set(field::operation, operation)
                         .set(field::source_a, base)
                         .stall(ToyWarp::skip_stall);
  bits.set({73, 3}, atomic ? *rc::gen::element(0, 2) : *rc::gen::element(0, 2, 4, 5, 6));
  if (operation == 0x03b) return bits.set({72, 4}, any_in(0, 3));
  bits.set({40, 24}, std::int64_t{16} * any_in(-9, 9)).set(field::has_uniform_operand, 1);
  bits.set(field::source_b, uniform).set(field::source_c, uniform).set({70, 1}, 1).set({90, 1}, 1);
  return bits.only_if(*rc::gen::element(always, access_guard, !access_guard));
}

// A cp.async, whose lanes read nothing where `reads` is false.
Instruction async_copy(unsigned size_field, Predicate reads) {
  return assemble::nop()
      .set(field::operation, 0x1ae)
      .set(field::source_a, base)
      .set({73, 3}, size_field)
      .set(field::predicate_in, reads.bits())
      .stall(ToyWarp::skip_stall);
}

Instruction any_access_or_async_copy() {
  if (any_in(0, 10) > 0) return any_access();
  return async_copy(any_in(4, 7), *rc::gen::element(access_guard, !access_guard));
}

// Generates few distinct addresses, often equal in neighbouring lanes, to provoke conflicts.
std::array<std::uint64_t, warp_size> any_addresses(const Access& access) {
  std::array<std::uint64_t, warp_size> addresses{};
  if (any_in(0, 4) == 0) {  // contiguous, but perhaps for one lane
    const std::uint64_t window = access.has_wide_address() ? std::uint64_t{0x7f00} << 32U : 0;
    for (std::uint64_t at = window + 4096 + std::uint64_t{access.bytes} * any_in(0, 9);
         auto& address : addresses)
      address = std::exchange(at, at + access.bytes);
    addresses.at(any_in(0, warp_size)) +=
        *rc::gen::element<std::uint64_t>(0, 0, 128, window / 0x7f00);
    return addresses;
  }
  const int range = 1 << any_in(0, 8);
  const std::uint64_t stride = access.bytes << any_in(0, 6);
  const unsigned lane_bits = *rc::gen::element(31U, 31U, 30U, 29U, 7U, 24U);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    std::uint64_t window = access.has_wide_address() ? 0x7f00 + any_in(0, 9) / 8 : 0;
    if (access.generic)
      window =
          *rc::gen::element<std::uint64_t>(0x7f00, ToyWarp::local_window, ToyWarp::shared_window);
    addresses.at(lane) = (lane & lane_bits) != lane
                             ? addresses.at(lane & lane_bits)
                             : (window << 32U) + 4096 + stride * any_in(0, range);
  }
  if (any_in(0, 3) == 0) std::ranges::sort(addresses);
  return addresses;
}

// This leaves the probes several predicates, one, or none, so that they must borrow.
void use_some_predicates(std::vector<Instruction>& code) {
  for (unsigned index = *rc::gen::element(0, 4, 5, 6, 7); index-- > 0;)
    code.push_back(assemble::nop().only_if(Predicate{index}));
}

Space space_at(const Access& access, std::uint64_t address) {
  if (access.generic && address >> 32U == ToyWarp::local_window) return Space::local;
  if (access.generic && address >> 32U == ToyWarp::shared_window) return Space::shared;
  return access.space;
}

TEST(AccessProbes, MatchTheHardwareCounterModel) {
  expect_always([] {
    const Instruction bits = any_access_or_async_copy();
    const Access access = access_of({bits, opcode_of(bits, 90)}, architecture_of(90)).value();
    const auto addresses = any_addresses(access);
    const std::uint32_t active = *rc::gen::element(0xFFFFFFFFU, 0xFFFFFFFFU, 0x1FFFU, 0xF0F00100U);
    const std::uint32_t guards = *rc::gen::element(0U, 0x00FF00FFU, 0x12345678U, 0xAAAAAAAAU);
    const std::uint32_t added = access.address.uniform ? 4 * any_in(0, 9) : 0;
    const auto prepare = [&](ToyWarp& warp) {
      warp.uniforms.at(uniform) = added;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        const std::uint64_t base_value = addresses.at(lane) - access.address.offset - added;
        warp.threads.at(lane).registers[base] = static_cast<std::uint32_t>(base_value);
        warp.threads.at(lane).registers[base + 1] = static_cast<std::uint32_t>(base_value >> 32U);
        warp.threads.at(lane).predicates[access_guard.index] = (guards >> lane & 1U) != 0;
      }
    };
    std::vector<Instruction> code{assemble::mov(stack_pointer, 0x1000), bits};
    use_some_predicates(code);
    code.push_back(exit_now());
    // Global addresses also fall in a second page, which has no bitmap.
    constexpr std::uint32_t page = 0x7f00U << (32 - write_map::page_bits);
    std::set<std::uint64_t> recorded;
    const std::uint32_t traced_before = *rc::gen::element(0U, 0U, 1200U, 2200U, 3200U);
    const InstructionCounts counts = count_on_toy(90, code,
                                                  {active,
                                                   any_in(0, 2) == 1,
                                                   {true, true, true},
                                                   prepare,
                                                   {page + 1, page},
                                                   &recorded,
                                                   traced_before});

    std::map<Space, Lanes> spaces;
    for (unsigned lane = 0; lane < (access.matrix_rows > 0 ? access.matrix_rows : warp_size);
         ++lane) {
      const auto holds = [&](Predicate predicate) {
        return predicate == always || ((guards >> lane & 1U) != 0) != predicate.negated;
      };
      const bool enabled = holds(bits.guard()) && holds(access.condition);
      if (enabled && (active >> lane & 1U) != 0)
        spaces[space_at(access, addresses.at(lane))][lane] = addresses.at(lane);
    }
    std::vector<MemoryTraffic> expected;
    expected.reserve(spaces.size());
    for (const auto& [space, lanes] : spaces) expected.push_back(traffic_of(access, space, lanes));
    RC_ASSERT_FALSE(counts.instructions.at(1).traffic != expected);

    const Writes writes = writes_of(access, spaces[Space::global], page);
    RC_ASSERT(recorded == writes.bytes);
    RC_ASSERT(counts.has_unmapped_writes == writes.has_unmapped);

    TracedLines wanted;
    for (const auto& [space, lanes] : spaces) add_traced_lines(wanted, space, lanes, traced_before);
    TracedLines traced;
    for (const address_trace::Record& record : records_after(counts.trace, traced_before)) {
      RC_ASSERT(traced.emplace(record.line, record.parts()).second);
      RC_ASSERT(record.sm() == ToyWarp::usual_sm);
    }
    RC_ASSERT(traced == wanted);
  });
}

void set_bases(ToyWarp& warp, const std::array<std::uint64_t, warp_size>& bases) {
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    warp.threads.at(lane).registers[base] = static_cast<std::uint32_t>(bases.at(lane));
    warp.threads.at(lane).registers[base + 1] = static_cast<std::uint32_t>(bases.at(lane) >> 32U);
    warp.threads.at(lane).predicates[access_guard.index] = lane % 3 == 0;
  }
}

// Returns the traffic of the last of `accesses`, whose base register has the same start in each
// run.
std::vector<MemoryTraffic> last_traffic(std::vector<Instruction> accesses,
                                        const std::array<std::uint64_t, warp_size>& bases,
                                        bool borrows, std::uint32_t lanes = ~0U) {
  const auto prepare = [&](ToyWarp& warp) { set_bases(warp, bases); };
  accesses.insert(accesses.begin(), assemble::mov(stack_pointer, 0x1000));
  const std::size_t last = accesses.size() - 1;
  use_some_predicates(accesses);
  accesses.push_back(exit_now());
  const InstructionCounts counts =
      count_on_toy(90, accesses, {lanes, borrows, {.accesses = true, .trace = true}, prepare});
  return counts.instructions.at(last).traffic;
}

TEST(AccessProbes, CountTheSameWhereOneStandsForAnother) {
  expect_always([] {
    const Instruction first = any_access().set(field::destination, 8);
    const Access access = access_of({first, opcode_of(first, 90)}, architecture_of(90)).value();
    const auto shifted = [&] {
      return Instruction(first).set({40, 24}, std::int64_t{access.bytes} * any_in(0, 20));
    };
    const Instruction between =
        *rc::gen::element(assemble::nop(), assemble::nop(), assemble::imad(base, base, 3),
                          assemble::imad_wide(base, base, 2),
                          assemble::isetp(access_guard, base, assemble::Compare::less, 4200));
    const Instruction last = shifted();
    const auto bases = any_addresses(access);
    RC_ASSERT_FALSE(last_traffic({first, shifted(), shifted(), between, last}, bases,
                                 any_in(0, 2) == 1) != last_traffic({between, last}, bases, false));
  });
}

// Each write to the base register makes the access after it need a probe of its own.
TEST(AccessProbes, CountTheSameWhereTheLanesAreTakenFromTheBasicBlock) {
  expect_always([] {
    const Instruction first = any_access().set(field::destination, 8).only_if(always);
    const Access access = access_of({first, opcode_of(first, 90)}, architecture_of(90)).value();
    RC_PRE(access.space == Space::global && !access.generic);
    const Instruction last =
        Instruction(first).set({40, 24}, std::int64_t{access.bytes} * any_in(0, 20));
    const Instruction rewrite = assemble::imad(base, base, 1);
    const auto bases = any_addresses(access);
    const std::uint32_t lanes = *rc::gen::element(~0U, ~0U, 0x7FFFFFFFU, 0xF0F00100U, 0x40U);
    RC_ASSERT_FALSE(last_traffic({first, rewrite, first, rewrite, first, last}, bases,
                                 any_in(0, 2) == 1,
                                 lanes) != last_traffic({last}, bases, false, lanes));
  });
}

// The first of the two runs of accesses makes the warp read the current period, which the second
// then relies on to skip most of them.
TEST(AddressTrace, ARunOfAccessesIsTracedAsEachWouldBeAlone) {
  expect_always([] {
    const Instruction first = any_access().set(field::destination, 8).only_if(always);
    const Access access = access_of({first, opcode_of(first, 90)}, architecture_of(90)).value();
    RC_PRE(access.space != Space::shared);
    const int reach = *rc::gen::element(8, 60, 1000);
    const std::uint32_t traced_before = *rc::gen::element(0U, 2200U, 4400U);
    const auto bases = any_addresses(access);
    std::vector<Instruction> code{assemble::mov(stack_pointer, 0x1000)};
    std::multiset<std::pair<std::uint32_t, unsigned>> wanted;
    for (int index = 0; index < 16; ++index) {
      if (index == 8) code.push_back(assemble::imad(base, base, 1));
      const std::int64_t offset = access.bytes * std::int64_t{any_in(0, reach)};
      code.push_back(Instruction(first).set({40, 24}, offset));
      TracedLines lines;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        add_traced_lines(lines, space_at(access, bases.at(lane)), {{lane, bases.at(lane) + offset}},
                         traced_before);
      }
      wanted.insert(lines.begin(), lines.end());
    }
    code.push_back(exit_now());
    const ToyRun run{.lanes = ~0U,
                     .borrows = any_in(0, 4) == 0,
                     .options = {.accesses = true, .trace = true},
                     .prepare = [&](ToyWarp& warp) { set_bases(warp, bases); },
                     .traced_before = traced_before};
    const InstructionCounts counts = count_on_toy(90, code, run);
    std::multiset<std::pair<std::uint32_t, unsigned>> traced;
    for (const address_trace::Record& record : records_after(counts.trace, traced_before))
      traced.emplace(record.line, record.parts());
    RC_ASSERT(traced == wanted);
  });
}

// An H200 takes two wavefronts for ATOMS.CAST.SPIN, whatever its addresses.
TEST(AccessProbes, ASharedCompareAndSwapIsSerialisedUnlessItFailsOnAConflict) {
  for (const auto& [spins, wavefronts] : {std::pair{0U, 64U}, {3U, 2U}}) {
    const Instruction swap = assemble::nop()
                                 .set(field::operation_and_form, 0x38d)
                                 .set(field::source_a, zero_register)
                                 .set({87, 2}, spins)
                                 .stall(ToyWarp::skip_stall);
    const InstructionCounts counts = count_on_toy(
        90, {assemble::mov(stack_pointer, 0x1000), swap, exit_now()}, {0xFFFFFFFF, false, {true}});
    EXPECT_EQ(counts.instructions.at(1).traffic.at(0).units, wavefronts);
  }
}

// An H100 counts no request for it either.
TEST(AccessProbes, ABroadcastCopyThatReadsNothingIsNoRequest) {
  const Instruction copy = async_copy(6, access_guard);
  const InstructionCounts counts = count_on_toy(
      90, {assemble::mov(stack_pointer, 0x1000), copy, exit_now()}, {0xFFFFFFFF, false, {true}});
  EXPECT_TRUE(counts.instructions.at(1).traffic.empty());
}

TEST(AccessProbes, AnUnrolledLoopOverSharedMemoryNeedsOne) {
  std::vector code{assemble::mov(stack_pointer, 0x1000)};
  for (int offset = 0; offset < 64; offset += 4) {
    code.push_back(
        assemble::ldl(8, offset).set(field::operation, 0x184).set(field::source_a, base));
    code.back().set({73, 3}, 4);
    code.push_back(assemble::imad(2, 8, 3, 2));
  }
  code.push_back(exit_now());
  const Bytes image = toy_cubin(90, code);
  const ProbePlan plan = plan_probes(read_program(Cubin(image), toy_name, {}), {.accesses = true});
  const auto is_probed = [](const InstructionPlan& planned) { return !planned.before.empty(); };
  EXPECT_EQ(std::ranges::count_if(plan.functions.front(), is_probed), 1);
}

TEST(AccessProbes, CountTheLanesOfTheirGuardForTheInstructionsThatShareIt) {
  const Instruction load = assemble::ldg(architecture_of(90), 6, base).stall(ToyWarp::skip_stall);
  const std::vector code{assemble::mov(stack_pointer, 0x1000),
                         Instruction(load).only_if(!access_guard),
                         assemble::mov(8, 1).only_if(access_guard), exit_now()};
  const Bytes image = toy_cubin(90, code);
  const ProbePlan plan = plan_probes(read_program(Cubin(image), toy_name, {}), {.accesses = true});
  EXPECT_EQ(plan.functions.front().at(1).before.size(), 1U);

  const ToyRun run{.lanes = ~0U, .options = {.accesses = true}, .prepare = [](ToyWarp& warp) {
                     set_bases(warp, {});
                   }};
  const InstructionCounts counts = count_on_toy(90, code, run);
  EXPECT_EQ(counts.instructions.at(1).executions.enabled_threads, 21U);
  EXPECT_EQ(counts.instructions.at(2).executions.enabled_threads, 11U);
}

TEST(AddressTrace, OneLineOfEachAlignedGroupIsSampled) {
  for (const unsigned period_bits : {4, 7, 12}) {
    for (const std::uint32_t first : {0U, 0x12345000U, 0xFFFFF000U}) {
      int sampled = 0;
      for (std::uint32_t line = 0; line < 1U << period_bits; ++line)
        sampled += address_trace::is_sampled(first + line, period_bits) ? 1 : 0;
      EXPECT_EQ(sampled, 1);
    }
  }
}

TEST(AddressTrace, AFullStripeTakesNoMoreRecords) {
  const Instruction load = assemble::ldg(architecture_of(90), 6, base).stall(ToyWarp::skip_stall);
  const std::vector code{assemble::mov(stack_pointer, 0x1000), load, exit_now()};
  for (const std::uint32_t before :
       {address_trace::stripe_capacity - 1, address_trace::stripe_capacity}) {
    // Every lane reads line 0, which is sampled at any period.
    const ToyRun run{
        .lanes = ~0U, .options = {.accesses = true, .trace = true}, .traced_before = before};
    const InstructionCounts counts = count_on_toy(90, code, run);
    ASSERT_EQ(records_after(counts.trace, 0).size(), address_trace::stripe_capacity);
    EXPECT_EQ(counts.trace.back().back().parts(), before < address_trace::stripe_capacity ? 1 : 0);
  }
}

}  // namespace
}  // namespace warpmeter::test
