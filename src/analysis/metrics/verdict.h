// The verdict on a launch: the facts that explain its duration. wording/verdict.cpp has the text.
#pragma once

#include <variant>

#include "analysis/metrics/limiter.h"
#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/roofline.h"
#include "analysis/metrics/source_lines.h"

// Each struct's `topic` is a released value of the Topic column of kernel_verdicts. A fault's topic
// is also the id of its rule in `advise`.
namespace warpmeter::analysis::verdict {

// What limits the launch, or why that cannot be told.
struct Limit {
  static constexpr std::string_view topic = "limiter";
  Limiter limiter;
  bool is_too_short = false;           // to fill the GPU
  bool has_contention = false;         // its worst fault is AtomicContention
  std::optional<int> uncalibrated_sm;  // the architecture, if the model is not calibrated for it
  std::string detail;                  // the stored problem behind a doubt, or the uncounted work
};

// The launch's position on the roofline.
struct Throughput {
  static constexpr std::string_view topic = "roofline";
  double duration = 0;                   // in nanoseconds
  bool timed_by_other_launches = false;  // The duration is the median for this kernel and shape.
  Roofline roofline;
};

// The source line with the most time.
struct HottestLine {
  static constexpr std::string_view topic = "time";
  LocationCost line;
};

// The accesses of one source line, which took more sectors or wavefronts than they needed.
struct WastefulAccess {
  LaunchCounts::Access access;
  double traffic_percent = 0;  // of the launch's accesses of the same memory space and action
  double line_percent = 100;   // of the line's requests of that space and action
};

struct UncoalescedAccess : WastefulAccess {
  static constexpr std::string_view topic = "uncoalesced-access";
};

struct BankConflicts : WastefulAccess {
  static constexpr std::string_view topic = "bank-conflicts";
};

// Atomics in global memory that all go to a few addresses.
struct AtomicContention : WastefulAccess {
  static constexpr std::string_view topic = "atomic-contention";
};

struct RegisterSpills {
  static constexpr std::string_view topic = "local-memory";
  std::uint32_t registers = 0;  // per thread
  double traffic_percent = 0;   // of the launch's global and local sectors
};

// Local memory traffic other than spills, such as an array with a run-time index.
struct StackData {
  static constexpr std::string_view topic = RegisterSpills::topic;
  Id<SourceLocation> location;  // of the access with the most sectors
  double traffic_percent = 0;   // of the launch's global and local sectors
};

struct Divergence {
  static constexpr std::string_view topic = "divergence";
  double threads_per_instruction = 0;
};

// Double precision that looks accidental, because of the many conversions around it.
struct DoublePrecision {
  static constexpr std::string_view topic = "double-precision";
  double arithmetic_percent = 0;  // Both are shares of all warp instructions.
  double conversion_percent = 0;
};

// An inefficiency in the kernel's code whose fix would relieve the limiter, or might if that is
// unknown.
struct Fault {
  using Evidence = std::variant<UncoalescedAccess, BankConflicts, AtomicContention, RegisterSpills,
                                StackData, Divergence, DoublePrecision>;
  Evidence evidence;
  // The largest fraction of the launch's duration that a fix could save; 0 if the limiter is
  // unknown.
  double saving = 0;
};

struct PartialWave {
  static constexpr std::string_view topic = "grid";
  std::uint64_t blocks = 0;
  std::uint64_t blocks_per_wave = 0;
};

struct TailEffect {
  static constexpr std::string_view topic = PartialWave::topic;
  double waves = 0;
  double unused_percent = 0;  // of the capacity of all the waves
};

// As the probes timed it.
struct Imbalance {
  static constexpr std::string_view topic = PartialWave::topic;
  double idle_percent = 0;
};

struct LowOccupancy {
  static constexpr std::string_view topic = "occupancy";
  Occupancy occupancy;
};

struct TopStall {
  static constexpr std::string_view topic = "stalls";
  const Metric* metric = nullptr;
  double percent = 0;
};

// Memory accesses that the launch made and that probes do not count.
struct UncountedAccesses {
  static constexpr std::string_view topic = "not-counted";
  std::vector<std::string> kinds;  // from KernelAnalysis::uncounted_accesses
  bool async_copy_writes = false;  // cp.async, to shared memory; only the model includes these two
  bool wgmma_reads = false;        // from shared memory
};

struct NotTimed {
  static constexpr std::string_view topic = "not-timed";
  std::string replay_problem;  // as the report stores it
};

// The verdict names an instruction offset, because the kernel has no line information.
struct NoLineInfo {
  static constexpr std::string_view topic = "no-lines";
};

// An observation with no estimated saving, or a limit of the measurement.
using Note = std::variant<PartialWave, TailEffect, Imbalance, LowOccupancy, TopStall,
                          UncountedAccesses, NotTimed, NoLineInfo>;

}  // namespace warpmeter::analysis::verdict

namespace warpmeter::analysis {

struct Verdict {
  std::optional<verdict::Limit> limit;            // Empty if only instruction counts were wanted.
  std::optional<verdict::Throughput> throughput;  // Empty if the duration or traffic is unknown.
  std::optional<verdict::HottestLine> hottest_line;
  std::vector<verdict::Fault> faults;  // sorted by saving, largest first
  std::vector<verdict::Note> notes;
};

// The result's string views point into the profile.
Verdict verdict_on(const report::Profile& profile, const KernelAnalysis& launch);

}  // namespace warpmeter::analysis
