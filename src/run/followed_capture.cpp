#include "run/followed_capture.h"

#include <unistd.h>

#include "model/gpu_faults.h"

namespace warpmeter::run {

void FollowedCapture::apply(const capture::Record& record) {
  if (const auto* process = std::get_if<Process>(&record)) state_.process = *process;
  if (const auto* checkpoint = std::get_if<Checkpoint>(&record))
    state_.checkpoint = checkpoint->time;
  if (const auto* stall = std::get_if<Stall>(&record))
    state_.stall = stall->ended ? std::nullopt : std::optional(*stall);
  if (std::holds_alternative<CudaUse>(record)) state_.used_cuda = true;
  if (std::holds_alternative<ProcessEnd>(record)) state_.exited_cleanly = true;
  if (const auto* call = std::get_if<UnfinishedCall>(&record))
    state_.has_faulted = state_.has_faulted || is_gpu_fault(call->result.value_or(0));
  if (const auto* edge = std::get_if<WindowEdge>(&record)) {
    if (edge->opened) {
      windows.push_back({edge->time, latest_instant});
    } else {
      ++state_.windows_closed;
      if (!windows.empty()) windows.back().end = edge->time;
    }
  }
}

// A writer takes its lock before it writes, so a file that has data and no lock is complete.
void FollowedCapture::update(Instant now, bool locks_work) {
  if (!state_.is_running) return;
  const bool is_abandoned = locks_work && file().size() > 0 && !file().locked_by_another();
  for (capture::Chunk chunk; reader_.next(chunk, capture::Reader::Mode::growing);) {
    for (const capture::Record& record : chunk.records) apply(record);
  }
  state_.is_running = !is_abandoned && !state_.exited_cleanly;
  state_.last_seen = now;
}

bool FollowedCapture::has_written(Instant time) const {
  const bool records_events = state_.used_cuda || state_.windows_closed > 0 || !windows.empty();
  return !state_.is_running || !records_events || state_.checkpoint >= time;
}

Interval FollowedCapture::written(std::map<Instant, File>::const_iterator segment) const {
  const auto next = std::next(segment);
  return {segment->first, next != segments_.end() ? next->first : state_.last_seen};
}

CapturePart FollowedCapture::excerpt(Interval time, Instant now) const {
  CapturePart part{file().duplicate(), {.time = time}};
  if (state_.is_running) part.excerpt.read_until = now;
  for (auto segment = segments_.begin(); segment != segments_.end(); ++segment) {
    if (written(segment).end >= time.start)
      part.excerpt.segments.push_back(segment->second.duplicate());
  }
  return part;
}

void FollowedCapture::delete_segments(const std::function<bool(Interval)>& is_wanted) {
  for (auto segment = segments_.begin(); segment != segments_.end();) {
    const File& file = segment->second;
    const bool is_last = std::next(segment) == segments_.end();
    if (is_wanted(written(segment)) ||
        (is_last && state_.is_running && (file.size() == 0 || file.locked_by_another()))) {
      ++segment;
      continue;
    }
    ::unlink(file.path().c_str());
    segment = segments_.erase(segment);
  }
}

void FollowedCapture::delete_files() {
  delete_segments([](Interval) { return false; });
  ::unlink(file().path().c_str());
}

}  // namespace warpmeter::run
