// Takes turns at CUPTI with a profiler inside the program, such as torch.profiler.
//
// CUPTI has one set of buffer callbacks, one clock and one subscriber, and tells no one when they
// change hands. So the program's calls that would change them are redirected here. When it enables
// its first kind of activity, the tracer hands CUPTI over, emptied of our records. When it has
// disabled its last and has all of its buffers back, the tracer resumes.
#pragma once

#include <set>

#include "base/import_redirector.h"
#include "collector/activity/tracer.h"
#include "collector/subscription.h"

namespace warpmeter::collector {

// A process has at most one, and never destroys it.
class ProgramProfiler {
 public:
  // `subscription` is null unless we hold it.
  ProgramProfiler(Tracer& tracer, Subscription* subscription);

  // Catches up with libraries that were loaded, and with buffers that were slow to come back.
  void poll();

 private:
  // These have CUPTI's signatures, and are what the program calls.
  static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc lend,
                                      CUpti_BuffersCallbackCompleteFunc take_back);
  static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock);
  static CUptiResult enable(CUpti_ActivityKind kind);
  static CUptiResult disable(CUpti_ActivityKind kind);
  static CUptiResult enable_in_context(CUcontext context, CUpti_ActivityKind kind);
  static CUptiResult disable_in_context(CUcontext context, CUpti_ActivityKind kind);
  static CUptiResult enable_runtime_call(CUpti_CallbackId id, std::uint8_t on);
  static CUptiResult enable_driver_call(CUpti_CallbackId id, std::uint8_t on);
  static CUptiResult flush(std::uint32_t flags);
  static CUptiResult finalize();

  // And these are what CUPTI calls during the program's turn.
  static void CUPTIAPI lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records);
  static void CUPTIAPI take_back(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                 std::size_t size, std::size_t used);

  static std::map<std::string, void*, std::less<>> replacements(const nvidia::Cupti& cupti,
                                                                bool holds_subscription);
  CUptiResult switch_on(CUpti_ActivityKind kind, const std::function<CUptiResult()>& call);
  CUptiResult switch_off(std::optional<CUpti_ActivityKind> kind,
                         const std::function<CUptiResult()>& call);
  void end_turn_if_over();

  Tracer& tracer_;
  const nvidia::Cupti& cupti_;
  ImportRedirector imports_;
  std::atomic<CUpti_BuffersCallbackRequestFunc> lend_ = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> take_back_ = nullptr;
  std::atomic<int> buffers_out_ = 0;

  std::mutex mutex_;  // taken before the tracer's; guards the three below
  CUpti_TimestampCallbackFunc clock_ = nullptr;
  std::set<CUpti_ActivityKind> kinds_;
  bool has_turn_ = false;
};

}  // namespace warpmeter::collector
