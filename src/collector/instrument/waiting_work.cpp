#include "collector/instrument/waiting_work.h"

#include <algorithm>
#include <utility>

namespace warpmeter::instrument {

void WaitingWork::submitting(const StreamKey& queue) {
  const std::scoped_lock lock(mutex_);
  submitting_.push_back(queue);
}

// The stream may belong to another context than the current one, as a green context's does.
WaitingWork::Piece WaitingWork::record_behind(const StreamKey& queue) const {
  Piece piece{queue};
  if (driver_.stream_context(queue.stream, &piece.context) != CUDA_SUCCESS) return {};
  const CurrentContext current(driver_, piece.context);
  if (driver_.create_event(&piece.event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
      driver_.record_event(piece.event, queue.stream) != CUDA_SUCCESS) {
    driver_.destroy_event(std::exchange(piece.event, nullptr));
  }
  return piece;
}

void WaitingWork::submitted(const StreamKey& queue, CUresult result) {
  const RelaxedCapture relaxed(driver_);
  const Piece piece = result == CUDA_SUCCESS ? record_behind(queue) : Piece{};
  const std::scoped_lock lock(mutex_);
  submitting_.erase(std::ranges::find(submitting_, queue));
  lost_track_ |= result == CUDA_SUCCESS && piece.event == nullptr;
  if (piece.event != nullptr) pieces_.push_back(piece);
  // One of those ahead may run for ever, so they take turns to be looked at.
  for (int turn = 0; turn < 2 && pieces_.size() > 1; ++turn) {
    if (!release_if_over(pieces_.front())) pieces_.push_back(pieces_.front());
    pieces_.pop_front();
  }
}

void WaitingWork::lose_track() {
  const std::scoped_lock lock(mutex_);
  lost_track_ = true;
}

// Work that has failed is over too.
bool WaitingWork::release_if_over(const Piece& piece) const {
  if (driver_.query_event(piece.event) == CUDA_ERROR_NOT_READY) return false;
  driver_.destroy_event(piece.event);
  return true;
}

bool WaitingWork::any() { return any_outside({}); }

void WaitingWork::require_none() { require_none_outside({}); }

void WaitingWork::require_none_outside(const StreamKey& queue) {
  if (any_outside(queue))
    throw GpuBusy("earlier work was still running, and might have been waiting for it");
}

bool WaitingWork::any_outside(const StreamKey& queue) {
  const RelaxedCapture relaxed(driver_);
  const std::scoped_lock lock(mutex_);
  for (auto piece = pieces_.begin(); piece != pieces_.end();) {
    if (piece->queue == queue) {
      ++piece;
    } else if (release_if_over(*piece)) {
      piece = pieces_.erase(piece);
    } else {
      return true;
    }
  }
  return lost_track_ || std::ranges::count(submitting_, queue) < std::ssize(submitting_);
}

void WaitingWork::context_ending(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  pieces_.remove_if([&](const Piece& piece) { return piece.context == context; });
}

}  // namespace warpmeter::instrument
