// Kernels made of the instructions that probes use, a cubin to hold one, and a warp to run it.
#pragma once

#include <array>

#include "sass/tally.h"

namespace warpmeter::test {

inline constexpr std::string_view toy_name = "toy";
inline constexpr unsigned toy_registers = 12;  // R0 to R9, and two that are reserved

sass::Bytes toy_cubin(int sm, const std::vector<sass::Instruction>& code);
std::vector<sass::Instruction> toy_code(const sass::Cubin& cubin);

// Threads that part never meet again. It knows nothing of time.
class ToyWarp {
 public:
  struct Thread {
    std::array<std::uint32_t, 256> registers{};
    std::array<bool, 8> predicates{false, false, false, false, false, false, false, true};
    std::map<std::uint32_t, std::uint32_t> stack;
  };

  // Atomics go to `memory`, which starts at `address`.
  ToyWarp(int sm, std::vector<sass::Instruction> code, std::span<std::uint64_t> memory,
          std::uint64_t address);

  // Returns what it executed.
  sass::Tally run(std::uint32_t lanes);

  std::array<Thread, sass::warp_size> threads{};

 private:
  [[nodiscard]] std::uint32_t where(sass::Predicate predicate, std::uint32_t lanes) const;
  void execute(const sass::Decoded& step, unsigned lane, std::uint32_t lanes, std::uint32_t votes);

  int sm_;
  std::vector<sass::Instruction> code_;
  std::span<std::uint64_t> memory_;
  std::uint64_t address_;
};

}  // namespace warpmeter::test
