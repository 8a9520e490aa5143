// Reads the collectives of a PyTorch trace from its record_param_comms operators.
#pragma once

#include "readers/report_builder.h"
#include "readers/trace_events.h"

namespace warpmeter::readers {

class TorchCollectives {
 public:
  explicit TorchCollectives(ReportBuilder& out) : out_(out) {}

  // Both ignore an event that is not a collective's.
  void add_operator(ThreadId thread, Instant time, std::string_view name, const Fields& args);
  void add_kernel(std::string_view name, const Fields& args);

  // Adds the collectives to the report. `job_rank` is the trace's rank in the whole job.
  void finish(std::optional<std::uint32_t> job_rank);

 private:
  struct Call {
    Collective collective;
    std::optional<std::int64_t> external_id;
    // The job's ranks that are in the group, if they are evenly spaced.
    std::optional<std::int64_t> first_member;
    std::int64_t member_stride = 0;
  };

  ReportBuilder& out_;
  std::vector<Call> calls_;
  // The correlation of each operator's kernel, or 0 if it has several.
  std::unordered_map<std::int64_t, std::uint32_t> kernels_;
};

}  // namespace warpmeter::readers
