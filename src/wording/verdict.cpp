#include "wording/verdict.h"

#include <algorithm>

#include "analysis/metrics/source_lines.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::wording {
namespace {

namespace verdict = analysis::verdict;

// Formats a number with at most one decimal: "4" or "3.5".
std::string short_decimal(double number) {
  const std::string text = sformat("{:.1f}", number);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

std::string percent_of_peak(std::optional<double> percent, std::string_view peak = "peak") {
  return percent ? sformat(" ({:.0f}% of {})", *percent, peak) : "";
}

std::string describe_rates(const analysis::Roofline& roofline) {
  const std::string bytes = format_bytes(roofline.byte_rate().value_or(0));
  std::string text =
      roofline.at_dram
          ? sformat("moves {}/s in DRAM{}", bytes, percent_of_peak(roofline.memory_share()))
          : sformat("requests {}/s from L1{}", bytes,
                    percent_of_peak(roofline.memory_share(), "peak DRAM bandwidth"));
  if (roofline.flops > 0) {
    text += sformat(" and computes {} GFLOP/s{}",
                    group_digits(short_decimal(roofline.flop_rate().value_or(0) / 1e9)),
                    percent_of_peak(roofline.compute_share()));
  }
  return text;
}

// Has one overload for each fact that a verdict can hold. std::visit does not compile if one is
// missing.
class VerdictWriter {
 public:
  explicit VerdictWriter(const report::Profile& profile) : profile_(profile) {}

  std::string operator()(const verdict::Throughput& throughput) const {
    using Limit = verdict::Throughput::Limit;
    std::string text =
        sformat("The kernel takes {}{}. It {}.", format_time(throughput.duration),
                throughput.timed_by_other_launches ? " (the median of its other launches)" : "",
                describe_rates(throughput.roofline));
    switch (throughput.limit) {
      case Limit::compute:
        return text + " It is limited by compute throughput.";
      case Limit::memory_bandwidth:
        return text + " It is limited by memory bandwidth.";
      case Limit::above_dram_peak:
        return text + " Caches must serve part of that traffic.";
      case Limit::unknown:
        break;
    }
    return text;
  }

  std::string operator()(const verdict::UncoalescedAccess& fault) const {
    return describe_waste(fault);
  }

  std::string operator()(const verdict::BankConflicts& fault) const {
    return describe_waste(fault);
  }

  std::string operator()(const verdict::RegisterSpills& fault) const {
    return sformat(
        "The kernel has {} registers per thread and spills. Spills are {:.0f}% of its global and "
        "local memory traffic.",
        fault.registers, fault.traffic_percent);
  }

  std::string operator()(const verdict::StackData& fault) const {
    return sformat(
        "{} keeps data on the stack. The stack is {:.0f}% of the kernel's global and local memory "
        "traffic.",
        subject(fault.location), fault.traffic_percent);
  }

  std::string operator()(const verdict::Divergence& fault) const {
    return sformat("On average, only {:.1f} of 32 threads are active per warp instruction.",
                   fault.threads_per_instruction);
  }

  std::string operator()(const verdict::DoublePrecision& fault) const {
    return sformat(
        "{:.0f}% of the kernel's instructions are double-precision arithmetic, and {:.0f}% are "
        "conversions.",
        fault.arithmetic_percent, fault.conversion_percent);
  }

  std::string operator()(const verdict::PartialWave& grid) const {
    return sformat("The grid has only {}; the GPU can run {} at once.",
                   pluralize(grid.blocks, "block"), format_count(grid.blocks_per_wave));
  }

  std::string operator()(const verdict::TailEffect& tail) const {
    return sformat(
        "The grid is {:.2f} waves, so the partial last wave wastes {:.0f}% of the GPU's capacity.",
        tail.waves, tail.unused_percent);
  }

  std::string operator()(const verdict::LowOccupancy& low) const {
    return sformat("Theoretical occupancy is {}%, limited by {}.",
                   short_decimal(low.occupancy.percent), label(low.occupancy.limited_by));
  }

  std::string operator()(const verdict::TopStall& stall) const {
    return sformat("The top stall reason is {}, at {:.0f}% of the time. {}", stall.metric->name,
                   stall.percent, stall.metric->meaning);
  }

  std::string operator()(const verdict::UncountedAccesses& uncounted) const {
    std::vector<std::string> kinds = uncounted.kinds;
    if (uncounted.async_copy_writes) kinds.emplace_back("cp.async's writes to shared memory");
    if (uncounted.wgmma_reads) kinds.emplace_back("wgmma's reads of shared memory");
    return sformat("The memory access counts exclude {}.", join(kinds, " and "));
  }

  std::string operator()(const verdict::NotTimed& untimed) const {
    return sformat(
        "Throughput is unknown, because the kernel ran once and could not be replayed: {}. Launch "
        "it twice, or try --replay application.",
        printable(untimed.replay_problem));
  }

  std::string operator()(const verdict::NoLineInfo&) const {
    return "Compile with -lineinfo to see source lines instead of instruction offsets.";
  }

 private:
  // Names a source location at the start of a sentence. The file is named only for a line that was
  // inlined from another file.
  [[nodiscard]] std::string subject(Id<SourceLocation> id) const {
    if (!id) return "The kernel";
    const SourceLocation& location = profile_[id];
    if (!location.file)
      return "The instruction at " + printable(analysis::short_location(profile_, location));
    const auto callers = analysis::callers_of(profile_, location);
    if (callers.empty() || callers.back().file == location.file)
      return sformat("Line {}", location.line);
    return sformat("Line {} of {}", location.line,
                   printable(Path(profile_.text(location.file)).filename().native()));
  }

  [[nodiscard]] std::string describe_waste(const verdict::WastefulAccess& waste) const {
    using sass::Action;
    const auto [space, action] = waste.access.kind;
    return sformat("{} {}. That is {:.0f}% of the kernel's {} {} traffic.",
                   subject(waste.access.place), describe_access(waste.access),
                   waste.traffic_percent, name_of(space),
                   name_of(action == Action::reduction ? Action::atomic : action));
  }

  const report::Profile& profile_;
};

}  // namespace

std::vector<VerdictItem> describe_verdict(const report::Profile& profile,
                                          const analysis::Verdict& verdict) {
  const VerdictWriter writer(profile);
  const auto item_for = [&]<class Fact>(const Fact& fact) {
    return VerdictItem{Fact::topic, writer(fact)};
  };
  std::vector<VerdictItem> items;
  if (verdict.throughput) items.push_back(item_for(*verdict.throughput));
  for (const auto& [evidence, saving] : verdict.faults)
    items.emplace_back(std::visit(item_for, evidence)).saving = saving;
  for (const auto& note : verdict.notes) items.push_back(std::visit(item_for, note));
  return items;
}

std::string describe_fault(const report::Profile& profile,
                           const analysis::verdict::Fault::Evidence& fault) {
  return std::visit(VerdictWriter(profile), fault);
}

std::string describe_access(const analysis::LaunchCounts::Access& access) {
  const auto per_request = [&](std::uint64_t count) {
    return short_decimal(static_cast<double>(count) /
                         static_cast<double>(std::max<std::uint64_t>(access.requests, 1)));
  };
  const bool shared = access.kind.space == sass::Space::shared;
  std::string text = "atomically updates";
  if (access.kind.action == sass::Action::load) text = "reads";
  if (access.kind.action == sass::Action::store) text = "writes";
  if (access.kind.space != sass::Space::global)
    text += sformat(" {} memory in", shared ? "shared" : "local");
  const std::string actual = per_request(access.units);
  const std::string ideal = per_request(access.fewest);
  text += sformat(" {} {}{} per request", actual, shared ? "wavefront" : "sector",
                  actual == "1" ? "" : "s");
  return actual == ideal ? text : sformat("{} where {} would be enough", text, ideal);
}

analysis::Table kernel_verdicts(const report::Profile& profile) {
  std::vector<analysis::Row> rows;
  for (std::int64_t number = 0;
       const analysis::KernelAnalysis& launch : analysis::read_kernel_analyses(profile)) {
    for (const auto& [topic, text, saving] :
         describe_verdict(profile, analysis::verdict_on(profile, launch))) {
      rows.push_back({number, std::string(profile.text(launch.kernel.base_name)),
                      std::string(topic),
                      saving > 0 ? analysis::Decimal{100 * saving} : analysis::Cell{}, text});
    }
    ++number;
  }
  return analysis::table_of({"Launch", "Kernel", "Topic", "Saving (%)", "Verdict"},
                            std::move(rows));
}

}  // namespace warpmeter::wording
