// Closes or replaces its file descriptors while it is being recorded, as a daemon does, and checks
// that the collector leaves its files alone. It emits an NVTX mark before and after. The first
// argument selects the mode:
//
//   close     closes each descriptor from 3 up, and opens files
//   dup2      replaces those descriptors with dup2
//   standard  closes 0, 1 and 2 before it first uses NVTX, and expects to get those numbers back
//   churn     closes and reopens its files in a loop, with a mark each time
//
// With a second argument it waits three seconds before the last mark. The exit status is 0, or the
// Failure that occurred.

#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;

enum Failure : std::uint8_t { wrong_number = 10, file_written, closed_in_child, pipe_held };

constexpr int descriptor_limit = 16;
// The collector writes ten times a second.
constexpr auto several_flushes = 400ms;

int open_own_file() { return open("own-file", O_RDWR | O_CREAT, 0600); }

void reopen_from(int first) {
  for (int descriptor = first; descriptor < descriptor_limit; ++descriptor) close(descriptor);
  for (int descriptor = first; descriptor < descriptor_limit; ++descriptor) {
    if (open_own_file() != descriptor) _exit(wrong_number);
  }
}

void check_in_child_of_fork() {
  if (fork() == 0) {
    for (int descriptor = 3; descriptor < descriptor_limit; ++descriptor) {
      if (fcntl(descriptor, F_GETFD) < 0) _exit(1);
    }
    _exit(0);
  }
  if (int status = 0; wait(&status) < 0 || status != 0) _exit(closed_in_child);
}

// Checks that a thread started by `step` keeps no copy of a pipe's write end. The pipe is moved to
// high descriptors, so that the low descriptors stay free meanwhile.
void check_pipe_ends(void (*step)()) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK) != 0) _exit(pipe_held);
  for (int& end : ends) close(std::exchange(end, fcntl(end, F_DUPFD, descriptor_limit)));
  step();
  close(ends[1]);
  if (pollfd reader{ends[0], POLLIN, 0}; poll(&reader, 1, 20'000) != 1) _exit(pipe_held);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  for (int descriptor = mode == "standard" ? 0 : 3; descriptor < descriptor_limit; ++descriptor)
    close(descriptor);
  check_pipe_ends([] { nvtxMarkA("before"); });
  std::this_thread::sleep_for(several_flushes);
  if (mode == "standard") {
    for (int descriptor = 0; descriptor < 3; ++descriptor) {
      if (open_own_file() != descriptor) return wrong_number;
    }
  }
  if (mode == "dup2") {
    const int file = open_own_file();
    for (int descriptor = 3; descriptor < descriptor_limit; ++descriptor) dup2(file, descriptor);
  } else {
    reopen_from(3);
  }
  const auto end = std::chrono::steady_clock::now() + several_flushes;
  while (mode == "churn" && std::chrono::steady_clock::now() < end) {
    nvtxMarkA("churn");
    reopen_from(3);
  }
  check_in_child_of_fork();
  std::this_thread::sleep_for(argv[2] == nullptr ? several_flushes : 3s);
  nvtxMarkA("after");
  std::this_thread::sleep_for(several_flushes);
  struct stat status{};
  return stat("own-file", &status) == 0 && status.st_size == 0 ? 0 : file_written;
}
