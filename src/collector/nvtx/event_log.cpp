#include "collector/nvtx/event_log.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace warpmeter::collector {
namespace {

// A range's id says all that its end needs to know, on whatever thread that comes.
constexpr std::uint64_t recorded_bit = 1;
constexpr std::uint64_t trigger_bit = 2;
constexpr std::uint64_t id_step = 4;
constexpr unsigned queue_shift = 40;

}  // namespace

struct NvtxLog::Event {
  Instant time{};
  std::optional<NvtxStyle> begins;  // none for the end of a range
  std::uint64_t range = 0;
  NvtxMessage message;  // only the length of its text still holds; the bytes are in `texts`
};

struct NvtxLog::Queue {
  std::uint32_t tid = static_cast<std::uint32_t>(::gettid());
  std::atomic<bool> thread_ended = false;

  // For its own thread alone. Each domain has a stack of its own; here they are interleaved.
  std::uint64_t last_range = 0;
  std::vector<std::pair<const std::string*, std::uint64_t>> pushed;

  std::mutex mutex;  // contended only for the swap in `drain`
  std::vector<Event> events;
  std::string texts;

  void add(const Event& event) {
    const std::scoped_lock lock(mutex);
    texts += event.message.text;
    events.push_back(event);
  }

  [[nodiscard]] int depth(const std::string* domain) const {
    return static_cast<int>(
        std::ranges::count(pushed, domain, &decltype(pushed)::value_type::first));
  }
};

// Not thread_local: programs call NVTX from the destructors of their own thread-local objects.
NvtxLog::NvtxLog(Window& window, MonotonicTime origin) : window_(window), origin_(origin) {
  const auto on_thread_end = [](void* queue) { static_cast<Queue*>(queue)->thread_ended = true; };
  if (const int code = ::pthread_key_create(&key_, on_thread_end)) {
    throw SystemError("cannot create", "a thread key", code);
  }
}

NvtxLog::~NvtxLog() { ::pthread_key_delete(key_); }

NvtxLog::Queue& NvtxLog::own_queue() {
  if (void* queue = ::pthread_getspecific(key_)) return *static_cast<Queue*>(queue);
  const std::scoped_lock lock(mutex_);
  Queue& queue = *queues_.emplace_back(std::make_shared<Queue>());
  queue.last_range = ++queues_made_ << queue_shift;
  ::pthread_setspecific(key_, &queue);
  return queue;
}

void NvtxLog::mark(const NvtxMessage& message) {
  if (window_.is_open()) own_queue().add({instant_now(origin_), NvtxStyle::mark, 0, message});
}

std::uint64_t NvtxLog::begin_range(Queue& queue, NvtxStyle style, const NvtxMessage& message) {
  std::uint64_t range = queue.last_range += id_step;
  if (window_.is_trigger(message.domain != nullptr ? *message.domain : std::string_view(),
                         message.text)) {
    range |= trigger_bit;
    window_.enter_range();
  }
  if (window_.is_open()) {
    range |= recorded_bit;
    queue.add({instant_now(origin_), style, range, message});
  }
  return range;
}

std::uint64_t NvtxLog::start(const NvtxMessage& message) {
  return begin_range(own_queue(), NvtxStyle::start_end, message);
}

void NvtxLog::end(std::uint64_t range) {
  if ((range & recorded_bit) != 0) own_queue().add({instant_now(origin_), {}, range, {}});
  if ((range & trigger_bit) != 0) window_.leave_range();
}

int NvtxLog::push(const NvtxMessage& message) {
  Queue& queue = own_queue();
  const int depth = queue.depth(message.domain);
  queue.pushed.emplace_back(message.domain, begin_range(queue, NvtxStyle::push_pop, message));
  return depth;
}

int NvtxLog::pop(const std::string* domain) {
  Queue& queue = own_queue();
  const auto top = std::ranges::find_if(queue.pushed.rbegin(), queue.pushed.rend(),
                                        [&](const auto& entry) { return entry.first == domain; });
  if (top == queue.pushed.rend()) return -1;
  end(top->second);
  queue.pushed.erase(std::next(top).base());
  return queue.depth(domain);
}

void NvtxLog::name_thread(std::uint32_t tid, std::string_view name) {
  // Programs often pass pthread_self() cut to 32 bits. That can only have meant the calling thread.
  if (tid == static_cast<std::uint32_t>(::pthread_self())) tid = own_queue().tid;
  const std::scoped_lock lock(mutex_);
  thread_names_.emplace_back(tid, name);
}

void NvtxLog::drain(Recorder& recorder) {
  std::vector<std::shared_ptr<Queue>> queues;
  decltype(thread_names_) names;
  {
    const std::scoped_lock lock(mutex_);
    queues = queues_;
    names.swap(thread_names_);
    std::erase_if(queues_, [](const auto& queue) { return queue->thread_ended.load(); });
  }
  for (const auto& queue : queues) {
    std::vector<Event> events;
    std::string texts;
    {
      const std::scoped_lock lock(queue->mutex);
      events.swap(queue->events);
      texts.swap(queue->texts);
    }
    const std::scoped_lock lock(recorder);
    std::string_view unread = texts;
    for (const auto& [time, begins, range, message] : events) {
      const ThreadId thread = recorder.thread(queue->tid);
      if (!begins) {
        recorder.add(capture::RangeEnd{range, time, thread});
        continue;
      }
      const NvtxEvent annotation{
          .start = time,
          .style = *begins,
          .thread = thread,
          .domain = message.domain != nullptr ? recorder.string(*message.domain) : StringId{},
          .text = recorder.string(unread.substr(0, message.text.size())),
          .category = message.category,
          .color = message.color};
      unread.remove_prefix(message.text.size());
      if (begins == NvtxStyle::mark) {
        recorder.add(annotation);
      } else {
        recorder.add(capture::RangeBegin{range, annotation});
      }
    }
  }
  const std::scoped_lock lock(recorder);
  for (const auto& [tid, name] : names) {
    recorder.add(ThreadName{recorder.thread(tid), recorder.string(name)});
  }
}

}  // namespace warpmeter::collector
