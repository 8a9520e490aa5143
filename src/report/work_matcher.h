// Brings one process's GPU work together with the calls that asked for it, in bounded memory, and
// writes it once its times have been checked.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <variant>

#include "report/clock_check.h"
#include "report/writer.h"

namespace warpmeter::report {

class WorkMatcher {
 public:
  using Work = std::variant<Kernel, Copy, Memset>;

  explicit WorkMatcher(Writer& writer) : writer_(writer) {}

  void add_call(const ApiCall& call);
  // `written` is the time of the chunk that it came in.
  void add_work(const Work& work, Instant written);

  // Writes what is left, and returns what went wrong. Launches after `complete_until` are not
  // expected to have their kernels.
  std::vector<Notice> finish(Instant complete_until);

 private:
  enum class Role : std::uint8_t { other, launch, begin_capture, end_capture };

  Role role_of(StringId name);
  [[nodiscard]] std::optional<Instant> call_start(std::uint32_t correlation) const;
  void settle(std::size_t keep);
  void write(const Work& work);
  void pair_off(std::uint32_t correlation, std::optional<Instant> launched);
  std::uint64_t launches_without_kernels(Instant complete_until);

  Writer& writer_;
  ClockCheck clock_;
  std::unordered_map<StringId, Role> roles_;
  std::unordered_map<ThreadId, std::uint32_t> last_launches_;
  // The latest calls by correlation, in two generations.
  std::unordered_map<std::uint32_t, Instant> calls_;
  std::unordered_map<std::uint32_t, Instant> older_calls_;
  // A record of work can come before that of its call, so it waits a little.
  std::deque<std::pair<Work, Instant>> waiting_;
  // Work seen while still running, by correlation and graph node, until its finished record comes.
  std::map<std::pair<std::uint32_t, std::uint64_t>, Work> unfinished_;
  // Launches (with their time) and kernels (without) that have not yet met their other half.
  std::unordered_map<std::uint32_t, std::optional<Instant>> unpaired_;
  std::vector<Instant> capture_begins_;
  std::vector<Instant> capture_ends_;
  std::map<Timing, std::uint64_t> written_;
};

}  // namespace warpmeter::report
