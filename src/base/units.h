// Formats and parses times, sizes and counts. Sizes are decimal, as in nsys: 1 MB is 10^6 bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace warpmeter {

std::string format_time(double nanoseconds);  // "1.25 ms"
inline std::string format_time(Duration time) {
  return format_time(static_cast<double>(time.count()));
}
inline std::string format_time(Instant time) { return format_time(time.time_since_epoch()); }
std::string format_bytes(double bytes);         // "16.8 MB"
std::string format_count(std::uint64_t count);  // "500,000"
std::string group_digits(std::string number);   // "1234.5" becomes "1,234.5"

// Formats a Unix time in the local time zone, with a strftime pattern.
std::string local_time(const char* pattern, std::int64_t seconds);

// Returns "1 kernel" or "2 kernels". By default, the plural is the singular with an s.
std::string pluralize(std::uint64_t count, std::string_view singular, std::string_view plural = {});

// Parses "2", "1.5s", "300ms", "5m" or "1h". A number with no unit is in seconds.
std::optional<Duration> parse_time(std::string_view text);

// Parses a decimal integer. Returns nullopt unless it is all of `text`.
std::optional<std::int64_t> parse_integer(std::string_view text);
// Parses a finite floating-point number. Returns nullopt unless it is all of `text`.
std::optional<double> parse_real(std::string_view text);

}  // namespace warpmeter
