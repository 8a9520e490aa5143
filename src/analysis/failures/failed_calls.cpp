#include "analysis/failures/failed_calls.h"

#include <algorithm>
#include <map>

#include "analysis/failures/cuda_errors.h"
#include "model/names.h"

namespace warpmeter::analysis {

std::vector<FailedCalls> failed_calls(const report::Profile& profile) {
  std::map<std::tuple<ProcessId, std::string_view, std::uint32_t>, FailedCalls> groups;
  profile.each<ApiCall>([&](const ApiCall& call) {
    if (call.result == 0) return;
    const std::string_view name = call_name(profile.text(call.name));
    if (is_expected_result(name, call.result)) return;
    const ProcessId process = profile[call.thread].process;
    FailedCalls& group =
        groups.try_emplace({process, name, call.result}, FailedCalls{process, 0, call, call})
            .first->second;
    ++group.count;
    if (call.end() < group.first.end()) group.first = call;
    if (call.end() > group.last.end()) group.last = call;
  });
  std::vector<FailedCalls> all;
  all.reserve(groups.size());
  for (const auto& [key, group] : groups) all.push_back(group);
  std::ranges::stable_sort(all, {}, [](const FailedCalls& group) { return group.first.end(); });
  return all;
}

}  // namespace warpmeter::analysis
