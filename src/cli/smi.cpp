// warpmeter smi

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "monitor/smi.h"

namespace warpmeter::cli {
namespace {

// nvidia-smi's exit statuses.
constexpr int no_such_gpu = 6;
constexpr int no_driver = 9;

constexpr std::string_view changing =
    "-pm --persistence-mode -e --ecc-config -p --reset-ecc-errors -c --compute-mode -dm -fdm --gom "
    "-r --gpu-reset -vm -lgc --lock-gpu-clocks -rgc --reset-gpu-clocks -lmc --lock-memory-clocks "
    "-rmc --reset-memory-clocks -ac --applications-clocks -rac --reset-applications-clocks -pl "
    "--power-limit -cc --cuda-clocks -am --accounting-mode -caa --clear-accounted-apps -mig "
    "--multi-instance-gpu -gtt --gpu-target-temp --auto-boost-default --auto-boost-permission mig "
    "drain boost-slider compute-policy";

// CLI11 takes no long option with one dash, and a value that may be left out is spelled out.
Words regular_form(const Words& arguments) {
  Words words;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    if (const std::string name = word.substr(0, word.find('='));
        std::ranges::count(split(changing, ' '), name) > 0) {
      throw UsageError("{} changes a setting, which warpmeter never does; nvidia-smi itself has it",
                       name);
    }
    words.push_back(word == "-lms" ? "--loop-ms" : word);
    const bool bare = at + 1 == arguments.size() || arguments[at + 1].starts_with('-');
    if (bare && (word == "-l" || word == "--loop")) words.emplace_back("5");
    if (bare && (word == "-lms" || word == "--loop-ms")) words.emplace_back("5000");
  }
  return words;
}

// What the two forms have in common.
class Listing {
 public:
  explicit Listing(cmdline::Options& options) {
    options.text("-i,--id", "ID[,ID]", ids_, "GPUs by index, UUID, bus id or serial number.");
    options.text("--format", "csv[,noheader][,nounits]", format_, "What to leave out of the CSV.");
    options.text("-f,--filename", "FILE", file_, "Write to this file instead.");
  }

  [[nodiscard]] bool has(std::string_view word) const {
    bool found = false;
    for (const std::string_view part : split(format_, ',')) {
      if (!part.empty() && !contains(" csv noheader nounits nounit ", sformat(" {} ", trim(part))))
        throw UsageError("--format has no '{}'", part);
      found |= trim(part).starts_with(word);
    }
    return found;
  }

  // Prints `rounds` rounds, or for ever.
  int print(const monitor::Lines& header, std::optional<std::uint64_t> rounds, Duration pause,
            const std::function<monitor::Lines(telemetry::NvmlNode&,
                                               std::span<const telemetry::Gpu>)>& round) const {
    std::optional<telemetry::NvmlNode> node;
    try {
      node.emplace();
    } catch (const Error& error) {
      terminal::print_message(sformat("{}. `warpmeter doctor` says why.", error.what()),
                              terminal::Style::error);
      return no_driver;
    }
    const auto gpus = monitor::chosen_gpus(*node, ids_);
    const auto out = terminal::Terminal::of(stdout);
    if (gpus.empty()) out.line("No devices were found");
    if (gpus.empty()) return no_such_gpu;
    if (!file_.empty() && std::freopen(file_.c_str(), "we", stdout) == nullptr)
      throw SystemError("cannot write", file_);
    for (const std::string& line : header) out.line(line);
    for (std::uint64_t done = 0; done != rounds; ++done) {
      if (done > 0) std::this_thread::sleep_for(pause);
      for (const std::string& line : round(*node, gpus)) out.line(line);
      out.finish();
    }
    return 0;
  }

