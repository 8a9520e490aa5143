// warpmeter serve

#include <unistd.h>

#include <mutex>

#include "base/environment.h"
#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"
#include "cli/commands.h"
#include "monitor/collection.h"
#include "monitor/server.h"

namespace warpmeter::cli {
namespace {

using namespace std::chrono_literals;
using monitor::Collection;

constexpr std::uint64_t largest_counters_file = 1'000'000;
// How long a round may take before what the last one read counts as stale.
constexpr Duration round_patience = 2s;

// The latest round, between the thread that reads the GPUs and the one that answers.
class Board {
 public:
  explicit Board(Duration interval) : interval_(interval) {}

  void post(Collection::Page page, MonotonicTime begun) {
    const std::scoped_lock lock(mutex_);
    page_ = std::move(page);
    begun_ = begun;
  }

  monitor::Reply answer(std::string_view path) {
    if (path == "/") return {200, "warpmeter serves /metrics and /health.\n"};
    if (path != "/metrics" && path != "/health") return {404, "There is no such page.\n"};
    const std::scoped_lock lock(mutex_);
    if (!begun_) return {503, "The GPUs have not answered yet.\n"};
    if (const Duration age = monotonic_now() - *begun_; age > interval_ + round_patience) {
      return {503, sformat("NVML has not answered for {}.\n", format_time(age))};
    }
    if (path == "/metrics" && !page_.text.empty()) return {200, page_.text};
    return page_.trouble.empty() ? monitor::Reply{200, path == "/health" ? "OK\n" : ""}
                                 : monitor::Reply{503, page_.trouble + "\n"};
  }

 private:
  const Duration interval_;
  std::mutex mutex_;
  Collection::Page page_;
  std::optional<MonotonicTime> begun_;
};

monitor::CountersFile read_counters_file(const std::string& name) {
  if (name.empty()) return monitor::default_counters();
  if (File::open_to_read(name).size() > largest_counters_file)
    throw Error("{} is over 1 MB, and so no list of counters", name);
  return monitor::parse_counters(read_start(name, largest_counters_file), name);
}

}  // namespace

int serve_command(const Words& arguments) {
  const auto variable = [](const char* name, const char* otherwise = "") {
    return get_nonempty_variable(name).value_or(otherwise);
  };
  std::string address = variable("DCGM_EXPORTER_LISTEN", "127.0.0.1:9400");
  std::string counters = variable("DCGM_EXPORTER_COLLECTORS");
  std::string interval_text = variable("DCGM_EXPORTER_INTERVAL", "30000");
  std::string devices = variable("DCGM_EXPORTER_DEVICES_STR", "f");
  std::string jobs = variable("DCGM_HPC_JOB_MAPPING_DIR");
  bool no_host = variable("DCGM_EXPORTER_NO_HOSTNAME") == "true";
  bool dashes = variable("DCGM_EXPORTER_REPLACE_BLANKS_IN_MODEL_NAME") == "true";
  cmdline::Options options(
      "serve [-a ADDRESS] [-f COUNTERS.csv] [-c MILLISECONDS]",
      "Gives Prometheus dcgm-exporter's metrics at /metrics, from NVML alone, so that "
      "profilers keep working. Its options and their variables are dcgm-exporter's.");
  options.text("-a,--address", "[HOST]:PORT", address,
               "The default is 127.0.0.1:9400. Without a host, it listens on every interface.");
  options.text("-f,--collectors", "FILE", counters, "The fields to export.");
  options.text("-c,--collect-interval", "MILLISECONDS", interval_text,
               "How often to read the GPUs. The default is 30000.");
  options.text(
      "-d,--devices", "CHOICE", devices,
      "f, the default, is each GPU or its MIG instances. g and i take a list, as in g:0,2-3.");
  options.flag("-n,--no-hostname", no_host, "Leave the host's name out of the labels.");
  options.flag("--replace-blanks-in-model-name", dashes, "Put dashes for the spaces in modelName.");
  options.text("--hpc-job-mapping-dir", "DIR", jobs,
               "Label each GPU with the jobs that the file of its number lists.");
  options.parse_alone(arguments);
  const std::int64_t milliseconds = parse_integer(interval_text).value_or(0);
  if (milliseconds < 200 || milliseconds > 86'400'000)
    throw UsageError("--collect-interval takes milliseconds, from 200 to a day's, not '{}'",
                     interval_text);
  const Duration interval = std::chrono::milliseconds(milliseconds);

  const auto log = [](const std::string& message) { terminal::print_message(message); };
  monitor::CountersFile file = read_counters_file(counters);
  for (const std::string& message : file.left_out) log(message);
  Collection collection(
      std::move(file.exports), monitor::DeviceChoice(devices),
      {no_host ? "" : get_nonempty_variable("NODE_NAME").value_or(host_name()), jobs, dashes}, log);
  Board board(interval);
  const auto collect = [&] {
    for (MonotonicTime begun = monotonic_now();; begun = monotonic_now()) {
      board.post(collection.collect(), begun);
      // Straight after a slow round, GPM would have nothing new.
      std::this_thread::sleep_for(
          std::max(begun + interval - monotonic_now(), 2 * telemetry::NvmlNode::activity_period));
    }
  };
  monitor::serve_http(
      address,
      [&](const std::string& place) {
        log(sformat("serving http://{}/metrics", place));
        start_thread_with_signals_blocked(collect).detach();
      },
      [&](std::string_view path) { return board.answer(path); });
  ::_exit(0);  // the other thread may be in the driver, and uses all of the above
}

}  // namespace warpmeter::cli
