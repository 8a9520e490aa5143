#include "base/thread.h"

#include <csignal>

namespace warpmeter {

std::thread start_deaf_thread(std::function<void()> work) {
  struct Mask {
    sigset_t previous{};
    Mask() {
      sigset_t all{};
      sigfillset(&all);
      ::pthread_sigmask(SIG_SETMASK, &all, &previous);
    }
    ~Mask() { ::pthread_sigmask(SIG_SETMASK, &previous, nullptr); }
  } const mask;
  std::thread thread(std::move(work));
  ::pthread_setname_np(thread.native_handle(), "warpmeter");
  return thread;
}

}  // namespace warpmeter
