// Decides which of a process's allocations to write: all that were held at some time in a capture
// window, however long before it they were made.
#pragma once

#include <deque>
#include <map>

#include "collector/recorder.h"

namespace warpmeter::collector {

// Hold the recorder's lock around every call. Records may come some time after their events.
class MemoryLedger {
 public:
  MemoryLedger(Recorder& recorder, const capture::Settings& settings)
      : recorder_(recorder), forgets_between_windows_(settings.is_dormant_between_windows()) {}

  void note_window(bool open, Instant time);

  // `context` is CUPTI's id of the context whose end frees the memory, or 0.
  void add(const Allocation& allocation, std::uint32_t context = 0);
  void add(const TensorAllocation& tensor);
  void add(const PoolSize& size);
  // CUPTI has no records of the memory that goes with a context.
  void end_context(std::uint32_t context, Instant time) { ended_contexts_[context] = time; }

  // Writes the allocations that were made before a window that has since opened.
  void write_held(Instant now);
  // Writes again all that is held, at the start of a segment.
  void repeat_held();

 private:
  template <class Row>
  struct Held {
    Row row;
    bool is_written = false;
    std::uint32_t context = 0;
  };
  // By device and address. Only the reserves for graphs share an address.
  template <class Row>
  using HeldByAddress = std::multimap<std::pair<std::uint32_t, std::uint64_t>, Held<Row>>;

  template <class Row>
  void add_to(HeldByAddress<Row>& held, const Row& row, std::uint32_t context);
  template <class Row>
  void write_if_needed(Held<Row>& held, Instant until);
  void free_ended_contexts(Instant now);
  void for_each_held(auto&& visit);

  Recorder& recorder_;
  const bool forgets_between_windows_;
  std::deque<Interval> windows_;  // the latest few
  bool has_unwritten_ = false;
  HeldByAddress<Allocation> allocations_;
  HeldByAddress<TensorAllocation> tensors_;
  std::map<std::uint64_t, Held<PoolSize>> pools_;
  std::map<std::uint32_t, Instant> ended_contexts_;
};

}  // namespace warpmeter::collector
