#include "sass/address_trace.h"

#include <array>
#include <bit>
#include <queue>
#include <tuple>

namespace warpmeter::sass::address_trace {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

// The requests that came after a stripe was full left no record.
std::array<std::uint32_t, stripes> stripe_sizes(std::span<const std::uint64_t> memory) {
  std::array<std::uint32_t, stripes> sizes{};
  for (unsigned stripe = 0; stripe < stripes; ++stripe) {
    sizes.at(stripe) = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(memory[stripe * cursor_stride / word_bytes], stripe_capacity));
  }
  return sizes;
}

TimedRecord record_at(std::span<const std::uint64_t> memory, unsigned stripe,
                      std::uint32_t position) {
  const std::size_t word =
      (cursors_bytes + position * row_bytes + stripe * sizeof(TimedRecord)) / word_bytes;
  return {std::bit_cast<Record>(memory[word]), memory[word + 1]};
}

}  // namespace

std::size_t used_row_bytes(std::span<const std::uint64_t> memory) {
  return std::ranges::max(stripe_sizes(memory)) * row_bytes;
}

// Each stripe keeps its own order. On some GPUs the timer ticks only once in a microsecond, and
// within a tick the stripes take turns.
Trace read_trace(std::span<const std::uint64_t> memory) {
  using Head = std::tuple<std::uint64_t, std::uint32_t, unsigned>;  // time, position and stripe
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto sizes = stripe_sizes(memory);
  const auto offer = [&](unsigned stripe, std::uint32_t position) {
    if (position < sizes.at(stripe))
      heads.emplace(record_at(memory, stripe, position).time, position, stripe);
  };
  for (unsigned stripe = 0; stripe < stripes; ++stripe) offer(stripe, 0);

  Trace trace;
  while (!heads.empty()) {
    const auto [time, position, stripe] = heads.top();
    heads.pop();
    if (period_bits_at(position) >= first_period_bits + trace.size()) trace.emplace_back();
    trace.back().push_back(record_at(memory, stripe, position).record);
    offer(stripe, position + 1);
  }
  return trace;
}

}  // namespace warpmeter::sass::address_trace
