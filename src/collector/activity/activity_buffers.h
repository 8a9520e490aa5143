// Owns the buffers that CUPTI writes activity records into, and reads those it has not returned.
//
// CUPTI keeps a buffer, and all later ones, until every kernel in it has finished. If a kernel
// hangs and the process is killed, the records before that kernel would be lost too. A forced flush
// does not help, because it discards the timestamps of kernels that are still running. So overdue
// buffers are read in place.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "collector/activity/activity.h"

namespace warpmeter::collector {

// A buffer is outstanding from `request` until `complete`.
class ActivityBuffers {
 public:
  // Receives each record once when it is finished, and at most once before that as unfinished.
  using Consumer = std::function<void(std::span<const Activity>)>;

  ActivityBuffers(const nvidia::Cupti& cupti, Consumer consumer)
      : cupti_(cupti), consumer_(std::move(consumer)) {}

  // Returns an empty span if memory has run out.
  std::span<std::uint8_t> request();
  void complete(std::uint8_t* memory, std::size_t valid_size);

  // Reads the new records in buffers that have been outstanding for at least `age`.
  void read_outstanding(Duration age);
  // Whether unfinished work has been seen in an outstanding buffer.
  [[nodiscard]] bool any_unfinished();
  // When the oldest outstanding buffer was requested.
  [[nodiscard]] std::optional<MonotonicTime> oldest_request();
  [[nodiscard]] bool is_outstanding(const std::uint8_t* memory);

 private:
  struct Buffer {
    std::uint8_t* memory = nullptr;
    MonotonicTime requested;
    std::size_t read_up_to = 0;
    std::set<std::size_t> unfinished;  // the offsets of records that were last seen unfinished

    // Notes the state of the record at `offset`. Returns true if the record is new or has just
    // finished, and so must go to the consumer.
    bool mark_seen(std::size_t offset, bool finished);
  };

  static bool may_have_changed(const Buffer& buffer);
  void read_in_place(Buffer& buffer);

  const nvidia::Cupti& cupti_;
  Consumer consumer_;

  // Taken before `lists_mutex_`, and held while the consumer runs. `request` never waits for it,
  // because CUPTI may call that on one of the program's threads in the middle of a launch.
  std::mutex read_mutex_;
  std::vector<std::uint8_t> copy_;
  std::mutex lists_mutex_;
  std::list<Buffer> outstanding_;
  std::vector<std::uint8_t*> spare_;
};

}  // namespace warpmeter::collector
