// warpmeter doctor

#include <fstream>
#include <future>
#include <iostream>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "doctor/bundle.h"
#include "doctor/tools.h"
#include "run/self_test.h"
#include "terminal/diagnosis.h"

namespace warpmeter::cli {
namespace {

constexpr std::size_t largest_log = 64'000'000;

std::string read_log(const std::string& name) {
  const auto refuse = [&] {
    throw Error("{} is over 64 MB; pass the part with the error", name == "-" ? "the input" : name);
  };
  std::ifstream file;
  if (name != "-") {
    std::error_code special;
    if (std::filesystem::is_directory(name, special)) throw Error("{} is a folder", name);
    if (std::filesystem::file_size(name, special) > largest_log && !special) refuse();
    file.open(name, std::ios::binary);
    if (!file) throw SystemError("cannot open", name);
  }
  std::istream& input = name == "-" ? std::cin : file;
  std::string text;
  for (std::string block(65536, '\0'); input;) {
    text.append(block, 0, input.read(block.data(), std::ssize(block)).gcount());
    if (text.size() > largest_log) refuse();
  }
  return text;
}

// The counters serve one trial at a time. All else runs side by side.
doctor::TriedGpu try_gpu(int ordinal, std::map<std::string, std::string> facts) {
  const auto fact = [&](std::string_view name) { return facts[sformat("{} {}", ordinal, name)]; };
  doctor::TriedGpu gpu{fact("name"), static_cast<int>(parse_integer(fact("sm")).value_or(0))};
  const Path cupti = get_nonempty_variable("WARPMETER_CUPTI").value_or("");
  const run::TestTarget target{gpu.sm, cupti, ordinal};
  auto tracing = std::async(std::launch::async, run::try_tracing, target);
  auto counting = std::async(std::launch::async, run::try_counting, target);
  gpu.counters = doctor::try_counters(ordinal, cupti);
  gpu.sampling = doctor::try_sampling(ordinal, cupti);
  gpu.tracing = tracing.get();
  gpu.counting = counting.get();
  return gpu;
}

void try_machine(doctor::Machine& machine, bool in_full) {
  auto tools = std::async(in_full ? std::launch::async : std::launch::deferred, doctor::find_tools);
  doctor::TrialResult cuda = doctor::try_cuda();
  machine.cuda_cause = cuda.cause;
  machine.cuda_detail = cuda.detail;
  if (!cuda.works) return;
  machine.cuda_version = static_cast<int>(parse_integer(cuda.facts["version"]).value_or(0));
  machine.virtual_gpu = cuda.facts.contains("virtual");
  if (const auto findings = explain(machine, doctor::find_known_errors(cuda.facts["nvml"]));
      !findings.empty()) {
    machine.cuda_cause = findings.front().cause->id;
    machine.cuda_detail = cuda.facts["nvml"];
  }
  if (!in_full) return;
  std::vector<std::future<doctor::TriedGpu>> gpus;
  for (int ordinal = 0; cuda.facts.contains(sformat("{} sm", ordinal)); ++ordinal)
    gpus.push_back(std::async(std::launch::async, try_gpu, ordinal, cuda.facts));
  for (auto& gpu : gpus) machine.gpus.push_back(gpu.get());
  machine.tools = tools.get();
}

doctor::Machine gather_facts(const std::string& root, bool try_all) {
  if (std::error_code absent; std::filesystem::is_regular_file(root, absent))
    return doctor::read_bundle(root);
  doctor::Machine machine = doctor::Machine::read(root.empty() ? "/" : root);
  if (root.empty()) try_machine(machine, try_all);
  return machine;
}

}  // namespace

int doctor_command(const Words& arguments) {
  bool json = false;
  bool catalogue = false;
  std::string log;
  std::string root;
  std::string bundle;
  cmdline::Options options(
      "doctor [--json] [--explain FILE|-] [--root DIR] [--bundle OUT]",
      "Names what stands in the way of profiling here, and the fix. It changes "
      "nothing, and exits with 1 if it finds anything.");
  options.text("--explain", "FILE|-", log,
               "Explain what nsys, ncu, nvprof, DCGM or another tool printed.");
  options.text("--root", "DIR", root,
               "Read the machine's files under DIR, or a bundle, and try nothing.");
  options.text("--bundle", "OUT", bundle,
               "Also write the facts to a new file, with no secrets or user names.");
  options.flag("--json", json, "Print the findings as JSON.");
  options.flag("--catalogue", catalogue, "Print every message that it knows, with its causes.");
  options.parse_alone(arguments);
  const auto out = terminal::Terminal::of(stdout);
  if (catalogue) {
    terminal::write_troubleshooting(out);
    return 0;
  }

  const auto clues = doctor::find_known_errors(log.empty() ? "" : read_log(log));
  const doctor::Machine machine = gather_facts(root, log.empty() || !bundle.empty());
  if (!bundle.empty()) write_bundle(machine, bundle);
  const doctor::Diagnosis diagnosis =
      log.empty() ? diagnose(machine) : doctor::Diagnosis{.findings = explain(machine, clues)};
  const auto& findings = diagnosis.findings;
  if (json) terminal::write_findings_json(out, machine, diagnosis);
  if (!json) terminal::write_capabilities(out, machine, diagnosis);
  if (!json) terminal::write_findings(out, findings);

  const auto remarks = json ? terminal::Terminal::of(stderr) : out;
  if (!log.empty() && clues.empty()) remarks.line("The text was not recognised.");
  if (log.empty() && findings.empty()) {
    remarks.line(machine.gpus.empty() ? "These files show nothing wrong. Nothing was tried."
                                      : "Nothing stands in the way.");
  }
  return findings.empty() ? 0 : 1;
}

}  // namespace warpmeter::cli
