// Which launches are counted: -k, -s and -c.
#pragma once

#include <mutex>
#include <set>

#include "base/pattern.h"
#include "capture/settings.h"
#include "collector/instrument/launch.h"

namespace warpmeter::instrument {

// Any thread may call it.
class LaunchSelection {
 public:
  explicit LaunchSelection(const capture::Settings& settings);

  [[nodiscard]] bool wants_kernel(const std::string& mangled_name) const;

  // Call it once for each launch of a wanted kernel.
  bool takes(CUcontext context, const Launch& launch);
  // Whether launches like those that it has seen will never be taken again.
  [[nodiscard]] bool is_settled();
  // Lets the next launch of this kernel and shape be taken in this one's place. False under -c.
  bool put_back(CUcontext context, const Launch& launch);

  // For a handle that may now be given to another kernel.
  void forget(CUcontext context, CUfunction function);

 private:
  std::optional<Regex> pattern_;
  capture::NameBase name_base_;
  std::mutex mutex_;  // guards the three below
  std::uint64_t to_skip_;
  std::optional<std::uint64_t> left_;  // none to take the first of each kernel and shape
  std::set<std::pair<CUcontext, Launch>> seen_;
};

}  // namespace warpmeter::instrument
