#include "capture/self_test_request.h"

#include <thread>

#include "base/format.h"
#include "base/private_descriptors.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/handover.h"

namespace warpmeter::capture {
namespace {

constexpr std::string_view passed_answer = "yes";

Path request_file(const Path& directory, int sm) { return directory / sformat("{}.question", sm); }
Path answer_file(const Path& directory, int sm) { return directory / sformat("{}.answer", sm); }

std::string request_and_wait(const Path& directory, const SelfTestRequest& request,
                             Duration timeout) {
  for (const MonotonicTime deadline = monotonic_now() + timeout; monotonic_now() < deadline;) {
    // The program may remove the folder, and the request file in it, during this wait.
    const Path folder = writable_capture_folder(directory);
    if (const auto line = read_line(answer_file(folder, request.sm))) {
      return *line == passed_answer ? "" : *line;
    }
    if (!read_line(request_file(folder, request.sm))) {
      write_line(request_file(folder, request.sm),
                 sformat("{} {}", request.driver, request.cupti.native()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return "warpmeter did not run the self-test in time";
}

}  // namespace

std::string request_self_test(const Path& directory, const SelfTestRequest& request,
                              Duration timeout) {
  std::string failure;
  PrivateDescriptorThread().run([&] { failure = request_and_wait(directory, request, timeout); });
  return failure;
}

std::vector<SelfTestRequest> pending_self_test_requests(const Path& directory) {
  std::vector<SelfTestRequest> requests;
  for (const Path& file : find_paths(directory, "*.question")) {
    const auto sm = static_cast<int>(parse_integer(file.stem().native()).value_or(0));
    const std::string line = read_line(file).value_or("");
    const std::size_t space = line.find(' ');
    if (space != std::string::npos && !read_line(answer_file(directory, sm))) {
      requests.push_back({sm, line.substr(0, space), line.substr(space + 1)});
    }
  }
  return requests;
}

void answer_self_test_request(const Path& directory, const SelfTestRequest& request,
                              const std::string& failure) {
  write_line(answer_file(directory, request.sm),
             failure.empty() ? passed_answer : printable(failure));
}

}  // namespace warpmeter::capture
