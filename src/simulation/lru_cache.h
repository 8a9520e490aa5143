// A fully associative cache of lines that evicts the least recently used one.
#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

namespace warpmeter::simulation {

// `State` is what the cache knows of each line.
template <class State>
class LruCache {
 public:
  struct Line {
    std::uint64_t key = 0;
    State state{};
  };

  // Makes the line the most recent, and adds it if it is absent.
  State& touch(std::uint64_t key) {
    const auto [entry, added] = index_.try_emplace(key);
    if (added) {
      entry->second = lines_.insert(lines_.begin(), {key});
    } else {
      lines_.splice(lines_.begin(), lines_, entry->second);
    }
    return entry->second->state;
  }

  // Evicts lines until `capacity` are left, and passes each one's state to `on_eviction`.
  void trim(std::size_t capacity, auto&& on_eviction) {
    for (; lines_.size() > capacity; lines_.pop_back()) {
      on_eviction(lines_.back().state);
      index_.erase(lines_.back().key);
    }
  }

  void remove_if(auto&& has_key) {
    lines_.remove_if(
        [&](const Line& line) { return has_key(line.key) && index_.erase(line.key) > 0; });
  }

 private:
  std::list<Line> lines_;  // the most recent first
  std::unordered_map<std::uint64_t, typename std::list<Line>::iterator> index_;
};

}  // namespace warpmeter::simulation
