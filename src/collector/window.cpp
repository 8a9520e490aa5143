#include "collector/window.h"

#include <algorithm>

#include "base/text.h"

namespace warpmeter::collector {

using capture::Trigger;

Window::Window(capture::Settings settings) : settings_(std::move(settings)) {
  if (settings_.trigger == Trigger::nvtx) triggers_ = split(settings_.nvtx_ranges, '\n');
  update();
}

void Window::set_observer(Observer observer) {
  const std::scoped_lock lock(mutex_);
  if (open_) observer(true);
  observer_ = std::move(observer);
}

void Window::with_state_locked(const Observer& work) {
  const std::scoped_lock lock(mutex_);
  work(open_);
}

Duration Window::tick() {
  const std::scoped_lock lock(mutex_);
  const Duration until_start = settings_.origin + settings_.delay - monotonic_now();
  update();
  if (until_start > Duration{}) return until_start;
  const Duration until_end = until_start + settings_.duration.value_or(Duration{});
  return until_end > Duration{} ? until_end : Duration::max();
}

void Window::set_profiler_started(bool started) {
  const std::scoped_lock lock(mutex_);
  set_depth(started ? 1 : 0);
}

bool Window::is_trigger(std::string_view domain, std::string_view text) const {
  return std::ranges::any_of(triggers_, [&](std::string_view trigger) {
    if (!trigger.starts_with(text)) return false;
    trigger.remove_prefix(text.size());
    return trigger.empty() || trigger == "@*" || (trigger[0] == '@' && trigger.substr(1) == domain);
  });
}

void Window::enter_range() {
  const std::scoped_lock lock(mutex_);
  set_depth(depth_ + 1);
}

void Window::leave_range() {
  const std::scoped_lock lock(mutex_);
  if (depth_ > 0) set_depth(depth_ - 1);
}

void Window::set_depth(int depth) {
  depth_ = depth;
  if (depth == 0 && open_ && settings_.first_window_only) closed_permanently_ = true;
  update();
}

void Window::update() {
  const Duration elapsed = monotonic_now() - settings_.origin - settings_.delay;
  const bool in_time =
      elapsed >= Duration{} && elapsed < settings_.duration.value_or(Duration::max());
  const bool open =
      in_time && !closed_permanently_ && (settings_.trigger == Trigger::none || depth_ > 0);
  if (open_.exchange(open) != open && observer_) observer_(open);
}

}  // namespace warpmeter::collector
