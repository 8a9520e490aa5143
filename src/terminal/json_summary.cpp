// The summary for programs. Its fields are released: add to them, and rename none.

#include <nlohmann/json.hpp>
#include <numeric>

#include "analysis/attribution/cost_totals.h"
#include "analysis/metrics/leading_launches.h"
#include "analysis/timeline/collective_totals.h"
#include "analysis/timeline/gpu_metrics.h"
#include "model/names.h"
#include "model/variants.h"
#include "terminal/summary.h"
#include "wording/failures.h"
#include "wording/findings.h"
#include "wording/verdict.h"
#include "wording/warnings.h"

namespace warpmeter::terminal {
namespace {

using Json = nlohmann::ordered_json;

Json value_if(bool is_known, const auto& value) { return is_known ? Json(value) : Json(); }
Json text_or_null(std::string_view text) { return value_if(!text.empty(), text); }
Json rounded(double nanoseconds) { return std::llround(nanoseconds); }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json array_of(const auto& items, auto object_of) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(object_of(item));
  return array;
}

Json with_times(Json object, const analysis::Statistics& time) {
  object.update({{"count", time.count},
                 {"timed_count", time.measured},
                 {"total_ns", value_if(time.measured > 0, time.total)},
                 {"median_ns", value_if(time.has_median(), rounded(time.median))},
                 {"min_ns", value_if(time.has_extremes(), time.min)},
                 {"max_ns", value_if(time.has_extremes(), time.max)}});
  return object;
}

Json kernel_object(std::string_view variant_name) {
  const auto [name, variant] = split_variant_name(variant_name);
  return {{"name", name}, {"short_name", short_name(name, 72)}, {"variant", text_or_null(variant)}};
}

Json line_object(const analysis::CodeLine& line) {
  return {{"file", text_or_null(line.file)},
          {"line", or_null(line.line)},
          {"function", text_or_null(line.function)}};
}

// Several merged runs have no one end.
Json run_object(const analysis::Overview& overview) {
  const Run run = overview.runs.empty() ? Run{} : overview.runs.front();
  const bool has_end = overview.runs.size() == 1 && !overview.ends.empty();
  const RunEnd end = has_end ? overview.ends.front() : RunEnd{};
  return {{"command", text_or_null(run.command)},
          {"tool", run.tool.empty() ? "warpmeter" : run.tool},
          {"runs", overview.runs.size()},
          {"exit_code", or_null(end.exit_code)},
          {"signal", or_null(end.signal)},
          {"duration_ns", value_if(has_end, to_nanoseconds(end.time))}};
}

Json steps_object(const analysis::Attribution& attribution) {
  // In the order of analysis::IdleCause.
  constexpr std::array<const char*, analysis::idle_causes> causes{
      "host_code", "cuda_call", "allocation", "synchronization", "launch", "tracing"};
  const analysis::ProcessAttribution* lead = attribution.lead();
  if (lead == nullptr || !lead->steady_steps) return nullptr;
  const analysis::SteadySteps& steps = *lead->steady_steps;
  const auto mean = [&](Duration total) {
    return rounded(in_nanoseconds(total) / static_cast<double>(steps.step_time.count));
  };
  Json idle = Json::object();
  for (std::size_t at = 0; at < causes.size(); ++at) idle[causes.at(at)] = mean(steps.idle.at(at));
  const analysis::Activity& activity = lead->activity;
  return {{"count", steps.step_time.count},
          {"mean_ns", rounded(steps.step_time.mean)},
          {"median_ns", rounded(steps.step_time.median)},
          {"min_ns", steps.step_time.min},
          {"max_ns", steps.step_time.max},
          {"kernels_ns", mean(steps.busy.kernels)},
          {"copies_ns", mean(steps.busy.copies)},
          {"communication_ns", mean(steps.busy.communication)},
          {"idle_ns", mean(std::accumulate(steps.idle.begin(), steps.idle.end(), Duration{}))},
          {"idle_ns_by_cause", std::move(idle)},
          {"warm_up_steps", activity.steps.warm_up},
          {"warm_up_ns", (activity.steady.start - activity.whole.start).count()}};
}

Json costs_object(const Summary& summary) {
  const analysis::CostScope scope = summary.attribution.summary_scope();
  const analysis::CallSites& sites = summary.attribution.sites;
  const auto steps = static_cast<double>(scope.steps.value_or(1));
  const auto with_work = [&](Json object, const analysis::Cost& cost) {
    object.update({{"gpu_ns", rounded(in_nanoseconds(cost.gpu_time) / steps)},
                   {"launches", static_cast<double>(cost.launches) / steps}});
    return object;
  };
  const auto line = [&](const analysis::LineTotal& total) {
    Json object = with_work(line_object(total.line), total.cost);
    object.update({{"idle_ns", rounded(in_nanoseconds(total.cost.idle) / steps)},
                   {"wait_ns", rounded(in_nanoseconds(total.cost.wait) / steps)}});
    return object;
  };
  const auto torch_operator = [&](const analysis::OperatorTotal& total) {
    return with_work(
        {{"name", total.key.name}, {"autograd_node", text_or_null(total.key.autograd_node)}},
        total.cost);
  };
  return {{"costs_per", scope.steps ? "step" : "run"},
          {"lines", array_of(line_totals(sites, scope.costs), line)},
          {"operators", array_of(operator_totals(summary.profile, sites, scope.costs,
                                                 analysis::OperatorGrouping::by_name),
                                 torch_operator)}};
}

Json gpu_object(const analysis::GpuUtilization& gpu) {
  const bool is_known = gpu.busy + gpu.idle > Duration{};
  return {{"ordinal", gpu.device.ordinal},
          {"name", gpu.device.name},
          {"uuid", text_or_null(gpu.device.uuid)},
          {"busy_ns", value_if(is_known, gpu.busy.count())},
          {"idle_ns", value_if(is_known, gpu.idle.count())},
          {"estimated", gpu.estimated}};
}

Json ranks_array(const analysis::Job& job) {
  return array_of(job.ranks, [&](const analysis::Rank& rank) -> Json {
    return {{"rank", or_null(rank.process.rank)},
            {"host", text_or_null(rank.process.host)},
            {"pid", rank.process.pid},
            {"compute_ns", rank.compute},
            {"communication_ns", rank.communication},
            {"copies_ns", rank.transfers},
            {"straggler", &rank == job.straggler()}};
  });
}

Json collective_object(const analysis::CollectiveTotal& total) {
  return with_times({{"operation", total.operation},
                     {"communicator", text_or_null(total.communicator)},
                     {"ranks", or_null(total.ranks)},
                     {"bytes", or_null(total.size)},
                     {"wait_ns", total.wait ? Json(total.wait->count()) : Json()},
                     {"algorithm_gb_per_s", or_null(total.algorithm_bandwidth)},
                     {"bus_gb_per_s", or_null(total.bus_bandwidth)}},
                    total.kernels);
}

Json totals_object(const analysis::Overview& overview) {
  std::map<analysis::RangeName, Json> on_gpu;
  for (const analysis::Projection& range : overview.projections)
    on_gpu[range.range] = value_if(range.work.measured > 0, range.work.total);
  const auto kernel = [](const analysis::Total& total) {
    return with_times(kernel_object(total.name), total.time);
  };
  const auto copy = [](const analysis::TransferTotal& total) {
    return with_times({{"name", total.plain_name},
                       {"bytes", value_if(total.bytes.measured > 0, total.bytes.total)}},
                      total.time);
  };
  const auto call = [](const analysis::Total& total) {
    return with_times({{"name", total.name}}, total.time);
  };
  const auto range = [&](const analysis::RangeTotal& total) {
    return with_times({{"name", total.range.text},
                       {"domain", text_or_null(total.range.domain)},
                       {"gpu_ns", on_gpu[total.range]}},
                      total.time);
  };
  return {{"kernels", array_of(overview.kernels, kernel)},
          {"copies", array_of(overview.transfers, copy)},
          {"calls", array_of(overview.calls, call)},
          {"ranges", array_of(overview.ranges, range)}};
}

Json gpu_metrics_array(const report::Profile& profile) {
  return array_of(analysis::summarize_gpu_metrics(profile, false),
                  [&](const analysis::GpuMetricSummary& metric) -> Json {
                    return {{"gpu", or_null(metric.series.device)},
                            {"name", profile.text(metric.series.name)},
                            {"unit", profile.text(metric.series.unit)},
                            {"source", text_or_null(metric.series.source)},
                            {"mean", value_if(metric.covered > Duration{}, metric.mean)},
                            {"max", value_if(metric.covered > Duration{}, metric.max)}};
                  });
}

Json limiters_array(const report::Profile& profile) {
  const auto analyses = analysis::read_kernel_analyses(profile);
  return array_of(
      analysis::leading_launches(profile, analyses), [&](const analysis::KernelAnalysis* launch) {
        const analysis::Limiter limiter = analysis::limiter_of(*launch);
        Json object = kernel_object(profile.variant_name(launch->kernel));
        object.update(
            {{"launch", launch - analyses.data()},
             {"limiter", limiter.name()},
             {"source", label(limiter.source)},
             {"verdict",
              array_of(wording::describe_verdict(profile, analysis::verdict_on(profile, *launch)),
                       [](const wording::VerdictItem& item) { return item.text; })}});
        return object;
      });
}

Json advice_array(const Summary& summary) {
  return array_of(summary.advice.findings, [&](const advice::Finding& finding) {
    const wording::FindingText text = wording::describe_finding(summary.profile, finding);
    Json object{{"rule", finding.rule()},
                {"saving_ns", rounded(finding.saving.time)},
                {"share_percent", std::round(1000 * finding.share) / 10},
                {"summary", text.summary},
                {"evidence", text.evidence},
                {"next_step", text.next_step}};
    object.update(line_object(text.line.empty() ? analysis::CodeLine{} : finding.line));
    return object;
  });
}

Json warning_object(const wording::Warning& warning) {
  const doctor::Cause* cause = warning.cause;
  return {{"cause", warning.cause_id},
          {"summary", text_or_null(cause != nullptr ? cause->summary : "")},
          {"details", warning.details},
          {"fix", text_or_null(cause != nullptr ? cause->fix : "")}};
}

Json process_object(const Process& process) {
  return {{"pid", process.pid}, {"rank", or_null(process.rank)}};
}

Json with_line(Json object, const analysis::CodeLine& line) {
  object.update(line_object(line));
  return object;
}

// The members that only some kinds of failure have.
struct FailureMembers {
  const report::Profile& profile;
  const analysis::CallSites& sites;

