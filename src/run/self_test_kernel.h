// The program that the self-test counts.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace warpmeter::run::self_test {

// The command that runs it, given an architecture's number and perhaps a GPU's. It is not for
// users.
inline constexpr std::string_view command = "self-test-kernel";
// It prints one of these, unless it cannot get as far as launching.
inline constexpr std::string_view right_results = "the results are right";
inline constexpr std::string_view wrong_results = "the results are wrong";

// Blocks end in a partial warp. Thread n loops n % 5 times, and stores again if n is odd.
inline constexpr std::uint64_t blocks = 6;
inline constexpr std::uint64_t block_size = 100;
inline constexpr std::uint64_t threads = blocks * block_size;
inline constexpr std::uint64_t multiply_adds = threads / 5 * (0 + 1 + 2 + 3 + 4);
inline constexpr std::uint64_t stores = threads + threads / 2;
// Before that, neighbouring threads touch global and shared memory 8 bytes apart.
inline constexpr std::uint64_t loaded_sectors = threads * 8 / 32;
inline constexpr std::uint64_t wavefronts = 2 * blocks * (2 + 2 + 2 + 1);

}  // namespace warpmeter::run::self_test

namespace warpmeter::run {

// The self-test runs this in a child process. It is not for users.
int self_test_kernel_command(const Words& arguments);

}  // namespace warpmeter::run
