// Runs other programs that we need, without a shell. They are looked for on the path.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/environment.h"

namespace warpmeter {

// An argv or envp, as exec and posix_spawn take them. It points into `words`.
std::vector<char*> to_argv(std::vector<std::string>& words);

// A program whose input and output are pipes of ours. It is in a session of its own, so the
// terminal's signals pass it by, and it is killed with this object.
class Subprocess {
 public:
  // Throws SystemError if it cannot be started.
  // An empty variable is taken out of its environment.
  Subprocess(std::vector<std::string> command, const Environment& added);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // From both of its streams, until they end, `limit` has passed, or it has printed `enough`.
  [[nodiscard]] std::string read(Duration limit, std::string_view enough = {}) const;
  void close_input();

 private:
  pid_t pid_ = 0;
  int input_ = -1;
  int output_ = -1;
};

// Both of its streams. It is killed after `limit`. Throws SystemError if it cannot be started.
std::string output_of(const std::vector<std::string>& command, const Environment& added,
                      Duration limit);

// Starts a program that may outlive us, with none of our streams. False if it cannot be started.
bool start_detached(std::vector<std::string> command);

}  // namespace warpmeter
