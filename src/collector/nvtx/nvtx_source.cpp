#include "collector/nvtx/nvtx_source.h"

#include <pthread.h>

#include <algorithm>

#include "base/format.h"
#include "collector/nvtx/payload_json.h"
#include "collector/nvtx/payload_registry.h"

namespace warpmeter::collector {
namespace {

// A range may end on any thread, so its id carries all that `end` needs: two flags in the low bits.
// Above them are a per-thread sequence number and the queue's serial number, which make it unique.
constexpr std::uint64_t recorded_bit = 1;
constexpr std::uint64_t trigger_bit = 2;
constexpr unsigned sequence_shift = 2;
constexpr unsigned serial_shift = 40;

}  // namespace

int NvtxSource::ThreadState::depth(const std::string* domain) const {
  return static_cast<int>(std::ranges::count(pushed, domain, &PushedRange::domain));
}

void NvtxSource::enqueue(Queues::Queue& queue, Event event, const NvtxMessage& message) {
  event.domain = message.domain;
  event.text_size = message.text.size();
  event.category = message.category;
  event.color = message.color;
  queue.append([&](Batch& batch) {
    batch.bytes += message.text;
    for (const payload_abi::Data& data : message.payloads) {
      const auto payload = find_payload(message.domain, data);
      if (!payload) continue;
      batch.bytes += payload->bytes;
      batch.payloads.emplace_back(payload->type, payload->bytes.size());
      ++event.payload_count;
    }
    batch.events.push_back(event);
  });
}

std::optional<NcclCall> NvtxSource::follow_nccl(const NvtxMessage& message) {
  if (message.payloads.empty() || message.domain == nullptr || *message.domain != NcclCalls::domain)
    return std::nullopt;
  const auto payload = find_payload(message.domain, message.payloads.front());
  return payload ? nccl_.follow(message.text, *payload) : std::nullopt;
}

void NvtxSource::mark(const NvtxMessage& message) {
  if (!window_.is_open()) return;
  Queues::Queue& queue = queues_.of_this_thread();
  enqueue(queue, {instant_now(origin_), NvtxStyle::mark}, message);
}

std::uint64_t NvtxSource::begin_range(Queues::Queue& queue, NvtxStyle style,
                                      const NvtxMessage& message) {
  std::uint64_t range =
      (queue.serial << serial_shift) + (++queue.local.ranges_begun << sequence_shift);
  if (window_.is_trigger(message.domain != nullptr ? *message.domain : std::string_view(),
                         message.text)) {
    range |= trigger_bit;
    window_.enter_range();
  }
  std::optional<NcclCall> call = follow_nccl(message);
  if (window_.is_open()) {
    range |= recorded_bit;
    const Instant now = instant_now(origin_);
    enqueue(queue, {now, style, range}, message);
    if (call) {
      call->collective.time = now;
      queue.append([&](Batch& batch) { batch.nccl_calls.push_back(*call); });
    }
  }
  return range;
}

std::uint64_t NvtxSource::start(const NvtxMessage& message) {
  return begin_range(queues_.of_this_thread(), NvtxStyle::start_end, message);
}

void NvtxSource::end(std::uint64_t range, const NvtxMessage& ending) {
  follow_nccl(ending);
  if ((range & recorded_bit) != 0) {
    Queues::Queue& queue = queues_.of_this_thread();
    const Instant now = instant_now(origin_);
    if (!ending.payloads.empty()) enqueue(queue, {now, NvtxStyle::mark}, ending);
    enqueue(queue, {now, {}, range}, {});
  }
  if ((range & trigger_bit) != 0) window_.leave_range();
}

int NvtxSource::push(const NvtxMessage& message) {
  Queues::Queue& queue = queues_.of_this_thread();
  const int depth = queue.local.depth(message.domain);
  queue.local.pushed.push_back({message.domain, begin_range(queue, NvtxStyle::push_pop, message),
                                std::string(keeps_texts_ ? message.text : ""), message.registered});
  return depth;
}

int NvtxSource::pop(const NvtxMessage& ending) {
  const std::string* domain = ending.domain;
  ThreadState& thread = queues_.of_this_thread().local;
  const auto top = std::ranges::find_if(thread.pushed.rbegin(), thread.pushed.rend(),
                                        [&](const auto& entry) { return entry.domain == domain; });
  if (top == thread.pushed.rend()) return -1;
  NvtxMessage named = ending;
  if (top->registered != nullptr) named.text = *top->registered;
  end(top->id, named);
  thread.pushed.erase(std::next(top).base());
  return thread.depth(domain);
}

void NvtxSource::name_thread(std::uint32_t tid, std::string_view name) {
  // Programs often pass pthread_self() truncated to 32 bits, which can only mean the calling
  // thread.
  if (tid == static_cast<std::uint32_t>(::pthread_self())) tid = queues_.of_this_thread().tid;
  const std::scoped_lock lock(thread_names_mutex_);
  thread_names_.emplace_back(tid, name);
}

void NvtxSource::poll() {
  decltype(thread_names_) names;
  {
    const std::scoped_lock lock(thread_names_mutex_);
    names.swap(thread_names_);
  }
  queues_.drain([this](std::uint32_t tid, const Batch& batch) { write(tid, batch); });
  const std::scoped_lock lock(recorder_);
  for (const auto& [tid, name] : names) {
    recorder_.add(ThreadName{recorder_.thread(tid), recorder_.string(name)});
  }
}

void NvtxSource::write(std::uint32_t tid, const Batch& batch) {
  const std::scoped_lock lock(recorder_);
  std::string_view unread = batch.bytes;
  const auto take = [&](std::size_t size) {
    return std::exchange(unread, unread.substr(size)).substr(0, size);
  };
  auto next_payload = batch.payloads.begin();
  std::vector<Payload> payloads;
  for (const auto& [time, style, range, domain, text_size, category, color, payload_count] :
       batch.events) {
    const ThreadId thread = recorder_.thread(tid);
    if (!style) {
      recorder_.add(capture::RangeEnd{range, time, thread});
      continue;
    }
    const std::string_view text = take(text_size);
    for (payloads.clear(); payloads.size() < payload_count; ++next_payload)
      payloads.push_back({next_payload->first, take(next_payload->second)});
    const std::string arguments = payloads.empty() ? "" : payloads_as_json(payloads);
    const NvtxEvent event{
        .start = time,
        .style = *style,
        .thread = thread,
        .domain = domain != nullptr ? recorder_.string(*domain) : StringId{},
        .text = recorder_.event_string(text),
        .category = category,
        .color = color,
        .arguments = arguments.empty() ? StringId{} : recorder_.event_string(arguments)};
    if (style == NvtxStyle::mark) {
      recorder_.add(event);
    } else {
      recorder_.add(capture::RangeBegin{range, event});
    }
  }
  for (auto [operation, communicator, collective] : batch.nccl_calls) {
    collective.thread = recorder_.thread(tid);
    collective.operation = recorder_.string(operation);
    if (communicator != 0)
      collective.communicator = recorder_.string(sformat("{:#x}", communicator));
    recorder_.add(collective);
  }
}

}  // namespace warpmeter::collector
