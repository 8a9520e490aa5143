#include "analysis/timeline/recorded_spans.h"

#include <map>

namespace warpmeter::analysis {

std::unordered_map<ProcessId, RecordedSpan> recorded_spans(const report::Profile& profile) {
  std::unordered_map<ProcessId, RecordedSpan> spans;
  const auto extend = [&](ProcessId process, Instant time) {
    spans[process].time.end = std::max(spans[process].time.end, time);
  };
  const auto extend_by_thread = [&](const auto& event) {
    extend(profile[event.thread].process, event.end());
  };
  profile.each<ApiCall>(extend_by_thread);
  profile.each<UnfinishedCall>(extend_by_thread);
  profile.each<HostSample>(extend_by_thread);
  profile.each<NvtxEvent>([&](const NvtxEvent& event) {
    extend(profile[event.thread].process, event.end.value_or(event.start));
  });
  profile.each<Stall>([&](const Stall& stall) { extend(stall.process, stall.end()); });

  // The end of a run is that of its only CUDA process. Of several, any may have died earlier.
  std::map<std::size_t, std::vector<ProcessId>> by_part;
  profile.each<CudaUse>(
      [&](const CudaUse& use) { by_part[profile.part_of(use.process)].push_back(use.process); });
  const std::vector<RunEnd> run_ends = profile.all<RunEnd>();
  for (const auto& [part, processes] : by_part) {
    if (processes.size() == 1 && run_ends.size() == profile.parts().size())
      extend(processes.front(), run_ends[part].time);
  }
  profile.each<ProcessEnd>([&](const ProcessEnd& end) {
    spans[end.process].time.end = end.time;
    spans[end.process].exited = true;
  });

  std::unordered_map<ProcessId, WindowEdge> last_edges;
  profile.each<WindowEdge>([&](const WindowEdge& edge) {
    Instant& start = spans[edge.process].time.start;
    if (edge.opened) start = std::max(start, edge.time);
    WindowEdge& last = last_edges.try_emplace(edge.process, edge).first->second;
    if (edge.time >= last.time) last = edge;
  });
  for (const auto& [process, edge] : last_edges) {
    if (edge.opened) continue;
    spans[process].time.end = edge.time;
    spans[process].exited = false;
  }

  // A filter hides the events outside its times.
  for (auto& [process, span] : spans) {
    const std::optional<Interval>& filter = profile.parts()[profile.part_of(process)].window;
    if (!filter) continue;
    span.exited = span.exited && span.time.end <= filter->end;
    span.time = {std::max(span.time.start, filter->start), std::min(span.time.end, filter->end)};
  }
  profile.each<Notice>([&](const Notice& notice) {
    if (notice.cause == cause::disk_full || notice.cause == cause::capture_damaged)
      spans[notice.process].lost_records = true;
  });
  return spans;
}

}  // namespace warpmeter::analysis
