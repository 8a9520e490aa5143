// A recording that makes one report of the whole run. If its capture windows end long before the
// program does, the report is written then too.
#pragma once

#include "run/live_run.h"
#include "run/recording.h"
#include "run/report_job.h"

namespace warpmeter::run {

class WholeRun final : public LiveRun {
 public:
  // `control` is null if no command can control the recording.
  WholeRun(const RunOptions& options, const OutputName& output, ControlServer* control,
           const Presenter& present);

  [[nodiscard]] const Path& directory() const override { return recording_.directory(); }
  void keep_captures() override { recording_.keep_captures(); }
  bool poll() override;
  [[nodiscard]] bool others_recording() const override { return recording_.others_recording(); }
  [[nodiscard]] std::uint64_t windows_closed() const override;
  [[nodiscard]] SessionStatus::State state() const override;
  void handle(Client client) override;
  void add(const capture::Record& record) override { recording_.add(record); }

  // Waits for an early report. No other is begun after this.
  void note_program_ended();
  void discard() { recording_.discard(); }
  // Writes and presents the report. `has_orphans` tells whether processes are still running.
  // Returns false if hardware counters were required, and measured nothing.
  bool finish(const RunEnd& end, bool has_orphans);

 private:
  struct EarlyReport {
    Path path;
    std::int64_t modified_ns = 0;
  };

  [[nodiscard]] bool is_last_window_over() const;
  void begin_early_report_if_due();
  void conclude_early_report();
  // Returns the name under which the early report is replaced, unless another file has taken it.
  [[nodiscard]] OutputName next_output() const;
  std::optional<Path> write_report(const RunEnd& end, bool has_orphans);

  const RunOptions& options_;
  const OutputName& output_;
  ControlServer* const control_;
  const Presenter& present_;
  Recording recording_;

  bool reports_early_;
  bool was_stopped_ = false;
  std::optional<Client> stopping_client_;
  std::optional<MonotonicTime> all_closed_since_;
  MonotonicTime next_early_report_;
  std::optional<ReportJob> job_;
  MonotonicTime job_started_;
  std::uint64_t windows_in_job_ = 0;
  bool job_is_last_ = false;
  std::optional<EarlyReport> early_report_;
  std::optional<std::uint64_t> windows_presented_;
};

}  // namespace warpmeter::run
