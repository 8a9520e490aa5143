// The source of NVTX marks, ranges and thread names. The program's threads queue the events, and
// the flush thread writes them to the capture.
#pragma once

#include <mutex>
#include <vector>

#include "collector/nvtx/nccl_calls.h"
#include "collector/source.h"
#include "collector/thread_queues.h"

namespace warpmeter::collector {

struct NvtxMessage {
  const std::string* domain = nullptr;  // an interned string, or null for the default domain
  std::string_view text;
  std::uint32_t category = 0;
  std::optional<std::uint32_t> color;
  const std::string* registered = nullptr;  // the text, if it is an interned string
  std::span<const payload_abi::Data> payloads;
};

// A range is recorded if it begins inside the capture window, wherever it ends. The payloads that
// it ends with are recorded as a mark.
class NvtxSource final : public Source {
 public:
  struct PushedRange {
    const std::string* domain = nullptr;
    std::uint64_t id = 0;
    std::string text;  // kept only if stacks are taken
    const std::string* registered = nullptr;
  };

  explicit NvtxSource(const SessionContext& session)
      : recorder_(session.recorder),
        window_(session.window),
        origin_(session.settings.origin),
        keeps_texts_(session.settings.stacks != capture::Stacks::none) {}

  void mark(const NvtxMessage& message);
  // As NVTX specifies, `push` and `pop` return the range's zero-based depth, and `pop` returns -1
  // if there is no range to pop.
  int push(const NvtxMessage& message);
  int pop(const NvtxMessage& ending);
  std::uint64_t start(const NvtxMessage& message);
  void end(std::uint64_t range, const NvtxMessage& ending);
  void name_thread(std::uint32_t tid, std::string_view name);

  // The calling thread's open ranges, outermost first, whether or not they are being recorded.
  std::span<const PushedRange> pushed_ranges() { return queues_.of_this_thread().local.pushed; }

  void poll() override;

 private:
  struct Event {
    Instant time;
    std::optional<NvtxStyle> style;  // nullopt for the end of a range
    std::uint64_t range = 0;
    const std::string* domain = nullptr;
    std::size_t text_size = 0;
    std::uint32_t category = 0;
    std::optional<std::uint32_t> color;
    std::uint32_t payload_count = 0;
  };

  struct Batch {
    std::vector<Event> events;
    std::vector<std::pair<const PayloadType*, std::size_t>> payloads;  // each one's type and size
    std::string bytes;  // each event's text and then its payloads, concatenated
    std::vector<NcclCall> nccl_calls;
  };

  struct ThreadState {
    std::uint64_t ranges_begun = 0;
    std::vector<PushedRange> pushed;  // Every domain has its own stack; this interleaves them.

    [[nodiscard]] int depth(const std::string* domain) const;
  };

  using Queues = ThreadQueues<Batch, ThreadState>;

  static void enqueue(Queues::Queue& queue, Event event, const NvtxMessage& message);
  std::optional<NcclCall> follow_nccl(const NvtxMessage& message);
  std::uint64_t begin_range(Queues::Queue& queue, NvtxStyle style, const NvtxMessage& message);
  void write(std::uint32_t tid, const Batch& batch);

  Recorder& recorder_;
  Window& window_;
  const MonotonicTime origin_;
  const bool keeps_texts_;
  Queues queues_;
  NcclCalls nccl_;
  std::mutex thread_names_mutex_;
  std::vector<std::pair<std::uint32_t, std::string>> thread_names_;
};

}  // namespace warpmeter::collector
