// Takes its descriptors back while it is being recorded, as a daemon does, and checks that its own
// files come to no harm. It makes an NVTX mark before that and one after. Its argument says how:
//
//   close     closes each descriptor from 3 up, and opens files
//   dup2      puts its files over them
//   standard  closes 0, 1 and 2 before it first uses NVTX, and expects to get those numbers back
//   churn     closes and reopens its files without pause, with a mark each time
//
// With a second argument it waits three seconds before the last mark. The exit status is 0, or says
// which check failed.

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
  for (int number = first; number < descriptor_limit; ++number) close(number);
  for (int number = first; number < descriptor_limit; ++number) {
    if (open_own_file() != number) _exit(wrong_number);
  }
}

void check_in_child_of_fork() {
  if (fork() == 0) {
    for (int number = 3; number < descriptor_limit; ++number) {
      if (fcntl(number, F_GETFD) < 0) _exit(1);
    }
    _exit(0);
  }
  if (int status = 0; wait(&status) < 0 || status != 0) _exit(closed_in_child);
}

// A thread that `step` starts must not keep a copy of the pipe. Its ends get high numbers, so that
// the low ones stay free meanwhile.
void check_pipe_ends(void (*step)()) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_NONBLOCK) != 0) _exit(pipe_held);
  for (int& end : ends) close(std::exchange(end, fcntl(end, F_DUPFD, descriptor_limit)));
  step();
  close(ends[1]);
  if (pollfd reader{ends[0], POLLIN, 0}; poll(&reader, 1, 20'000) != 1) _exit(pipe_held);
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string way = words[1];
  for (int number = way == "standard" ? 0 : 3; number < descriptor_limit; ++number) close(number);
  check_pipe_ends([] { nvtxMarkA("before"); });
  std::this_thread::sleep_for(several_flushes);
  if (way == "standard") {
    for (int number = 0; number < 3; ++number) {
      if (open_own_file() != number) return wrong_number;
    }
  }
  if (way == "dup2") {
    const int file = open_own_file();
    for (int number = 3; number < descriptor_limit; ++number) dup2(file, number);
  } else {
    reopen_from(3);
  }
  const auto end = std::chrono::steady_clock::now() + several_flushes;
  while (way == "churn" && std::chrono::steady_clock::now() < end) {
    nvtxMarkA("churn");
    reopen_from(3);
  }
  check_in_child_of_fork();
  std::this_thread::sleep_for(words[2] == nullptr ? several_flushes : 3s);
  nvtxMarkA("after");
  std::this_thread::sleep_for(several_flushes);
  struct stat status{};
  return stat("own-file", &status) == 0 && status.st_size == 0 ? 0 : file_written;
}