 private:
  std::string ids_;
  std::string format_;
  std::string file_;
};

int monitor_devices(const Words& arguments) {
  std::string groups = "puc";
  std::string stamps;
  std::string gpm_metrics;
  std::optional<std::uint64_t> count;
  std::optional<std::uint64_t> delay = 1;
  cmdline::Options options("smi dmon [OPTIONS]",
                           "Prints a line for each GPU every second, as `nvidia-smi dmon` does.");
  Listing listing(options);  // NOLINT(misc-const-correctness): the options fill it in
  options.number("-d,--delay", delay, "Seconds between lines.");
  options.number("-c,--count", count, "Stop after this many.");
  options.text("-s,--select", "LETTERS", groups,
               "Power, utilisation, clocks, violations, memory, errors, throughput: pucvmet.");
  options.text("--gpm-metrics", "LIST", gpm_metrics,
               "GPM's metrics by number: 2 is SM activity, 5 tensor, 10 DRAM.");
  options.text("-o,--options", "D|T|DT", stamps, "Add the date, or the time.");
  options.parse_alone(arguments);
  monitor::DeviceMonitor columns(groups, gpm_metrics, stamps, listing.has("csv"));
  monitor::Lines header;
  if (!listing.has("noheader")) header.push_back(columns.header(false));
  if (!listing.has("nounit")) header.push_back(columns.header(true));
  return listing.print(
      header, count, std::chrono::seconds(std::clamp<std::uint64_t>(delay.value_or(1), 1, 86'400)),
      [&](auto& node, auto gpus) {
        monitor::Lines lines;
        for (const telemetry::Gpu& gpu : gpus) lines.push_back(columns.row(node, gpu));
        return lines;
      });
}

}  // namespace

int smi_command(const Words& arguments) {
  if (!arguments.empty() && arguments.front() == "dmon")
    return monitor_devices(Words(arguments.begin() + 1, arguments.end()));
  std::string of_gpus;
  std::string of_processes;
  bool list = false;
  bool list_fields = false;
  std::optional<std::uint64_t> seconds;
  std::optional<std::uint64_t> milliseconds;
  cmdline::Options options(
      "smi -L | --query-gpu=FIELDS | --query-compute-apps=FIELDS | dmon [OPTIONS]",
      "Answers nvidia-smi's read-only queries in its formats. With none, it prints "
      "what `top` shows.");
  options.flag("-L,--list-gpus", list, "List the GPUs and their MIG instances.");
  options.text("--query-gpu", "FIELDS", of_gpus, "A row for each GPU.");
  options.text("--query-compute-apps", "FIELDS", of_processes,
               "A row for each process: pid, process_name, used_memory, gpu_uuid and so on.");
  options.flag("--help-query-gpu", list_fields, "List the fields of --query-gpu.");
  Listing listing(options);  // NOLINT(misc-const-correctness): the options fill it in
  options.number("-l,--loop", seconds, "Repeat after this many seconds.");
  options.number("--loop-ms", milliseconds, "Or milliseconds; -lms is the same.");
  options.parse_alone(regular_form(arguments));
  if (arguments.empty()) return top_command({"--once"});
  if (list_fields) {
    for (const telemetry::Field& field : telemetry::all_fields()) {
      Words names;
      for (const std::string_view name : split(field.names, ' '))
        names.push_back(sformat("\"{}\"", name));
      terminal::Terminal::of(stdout).line(join(names, " or "));
    }
    return 0;
  }
  if (list)
    return listing.print({}, 1, {}, [](auto& node, auto) { return monitor::list_gpus(node); });
  if (of_gpus.empty() == of_processes.empty())
    throw UsageError("give one of -L, --query-gpu, --query-compute-apps and dmon");
  const monitor::Query query(of_gpus + of_processes, of_gpus.empty(), !listing.has("nounit"));
  const Duration pause = std::chrono::milliseconds(
      std::min<std::uint64_t>(milliseconds.value_or(1000 * seconds.value_or(0)), 86'400'000));
  return listing.print(listing.has("noheader") ? Words{} : Words{query.header()},
                       pause > Duration{} ? std::nullopt : std::optional(1U), pause,
                       [&](auto& node, auto gpus) { return query.rows(node, gpus); });
}

}  // namespace warpmeter::cli
