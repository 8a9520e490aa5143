// The source of what CUPTI's records of calls come too late for: a call that does not return, and
// one that returns a GPU fault, on which the program may abort at once. It also records a few calls
// that are not traced, if they fail or are slow.
#pragma once

#include "collector/stacks/stack_source.h"

namespace warpmeter::collector {

class CallWatch final : public Source {
 public:
  CallWatch(const SessionContext& session, ActivitySource& activity, StackSource& stacks)
      : session_(session), activity_(activity), stacks_(stacks) {}

  void start_cuda(const LoadedCupti& loaded, Subscription& subscription) override;
  void poll() override;

 private:
  struct Call {
    std::uint32_t correlation = 0;
    const CallTable::Entry* function = nullptr;  // null if the thread is in no call
    StackId stack;
  };
  struct ReturnedCall {
    Call call;
    Instant time;
    std::uint32_t result = 0;
    std::optional<Instant> start;  // known only of a setter
  };
  // Only its own thread writes this. `function` is written last and cleared first.
  struct CallInProgress {
    std::atomic<std::uint32_t> correlation;
    std::atomic<const CallTable::Entry*> function;
    std::atomic<StackId> stack;
    std::atomic<bool> was_seen;  // the flush thread wants to know when the call returns
    Instant setter_entered;      // no other thread reads it
  };
  struct SeenCall {
    Call call;
    Instant first_seen;
    std::optional<Instant> last_written;
  };

  void on_entry(const CallTable::Entry& function, const CUpti_CallbackData& call);
  void on_exit(const CallTable::Entry& function, const CUpti_CallbackData& call);
  void on_setter(const CallTable::Entry& function, const CUpti_CallbackData& call);
  void write_if_needed(std::uint32_t tid, const ReturnedCall& returned);
  void write(std::uint32_t tid, const SeenCall& seen, Instant until,
             std::optional<std::uint32_t> result);

  const SessionContext session_;
  ActivitySource& activity_;
  StackSource& stacks_;
  ThreadQueues<std::vector<ReturnedCall>, CallInProgress> threads_;
  std::atomic<bool> has_flushed_fault_ = false;
  std::map<std::uint32_t, SeenCall> seen_;  // by tid; used only by the flush thread
};

}  // namespace warpmeter::collector
