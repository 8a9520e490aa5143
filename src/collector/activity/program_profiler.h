// Shares CUPTI with a profiler inside the program, such as torch.profiler, by taking turns.
//
// CUPTI has one set of buffer callbacks, one clock and one subscriber, and notifies no one when a
// client replaces them. So the program's calls that would replace them are redirected here. When
// the program enables its first activity kind, the tracer flushes its records and hands CUPTI over.
// When the program has disabled its last kind and got all its buffers back, the tracer resumes.
#pragma once

#include <set>

#include "base/import_redirector.h"
#include "collector/activity/tracer.h"
#include "collector/subscription.h"

namespace warpmeter::collector {

// A process has at most one ProgramProfiler, and never destroys it.
class ProgramProfiler {
 public:
  // `subscription` is null unless the collector wants CUPTI's callbacks.
  ProgramProfiler(Tracer& tracer, Subscription* subscription);

  // Redirects the calls of newly loaded libraries, and ends the program's turn if its last buffers
  // have now come back.
  void poll();

 private:
  // The program calls these in place of the CUPTI functions with the same signatures.
  static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc requested,
                                      CUpti_BuffersCallbackCompleteFunc completed);
  static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock);
  static CUptiResult enable(CUpti_ActivityKind kind);
  static CUptiResult disable(CUpti_ActivityKind kind);
  static CUptiResult enable_in_context(CUcontext context, CUpti_ActivityKind kind);
  static CUptiResult disable_in_context(CUcontext context, CUpti_ActivityKind kind);
  static CUptiResult enable_runtime_call(CUpti_CallbackId id, std::uint8_t on);
  static CUptiResult enable_driver_call(CUpti_CallbackId id, std::uint8_t on);
  static CUptiResult flush(std::uint32_t flags);
  static CUptiResult finalize();

  // CUPTI's buffer callbacks during the program's turn.
  static void CUPTIAPI buffer_requested(std::uint8_t** buffer, std::size_t* size,
                                        std::size_t* max_records);
  static void CUPTIAPI buffer_completed(CUcontext context, std::uint32_t stream,
                                        std::uint8_t* buffer, std::size_t size,
                                        std::size_t valid_size);

  static std::map<std::string, void*, std::less<>> replacements(const nvidia::Cupti& cupti,
                                                                bool holds_subscription);
  // Makes a call that enables `kind`, after starting the program's turn if necessary.
  CUptiResult forward_enabling(CUpti_ActivityKind kind, const std::function<CUptiResult()>& call);
  // Makes a call only during the program's turn: at other times, all that is enabled belongs to the
  // tracer. `disabled` is the kind that the call disables in every context, if any.
  CUptiResult forward_in_turn(std::optional<CUpti_ActivityKind> disabled,
                              const std::function<CUptiResult()>& call);
  void end_turn_if_over();

  Tracer& tracer_;
  const nvidia::Cupti& cupti_;
  ImportRedirector imports_;
  std::atomic<CUpti_BuffersCallbackRequestFunc> program_requested_ = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> program_completed_ = nullptr;
  std::atomic<int> outstanding_buffers_ = 0;

  std::mutex mutex_;  // taken before the tracer's locks; guards the members below
  CUpti_TimestampCallbackFunc clock_ = nullptr;
  std::set<CUpti_ActivityKind> enabled_kinds_;
  bool has_turn_ = false;
};

}  // namespace warpmeter::collector
