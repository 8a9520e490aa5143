#include "run/injection.h"

#include <array>

#include "base/error.h"
#include "terminal/terminal.h"

namespace warpmeter::run {
namespace {

constexpr std::array injection_variables{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

Path find_in_lib(std::string_view name) {
  Path path = executable_path().parent_path().parent_path() / "lib/warpmeter" / name;
  if (std::error_code missing; !std::filesystem::exists(path, missing)) {
    throw Error("{} is missing: keep warpmeter's bin and lib folders together", path.native());
  }
  return path;
}

}  // namespace

Path find_collector() { return find_in_lib("libwarpmeter-collector.so"); }

Path find_signal_witness() { return find_in_lib("signal-witness"); }

Environment injection_environment(const capture::Settings& settings, const Path& collector) {
  Environment variables = settings.to_environment();
  for (const char* name : injection_variables) variables[name] = collector;
  return variables;
}

void warn_of_other_injections(const Path& collector) {
  for (const char* name : injection_variables) {
    if (const auto other = get_nonempty_variable(name); other && *other != collector) {
      terminal::print_message(sformat("{} names another tool, {}. Only one tool can be injected, "
                                      "so that one is left out of this run.",
                                      name, *other),
                              terminal::Style::warning);
    }
  }
}

}  // namespace warpmeter::run
