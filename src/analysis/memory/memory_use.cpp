#include "analysis/memory/memory_use.h"

#include <algorithm>

#include "analysis/memory/growth.h"

namespace warpmeter::analysis {
namespace {

// Fills in all but the lines, and returns the number of events up to the peak.
std::size_t find_peak(const MemoryHistory& history, Instant end, MemoryUse& use) {
  MemoryLedger ledger;
  std::size_t peak = 0;
  Duration nearest_reading = Duration::max();
  for (std::size_t count = 0; const MemoryEvent& event : history.events) {
    ledger.apply(event);
    ++count;
    if (!event.is_selected) continue;
    const MemoryTotals level = ledger.totals();
    if (peak == 0 || level.used > use.at_peak.used) {
      peak = count;
      use.at_peak = level;
      use.peak_time = event.time;
    }
    use.highest = {use.at_peak.used, std::max(use.highest.reserved, level.reserved),
                   std::max(use.highest.tensors, level.tensors)};
    if (event.kind != MemoryEvent::Kind::reading ||
        std::chrono::abs(event.time - end) > nearest_reading)
      continue;
    nearest_reading = std::chrono::abs(event.time - end);
    use.fill = {event.bytes, event.reserved};
    if (event.bytes >= level.reserved) use.fill->unexplained = event.bytes - level.reserved;
  }
  return peak;
}

// Adds up the holdings by line, at the peak, at the end and at the moments of steps.
class LineTally {
 public:
  LineTally(const CallSites& sites, const StepMoments& steps) : sites_(sites), steps_(steps) {}

  void replay(const MemoryHistory& history, std::size_t peak, Instant end, MemoryUse& use) {
    const auto events_until = [&](Instant time) -> std::size_t {
      return std::ranges::upper_bound(history.events, time, {}, &MemoryEvent::time) -
             history.events.begin();
    };
    // Each is a number of events, and what to note after them.
    std::multimap<std::size_t, std::function<void()>> stops;
    stops.emplace(peak, [&] { add_bytes_to(&MemoryLine::at_peak); });
    stops.emplace(events_until(end), [&] {
      add_bytes_to(&MemoryLine::at_end);
      use.at_end = ledger_.totals();
    });
    for (const Instant time : steps_.times) {
      if (time <= end) stops.emplace(events_until(time), [&] { note_step(); });
    }
    stops.emplace(history.events.size(), [&] {
      for (const Holding& holding : ledger_.holdings())
        row_of(holding).line.allocations += holding.allocations;
    });
    std::size_t applied = 0;
    for (const auto& [count, note] : stops) {
      for (; applied < count; ++applied) ledger_.apply(history.events[applied]);
      note();
    }
    finish(use);
  }

 private:
  struct Row {
    MemoryLine line;
    std::vector<std::uint64_t> by_step;
  };

  Row& row_of(const Holding& holding) {
    const CodeLine line = sites_.line_of(holding.stack);
    return rows_.try_emplace({holding.kind, line}, Row{{holding.kind, line}}).first->second;
  }

  void add_bytes_to(std::uint64_t MemoryLine::* column) {
    for (const Holding& holding : ledger_.holdings()) row_of(holding).line.*column += holding.bytes;
  }

  void note_step() {
    used_by_step_.push_back(ledger_.totals().used);
    for (const Holding& holding : ledger_.holdings()) {
      if (holding.bytes == 0) continue;
      std::vector<std::uint64_t>& by_step = row_of(holding).by_step;
      by_step.resize(used_by_step_.size());
      by_step.back() += holding.bytes;
    }
  }

  void finish(MemoryUse& use) {
    use.growth = steady_growth(used_by_step_, steps_.stride);
    for (auto& [key, row] : rows_) {
      row.by_step.resize(used_by_step_.size());
      row.line.growth = steady_growth(row.by_step, steps_.stride);
      if (row.line.at_peak > 0 || row.line.at_end > 0 || row.line.allocations > 0)
        use.lines.push_back(row.line);
    }
    std::ranges::stable_sort(use.lines, std::greater{}, [](const MemoryLine& line) {
      return std::pair(line.at_peak, line.at_end);
    });
  }

  const CallSites& sites_;
  const StepMoments& steps_;
  MemoryLedger ledger_;
  std::map<std::pair<BlockKind, CodeLine>, Row> rows_;
  std::vector<std::uint64_t> used_by_step_;
};

std::vector<MemoryUse> use_of_spaces(const Profile& profile, const CallSites& sites,
                                     const FailureTimes& failures,
                                     std::map<ProcessId, StepMoments> steps) {
  std::vector<MemoryUse> uses;
  for (const MemoryHistory& history : read_memory_histories(profile)) {
    const auto failure = failures.find(history.space.process);
    const Instant end = failure != failures.end() ? failure->second : history.last_activity;
    MemoryUse use{.space = history.space, .lacks_earlier = history.lacks_earlier};
    const std::size_t peak = find_peak(history, end, use);
    if (use.highest.reserved == 0) continue;
    LineTally(sites, steps[history.space.process]).replay(history, peak, end, use);
    uses.push_back(std::move(use));
  }
  std::ranges::stable_sort(uses, [](const MemoryUse& a, const MemoryUse& b) {
    return std::tie(a.space.kind, b.at_peak.used) < std::tie(b.space.kind, a.at_peak.used);
  });
  return uses;
}

}  // namespace

std::vector<MemoryUse> memory_use(const Profile& profile, const Attribution& attribution,
                                  const FailureTimes& failures) {
  std::map<ProcessId, StepMoments> steps;
  for (const ProcessAttribution& process : attribution.processes)
    steps[process.activity.process] = step_moments(process.activity);
  return use_of_spaces(profile, attribution.sites, failures, std::move(steps));
}

std::vector<MemoryUse> memory_use(const Profile& profile, const CallSites& sites,
                                  const FailureTimes& failures) {
  return use_of_spaces(profile, sites, failures, {});
}

}  // namespace warpmeter::analysis
