#include "base/temporary_path.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/signals.h"

namespace warpmeter {
namespace {

std::array<std::atomic<const char*>, 16> temporary_paths;
std::atomic<pid_t> owner_of_paths;  // the child of a fork must not remove them

// This runs in a signal handler, so it cannot use readdir or std::filesystem, which allocate.
void remove_with_files(const char* path) {
  if (::unlink(path) == 0) return;
  const FileDescriptor folder(::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0;
       (size = ::syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size; at += reinterpret_cast<dirent64*>(&entries[at])->d_reclen)
      ::unlinkat(folder.get(), &entries[at + offsetof(dirent64, d_name)], 0);
  }
  ::rmdir(path);
}

// Goes through the slots backwards, because a folder has an earlier slot than the temporary paths
// inside it.
void remove_paths_and_terminate(int signal) {
  for (const auto& slot : std::views::reverse(temporary_paths)) {
    const char* path = slot;
    if (path != nullptr && owner_of_paths == ::getpid()) remove_with_files(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_terminating_signals() {
  owner_of_paths = ::getpid();
  struct sigaction action{};
  action.sa_handler = remove_paths_and_terminate;
  action.sa_mask = all_signals();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (terminates_by_default(signal) && has_default_action(signal))
      ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace

TemporaryPath::TemporaryPath(const std::function<Path()>& create) {
  const BlockedSignals until_it_is_listed;
  handle_terminating_signals();
  path_ = create();
  for (auto& slot : temporary_paths) {
    if (const char* free = nullptr; !slot.compare_exchange_strong(free, path_.c_str())) continue;
    slot_ = &slot;
    return;
  }
  remove_with_files(path_.c_str());
  throw Error("too many temporary files are in use at once");
}

TemporaryPath::~TemporaryPath() {
  if (slot_ != nullptr) remove_with_files(path_.c_str());
  keep();
}

void TemporaryPath::keep() {
  if (slot_ != nullptr) *std::exchange(slot_, nullptr) = nullptr;
}

}  // namespace warpmeter
