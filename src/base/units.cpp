#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <span>

#include "base/format.h"

namespace warpmeter {
namespace {

// Formats three significant digits, in the smallest unit that fits. Each unit is 1,000 times the
// previous one.
std::string scaled(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  int decimals = 0;
  if (unit > 0 && value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return sformat("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string format_time(double nanoseconds) {
  constexpr std::array<std::string_view, 4> units{"ns", "us", "ms", "s"};
  return scaled(nanoseconds, units);
}

std::string format_bytes(double bytes) {
  constexpr std::array<std::string_view, 6> units{"B", "kB", "MB", "GB", "TB", "PB"};
  return scaled(bytes, units);
}

std::string group_digits(std::string number) {
  const std::size_t first = number.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(number.find('.'), number.size()); at > first + 3;) {
    at -= 3;
    number.insert(at, 1, ',');
  }
  return number;
}

std::string format_count(std::uint64_t count) { return group_digits(std::to_string(count)); }

std::string local_time(const char* pattern, std::int64_t seconds) {
  std::tm parts{};
  std::array<char, 64> text{};
  const std::time_t time = seconds;
  ::localtime_r(&time, &parts);
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

std::string pluralize(std::uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return sformat("1 {}", singular);
  if (plural.empty()) return sformat("{} {}s", format_count(count), singular);
  return sformat("{} {}", format_count(count), plural);
}

std::optional<Duration> parse_time(std::string_view text) {
  struct Unit {
    std::string_view suffix;
    double nanoseconds;
  };
  constexpr std::array<Unit, 7> units{
      {{"", 1e9}, {"ns", 1}, {"us", 1e3}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const auto* unit = std::ranges::find(units, std::string_view(rest, text.end()), &Unit::suffix);
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  const double time = number * unit->nanoseconds;
  if (time >= 0 && time < static_cast<double>(max_time.count())) {
    return Duration{static_cast<std::int64_t>(time)};
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || rest != text.end()) return std::nullopt;
  return number;
}

std::optional<double> parse_real(std::string_view text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || rest != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

}  // namespace warpmeter
