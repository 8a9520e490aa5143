#include "run/run_records.h"

#include <array>

namespace warpmeter::run {
namespace {

// The only environment variables stored in a report. docs/report-format.md lists them too.
constexpr std::array kept_variables{"CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING",
                                    "CUDA_MODULE_LOADING",  "RANK",
                                    "LOCAL_RANK",           "WORLD_SIZE",
                                    "SLURM_JOB_ID",         "SLURM_PROCID",
                                    "OMPI_COMM_WORLD_RANK", "PMI_RANK"};

}  // namespace

std::vector<capture::Record> describe_run(const RunOptions& options) {
  std::vector<capture::Record> records{Run{.started_unix_ns = since_unix_epoch().count(),
                                           .command = shell_join(options.command),
                                           .host = host_name(),
                                           .version = WARPMETER_VERSION,
                                           .window = options.describe_window(),
                                           .metrics = options.metrics.requested_names()}};
  for (const char* name : kept_variables) {
    if (const auto value = get_variable(name))
      records.emplace_back(EnvironmentVariable{name, *value});
  }
  if (const auto notice = options.metrics.find_absent(options.settings.architectures))
    records.emplace_back(*notice);
  return records;
}

}  // namespace warpmeter::run
