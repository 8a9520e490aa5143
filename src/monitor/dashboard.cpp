#include "monitor/dashboard.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/environment.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "terminal/columns.h"

namespace warpmeter::monitor {
namespace {

using Strings = std::vector<std::string>;
using telemetry::Gpu;
using terminal::Style;

constexpr std::size_t max_history_length = 512;
constexpr std::size_t graph_margin = 22;
constexpr double mebibyte = 1 << 20;

struct Graph {
  std::string_view title;
  std::string_view field;
};

// "Utilisation" is only the fraction of time in which any kernel ran, however few SMs it used.
constexpr auto graphs = std::to_array<Graph>({
    {"Utilisation", "utilization.gpu"},
    {"SM active", "activity.sm"},
    {"Tensor", "activity.tensor"},
    {"DRAM", "activity.dram"},
});

std::string percent_text(std::optional<double> value) {
  return value ? sformat("{:.0f}%", *value) : "-";
}

// Draws a history as a one-line sparkline, with the latest value at the right.
std::string graph_of(const std::deque<std::optional<double>>& history, std::size_t width) {
  constexpr std::array<std::string_view, 8> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::size_t shown = std::min(history.size(), width);
  std::string line(width - shown, ' ');
  for (auto value = history.end() - static_cast<std::ptrdiff_t>(shown); value != history.end();
       ++value) {
    line +=
        *value ? bars.at(std::lround(std::clamp(value->value_or(0), 0.0, 100.0) * 7 / 100)) : " ";
  }
  return line;
}

std::string status_line(const telemetry::NvmlNode& node, const Gpu& gpu) {
  const auto number = [&](std::string_view field) {
    return telemetry::number_of(node.read(gpu, field));
  };
  Strings status;
  if (const auto used = number("memory.used")) {
    status.push_back(sformat("{} of {}", format_bytes(*used * mebibyte),
                             format_bytes(number("memory.total").value_or(0) * mebibyte)));
  }
  if (const auto watts = number("power.draw")) {
    const auto limit = number("enforced.power.limit");
    status.push_back(limit ? sformat("{:.0f} of {:.0f} W", *watts, *limit)
                           : sformat("{:.0f} W", *watts));
  }
  if (const auto degrees = number("temperature.gpu"))
    status.push_back(sformat("{:.0f} C", *degrees));
  if (const auto clock = number("clocks.sm")) status.push_back(sformat("{:.0f} MHz", *clock));
  if (number("clocks_event_reasons.sw_power_cap") == 1) status.emplace_back("power throttled");
  if (number("clocks_event_reasons.sw_thermal_slowdown") == 1)
    status.emplace_back("thermally throttled");
  return join(status, "  ");
}

std::string gpu_number(const Gpu& gpu) {
  return gpu.instance ? sformat("{}.{}", gpu.index, gpu.instance->index)
                      : std::to_string(gpu.index);
}

std::string job_or_container(const doctor::CounterHolder& process) {
  if (!process.slurm_job.empty()) return "job " + process.slurm_job;
  if (!process.pod.empty()) return "pod " + process.pod.substr(0, 8);
  return process.container.empty() ? process.unit : "container " + process.container;
}

}  // namespace

void Dashboard::add_card(telemetry::NvmlNode& node, const Gpu& gpu) {
  node.measure_activity(gpu);
  order_.push_back(gpu.own_uuid());
  Card& card = cards_[gpu.own_uuid()];
  card.title = printable(sformat("GPU {}  {}", gpu_number(gpu),
                                 gpu.instance ? "MIG " + gpu.instance->profile : gpu.name));
  card.status = status_line(node, gpu);
  for (const Graph& graph : graphs) {
    History& history = card.histories[graph.field];
    history.push_back(telemetry::number_of(node.read(gpu, graph.field)));
    if (history.size() > max_history_length) history.pop_front();
  }
  for (const telemetry::GpuProcess& process : node.processes_on(gpu))
    rows_.push_back({gpu_number(gpu), doctor::identify(process.pid), process.bytes});
}

void Dashboard::update(telemetry::NvmlNode& node) {
  order_.clear();
  rows_.clear();
  heading_ =
      printable(host_name()) + "  " +
      local_time("%H:%M:%S", std::chrono::floor<std::chrono::seconds>(since_unix_epoch()).count());
  for (const Gpu& gpu : node.gpus()) {
    const std::vector<Gpu> instances = node.instances_of(gpu);
    for (const Gpu& part : instances.empty() ? std::vector{gpu} : instances) add_card(node, part);
  }
  std::ranges::stable_sort(rows_, std::greater{}, &Row::bytes);
}

Strings Dashboard::draw_processes(const terminal::Terminal& out) const {
  if (rows_.empty()) return {"No visible process is using a GPU."};
  std::vector<Strings> table{{"GPU", "PID", "Memory", "User", "Where", "Command"}};
  for (const auto& [gpu, process, bytes] : rows_) {
    const std::string user =
        process.user.empty() && process.uid ? std::to_string(*process.uid) : process.user;
    table.push_back({gpu, std::to_string(process.pid), bytes ? format_bytes(*bytes) : "-",
                     elide(printable(user), 12), elide(printable(job_or_container(process)), 24),
                     process.name.empty() ? "(in another container)" : printable(process.name)});
  }
  terminal::Columns columns;
  for (const Strings& row : table) columns.measure(row);
  for (const std::size_t column : {3, 4, 5}) columns.align_left(column);
  Strings lines;
  for (const Strings& row : table)
    lines.push_back(out.styled(lines.empty() ? Style::faint : Style::plain,
                               elide(columns.format(row), out.width)));
  return lines;
}

Strings Dashboard::draw(const terminal::Terminal& out, std::optional<std::size_t> height) const {
  const Strings processes = draw_processes(out);
  const bool graphs_fit = height >= order_.size() * (graphs.size() + 2) + 2 +
                                        std::min<std::size_t>(processes.size(), 4) &&
                          out.width > graph_margin;
  Strings lines{out.styled(Style::faint, elide(heading_ + (height ? "  q quits" : ""), out.width))};
  if (order_.empty()) lines.emplace_back("No GPU responds.");
  for (const std::string& uuid : order_) {
    const Card& card = cards_.at(uuid);
    if (graphs_fit || !height) lines.emplace_back();
    const std::string title = elide(card.title, out.width);
    const std::size_t spare_width = out.width - display_width(title);
    lines.push_back(out.styled(Style::strong, title) +
                    (spare_width > 8 ? elide("  " + card.status, spare_width) : ""));
    Strings values;
    for (const auto& [name, field] : graphs) {
      const History& history = card.histories.at(field);
      values.push_back(sformat("{} {}", name, percent_text(history.back())));
      if (graphs_fit)
        lines.push_back(
            sformat("  {:12} {:>4}  {}", name, percent_text(history.back()),
                    out.styled(Style::good, graph_of(history, out.width - graph_margin))));
    }
    if (!graphs_fit) lines.push_back(elide("  " + join(values, "  "), out.width));
  }
  lines.emplace_back();
  lines.insert(lines.end(), processes.begin(), processes.end());
  lines.resize(std::min(lines.size(), height.value_or(SIZE_MAX)));
  return lines;
}

}  // namespace warpmeter::monitor
