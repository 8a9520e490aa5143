#include "collector/instrument/hardware_passes.h"

#include <utility>

namespace warpmeter::instrument {

void HardwarePasses::open(LaunchResult& result) {
  job_ = {.result = result, .pass_count = gpu_.hardware_counters.pass_count(context_)};
  own_result_ = &result;
}

void HardwarePasses::resume(HardwareJob job) {
  job_ = std::move(job);
  if (job_->passes.next > 0) ++job_->launches;
}

bool HardwarePasses::start_pass() {
  if (!job_) return false;
  if (const auto problem =
          problem_of([&] { gpu_.hardware_counters.start(context_, job_->passes); })) {
    fail(*problem);
    return false;
  }
  counters_ = Counters::measuring;
  return true;
}

void HardwarePasses::end_pass() {
  if (counters_ != Counters::measuring) return;
  counters_ = Counters::held;
  if (const auto problem = problem_of([&] { gpu_.hardware_counters.stop(context_, job_->passes); }))
    fail(*problem);
}

void HardwarePasses::fail(std::string problem) {
  if (!job_) return;
  release_counters();
  deliver({std::move(problem)});
  job_.reset();
}

void HardwarePasses::conclude() {
  if (!job_) return;
  release_counters();
  if (job_->passes.complete) {
    HardwareResult measured{.launches = job_->launches};
    const auto evaluate = [&] { measured.values = gpu_.hardware_counters.evaluate(job_->passes); };
    measured.problem = problem_of(evaluate).value_or("");
    deliver(std::move(measured));
    if (!gpu_.process.earlier_runs) job_.reset();
  } else if (!gpu_.process.earlier_runs) {
    job_->result.rerun_problem = result().rerun_problem;
    gpu_.process.backlog.suspend(context_, std::move(*job_));
    job_.reset();
  }
}

void HardwarePasses::deliver(HardwareResult measured) {
  result().measured = std::move(measured);
  if (own_result_ == nullptr) gpu_.process.sink.write(job_->result);
}

void HardwarePasses::release_counters() {
  if (std::exchange(counters_, Counters::released) != Counters::released)
    gpu_.hardware_counters.release();
}

}  // namespace warpmeter::instrument
