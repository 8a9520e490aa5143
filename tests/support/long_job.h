// A fixture for programs that run on while reports are taken.
#pragma once

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {

class LongJob : public OnAnyGpu {
 protected:
  // The actor's steps for a server that launches until the file `end` exists.
  static constexpr const char* serving =
      "launch sync touch=ready until=end [ push=step launch sync pop sleep=5 ]";

  // Runs `command` in the background, with its pid in $run and its output in the file `log`. When
  // the file `ready` exists, it runs `script`. Then it creates `end`, waits for the command, and
  // writes its exit status to the file `status`.
  //
  // The script can call `await TEST...`, which waits up to 30 s for the test to succeed.
  CommandResult beside(const std::string& command, const std::string& script) {
    // This keeps the recordings of other tests out of sight.
    variables["SLURM_JOB_ID"] = at(".").parent_path().filename();
    return shell(
        "await() { for _ in {1..600}; do \"$@\" && return; sleep 0.05; done; echo timeout; false; "
        "}; " +
        command + " >log 2>&1 & run=$!; await test -e ready && { " + script +
        "\n}; status=$?; touch end; wait $run; echo $? >status; exit $status");
  }

  CommandResult beside_server(const std::string& options, const std::string& script) {
    return beside("warpmeter run " + options + " actor " + serving, script);
  }

  [[nodiscard]] std::int64_t number(const std::string& sql, const Path& report) const {
    return std::stoll(query(sql, report));
  }

  // Expects kernels that all have their times and their calls, and no notice. A call that is in
  // progress as the window opens or closes has no record.
  void expect_whole(const Path& report) const {
    EXPECT_GT(number("SELECT count(*) FROM kernels", report), 0) << report;
    EXPECT_EQ(query("SELECT count(*) - count(duration) FROM kernels", report), "0") << report;
    EXPECT_EQ(query("WITH launches AS (SELECT correlation, process FROM kernels JOIN streams ON id "
                    "= stream), "
                    "edges AS (SELECT process, min(correlation) AS first, max(correlation) AS last "
                    "FROM launches GROUP BY 1) "
                    "SELECT count(*) FROM launches JOIN edges USING (process) WHERE correlation "
                    "NOT IN (first, last) "
                    "AND correlation NOT IN (SELECT correlation FROM calls)",
                    report),
              "0")
        << report;
    EXPECT_EQ(query("SELECT cause, detail FROM notices", report), "") << report;
    EXPECT_EQ(query("SELECT DISTINCT name != '' FROM devices", report), "1") << report;
  }
};

}  // namespace warpmeter::test