  Json operator()(const analysis::GpuFault& fault) const {
    return {{"error", analysis::error_name(fault.call.api, fault.call.result)},
            {"calls", Json::array({call_object(fault.call)})},
            {"work", work_array(fault.candidates)}};
  }
  Json operator()(const analysis::OutOfMemory& shortage) const {
    return {{"requested_bytes", or_null(shortage.request.bytes)}};
  }
  Json operator()(const analysis::Hang& hang) const {
    return {{"calls", array_of(hang.calls, [&](const auto& call) { return call_object(call); })},
            {"work", work_array(hang.work)},
            {"duration_ns", hang.time.length().count()}};
  }

  [[nodiscard]] Json call_object(const auto& call) const {
    return with_line({{"name", call_name(profile.text(call.name))},
                      {"tid", profile[call.thread].tid},
                      {"duration_ns", call.duration.count()}},
                     sites.line_of(call.stack));
  }
  [[nodiscard]] Json work_array(const std::vector<analysis::PendingWork>& heads) const {
    return array_of(heads, [&](const analysis::PendingWork& work) {
      std::string name =
          work.copy ? analysis::operation_name(*work.copy) : std::string(analysis::memset_name);
      if (work.kernel) name = profile.text(profile[work.kernel].name);
      return with_line({{"name", name},
                        {"gpu", profile[work.stream].device},
                        {"stream", profile[work.stream].number},
                        {"in_graph", work.in_graph}},
                       sites.line_of(work.node ? work.node : work.launch));
    });
  }
};

Json failures_array(const Summary& summary) {
  const analysis::Failures& found = summary.advice.failures;
  const auto texts = wording::describe_failures(summary.profile, found);
  return array_of(found.failures, [&](const analysis::Failure& failure) {
    const wording::FailureText& text = texts[&failure - found.failures.data()];
    Json object = with_line({{"kind", failure.id()},
                             {"time_ns", to_nanoseconds(failure.time)},
                             {"summary", text.summary},
                             {"details", text.details},
                             {"next_step", text_or_null(text.next_step)},
                             {"error", nullptr},
                             {"requested_bytes", nullptr},
                             {"duration_ns", nullptr},
                             {"calls", Json::array()},
                             {"work", Json::array()}},
                            text.line);
    object.update(process_object(summary.profile[failure.process]));
    object.update(
        std::visit(FailureMembers{summary.profile, summary.attribution.sites}, failure.cause));
    return object;
  });
}

Json failed_calls_array(const Summary& summary) {
  return array_of(summary.advice.failures.calls, [&](const analysis::FailedCalls& calls) {
    const ApiCall& first = calls.first;
    Json object = with_line({{"name", call_name(summary.profile.text(first.name))},
                             {"error", analysis::error_name(first.api, first.result)},
                             {"code", first.result},
                             {"count", calls.count}},
                            summary.attribution.sites.line_of(first.stack));
    object.update(process_object(summary.profile[calls.process]));
    return object;
  });
}

Json memory_array(const Summary& summary) {
  const auto holder = [](const analysis::MemoryLine& line) {
    return with_line({{"kind", label(line.kind)},
                      {"at_peak_bytes", line.at_peak},
                      {"at_end_bytes", line.at_end},
                      {"allocations", value_if(line.kind != analysis::BlockKind::earlier_tensors,
                                               line.allocations)},
                      {"growth_bytes", or_null(line.growth)}},
                     line.line);
  };
  return array_of(summary.memory, [&](const analysis::MemoryUse& use) {
    Json object = process_object(summary.profile[use.space.process]);
    object.update({{"memory", label(use.space.kind)},
                   {"gpu", or_null(use.space.gpu())},
                   {"peak_used_bytes", use.highest.used},
                   {"peak_reserved_bytes", use.highest.reserved},
                   {"peak_tensor_bytes", value_if(use.highest.tensors > 0, use.highest.tensors)},
                   {"peak_ns", to_nanoseconds(use.peak_time)},
                   {"end_used_bytes", use.at_end.used},
                   {"end_reserved_bytes", use.at_end.reserved},
                   {"growth_bytes", or_null(use.growth)},
                   {"driver_and_others_bytes", use.fill ? or_null(use.fill->unexplained) : Json()},
                   {"capacity_bytes", use.fill ? Json(use.fill->total) : Json()},
                   {"lines", array_of(use.lines, holder)}});
    return object;
  });
}

}  // namespace

void write_summary_as_json(const Terminal& out, const Summary& summary) {
  Json json = run_object(summary.overview);
  json["steps"] = steps_object(summary.attribution);
  json.update(costs_object(summary));
  json["gpus"] = array_of(summary.overview.gpus, gpu_object);
  json["ranks"] = ranks_array(summary.attribution.job);
  json.update(totals_object(summary.overview));
  json["gpu_metrics"] = gpu_metrics_array(summary.profile);
  json["limiters"] = limiters_array(summary.profile);
  json["advice"] = advice_array(summary);
  json["warnings"] = array_of(wording::warnings_of(summary.profile), warning_object);
  json["failures"] = failures_array(summary);
  json["failed_calls"] = failed_calls_array(summary);
  json["memory"] = memory_array(summary);
  json["collectives"] = array_of(analysis::collective_totals(summary.profile), collective_object);
  out.line(json.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace warpmeter::terminal
