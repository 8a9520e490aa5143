#include "analysis/failures/pending_work.h"

#include <algorithm>

#include "analysis/timeline/capture_windows.h"
#include "analysis/timeline/work_stacks.h"

namespace warpmeter::analysis {
namespace {

struct UnfinishedWork : GpuWork {
  ShapeId kernel;
  std::optional<CopyKind> copy;
};

struct StreamQueue {
  // In the order of their rows, which is all that orders the nodes of a graph's launch.
  std::vector<UnfinishedWork> kernels;
  std::vector<UnfinishedWork> transfers;
  std::optional<GpuWork> last_finished;

  template <class Row>
  void add(const Row& row) {
    if (row.timing != Timing::unfinished) {
      if (row.placed() && (!last_finished || row.end() > last_finished->end())) last_finished = row;
    } else if constexpr (std::is_same_v<Row, Kernel>) {
      kernels.push_back({row, row.shape});
    } else if constexpr (std::is_same_v<Row, Copy>) {
      transfers.push_back({row, {}, row.kind});
    } else if constexpr (std::is_same_v<Row, Memset>) {
      transfers.push_back({row});
    }
  }

  // Work is also left unfinished when a capture window closes. If later work finished, so did it.
  void drop_overtaken() {
    if (!last_finished) return;
    const auto is_overtaken = [&](const GpuWork& work) {
      // Correlation ids wrap.
      return work.start < last_finished->start &&
             static_cast<std::int32_t>(last_finished->correlation - work.correlation) > 0;
    };
    std::erase_if(kernels, is_overtaken);
    std::erase_if(transfers, is_overtaken);
  }

  [[nodiscard]] const UnfinishedWork& head() const {
    const auto transfer = std::ranges::min_element(transfers, {}, &GpuWork::start);
    const bool is_transfer =
        transfer != transfers.end() && (kernels.empty() || transfer->start < kernels[0].start);
    return is_transfer ? *transfer : kernels[0];
  }
};

}  // namespace

std::map<ProcessId, PendingStreams> pending_work(const report::Profile& profile) {
  std::map<StreamId, StreamQueue> queues;
  profile.for_each_work([&](const auto& work) { queues[work.stream].add(work); });
  const WorkStacks stacks(profile);
  const NodeStacks nodes(profile);
  const bool starts_late = may_start_late(profile);
  std::map<ProcessId, PendingStreams> processes;
  for (auto& [stream, queue] : queues) {
    const ProcessId process = profile[stream].process;
    PendingStreams& pending = processes[process];
    if (queue.last_finished)
      pending.last_progress = std::max(pending.last_progress, queue.last_finished->end());
    queue.drop_overtaken();
    const std::size_t count = queue.kernels.size() + queue.transfers.size();
    if (count == 0) continue;
    const auto& filter = profile.parts()[profile.part_of(process)].window;
    const bool may_lack_work =
        (filter && filter->start > Instant{}) || (!queue.last_finished && starts_late);
    const auto describe = [&](const UnfinishedWork& work) {
      const GpuWork call{.stream = work.stream, .correlation = work.correlation};
      return PendingWork{work.stream,     work.kernel,    work.copy,
                         stacks.of(call), nodes.of(work), work.graph_node.has_value(),
                         count - 1,       may_lack_work,  work.start};
    };
    pending.first_work.push_back(describe(queue.head()));
    if (!queue.kernels.empty()) pending.first_kernels.push_back(describe(queue.kernels[0]));
  }
  return processes;
}

}  // namespace warpmeter::analysis
