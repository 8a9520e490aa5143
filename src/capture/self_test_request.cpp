#include "capture/self_test_request.h"

#include <thread>

#include "base/format.h"
#include "base/private_descriptors.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/handover.h"

namespace warpmeter::capture {
namespace {

constexpr std::string_view permitted = "yes";

Path question_file(const Path& directory, int sm) { return directory / sformat("{}.question", sm); }
Path answer_file(const Path& directory, int sm) { return directory / sformat("{}.answer", sm); }

std::string ask_by_file(const Path& directory, const SelfTestRequest& question, Duration patience) {
  for (const MonotonicTime deadline = monotonic_now() + patience; monotonic_now() < deadline;) {
    // The program may remove the folder, and the question with it, while we wait.
    const Path folder = folder_to_write_in(directory);
    if (const auto line = read_line(answer_file(folder, question.sm))) {
      return *line == permitted ? "" : *line;
    }
    if (!read_line(question_file(folder, question.sm))) {
      write_line(question_file(folder, question.sm),
                 sformat("{} {}", question.driver, question.cupti.native()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return "warpmeter did not run the self-test in time";
}

}  // namespace

std::string request_self_test(const Path& directory, const SelfTestRequest& question,
                              Duration patience) {
  std::string refusal;
  PrivateDescriptorThread().run([&] { refusal = ask_by_file(directory, question, patience); });
  return refusal;
}

std::vector<SelfTestRequest> pending_self_test_requests(const Path& directory) {
  std::vector<SelfTestRequest> questions;
  for (const Path& file : find_paths(directory, "*.question")) {
    const auto sm = static_cast<int>(parse_integer(file.stem().native()).value_or(0));
    const std::string line = read_line(file).value_or("");
    const std::size_t space = line.find(' ');
    if (space != std::string::npos && !read_line(answer_file(directory, sm))) {
      questions.push_back({sm, line.substr(0, space), line.substr(space + 1)});
    }
  }
  return questions;
}

void answer_self_test_request(const Path& directory, const SelfTestRequest& question,
                              const std::string& refusal) {
  write_line(answer_file(directory, question.sm), refusal.empty() ? permitted : printable(refusal));
}

}  // namespace warpmeter::capture
