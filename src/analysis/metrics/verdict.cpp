#include "analysis/metrics/verdict.h"

#include <algorithm>
#include <map>

#include "analysis/metrics/metrics.h"
#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/roofline.h"
#include "analysis/metrics/source_lines.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::analysis {
namespace {

constexpr double least_saving = 0.05;
constexpr std::size_t most_faults = 4;
constexpr double near_the_roof = 70;  // percent

double real_of(std::uint64_t count) { return static_cast<double>(count); }

// "4", "3.5"
std::string brief(double number) {
  const std::string text = sformat("{:.1f}", number);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

// How many times slower than in single precision a GPU adds and multiplies in double.
double double_precision_cost(const Device& device) {
  if (device.compute_minor == 0 && device.compute_major <= 10) return 2;
  return device.compute_major == 7 ? 32 : 64;
}

class Judge {
 public:
  Judge(const report::Profile& profile, const KernelAnalysis& launch)
      : profile_(profile),
        launch_(launch),
        roofline_(roofline_of(launch)),
        cost_(cost_of(launch)) {}

  std::vector<Point> points() && {
    if (launch_.problem.empty() && cost_ > 0) {
      judge_accesses();
      judge_stack();
      judge_instructions();
    }
    std::erase_if(points_, [](const Point& point) { return point.saving < least_saving; });
    std::ranges::stable_sort(points_, std::greater{}, &Point::saving);
    points_.resize(std::min(points_.size(), most_faults));
    const bool at_roof = roofline_.compute_share() >= near_the_roof ||
                         (roofline_.memory_share() >= near_the_roof && points_.empty());
    if (std::string text = fakesg(at_roof); !text.empty())
      points_.insert(points_.begin(), {"roofline", std::move(text)});
    if (!at_roof && launch_.duration && roofline_.bytes) judge_shape();
    judge_stalls();
    note_limits();
    return std::move(points_);
  }

 private:
  [[nodiscard]] std::string fakesg(bool at_roof) const {
    if (!launch_.duration || !roofline_.bytes) return {};
    const auto of_peak = [](std::optional<double> share, std::string_view peak) {
      return share ? sformat(" ({:.0f}% of {} peak)", *share, peak) : "";
    };
    std::string text = sformat(
        "It takes {}{} and {} {}/s{}{}", format_time(*launch_.duration),
        launch_.timed_by == "others" ? ", going by its other launches," : "",
        roofline_.at_dram ? "moves" : "asks L1 for",
        format_bytes(roofline_.byte_rate().value_or(0)), roofline_.at_dram ? " in DRAM" : "",
        of_peak(roofline_.memory_share(), roofline_.at_dram ? "the" : "DRAM's"));
    if (roofline_.flops > 0) {
      text +=
          sformat(", at {} GFLOP/s{}", group_digits(brief(roofline_.flop_rate().value_or(0) / 1e9)),
                  of_peak(roofline_.compute_share(), "the"));
    }
    if (!at_roof) return text + ".";
    if (roofline_.compute_share() >= near_the_roof) return text + ". Arithmetic limits it.";
    return text + (roofline_.at_dram || roofline_.memory_share() <= 100
                       ? ". Memory bandwidth limits it."
                       : ". Caches serve part of that.");
  }

  [[nodiscard]] std::string subject(Id<SourceLocation> id) const {
    const SourceLocation& place = profile_[id];
    if (!id) return "It";
    if (!place.file) return "The instruction at " + printable(short_location(profile_, place));
    const auto callers = callers_of(profile_, place);
    if (callers.empty() || callers.back().file == place.file) return sformat("Line {}", place.line);
    return sformat("Line {} of {}", place.line,
                   printable(Path(profile_.text(place.file)).filename().native()));
  }

  // A line that is inlined in several places is one fault.
  void judge_accesses() {
    using Key =
        std::tuple<StringId, std::uint32_t, Id<SourceLocation>, std::string_view, std::string_view>;
    std::map<Key, LaunchCounts::Access> wasteful;
    for (const LaunchCounts::Access& access : launch_.accesses) {
      if (access.units <= access.fewest || access.space_name == "local") continue;
      const SourceLocation& place = profile_[access.place];
      const auto [entry, added] = wasteful.try_emplace(
          {place.file, place.line, place.file ? Id<SourceLocation>{} : place.id, access.space_name,
           access.action_name},
          access);
      if (added) continue;
      entry->second.requests += access.requests;
      entry->second.units += access.units;
      entry->second.fewest += access.fewest;
    }
    for (const auto& [key, access] : wasteful) {
      const bool shared = access.space_name == "shared";
      // A row that starts in mid-sector shares that sector with the next warp, which a cache hides.
      if (!shared && real_of(access.units) < 1.5 * real_of(access.fewest)) continue;
      const std::string kind = sformat("{} {}", access.space_name, access.action_name);
      const std::string_view action =
          access.action_name == "reduction" ? "atomic" : access.action_name;
      points_.push_back(
          {shared ? "bank-conflicts" : "uncoalesced-access",
           sformat("{} {}; that is {:.0f}% of this kernel's {}{} traffic.", subject(access.place),
                   describe_access(access),
                   100 * real_of(access.units) /
                       real_of(launch_.sum(&AccessCount::units,
                                           action == "atomic" ? kind + " atomic reduction" : kind)),
                   shared ? "shared " : "", action),
           cost_of_unit(access) * real_of(access.units - access.fewest) / cost_});
    }
  }

  void judge_stack() {
    for (const bool spill : {true, false}) {
      double sectors = 0;
      const LaunchCounts::Access* worst = nullptr;
      for (const LaunchCounts::Access& access : launch_.accesses) {
        if (access.space_name != "local" || access.spill != spill) continue;
        sectors += real_of(access.units);
        if (worst == nullptr || access.units > worst->units) worst = &access;
      }
      if (worst == nullptr) continue;
      const double share =
          100 * sectors /
          real_of(launch_.sum(&AccessCount::units, "global local load store atomic reduction"));
      points_.push_back(
          {"local-memory",
           spill ? sformat("It spills registers, having {}; that is {:.0f}% of its traffic.",
                           launch_.kernel.registers, share)
                 : sformat("{} keeps data on the stack, which is {:.0f}% of this kernel's traffic.",
                           subject(worst->place), share),
           cost_of_unit(*worst) * sectors / cost_});
    }
  }

  void judge_instructions() {
    const double warps = real_of(launch_.sum(&OpcodeCount::warps));
    if (warps == 0) return;
    const double lanes = real_of(launch_.sum(&OpcodeCount::threads)) / warps;
    if (lanes < 20) {
      points_.push_back(
          {"divergence",
           sformat("{:.1f} of 32 threads take part in an instruction, on average.", lanes),
           1 - lanes / 32});
    }
    // A kernel that is mostly in double precision means it.
    const double doubles = real_of(launch_.sum(&OpcodeCount::warps, "DADD DMUL DFMA"));
    const double conversions = real_of(launch_.sum(&OpcodeCount::warps, "F2F"));
    if (doubles == 0 || conversions < doubles / 2) return;
    const double extra = (doubles + conversions) * (double_precision_cost(launch_.device) - 1);
    points_.push_back(
        {"double-precision",
         sformat(
             "{:.0f}% of its instructions are in double precision, and {:.0f}% are conversions.",
             100 * doubles / warps, 100 * conversions / warps),
         extra / (warps + extra)});
  }

  void judge_shape() {
    const auto occupancy = occupancy_of(launch_.kernel, launch_.device);
    if (!occupancy) return;
    const double waves = occupancy->waves.value_or(0);
    if (waves > 0 && waves < 0.5) {
      const double blocks = launch_.kernel.grid.size();
      points_.push_back({"grid", sformat("Its grid has {}, where the GPU has room for {}.",
                                         pluralize(static_cast<std::uint64_t>(blocks), "block"),
                                         format_count(std::llround(blocks / waves)))});
    } else if (waves > 1 && occupancy->tail_percent() >= 20) {
      points_.push_back(
          {"grid",
           sformat("Its grid is {:.2f} waves, so the last leaves the GPU idle for {:.0f}% of them.",
                   waves, occupancy->tail_percent().value_or(0))});
    }
    if (occupancy->percent <= 50 && waves >= 0.5) {
      points_.push_back({"occupancy", sformat("Its occupancy is at most {}%, limited by {}.",
                                              brief(occupancy->percent), occupancy->limited_by)});
    }
  }

  void judge_stalls() {
    const Metric* worst = nullptr;
    double most = 0;
    for (const Metric& metric : hardware_metrics()) {
      const KernelAnalysis::Value* stall =
          metric.sets == "stalls" ? launch_.measured(metric.ncu_name) : nullptr;
      if (stall == nullptr || stall->value <= most) continue;
      worst = &metric;
      most = stall->value.value_or(0);
    }
    if (worst == nullptr || most < 25) return;
    points_.push_back(
        {"stalls", sformat("{}, {:.0f}% of the time.", trim(worst->meaning, "."), most)});
  }

  void note_limits() {
    if (!launch_.has_accesses()) return;
    std::vector<std::string> unseen = launch_.unseen_accesses();
    if (launch_.sum(&OpcodeCount::enabled_threads, "LDGSTS") > 0)
      unseen.emplace_back("the shared side of cp.async");
    if (launch_.sum(&OpcodeCount::enabled_threads, "HGMMA IGMMA QGMMA BGMMA") > 0)
      unseen.emplace_back("wgmma's reads of shared memory");
    if (!unseen.empty())
      points_.push_back(
          {"not-counted", sformat("Its counts of accesses leave out {}.", join(unseen, " and "))});
    if (!launch_.duration && !launch_.rerun_problem.empty()) {
      points_.push_back(
          {"not-timed", sformat("It has no rates, as it ran once and could not be run again: {}. "
                                "Launch it twice, or try --replay application.",
                                printable(launch_.rerun_problem))});
    }
    if (std::ranges::any_of(points_, [](const Point& point) {
          return point.text.starts_with("The instruction at");
        })) {
      points_.push_back(
          {"no-lines", "Compile it with -lineinfo to get lines in place of offsets."});
    }
  }

  const report::Profile& profile_;
  const KernelAnalysis& launch_;
  const Roofline roofline_;
  const double cost_;
  std::vector<Point> points_;
};

}  // namespace

std::string describe_access(const LaunchCounts::Access& access) {
  const bool shared = access.space_name == "shared";
  const double requests = real_of(std::max<std::uint64_t>(access.requests, 1));
  std::string text = "updates";
  if (access.action_name == "load") text = "reads";
  if (access.action_name == "store") text = "writes";
  if (access.space_name != "global") text += sformat(" {} memory in", shared ? "shared" : "local");
  const std::string units = brief(real_of(access.units) / requests);
  const std::string fewest = brief(real_of(access.fewest) / requests);
  text += sformat(" {} {}{} a request", units, shared ? "wavefront" : "sector",
                  units == "1" ? "" : "s");
  return units == fewest ? text : sformat("{} where {} would do", text, fewest);
}

std::vector<Point> verdict_on(const report::Profile& profile, const KernelAnalysis& launch) {
  return Judge(profile, launch).points();
}

Table kernel_verdicts(const report::Profile& profile) {
  std::vector<Row> rows;
  for (std::int64_t number = 0; const KernelAnalysis& launch : read_kernel_analyses(profile)) {
    for (const auto& [topic, text, saving] : verdict_on(profile, launch)) {
      rows.push_back({number, std::string(profile.text(launch.kernel.base_name)),
                      std::string(topic), saving > 0 ? Decimal{100 * saving} : Cell{}, text});
    }
    ++number;
  }
  return table_of({"Launch", "Kernel", "Topic", "Saving (%)", "Verdict"}, std::move(rows));
}

}  // namespace warpmeter::analysis
