// A sort for events, which are usually in order already.
#pragma once

#include <algorithm>

namespace warpmeter {

void sort_by(auto& items, auto key) {
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::sort(items, {}, key);
}

}  // namespace warpmeter
