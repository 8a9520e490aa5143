// A cache of lines that evicts the least recently used of a few.
//
// A real cache chooses its victim within one set, by a hash of the address that is not published.
// This one draws the members of the set at random, which gives the same gradual loss of hits as a
// working set nears the capacity.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "simulation/scatter.h"

namespace warpmeter::simulation {

// `State` is what the cache knows of each line.
template <class State>
class LruCache {
 public:
  // Makes the line the most recent, and adds it if it is absent.
  State& touch(std::uint64_t key) {
    const auto [entry, added] = index_.try_emplace(key, lines_.size());
    if (added) lines_.push_back({.key = key});
    Line& line = lines_[entry->second];
    insertions_ += added ? 1 : 0;
    line.insertions = insertions_;
    line.used_at = ++clock_;
    return line.state;
  }

  // How many other lines have been added since this one was last used. It is 0 if it is absent.
  [[nodiscard]] double age_of(std::uint64_t key) const {
    const auto found = index_.find(key);
    return found != index_.end()
               ? static_cast<double>(insertions_ - lines_[found->second].insertions)
               : 0;
  }

  // The line must be present.
  void evict(std::uint64_t key) { remove(index_.at(key)); }

  // Evicts lines until `capacity` are left, and passes each one's state to `on_eviction`.
  void trim(std::size_t capacity, auto&& on_eviction) {
    while (lines_.size() > capacity) {
      const std::size_t victim = choose_victim();
      on_eviction(lines_[victim].state);
      remove(victim);
    }
  }

  void remove_if(auto&& has_key) {
    for (std::size_t place = lines_.size(); place-- > 0;) {
      if (has_key(lines_[place].key)) remove(place);
    }
  }

 private:
  static constexpr std::size_t ways = 4;  // fitted to an H100

  struct Line {
    std::uint64_t key = 0;
    std::uint64_t used_at = 0;
    std::uint64_t insertions = 0;  // the cache's, when it was last used
    State state{};
  };

  std::size_t random_place() {
    return static_cast<std::size_t>(scatter(draws_++) * static_cast<double>(lines_.size()));
  }

  std::size_t choose_victim() {
    std::size_t victim = random_place();
    for (std::size_t way = 1; way < ways; ++way) {
      const std::size_t other = random_place();
      if (lines_[other].used_at < lines_[victim].used_at) victim = other;
    }
    return victim;
  }

  void remove(std::size_t place) {
    index_[lines_.back().key] = place;
    index_.erase(lines_[place].key);
    lines_[place] = lines_.back();
    lines_.pop_back();
  }

  std::vector<Line> lines_;
  std::unordered_map<std::uint64_t, std::size_t> index_;  // each key's place in `lines_`
  std::uint64_t clock_ = 0;
  std::uint64_t insertions_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace warpmeter::simulation
