// NVTX events, queued by the thread that makes them and written out by the collector's own.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "collector/recorder.h"
#include "collector/window.h"

namespace warpmeter::collector {

struct NvtxMessage {
  const std::string* domain = nullptr;  // lives for ever; null for the default domain
  std::string_view text;
  std::uint32_t category = 0;
  std::optional<std::uint32_t> color;
};

// A range is recorded if it begins inside the window, wherever it ends.
class NvtxLog {
 public:
  NvtxLog(Window& window, MonotonicTime origin);
  ~NvtxLog();

  void mark(const NvtxMessage& message);
  // These two return the range's depth from 0, as NVTX asks, or -1 for a pop without a push.
  int push(const NvtxMessage& message);
  int pop(const std::string* domain);
  std::uint64_t start(const NvtxMessage& message);
  void end(std::uint64_t range);
  void name_thread(std::uint32_t tid, std::string_view name);

  void drain(Recorder& recorder);

 private:
  struct Event;
  struct Queue;

  Queue& own_queue();
  std::uint64_t begin_range(Queue& queue, NvtxStyle style, const NvtxMessage& message);

  Window& window_;
  const MonotonicTime origin_;
  pthread_key_t key_{};
  std::mutex mutex_;  // guards the three below, and is taken before any queue's
  std::vector<std::shared_ptr<Queue>> queues_;
  std::vector<std::pair<std::uint32_t, std::string>> thread_names_;
  std::uint64_t queues_made_ = 0;
};

}  // namespace warpmeter::collector
