#include "run/metric_support.h"

#include <set>

#include "base/error.h"
#include "doctor/trials.h"
#include "nvidia/launch_driver.h"
#include "run/self_test.h"
#include "sass/architecture.h"

namespace warpmeter::run {
namespace {

// Returns why counting does not work on an architecture, or an empty string if it works. Returns
// nullopt if the self-test has not been run yet.
std::optional<std::string> counting_problem(const capture::SelfTestRequest& request,
                                            SupportCheck check) {
  try {
    sass::architecture_of(request.sm);
  } catch (const Error& error) {
    return error.what();
  }
  if (check == SupportCheck::survey) return self_test::cached_result(request);
  return self_test::run_and_cache(request, std::filesystem::temp_directory_path());
}

}  // namespace

MetricSupport check_metric_support(SupportCheck check, const Path& cupti) {
  MetricSupport support;
  try {
    const nvidia::LaunchDriver driver;
    int count = 0;
    driver.check(driver.init(0), "start");
    driver.check(driver.device_count(&count), "list the GPUs");
    std::set<int> architectures;
    for (CUdevice device = 0; device < count; ++device) architectures.insert(driver.sm_of(device));
    for (const int sm : architectures) {
      const auto problem = counting_problem({sm, driver.identity(), cupti}, check);
      std::string state = problem ? "the self-test passed" : "the self-test runs on first use";
      if (problem.value_or("").empty()) {
        support.sources.probes = true;
      } else {
        state = *problem;
      }
      support.remarks.push_back(sformat("On this machine's sm_{}: {}.", sm, state));
    }
    if (check == SupportCheck::self_test) return support;
    const doctor::TrialResult counters = doctor::try_counters(0, cupti);
    support.sources.hardware_counters = counters.works;
    support.remarks.push_back(
        counters.works ? "Hardware counters are available, for these and any other ncu metrics."
                       : sformat("No hardware counters: {}.", trim(counters.detail, ".")));
  } catch (const Error& error) {
    support.remarks.push_back(sformat("Nothing can be counted here: {}.", error.what()));
  }
  return support;
}

}  // namespace warpmeter::run
