#include "cli/injection.h"

#include <array>

#include "base/error.h"
#include "view/terminal.h"

namespace warpmeter::cli {
namespace {

constexpr std::array hooks{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

}  // namespace

Path find_collector() {
  Path path =
      executable_path().parent_path().parent_path() / "lib/warpmeter/libwarpmeter-collector.so";
  if (std::error_code missing; !std::filesystem::exists(path, missing)) {
    throw Error("{} is missing: keep warpmeter's bin and lib folders together", path.native());
  }
  return path;
}

Variables injection(const capture::Settings& settings, const Path& collector) {
  Variables variables = settings.to_environment();
  for (const char* name : hooks) variables[name] = collector;
  return variables;
}

void warn_of_other_injections(const Path& collector) {
  for (const char* name : hooks) {
    if (const auto other = get_setting(name); other && *other != collector) {
      view::tell(
          sformat("{} names another tool, {}. A process can have only one, so it is left out "
                  "of this run.",
                  name, *other),
          view::Style::warning);
    }
  }
}

}  // namespace warpmeter::cli
