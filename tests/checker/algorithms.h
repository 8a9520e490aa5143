// What one thread of each checked kernel computes. nvcc compiles these for the GPU, and the tests
// for the host, whose results show that the checker runs SASS correctly.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define ON_GPU __device__
#else
#define ON_GPU
#endif

namespace warpmeter::checker {

// One block, whose last warp is partial.
inline constexpr std::uint32_t thread_count = 80;
inline constexpr std::uint32_t input_count = 1024;
inline constexpr std::uint32_t input_seed = 1;  // of std::mt19937

using Input = const std::uint32_t*;

template <class To, class From>
ON_GPU To bits_as(From value) {
  To result{};
  memcpy(&result, &value, sizeof result);
  return result;
}

ON_GPU inline std::uint64_t pair_at(Input in, std::uint32_t index) {
  return std::uint64_t{in[index + thread_count]} << 32U | in[index];
}

// The loads keep the compiler from turning every branch into a predicate.
ON_GPU inline std::uint64_t branches(Input in, std::uint32_t thread) {
  std::uint32_t value = in[thread];
  if (thread < 32 || (value & 1U) != 0) {
    value += in[in[in[value % input_count] % input_count] % input_count];
    if ((value & 6U) == 0) value ^= in[in[in[thread << 3U] % input_count] % input_count] * 3;
  } else if ((value & 2U) != 0) {
    value -= in[in[in[value / 4 % input_count] % input_count] % input_count] >> 3U;
  }
  return value > 0x80000000 ? value + in[1] : value;
}

ON_GPU inline std::uint64_t loops(Input in, std::uint32_t thread) {
  std::uint32_t sum = 0;
  for (std::uint32_t turn = 0; turn < in[thread] % 4; ++turn) {
    for (std::uint32_t value = in [thread + turn] % 8 + 1; value != 1; ++sum) {
      if (value == 13) break;
      value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    }
    if (sum % 3 == 0) continue;
    sum += in[sum % input_count] % 256;
  }
  return sum;
}

// The loads of each array differ only in their offsets, so one probe measures several. Some of the
// bytes are in their neighbours' sectors, and the words are contiguous.
ON_GPU inline std::uint64_t neighbours(Input in, std::uint32_t thread) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(in) + std::size_t{12} * thread;
  Input words = in + thread;
  return (bytes[0] * bytes[1] ^ bytes[9] * bytes[300]) + (words[0] ^ words[1] * words[40]);
}

// The addresses are in no order, and the later loads have guards that no, some or all lanes pass.
ON_GPU inline std::uint64_t gathers(Input in, std::uint32_t thread) {
  Input words = in + in[thread] % 64;
  std::uint32_t sum = words[0] ^ words[1] * words[7];
  Input table = in + thread / 24;
  if (thread % 3 != 0) sum ^= table[1];
  if ((thread & 2U) == 0) sum += table[2];
  if ((thread & 32U) != 0) sum ^= table[3];
  if (thread < 32) sum += words[9];
  return sum;
}

// The array is indexed at run time, so it is on the stack.
[[gnu::noinline]] ON_GPU inline std::uint32_t shuffle_digits(std::uint32_t value) {
  std::uint32_t digits[8] = {};  // NOLINT(*-avoid-c-arrays): std::array is for the host alone
  for (std::uint32_t rest = value % 4096; rest != 0; rest /= 8) digits[rest % 8] += rest;
  return digits[value % 8] + digits[value / 8 % 8];
}

[[gnu::noinline]] ON_GPU inline std::uint32_t shuffle_twice(std::uint32_t value) {
  const std::uint32_t once = shuffle_digits(value);
  return value % 4 == 0 ? once : once + shuffle_digits(value >> 12U);
}

ON_GPU inline std::uint64_t calls(Input in, std::uint32_t thread) {
  return in[thread] % 3 == 0 ? shuffle_digits(thread) : shuffle_twice(in[thread]);
}

// A 64-bit division calls a subroutine, unless both operands fit in 32 bits.
ON_GPU inline std::uint64_t integer_division(Input in, std::uint32_t thread) {
  const std::uint64_t wide = pair_at(in, thread) >> (thread % 3 * 20);
  const std::uint32_t divisor = in[thread + 1] >> (thread % 24) | 1U;
  const auto negative = -static_cast<std::int32_t>(in[thread] / 2);
  return wide / divisor + in[thread] % divisor + negative / static_cast<std::int32_t>(thread + 1);
}

// Every fifth quotient is subnormal, which takes the slow path.
ON_GPU inline std::uint64_t float_division(Input in, std::uint32_t thread) {
  const float dividend = static_cast<float>(in[thread]) * (thread % 5 == 0 ? 1e-38F : 1.0F);
  return bits_as<std::uint32_t>(dividend / static_cast<float>(in[thread + 1] | 1U));
}

ON_GPU inline std::uint64_t wide_integers(Input in, std::uint32_t thread) {
  const std::uint64_t first = pair_at(in, thread);
  const std::uint64_t second = pair_at(in, thread + 1);
  std::uint64_t result = first * second + (first >> (thread % 64));
  if (first + second < first) result -= second << (thread % 40);
  return static_cast<std::int64_t>(result) < static_cast<std::int64_t>(second) ? result : ~result;
}

ON_GPU inline std::uint64_t doubles(Input in, std::uint32_t thread) {
  const double value = in[thread];
  double sum = value * 0.3;
  for (std::uint32_t turn = 0; turn < thread % 3; ++turn) sum = fma(sum, 0.7, value);
  return bits_as<std::uint64_t>(sum < 1e9 ? sum : sum / (value + 3));
}

// Before Volta, one branch tests a predicate and the condition code.
ON_GPU inline std::uint64_t condition_code_test(Input in, std::uint32_t thread) {
  const std::uint32_t value = in[thread];
  const auto chase = [&](std::uint32_t from) {
    return in[in[in[in[from % input_count] % input_count] % input_count] % input_count];
  };
  if (in[thread + 1] > 0x80000000 && value < 0x40000000) return value + chase(value);
  return value - chase(value / 4);
}

// The compiler for Maxwell is given a jump table instead.
inline std::uint64_t cases(Input in, std::uint32_t thread) {
  const std::uint32_t entry = in[thread] % 3;
  return (in[thread] * (entry < 1 ? 3 : 1) + (entry < 2 ? 5 : 0)) ^ 9U;
}

}  // namespace warpmeter::checker
