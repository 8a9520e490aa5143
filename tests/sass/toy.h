// Test support: toy kernels made of the instructions that probes use, a minimal cubin to hold one,
// and a warp simulator to run it.
#pragma once

#include <array>
#include <set>

#include "sass/assemble.h"
#include "sass/instruction_counts.h"

namespace warpmeter::test {

inline constexpr std::string_view toy_name = "toy";
inline constexpr unsigned toy_registers = 12;  // R0 to R9, and two that are reserved

sass::Bytes toy_cubin(int sm, const std::vector<sass::Instruction>& code);
std::vector<sass::Instruction> toy_code(const sass::Cubin& cubin);

// A functional simulator of one warp. Diverged threads reconverge only at a BSYNC, and timing is
// not modelled.
class ToyWarp {
 public:
  struct Thread {
    std::array<std::uint32_t, 256> registers{};
    std::array<bool, 8> predicates{false, false, false, false, false, false, false, true};
    std::map<std::uint32_t, std::uint32_t> stack;
  };

  // An access or a bulk copy with this stall count is skipped, so it may have any address. No
  // probe's own access stalls for so long.
  static constexpr unsigned skip_stall = 14;

  // Atomics and global accesses go to `memory`, which starts at `address`.
  ToyWarp(int architecture, std::vector<sass::Instruction> code, std::span<std::uint64_t> memory,
          std::uint64_t address);

  // Runs the active `lanes` to completion, and returns the execution counts by instruction index.
  std::map<std::size_t, sass::ExecutionCounts> run(std::uint32_t lanes);

  std::array<Thread, sass::warp_size> threads{};
  std::array<std::uint32_t, 64> uniforms{};
  std::map<std::uint64_t, std::uint32_t> other_memory;  // words that may be read, by address
  static constexpr std::uint32_t usual_sm = 21;
  std::uint32_t sm = usual_sm;
  std::uint32_t warp_id = 7;
  std::uint64_t clock = 0;  // it advances by one with each instruction, as does the global timer
  // The upper 32 bits of a generic address in local and in shared memory.
  static constexpr std::uint32_t local_window = 0x11;
  static constexpr std::uint32_t shared_window = 0x22;

 private:
  [[nodiscard]] std::uint32_t lanes_where(sass::Predicate predicate, std::uint32_t lanes) const;
  template <class Value>
  Value& word_at(std::uint64_t address);
  [[nodiscard]] std::uint32_t special_register(sass::Instruction bits, unsigned lane) const;
  void execute(const sass::DecodedInstruction& instruction, unsigned lane, std::uint32_t lanes,
               std::uint32_t votes);

  std::array<std::uint32_t, sass::warp_size>
      sources_{};  // each lane's source_a, before this instruction
  int architecture_;
  std::vector<sass::Instruction> code_;
  std::span<std::uint64_t> memory_;
  std::uint64_t address_;
};

struct ToyRun {
  std::uint32_t lanes = 0;
  bool borrows = false;
  sass::ProbeOptions options;
  std::function<void(ToyWarp&)> prepare;
  // The pages that have a bitmap in the write map.
  std::vector<std::uint32_t> mapped_pages;
  std::set<std::uint64_t>* recorded = nullptr;  // receives the address of each recorded write
  std::uint32_t traced_before = 0;              // how many records the SM's stripe starts with
};

// Runs a kernel with and without instrumentation, and throws unless both leave the same state. In
// the result, the `function` pointers must not be used.
sass::InstructionCounts count_on_toy(int sm, const std::vector<sass::Instruction>& code,
                                     const ToyRun& run);

// The records of all periods, but for those that a run's stripe started with.
std::vector<sass::address_trace::Record> records_after(const sass::address_trace::Trace& trace,
                                                       std::uint32_t traced_before);

inline constexpr sass::Field convergence_barrier{16, 4};

inline sass::Instruction convergence(unsigned code, unsigned barrier) {
  return sass::assemble::nop()
      .set(sass::field::operation_and_form, code)
      .set(convergence_barrier, barrier)
      .set(sass::field::predicate_in, sass::always.bits());
}
inline sass::Instruction bssy(unsigned barrier) { return convergence(0x945, barrier); }
inline sass::Instruction bsync(unsigned barrier) { return convergence(0x941, barrier); }

inline sass::Instruction exit_now() {
  return sass::assemble::nop()
      .set(sass::field::operation_and_form, 0x94d)
      .set(sass::field::predicate_in, sass::always.bits());
}

}  // namespace warpmeter::test
