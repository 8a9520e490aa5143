#include "run/self_test.h"

#include "base/error.h"
#include "run/cache.h"
#include "run/self_test_process.h"
#include "terminal/terminal.h"

namespace warpmeter::run::self_test {
namespace {

// The cache file's content after a pass. After a failure, the file holds the reason.
constexpr std::string_view passed = "passed";

std::string cache_name(const capture::SelfTestRequest& request) {
  return sformat("self-test-{}-sm_{}-{}", WARPMETER_VERSION, request.sm, request.driver);
}

}  // namespace

std::optional<std::string> cached_result(const capture::SelfTestRequest& request) {
  const auto line = read_cache(cache_name(request));
  if (!line || line->empty()) return std::nullopt;
  return *line == passed ? "" : *line;
}

std::string run_and_cache(const capture::SelfTestRequest& request, const Path& scratch) {
  try {
    const std::string fault = find_counting_fault({request.sm, request.cupti}, scratch);
    const std::string result =
        fault.empty() ? ""
                      : sformat("counting failed its self-test on sm_{}: {}", request.sm, fault);
    write_cache(cache_name(request), result.empty() ? passed : result);
    return result;
  } catch (const Error& error) {
    return sformat("the self-test could not be run on sm_{}: {}", request.sm, error.what());
  }
}

void answer_requests(const Path& capture_folder) {
  try {
    for (const auto& request : capture::pending_self_test_requests(capture_folder)) {
      const auto cached = cached_result(request);
      const std::string result = cached ? *cached : run_and_cache(request, capture_folder);
      if (!result.empty())
        terminal::print_message("nothing will be counted: " + result, terminal::Style::warning);
      capture::answer_self_test_request(capture_folder, request, result);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the requester will time out
  }
}

}  // namespace warpmeter::run::self_test
