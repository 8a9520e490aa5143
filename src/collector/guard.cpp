#include "collector/guard.h"

#include <array>
#include <atomic>

namespace warpmeter::collector {
namespace {

// Nothing is allocated, since the fault may be a want of memory.
struct Fault {
  std::atomic<bool> claimed = false;
  std::atomic<bool> written = false;
  bool taken = false;
  std::array<char, 400> text{};
};

std::array<Fault, 5> faults;

}  // namespace

void note_fault(std::string_view problem) noexcept {
  problem = problem.substr(0, faults.front().text.size() - 1);
  for (Fault& fault : faults) {
    if (fault.written && problem == fault.text.data()) return;
    if (fault.claimed.exchange(true)) continue;
    problem.copy(fault.text.data(), problem.size());
    fault.written = true;
    return;
  }
}

std::vector<std::string> take_faults() {
  std::vector<std::string> news;
  for (Fault& fault : faults) {
    if (!fault.written || fault.taken) continue;
    news.emplace_back(fault.text.data());
    fault.taken = true;
  }
  return news;
}

}  // namespace warpmeter::collector
