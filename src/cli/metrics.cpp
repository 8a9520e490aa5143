// warpmeter metrics

#include <set>

#include "analysis/metrics/metrics.h"
#include "base/text.h"
#include "cli/commands.h"
#include "doctor/trials.h"
#include "nvidia/launch_driver.h"
#include "run/run_options.h"
#include "run/self_test.h"
#include "sass/architecture.h"
#include "terminal/tables.h"

namespace warpmeter::cli {
namespace {

struct Machine {
  bool counts = false;
  bool has_counters = false;
  Words remarks;

  [[nodiscard]] std::string source_of(const analysis::Metric& metric) const {
    const bool had = metric.basis == analysis::Basis::hardware ? has_counters : counts;
    if (had) return std::string(label(metric.source()));
    return has_counters && metric.is_in_hardware() ? "hardware" : "missing";
  }
};

// Why a GPU cannot count, or nothing; none if that has not been tested.
std::optional<std::string> verdict_on(const capture::SelfTestRequest& question, bool test) {
  try {
    sass::architecture_of(question.sm);
  } catch (const Error& error) {
    return error.what();
  }
  if (!test) return run::cached_self_test_result(question);
  return run::run_self_test(question, std::filesystem::temp_directory_path());
}

Machine examine(bool test, const Path& cupti) {
  Machine machine;
  try {
    const nvidia::LaunchDriver driver;
    int count = 0;
    driver.check(driver.init(0), "start");
    driver.check(driver.device_count(&count), "list the GPUs");
    std::set<int> architectures;
    for (CUdevice device = 0; device < count; ++device) architectures.insert(driver.sm_of(device));
    for (const int sm : architectures) {
      const auto refusal = verdict_on({sm, driver.identity(), cupti}, test);
      std::string state = refusal ? "the self-test passed" : "the self-test runs on first use";
      if (refusal.value_or("").empty()) {
        machine.counts = true;
      } else {
        state = *refusal;
      }
      machine.remarks.push_back(sformat("On this machine's sm_{}: {}.", sm, state));
    }
    if (test) return machine;
    const doctor::TrialResult counters = doctor::try_counters(0, cupti);
    machine.has_counters = counters.works;
    machine.remarks.push_back(
        counters.works ? "Hardware counters can be had, for these and for any other of ncu's names."
                       : sformat("No hardware counters: {}.", trim(counters.detail, ".")));
  } catch (const Error& error) {
    machine.remarks.push_back(sformat("Nothing can be counted here: {}.", error.what()));
  }
  return machine;
}

analysis::Table list_metrics(const Machine& machine) {
  std::vector<analysis::Row> rows;
  for (const analysis::Metric& metric : analysis::all_metrics()) {
    rows.push_back({std::string(metric.name), std::string(metric.ncu_name),
                    std::string(metric.unit), join(analysis::sets_with(metric), " "),
                    machine.source_of(metric), std::string(metric.meaning)});
  }
  return analysis::table_of({"Metric", "ncu Name", "Unit", "Sets", "Source", "Meaning"}, rows);
}

void write_for_people(const terminal::Terminal& out, const Machine& machine) {
  for (const analysis::Metric& metric : analysis::all_metrics()) {
    const std::string facts = sformat("{}; {}; in {}", metric.unit, machine.source_of(metric),
                                      join(analysis::sets_with(metric), ", "));
    out.line(sformat("{}  {}", out.styled(terminal::Style::strong, metric.name),
                     out.styled(terminal::Style::faint, facts)));
    if (!metric.ncu_name.empty()) out.line(sformat("    {}", metric.ncu_name));
    for (const std::string& line : wrap(metric.meaning, out.width - 4)) out.line("    " + line);
  }
}

}  // namespace

int metrics_command(const Words& arguments) {
  Format format = Format::table;
  bool test = false;
  std::string cupti = get_nonempty_variable("WARPMETER_CUPTI").value_or("");
  cmdline::Options options(
      "metrics [--format table|csv|json] [--self-test]",
      "Lists every metric that --metrics takes, its meaning, and its source on this "
      "machine.");
  add_format_option(options, format);
  options.flag("--self-test", test,
               "Run the self-test of counting now, whatever it gave before, and print only that.");
  options.text("--cupti", "PATH", cupti, "The CUPTI for the self-test, as for `run`.");
  options.parse_alone(arguments);

  const Machine machine = examine(test, cupti.empty() ? Path{} : run::checked_cupti(cupti));
  const auto out = terminal::Terminal::of(stdout);
  if (!test && format == Format::table) write_for_people(out, machine);
  if (!test && format == Format::csv) terminal::write_csv(out, list_metrics(machine));
  if (!test && format == Format::json) terminal::write_json(out, list_metrics(machine));
  if (!test && format != Format::csv) out.line();
  out.finish();
  const auto notes = test || format == Format::table ? out : terminal::Terminal::of(stderr);
  for (const std::string& remark : machine.remarks) notes.line(printable(remark));
  return test && !machine.counts ? 1 : 0;
}

}  // namespace warpmeter::cli
