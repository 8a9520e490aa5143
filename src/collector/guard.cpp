#include "collector/guard.h"

#include <array>
#include <atomic>

namespace warpmeter::collector {
namespace {

// The slots are static, because the failure may be that memory has run out.
struct FailureSlot {
  std::atomic<bool> claimed = false;
  std::atomic<bool> written = false;
  bool taken = false;
  std::array<char, 400> message{};
};

std::array<FailureSlot, 5> failure_slots;

}  // namespace

void note_failure(std::string_view message) noexcept {
  message = message.substr(0, failure_slots.front().message.size() - 1);
  for (FailureSlot& slot : failure_slots) {
    if (slot.written && message == slot.message.data()) return;
    if (slot.claimed.exchange(true)) continue;
    message.copy(slot.message.data(), message.size());
    slot.written = true;
    return;
  }
}

std::vector<std::string> take_failures() {
  std::vector<std::string> messages;
  for (FailureSlot& slot : failure_slots) {
    if (!slot.written || slot.taken) continue;
    messages.emplace_back(slot.message.data());
    slot.taken = true;
  }
  return messages;
}

}  // namespace warpmeter::collector
