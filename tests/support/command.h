// Runs the built warpmeter as a user would: from a shell.
#pragma once

#include "base/environment.h"
#include "support/scratch.h"

#define SKIP_WITHOUT_COUNTERS() \
  if (WARPMETER_COUNTERS == 0) GTEST_SKIP() << "Built with headers from before CUDA 12.6."

namespace warpmeter::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// Ends a command that prints /proc/self/status, to hide signal 33. It is glibc's own: make leaves
// it ignored, and any process that starts a thread handles it.
inline constexpr const char* without_glibcs_signal = R"( | sed -E 's/^(SigIgn:.{8})1/\10/')";

// Commands find `warpmeter` and `actor` (see actor/actor.cpp) on their path, and get the stand-ins.
class WithFakes : public InScratch {
 protected:
  WithFakes();

  // In the test's folder, with no terminal.
  Outcome shell(const std::string& script);
  // With a terminal of this width for both streams, which come back as `out`. Printing the line
  // "press-ctrl-c" has that key pressed.
  Outcome on_terminal(const std::string& script, int width);

  // `warpmeter run OPTIONS actor STEPS`, which must succeed.
  Outcome record(const std::string& steps, const std::string& options = {});
  // Some columns of one of a file's reports, in the form that `query` gives.
  std::string stats(const std::string& report, const std::vector<std::string>& columns,
                    const std::string& file = "report1.wmrep");
  // The same, of the table that `warpmeter ARGUMENTS --format csv` prints.
  std::string columns_of(const std::string& arguments, const std::vector<std::string>& columns);
  // The causes of its notices.
  [[nodiscard]] std::string causes() const;

  Environment variables;

 private:
  Outcome execute(const std::string& script, int out, int err, int terminal = -1);
};

// The same, but on the real GPU if WARPMETER_TEST_GPU is set. Skips if there is none.
class OnAnyGpu : public WithFakes {
 protected:
  void SetUp() override;
  static bool real() { return get_nonempty_variable("WARPMETER_TEST_GPU").has_value(); }
};

}  // namespace warpmeter::test
