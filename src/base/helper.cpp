#include "base/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"

namespace warpmeter {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Variables& added) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : added) entries.push_back(sformat("{}={}", name, value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  return entries;
}

std::string read_until(int descriptor, Nanos deadline) {
  std::string text;
  std::array<char, 4096> block{};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - monotonic_now());
    pollfd wanted{descriptor, POLLIN, 0};
    if (left.count() <= 0 || ::poll(&wanted, 1, static_cast<int>(left.count())) == 0) return text;
    const ssize_t size = ::read(descriptor, block.data(), block.size());
    if (size <= 0) return text;
    text.append(block.data(), size);
  }
}

}  // namespace

std::string output_of(const std::vector<std::string>& command, const Variables& added,
                      Nanos limit) {
  std::vector<std::string> words = command;
  std::vector<std::string> environment = environment_with(added);
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw SystemError("cannot run", command.front());
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDERR_FILENO);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, words.front().c_str(), &actions, nullptr,
                                     pointers_to(words).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  std::string output = failure == 0 ? read_until(pipe[0], monotonic_now() + limit) : "";
  ::close(pipe[0]);
  if (failure != 0) throw SystemError("cannot run", command.front(), failure);
  ::kill(pid, SIGKILL);
  ::waitpid(pid, nullptr, 0);
  return output;
}

bool start_detached(std::vector<std::string> command) {
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, command.front().c_str(), &actions, &attributes,
                                     pointers_to(command).data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return failure == 0;
}

}  // namespace warpmeter
