#include "collector/instrument/backlog.h"

#include <utility>

namespace warpmeter::instrument {

Backlog::Key Backlog::key_of(CUcontext context, const Kernel& kernel, Launch launch) {
  launch.function = nullptr;
  return {context, kernel.name, launch};
}

void Backlog::postpone(CUcontext context, LaunchResult result) {
  Key key = key_of(context, *result.kernel, result.launch);
  const std::scoped_lock lock(mutex_);
  postponed_.insert_or_assign(std::move(key), std::move(result));
}

void Backlog::drop_postponed(CUcontext context, const LaunchResult& successor) {
  const std::scoped_lock lock(mutex_);
  if (!postponed_.empty()) postponed_.erase(key_of(context, *successor.kernel, successor.launch));
}

void Backlog::suspend(CUcontext context, HardwareJob job) {
  Key key = key_of(context, *job.result.kernel, job.result.launch);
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

std::optional<HardwareJob> Backlog::resume(CUcontext context, const Kernel& kernel,
                                           const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  auto job = jobs_.extract(key_of(context, kernel, launch));
  return job ? std::optional(std::move(job.mapped())) : std::nullopt;
}

void Backlog::give_up(HardwareJob job) const {
  LaunchResult& result = job.result;
  result.measured = {sformat(
      "it had too few launches for the {} passes that the metrics need, and could not be replayed: "
      "{}. --replay application runs the program once for each pass",
      job.pass_count, result.rerun_problem)};
  sink_.write(result);
}

void Backlog::finish() {
  std::unique_lock lock(mutex_);
  const auto postponed = std::exchange(postponed_, {});
  auto jobs = std::exchange(jobs_, {});
  lock.unlock();
  for (const auto& [key, result] : postponed) sink_.write(result);
  for (auto& [key, job] : jobs) give_up(std::move(job));
}

}  // namespace warpmeter::instrument
