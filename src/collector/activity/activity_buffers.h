// The buffers that CUPTI writes its records into, and a way to read those it will not hand back.
//
// CUPTI keeps a buffer, and all later ones, until every kernel in it has finished. One hung kernel
// would so take the work before it down with the process. A forced flush is no cure, since it gives
// up the times of kernels that are still running. So buffers that stay out are read where they lie.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "base/clock.h"
#include "nvidia/cupti.h"

namespace warpmeter::collector {

struct Activity {
  const CUpti_Activity* record = nullptr;
  bool finished = true;
};

// Kernels are of the second kind during a pass of the hardware counters.
inline bool is_kernel(std::uint32_t kind) {
  return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL;
}

class ActivityBuffers {
 public:
  // Gets each record once when it is finished, and before that perhaps once as unfinished.
  using Consumer = std::function<void(std::span<const Activity>)>;

  ActivityBuffers(const nvidia::Cupti& cupti, Consumer consumer)
      : cupti_(cupti), consumer_(std::move(consumer)) {}

  std::span<std::uint8_t> lend();
  void take_back(std::uint8_t* memory, std::size_t used);

  // Reads what is new in the buffers that were lent at least `age` ago.
  void read_lent(Duration age);
  // Whether unfinished work was seen in a buffer that is still out.
  [[nodiscard]] bool any_unfinished();
  // When the oldest buffer that is still out was lent.
  [[nodiscard]] std::optional<MonotonicTime> oldest_loan();
  [[nodiscard]] bool has_lent(const std::uint8_t* memory);

 private:
  struct Loan {
    std::uint8_t* memory = nullptr;
    MonotonicTime since{};
    std::size_t read_up_to = 0;
    std::set<std::size_t> unfinished;  // offsets

    // Whether the record at `offset` is news in this state, which is then remembered.
    bool admit(std::size_t offset, bool finished);
  };

  static bool may_have_changed(const Loan& loan);
  void read_in_place(Loan& loan);

  const nvidia::Cupti& cupti_;
  Consumer consumer_;

  // Taken first, and held while records are consumed. A thread that only wants a buffer, which may
  // be the program's in the middle of a launch, never waits for it.
  std::mutex reading_;
  std::vector<std::uint8_t> copy_;
  std::mutex lists_;
  std::list<Loan> loans_;
  std::vector<std::uint8_t*> spare_;
};

}  // namespace warpmeter::collector
