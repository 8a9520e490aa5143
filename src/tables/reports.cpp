#include "tables/reports.h"

#include <array>
#include <utility>

#include "analysis/attribution/attribution.h"
#include "analysis/metrics/limiter.h"
#include "analysis/metrics/occupancy.h"
#include "analysis/metrics/roofline.h"
#include "analysis/metrics/source_lines.h"
#include "analysis/timeline/gpu_metrics.h"
#include "analysis/timeline/kernel_launches.h"
#include "analysis/timeline/kernel_variants.h"
#include "analysis/timeline/range_instances.h"
#include "analysis/timeline/ranges.h"
#include "analysis/timeline/ranks.h"
#include "base/format.h"
#include "tables/attribution.h"
#include "tables/collectives.h"
#include "tables/failed_calls.h"
#include "tables/gpu_trace.h"
#include "tables/host_trace.h"
#include "tables/memory.h"
#include "tables/migrations.h"
#include "tables/range_trace.h"
#include "wording/verdict.h"

namespace warpmeter::tables {
namespace {

using analysis::Cell;
using analysis::Decimal;
using analysis::Projection;
using analysis::Ranges;
using analysis::RangeTotal;
using analysis::Row;
using analysis::Statistics;
using analysis::Table;
using analysis::table_of;
using analysis::Total;
using report::Profile;

using Columns = std::vector<std::string>;

Cell total_of(const Statistics& time) { return time.measured > 0 ? Cell{time.total} : Cell{}; }

Cell cell_if(bool is_known, Cell cell) { return is_known ? std::move(cell) : Cell{}; }

void add_distribution(Row& row, const Statistics& time) {
  // nsys rounds a tie up, where fmt rounds it to even. At one decimal place, the only ties that a
  // double holds exactly are .25 and .75, and .75 already rounds up.
  const double mean = time.mean + (std::fmod(time.mean, 1) == 0.25 ? 0.01 : 0);
  row.insert(
      row.end(),
      {cell_if(time.measured > 0, Decimal{mean}), cell_if(time.has_median(), Decimal{time.median}),
       cell_if(time.has_extremes(), time.min), cell_if(time.has_extremes(), time.max),
       cell_if(time.has_deviation(), Decimal{time.deviation})});
}

struct CategorizedTotal : Total {
  std::string category;
};

template <class Group>
Table time_table(const std::vector<Group>& groups, const std::string& count,
                 const Columns& labels) {
  Columns columns{"Time (%)", "Total Time (ns)", count,      "Avg (ns)",
                  "Med (ns)", "Min (ns)",        "Max (ns)", "StdDev (ns)"};
  columns.insert(columns.end(), labels.begin(), labels.end());
  const Statistics all_groups = overall(groups);
  std::vector<Row> rows;
  for (const Group& group : groups) {
    const auto percent = percent_of(group.time, all_groups);
    Row row{percent ? Decimal{*percent} : Cell{}, total_of(group.time), group.time.count};
    add_distribution(row, group.time);
    if constexpr (std::is_same_v<Group, RangeTotal>) {
      row.emplace_back(std::string(label(group.range.style)));
    }
    if constexpr (std::is_same_v<Group, CategorizedTotal>) row.emplace_back(group.category);
    if constexpr (std::is_same_v<Group, analysis::GridTotal>)
      row.insert(row.end(), {dimensions_cell(group.grid), dimensions_cell(group.block)});
    row.emplace_back(group.name);
    rows.push_back(std::move(row));
  }
  return table_of(std::move(columns), std::move(rows));
}

Table cuda_gpu_kern_sum(const Profile& profile) {
  return time_table(analysis::kernel_totals(profile), "Instances", {"Name"});
}

Table cuda_api_sum(const Profile& profile) {
  return time_table(analysis::call_totals(profile), "Num Calls", {"Name"});
}

Table cuda_gpu_mem_time_sum(const Profile& profile) {
  return time_table(analysis::transfer_totals(profile), "Count", {"Operation"});
}

Table nvtx_sum(const Profile& profile) {
  return time_table(Ranges(profile, Ranges::Naming::as_nsys).totals(), "Instances",
                    {"Style", "Range"});
}

template <NvtxStyle Style>
Table nvtx_style_sum(const Profile& profile) {
  std::vector<Total> groups;
  for (const RangeTotal& group : Ranges(profile, Ranges::Naming::as_nsys).totals()) {
    if (group.range.style == Style) groups.push_back({group.name, group.time});
  }
  return time_table(groups, "Instances", {"Range"});
}

template <bool WithCalls>
Table cuda_mixed_sum(const Profile& profile) {
  std::vector<CategorizedTotal> groups;
  const auto add = [&](const auto& totals, const char* category) {
    for (const Total& total : totals) groups.push_back({total, category});
  };
  if (WithCalls) add(analysis::call_totals(profile), "CUDA_API");
  add(analysis::kernel_totals(profile), "CUDA_KERNEL");
  add(analysis::transfer_totals(profile), "MEMORY_OPER");
  sort_by_cost(groups);
  return time_table(groups, "Instances", {"Category", "Operation"});
}

Table cuda_gpu_mem_size_sum(const Profile& profile) {
  auto groups = analysis::transfer_totals(profile);
  std::ranges::stable_sort(groups, std::greater{},
                           [](const analysis::TransferTotal& group) { return group.bytes.total; });
  const auto size = [](bool is_known, auto bytes) {
    return cell_if(is_known, analysis::megabytes(static_cast<double>(bytes)));
  };
  std::vector<Row> rows;
  for (const analysis::TransferTotal& group : groups) {
    const Statistics& bytes = group.bytes;
    rows.push_back({size(bytes.measured > 0, bytes.total), bytes.count,
                    size(bytes.measured > 0, bytes.mean), size(bytes.has_median(), bytes.median),
                    size(bytes.has_extremes(), bytes.min), size(bytes.has_extremes(), bytes.max),
                    size(bytes.has_deviation(), bytes.deviation), group.name});
  }
  return table_of({"Total (MB)", "Count", "Avg (MB)", "Med (MB)", "Min (MB)", "Max (MB)",
                   "StdDev (MB)", "Operation"},
                  std::move(rows));
}

Table nvtx_gpu_proj_sum(const Profile& profile) {
  Ranges ranges(profile, Ranges::Naming::as_nsys);
  analysis::Launches launches =
      ranges.empty() ? analysis::Launches{} : analysis::read_launches(profile);
  std::vector<Row> rows;
  for (const Projection& group : std::move(ranges).project(std::move(launches))) {
    const auto average = [&](std::int64_t sum) {
      return Decimal{static_cast<double>(sum) / static_cast<double>(group.time.count)};
    };
    Row row{group.name, std::string(label(group.range.style)), total_of(group.time),
            group.host_time, group.time.count};
    add_distribution(row, group.time);
    row.insert(row.end(), {group.launches, average(group.launches), average(group.levels),
                           average(group.children)});
    rows.push_back(std::move(row));
  }
  return table_of(
      {"Range", "Style", "Total Proj Time (ns)", "Total Range Time (ns)", "Range Instances",
       "Proj Avg (ns)", "Proj Med (ns)", "Proj Min (ns)", "Proj Max (ns)", "Proj StdDev (ns)",
       "Total GPU Ops", "Avg GPU Ops", "Avg Range Lvl", "Avg Num Child"},
      std::move(rows));
}

Table nvtx_gpu_work_sum(const Profile& profile) {
  std::vector<Row> rows;
  for (const Projection& group : analysis::work_by_range(profile, Ranges(profile))) {
    Row row{total_of(group.work), group.work.count};
    add_distribution(row, group.work);
    row.insert(row.end(), {total_of(group.time), group.launches,
                           std::string(label(group.range.style)), group.name});
    rows.push_back(std::move(row));
  }
  return table_of({"Total Work (ns)", "Instances", "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)",
                   "StdDev (ns)", "Total Proj Time (ns)", "Total GPU Ops", "Style", "Range"},
                  std::move(rows));
}

Table cuda_gpu_kern_gb_sum(const Profile& profile) {
  return time_table(analysis::kernel_totals_by_grid(profile), "Instances",
                    {"GridXYZ", "BlockXYZ", "Name"});
}

void add_pid_and_tid(Row& row, const Profile& profile, ThreadId id) {
  if (!id) return row.resize(row.size() + 2);
  const Thread& thread = profile[id];
  row.insert(row.end(), {std::int64_t{profile[thread.process].pid}, std::int64_t{thread.tid}});
}

Table cuda_kern_exec_sum(const Profile& profile) {
  Columns columns{"PID", "TID", "DevId", "Count", "QCount"};
  for (const char phase : {'T', 'A', 'Q', 'K'}) {
    for (const char* statistic : {"Avg", "Med", "Min", "Max", "StdDev"})
      columns.push_back(sformat("{}{} (ns)", phase, statistic));
  }
  columns.insert(columns.end(), {"API Name", "Kernel Name"});
  std::vector<Row> rows;
  for (const analysis::ExecutionTotal& group : analysis::execution_totals(profile)) {
    Row& row = rows.emplace_back();
    add_pid_and_tid(row, profile, group.thread);
    const bool is_placed = group.total.measured > 0;
    row.insert(row.end(), {std::int64_t{group.device}, group.total.count,
                           is_placed ? Cell{group.queue.measured} : Cell{}});
    add_distribution(row, group.total);
    add_distribution(row, group.call);
    add_distribution(row, group.queue);
    if (is_placed && group.queue.measured == 0) row.back() = Decimal{0};  // as nsys prints it
    add_distribution(row, group.execution);
    row.insert(row.end(), {std::string(group.function), std::string(group.kernel)});
  }
  return table_of(std::move(columns), std::move(rows));
}

Table nvtx_kern_sum(const Profile& profile) {
  std::vector<Row> rows;
  for (const analysis::RangeKernelTotal& group : analysis::kernel_totals_by_range(profile)) {
    Row row(2);
    if (group.range) row = {group.range->qualified(), std::string(label(group.range->style))};
    add_pid_and_tid(row, profile, group.thread);
    row.insert(row.end(), {group.range_instances, group.time.count, total_of(group.time)});
    add_distribution(row, group.time);
    row.emplace_back(group.name);
    rows.push_back(std::move(row));
  }
  return table_of({"NVTX Range", "Style", "PID", "TID", "NVTX Inst", "Kern Inst", "Total Time (ns)",
                   "Avg (ns)", "Med (ns)", "Min (ns)", "Max (ns)", "StdDev (ns)", "Kernel Name"},
                  std::move(rows));
}

// A sleep that lasts is stored in pieces, which are joined here.
Table osrt_sum(const Profile& profile) {
  std::map<ThreadId, HostSample> sleeps;
  analysis::SamplesByName by_name;
  const auto end_sleep = [&](const HostSample& sleep) {
    if (sleep.system_call) by_name[profile.text(sleep.system_call)].add(sleep.duration);
  };
  profile.each<HostSample>([&](const HostSample& sample) {
    HostSample& sleep = sleeps[sample.thread];
    if (sleep.system_call == sample.system_call && sleep.stack == sample.stack &&
        sleep.end() == sample.start) {
      sleep.duration += sample.duration;
    } else {
      end_sleep(std::exchange(sleep, sample));
    }
  });
  for (const auto& [thread, sleep] : sleeps) end_sleep(sleep);
  add_summaries(profile, EventSummary::Kind::system_call, by_name);
  return time_table(totals_of(std::move(by_name)), "Num Calls", {"Name"});
}

Table rank_sum(const Profile& profile) {
  const analysis::Job job =
      analysis::has_ranks(profile) ? analysis::Attribution(profile).job : analysis::job_of(profile);
  std::vector<Row> rows;
  for (const analysis::Rank& rank : job.ranks) {
    const Process& process = rank.process;
    rows.push_back({process.rank ? Cell{*process.rank} : Cell{}, std::int64_t{process.pid},
                    rank.kernels, rank.compute, rank.communication, rank.transfers,
                    rank.span ? Cell{to_nanoseconds(rank.span->start)} : Cell{},
                    rank.span ? Cell{to_nanoseconds(rank.span->end)} : Cell{},
                    rank.correction.count(), std::string(&rank == job.straggler() ? "yes" : "no"),
                    process.host});
  }
  return table_of({"Rank", "PID", "Kernels", "Compute (ns)", "Communication (ns)", "Copies (ns)",
                   "First Work (ns)", "Last Work (ns)", "Clock Shift (ns)", "Straggler", "Host"},
                  std::move(rows));
}

// Adapts a report that takes no metric requests to the signature of `Report::make`.
template <Table (*Make)(const Profile&)>
Table plain(const Profile& profile, const analysis::MetricRequests& /*requests*/) {
  return Make(profile);
}

constexpr auto reports = std::to_array<Report>({
    {"cuda_gpu_kern_sum", "Kernels", true, plain<cuda_gpu_kern_sum>},
    {"cuda_gpu_mem_time_sum", "Copies and memsets, by time", true, plain<cuda_gpu_mem_time_sum>},
    {"cuda_gpu_mem_size_sum", "Copies and memsets, by size", true, plain<cuda_gpu_mem_size_sum>},
    {"cuda_api_sum", "CUDA calls", true, plain<cuda_api_sum>},
    {"nvtx_sum", "NVTX ranges on the host", true, plain<nvtx_sum>},
    {"nvtx_gpu_proj_sum", "NVTX ranges on the GPU", true, plain<nvtx_gpu_proj_sum>},
    {"cuda_gpu_sum", "Kernels, copies and memsets together", false, plain<cuda_mixed_sum<false>>},
    {"cuda_api_gpu_sum", "Kernels, copies, memsets and CUDA calls", false,
     plain<cuda_mixed_sum<true>>},
    {"nvtx_pushpop_sum", "NVTX push/pop ranges", false, plain<nvtx_style_sum<NvtxStyle::push_pop>>},
    {"nvtx_startend_sum", "NVTX start/end ranges", false,
     plain<nvtx_style_sum<NvtxStyle::start_end>>},
    {"cuda_gpu_kern_gb_sum", "Kernels by grid and block", false, plain<cuda_gpu_kern_gb_sum>},
    {"cuda_kern_exec_sum", "Kernels' launch, queue and execution times", false,
     plain<cuda_kern_exec_sum>},
    {"nvtx_kern_sum", "Kernels by NVTX range", false, plain<nvtx_kern_sum>},
    {"um_sum", "Migrations of unified memory, by address", false, plain<um_sum>},
    {"um_total_sum", "Migrations of unified memory, in total", false, plain<um_total_sum>},
    {"nvtx_gpu_work_sum", "NVTX ranges by their GPU work, with backward passes and graph replays",
     false, plain<nvtx_gpu_work_sum>},
    {"line_sum", "GPU time, waits and idle time by line of your own code", false, plain<line_sum>},
    {"operator_sum", "GPU time by PyTorch operator", false, plain<operator_sum>},
    {"operator_shape_sum", "GPU time by operator, tensor sizes and module", false,
     plain<operator_shape_sum>},
    {"step_trace", "Each step of the program's main loop", false, plain<step_trace>},
    {"memory_sum", "Memory by line of your own code, at the peak and at the end", false,
     plain<memory_sum>},
    {"memory_total_sum", "Memory used and reserved, by process and GPU", false,
     plain<memory_total_sum>},
    {"failed_call_sum", "CUDA calls that failed", false, plain<failed_call_sum>},
    {"osrt_sum", "System calls that threads slept in, from samples", false, plain<osrt_sum>},
    {"kernel_occupancy", "Kernels by shape, with their theoretical occupancy", false,
     plain<analysis::kernel_occupancy>},
    {variants_report, "Kernels that share a name and differ in code", false,
     plain<analysis::kernel_variants>},
    {ranks_report, "Ranks", false, plain<rank_sum>},
    {"collective_sum", "NCCL's collectives by size, with their bandwidth", false,
     plain<collective_sum>},
    {"cuda_gpu_trace", "Each kernel, copy and memset", false, plain<cuda_gpu_trace>},
    {"cuda_api_trace", "Each CUDA call", false, plain<cuda_api_trace>},
    {"cuda_kern_exec_trace", "Each kernel's launch, queue and execution times", false,
     plain<cuda_kern_exec_trace>},
    {"nvtx_pushpop_trace", "Each NVTX push/pop range, with its nesting", false,
     plain<nvtx_pushpop_trace>},
    {"nvtx_gpu_proj_trace", "Each NVTX range that launched work, with its time on the GPU", false,
     plain<nvtx_gpu_proj_trace>},
    {"gpu_work_trace", "Each kernel, copy and memset, with its call and range", false,
     plain<gpu_work_trace>},
    {gpu_metrics_report, "GPU metrics over time", false, plain<analysis::gpu_metrics>},
    {metrics_report, "Kernel metrics", false, analysis::kernel_metrics},
    {"kernel_roofline", "Counted launches on the roofline", false,
     plain<analysis::kernel_roofline>},
    {"kernel_limiters", "What limits each counted launch", false, plain<analysis::kernel_limiters>},
    {"kernel_verdicts", "Why each counted launch takes as long as it does", false,
     plain<wording::kernel_verdicts>},
    {source_report, "Time and counts by source line", false, analysis::source_table},
});

}  // namespace

std::span<const Report> all_reports() { return reports; }

const Report* find_report(std::string_view name) {
  const auto* found = std::ranges::find(reports, name, &Report::name);
  return found == reports.end() ? nullptr : found;
}

}  // namespace warpmeter::tables
