// How a process asks `warpmeter run` whether it may count on a GPU, by files in the captures
// folder. The self-test needs that process's CUPTI, but must not be its child, which it might
// notice.
#pragma once

#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace warpmeter::capture {

struct SelfTestRequest {
  int sm = 0;
  std::string driver;  // differs between any two builds
  Path cupti;
};

// Waits for the answer: the reason why not, or nothing.
std::string request_self_test(const Path& directory, const SelfTestRequest& question,
                              Duration patience);

std::vector<SelfTestRequest> pending_self_test_requests(const Path& directory);
void answer_self_test_request(const Path& directory, const SelfTestRequest& question,
                              const std::string& refusal);

}  // namespace warpmeter::capture
