#include "collector/instrument/backlog.h"

#include <utility>

namespace warpmeter::instrument {

Backlog::Key Backlog::key_of(CUcontext context, const Kernel& kernel, Launch launch) {
  launch.function = nullptr;
  return {context, kernel.name, launch};
}

void Backlog::postpone(CUcontext context, LaunchResult outcome) {
  Key key = key_of(context, *outcome.kernel, outcome.launch);
  const std::scoped_lock lock(mutex_);
  postponed_.insert_or_assign(std::move(key), std::move(outcome));
}

void Backlog::drop_postponed(CUcontext context, const LaunchResult& successor) {
  const std::scoped_lock lock(mutex_);
  if (!postponed_.empty()) postponed_.erase(key_of(context, *successor.kernel, successor.launch));
}

void Backlog::suspend(CUcontext context, MeasuringJob job) {
  Key key = key_of(context, *job.outcome.kernel, job.outcome.launch);
  std::unique_lock lock(mutex_);
  auto displaced = jobs_.extract(key);
  jobs_.emplace(std::move(key), std::move(job));
  lock.unlock();
  if (displaced) give_up(std::move(displaced.mapped()));
}

bool Backlog::has_job(CUcontext context, const Kernel& kernel, const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  return !jobs_.empty() && jobs_.contains(key_of(context, kernel, launch));
}

std::optional<MeasuringJob> Backlog::resume(CUcontext context, const Kernel& kernel,
                                            const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  auto job = jobs_.extract(key_of(context, kernel, launch));
  return job ? std::optional(std::move(job.mapped())) : std::nullopt;
}

void Backlog::give_up(MeasuringJob job) const {
  LaunchResult& outcome = job.outcome;
  outcome.measured = {sformat(
      "it had too few launches for the {} passes that the metrics need, and could not be run "
      "again: {}. --replay application runs the program again instead",
      job.pass_count, outcome.rerun_problem)};
  sink_.write(outcome);
}

void Backlog::finish() {
  std::unique_lock lock(mutex_);
  const auto postponed = std::exchange(postponed_, {});
  auto jobs = std::exchange(jobs_, {});
  lock.unlock();
  for (const auto& [key, outcome] : postponed) sink_.write(outcome);
  for (auto& [key, job] : jobs) give_up(std::move(job));
}

}  // namespace warpmeter::instrument
