// Fixtures that run the built warpmeter from a shell, as a user would.
#pragma once

#include "base/environment.h"
#include "support/scratch.h"

#define SKIP_WITHOUT_COUNTERS() \
  if (WARPMETER_COUNTERS == 0) GTEST_SKIP() << "Built with headers from before CUDA 12.6."

namespace warpmeter::test {

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;
};

// Append this to a command that prints /proc/self/status, to mask out signal 33. glibc uses that
// signal internally: make leaves it ignored, and any process that starts a thread handles it.
inline constexpr const char* without_glibcs_signal = R"( | sed -E 's/^(SigIgn:.{8})1/\10/')";

// Commands find `warpmeter` and `actor` (programs/actor/actor.cpp) on their PATH, and load the fake
// libcuda, CUPTI and NVML.
class WithFakes : public InScratch {
 protected:
  WithFakes();

  // Runs a bash script in the test's scratch folder, with no terminal.
  CommandResult shell(const std::string& script);
  // Runs a script with stdout and stderr on a terminal of this width, and returns both in `out`. If
  // the script prints the line "press-ctrl-c", Ctrl-C is typed.
  CommandResult on_terminal(const std::string& script, int width);

  // Runs `warpmeter run OPTIONS actor STEPS`, and expects it to succeed.
  CommandResult record(const std::string& steps, const std::string& options = {});
  // Returns these columns of `warpmeter stats FILE -r REPORT`, formatted as `query` formats rows.
  std::string stats(const std::string& report, const std::vector<std::string>& columns,
                    const std::string& file = "report1.wmrep");
  // Like `stats`, for the table that `warpmeter ARGUMENTS --format csv` prints.
  std::string columns_of(const std::string& arguments, const std::vector<std::string>& columns);
  // Returns the distinct causes of the notices in report1.wmrep, sorted, one on each line.
  [[nodiscard]] std::string causes() const;

  Environment variables;

 private:
  CommandResult execute(const std::string& script, int out, int err, int terminal = -1);
};

// Like WithFakes, but uses the real GPU if WARPMETER_TEST_GPU is set. The test is then skipped if
// the machine has no GPU.
class OnAnyGpu : public WithFakes {
 protected:
  void SetUp() override;
  static bool real() { return get_nonempty_variable("WARPMETER_TEST_GPU").has_value(); }
};

}  // namespace warpmeter::test
