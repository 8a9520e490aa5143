#include "base/thread.h"

#include "base/signals.h"

namespace warpmeter {

std::thread start_thread_with_signals_blocked(std::function<void()> work) {
  const BlockedSignals inherited_by_the_thread;
  std::thread thread(std::move(work));
  ::pthread_setname_np(thread.native_handle(), "warpmeter");
  return thread;
}

}  // namespace warpmeter
