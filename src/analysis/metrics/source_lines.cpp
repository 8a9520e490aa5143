#include "analysis/metrics/source_lines.h"

#include <algorithm>
#include <memory>

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

// An SM issues four instructions in a cycle, passes one wavefront, and gets less than a sector.
constexpr double instruction_cost = 0.25;
constexpr double wavefront_cost = 1;
constexpr double sector_cost = 1.5;

// Rows are made on demand, from one spot's readings at a time.
class SourceRows {
 public:
  SourceRows(const report::Profile& profile, MetricRequests requests)
      : profile_(profile), sources_(profile), requests_(std::move(requests)) {
    for (std::int64_t number = 0; const KernelAnalysis& launch : read_kernel_analyses(profile)) {
      for (LocationCost& spot : costs_by_location(profile, launch)) {
        first_rows_.push_back(first_rows_.back() + metric_values_of(spot.counts, requests_).size());
        spots_.emplace_back(number, std::move(spot));
      }
      ++number;
    }
  }

  [[nodiscard]] std::size_t size() const { return first_rows_.back(); }

  Row row(std::size_t index) {
    const std::size_t at = std::ranges::upper_bound(first_rows_, index) - first_rows_.begin() - 1;
    const auto& [number, spot] = spots_[at];
    if (std::exchange(current_, at) != at) readings_ = metric_values_of(spot.counts, requests_);
    const MetricValue& reading = readings_[index - first_rows_[at]];
    const SourceLocation& place = spot.place;
    std::vector<std::string> callers;
    for (const SourceLocation& caller : callers_of(profile_, place))
      callers.push_back(sformat("{}:{}", profile_.text(caller.file), caller.line));
    const std::string* text = sources_.text(place);
    return {number,
            std::string(profile_.text(spot.counts.kernel.name)),
            place.file ? std::string(profile_.text(place.file)) : Cell{},
            place.file ? std::int64_t{place.line} : Cell{},
            callers.empty() ? Cell{} : join(callers, " < "),
            place.offset ? short_location(profile_, place) : Cell{},
            Decimal{100 * spot.share, 2},
            reading.metric,
            std::string(reading.unit),
            reading.value,
            text != nullptr ? std::string(trim(*text)) : Cell{}};
  }

 private:
  const report::Profile& profile_;
  const SourceFiles sources_;
  const MetricRequests requests_;
  std::vector<std::pair<std::int64_t, LocationCost>> spots_;
  std::vector<std::size_t> first_rows_{0};
  std::size_t current_ = SIZE_MAX;
  std::vector<MetricValue> readings_;
};

}  // namespace

double cost_of_unit(const LaunchCounts::Access& access) {
  return access.space_name == "shared" ? wavefront_cost : sector_cost;
}

double cost_of(const LaunchCounts& launch) {
  double cost = instruction_cost * static_cast<double>(launch.sum(&OpcodeCount::warps));
  for (const LaunchCounts::Access& access : launch.accesses)
    cost += cost_of_unit(access) * static_cast<double>(access.units);
  return cost;
}

std::vector<LocationCost> costs_by_location(const report::Profile& profile,
                                            const KernelAnalysis& launch, bool by_line) {
  if (!launch.problem.empty()) return {};
  KernelAnalysis blank{{static_cast<const CountedLaunch&>(launch), launch.kernel}};
  blank.split_branches = blank.extra_targets = 0;
  std::map<Id<SourceLocation>, KernelAnalysis> parts;
  std::map<std::pair<StringId, std::uint32_t>, Id<SourceLocation>> firsts;
  const auto part_at = [&](Id<SourceLocation> id) -> KernelAnalysis& {
    const SourceLocation& place = profile[id];
    if (by_line && place.file) id = firsts.try_emplace({place.file, place.line}, id).first->second;
    return parts.try_emplace(id, blank).first->second;
  };
  for (const LaunchCounts::Opcode& opcode : launch.opcodes) {
    KernelAnalysis& part = part_at(opcode.place);
    part.opcodes.push_back(opcode);
    part.split_branches += opcode.split_branches;
    part.extra_targets += opcode.extra_targets;
  }
  for (const LaunchCounts::Access& access : launch.accesses)
    part_at(access.place).accesses.push_back(access);

  const double whole = std::max(cost_of(launch), instruction_cost);
  std::vector<LocationCost> spots;
  for (auto& [place, part] : parts) {
    const double share = cost_of(part) / whole;
    if (place) spots.push_back({profile[place], std::move(part), share});
  }
  std::ranges::stable_sort(spots, std::greater{}, &LocationCost::share);
  return spots;
}

std::string short_location(const report::Profile& profile, const SourceLocation& place) {
  if (place.file)
    return sformat("{}:{}", Path(profile.text(place.file)).filename().native(), place.line);
  const std::string_view function = profile.text(place.function);
  return sformat("{}{}{:#x}", function, function.empty() ? "" : "+", place.offset.value_or(0));
}

// A caller is defined before what it calls, which keeps a damaged report from making a loop.
std::vector<SourceLocation> callers_of(const report::Profile& profile,
                                       const SourceLocation& place) {
  std::vector<SourceLocation> callers;
  for (const SourceLocation* at = &place; at->caller && at->caller < at->id;) {
    at = &profile[at->caller];
    callers.push_back(*at);
  }
  return callers;
}

SourceFiles::SourceFiles(const report::Profile& profile) {
  profile.each<SourceLine>(
      [&](const SourceLine& line) { files_[line.file][line.line] = line.text; });
}

const SourceFiles::Lines& SourceFiles::lines(StringId file) const {
  static const Lines none;
  const auto found = files_.find(file);
  return found == files_.end() ? none : found->second;
}

const std::string* SourceFiles::text(const SourceLocation& place) const {
  const Lines& all = lines(place.file);
  const auto found = all.find(place.line);
  return found == all.end() ? nullptr : &found->second;
}

MetricRequests counted_requests(MetricRequests requests) {
  std::erase_if(requests, [](const MetricRequest& request) {
    return request.metric == nullptr || !request.metric->is_counted();
  });
  return requests.empty() ? parse_metrics("inst_executed,access") : requests;
}

Table source_table(const report::Profile& profile, const MetricRequests& requests) {
  const auto rows = std::make_shared<SourceRows>(profile, counted_requests(requests));
  return {{"Launch", "Kernel", "File", "Line", "Inlined At", "Offset", "Cost (%)", "Metric", "Unit",
           "Value", "Text"},
          rows->size(),
          [rows](std::size_t index) { return rows->row(index); }};
}

}  // namespace warpmeter::analysis
