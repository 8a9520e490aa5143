#include "collector/instrument/selection.h"

#include "model/names.h"

namespace warpmeter::instrument {

LaunchSelection::LaunchSelection(const capture::Settings& settings)
    : name_base_(settings.name_base), to_skip_(settings.launch_skip), left_(settings.launch_count) {
  if (!settings.kernel_pattern.empty()) pattern_.emplace(settings.kernel_pattern);
}

bool LaunchSelection::wants_kernel(const std::string& mangled_name) const {
  if (!pattern_) return true;
  const std::string name = demangle(mangled_name);
  using enum capture::NameBase;
  const auto matches = [&](capture::NameBase base, const std::string& text) {
    return (name_base_ == any || name_base_ == base) && pattern_->search(text);
  };
  return matches(function, base_name(name)) || matches(demangled, name) ||
         matches(mangled, mangled_name);
}

bool LaunchSelection::takes(CUcontext context, const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  if (to_skip_ > 0) {
    --to_skip_;
    return false;
  }
  if (!left_) return seen_.insert({context, launch}).second;
  if (*left_ == 0) return false;
  --*left_;
  return true;
}

bool LaunchSelection::is_settled() {
  const std::scoped_lock lock(mutex_);
  return left_ ? *left_ == 0 : to_skip_ == 0;
}

bool LaunchSelection::put_back(CUcontext context, const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  return seen_.erase({context, launch}) > 0;
}

void LaunchSelection::forget(CUcontext context, CUfunction function) {
  const std::scoped_lock lock(mutex_);
  auto entry = seen_.lower_bound({context, Launch{function}});
  while (entry != seen_.end() && entry->first == context && entry->second.function == function) {
    entry = seen_.erase(entry);
  }
}

}  // namespace warpmeter::instrument
