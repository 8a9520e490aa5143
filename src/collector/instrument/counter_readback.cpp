#include "collector/instrument/counter_readback.h"

#include <sys/mman.h>

#include <algorithm>

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t counter_size = sizeof(std::uint64_t);
constexpr std::uint64_t not_arrived = ~std::uint64_t{0};

constexpr std::size_t least_buffer_bytes = (std::size_t{1} << 20U) + 4096;
// Once this much is pinned, a launch waits briefly for a buffer to come free before it pins more.
constexpr std::size_t pinned_soft_limit = std::size_t{64} << 20U;
constexpr Duration buffer_timeout = 100ms;
constexpr Duration exit_timeout = 500ms;

std::size_t buffer_bytes(const InstrumentedKernel& instrumented) {
  return instrumented.plan().result_bytes() + counter_size;
}

std::atomic_ref<std::uint64_t> arrival_flag(const PendingCounts& pending) {
  return std::atomic_ref(pending.buffer.values.back());
}

sass::InstructionCounts checked_counts(const PendingCounts& pending) {
  const InstrumentedKernel& instrumented = *pending.instrumented;
  sass::InstructionCounts counts = sass::derive_counts(instrumented.plan(), pending.buffer.values);
  // CUPTI does not guarantee that the driver launches the function that a callback substitutes.
  const Launch& launch = pending.result.launch;
  const std::uint64_t launched = launch.blocks() * launch.threads_per_block();
  const bool launches_itself = instrumented.plan().program.kernel().is_launched_by_device;
  if (launches_itself ? counts.entered_threads < launched : counts.entered_threads != launched) {
    throw Error("the probes counted {} of its {} threads", counts.entered_threads, launched);
  }
  return counts;
}

}  // namespace

std::optional<HostBuffer> CounterReadback::take_idle_buffer(const InstrumentedKernel& instrumented,
                                                            bool must_be_pinned) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_buffers_, [&](const HostBuffer& buffer) {
    return buffer.context == instrumented.stream.context && (buffer.is_pinned || !must_be_pinned) &&
           buffer.values.size_bytes() >= buffer_bytes(instrumented);
  });
  if (found == idle_buffers_.end()) return std::nullopt;
  const HostBuffer buffer = *found;
  idle_buffers_.erase(found);
  return buffer;
}

void CounterReadback::put_back(const HostBuffer& buffer) {
  const std::scoped_lock lock(mutex_);
  idle_buffers_.push_back(buffer);
}

HostBuffer CounterReadback::new_buffer(const InstrumentedKernel& instrumented) {
  // Most kernels' counters are smaller than the least size, so that they can share buffers.
  const std::size_t trace_bytes =
      instrumented.plan().result_bytes() - instrumented.plan().trace_offset();
  const std::size_t bytes = std::max(buffer_bytes(instrumented), least_buffer_bytes + trace_bytes);
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw SystemError("cannot allocate host memory for", "its probe counters");
  const bool is_pinned = can_pin_ && driver_.pin(memory, bytes, 0) == CUDA_SUCCESS;
  if (is_pinned) {
    pinned_bytes_ += bytes;
  } else {
    can_pin_ = false;
  }
  return {instrumented.stream.context,
          is_pinned,
          {static_cast<std::uint64_t*>(memory), bytes / counter_size}};
}

// The caller holds the gate's lock, so nothing is pinned here while work may be waiting for another
// thread. `begin` pins it then.
bool CounterReadback::can_pin_for(const InstrumentedKernel& instrumented) {
  if (!can_pin_) return false;
  if (const auto idle = take_idle_buffer(instrumented, true)) {
    put_back(*idle);
  } else if (pinned_bytes_ < pinned_soft_limit && !waiting_work_.any()) {
    put_back(new_buffer(instrumented));
  }
  return can_pin_;
}

HostBuffer CounterReadback::take_buffer(const InstrumentedKernel& instrumented, bool will_wait) {
  const auto take_idle = [&] { return take_idle_buffer(instrumented, !will_wait); };
  if (const auto buffer = take_idle()) return *buffer;
  const bool waits = pinned_bytes_ >= pinned_soft_limit;
  if (waits && waiting_work_.any()) {
    collect();
    if (const auto buffer = take_idle()) return *buffer;
    throw GpuBusy("too many counted launches were still running");
  }
  const MonotonicTime deadline = monotonic_now() + (waits ? buffer_timeout : 0ms);
  do {
    if (const auto buffer = take_idle()) return *buffer;
    collect();
  } while (monotonic_now() < deadline);
  if (const auto buffer = take_idle()) return *buffer;

  const HostBuffer buffer = new_buffer(instrumented);
  if (buffer.is_pinned || will_wait) return buffer;
  put_back(buffer);
  throw GpuBusy("the driver would not pin memory for its probe counters");
}

// The trace's records need no clearing, since its cursors say how many there are.
void CounterReadback::clear(const InstrumentedKernel& instrumented) const {
  const auto clear_between = [&](std::size_t begin, std::size_t end) {
    driver_.check(driver_.set_async(instrumented.counters + begin, 0, end - begin,
                                    instrumented.stream.handle),
                  "clear its probe counters");
  };
  const sass::ProbePlan& plan = instrumented.plan();
  if (plan.options.trace) clear_between(0, plan.records_offset());
  clear_between(plan.options.trace ? plan.result_bytes() : 0, instrumented.memory_bytes());
}

PendingCounts CounterReadback::begin(const LaunchResult& result,
                                     std::shared_ptr<InstrumentedKernel> instrumented,
                                     bool will_wait) {
  try {
    clear(*instrumented);
    const HostBuffer buffer = take_buffer(*instrumented, will_wait);
    return {result, std::move(instrumented), buffer};
  } catch (const Error&) {
    instrumented->claimed = false;
    throw;
  }
}

// Only the part of the trace that was filled is copied.
CUresult CounterReadback::copy_now(const PendingCounts& pending) const {
  const sass::ProbePlan& plan = pending.instrumented->plan();
  const auto copy = [&](std::size_t offset, std::size_t bytes) {
    return driver_.download(&pending.buffer.values[offset / counter_size],
                            pending.instrumented->counters + offset, bytes);
  };
  const CUresult status = copy(0, plan.records_offset());
  if (status != CUDA_SUCCESS || !plan.options.trace) return status;
  const std::size_t bytes = sass::address_trace::used_row_bytes(
      pending.buffer.values.subspan(plan.trace_offset() / counter_size));
  return bytes == 0 ? status : copy(plan.records_offset(), bytes);
}

CUresult CounterReadback::queue_copies(const PendingCounts& pending) const {
  const InstrumentedKernel& instrumented = *pending.instrumented;
  const std::span<std::uint64_t> values = pending.buffer.values;
  const CUresult status =
      driver_.download_async(values.data(), instrumented.counters,
                             instrumented.plan().result_bytes(), instrumented.stream.handle);
  if (status != CUDA_SUCCESS) return status;
  return driver_.download_async(&values.back(), instrumented.zero_flag(), counter_size,
                                instrumented.stream.handle);
}

sass::InstructionCounts CounterReadback::read_now(PendingCounts& pending) const {
  driver_.check(copy_now(pending), "read its probe counters");
  pending.was_read = true;
  return checked_counts(pending);
}

void CounterReadback::read_memory(const InstrumentedKernel& instrumented, CUdeviceptr address,
                                  std::size_t bytes,
                                  const std::function<void(std::span<std::byte>)>& inspect) {
  const HostBuffer buffer = take_buffer(instrumented, true);
  const std::optional<std::string> problem = problem_of([&] {
    driver_.check(driver_.download(buffer.values.data(), address, bytes),
                  "read the probes' memory");
    inspect(std::as_writable_bytes(buffer.values).first(bytes));
  });
  put_back(buffer);
  if (problem) throw Error("{}", *problem);
}

void CounterReadback::end(PendingCounts pending, std::string problem) {
  InstrumentedKernel& instrumented = *pending.instrumented;
  const bool is_queued = problem.empty() && pending.buffer.is_pinned && !pending.was_read;
  arrival_flag(pending) = is_queued ? not_arrived : 0;
  if (problem.empty() && !pending.was_read)
    problem = failure_of(driver_, is_queued ? queue_copies(pending) : copy_now(pending));
  pending.result.problem = std::move(problem);
  ++instrumented.unread;
  const std::scoped_lock lock(mutex_);
  pending_.push_back(std::move(pending));
  instrumented.claimed = false;
}

void CounterReadback::write(PendingCounts& pending) {
  LaunchResult& result = pending.result;
  try {
    if (result.counted && result.problem.empty()) {
      result.counts = checked_counts(pending);
      result.counts.trace = sass::trace_of(pending.instrumented->plan(), pending.buffer.values);
    }
  } catch (const Error& error) {
    result.problem = error.what();
  }
  sink_.write(result);
}

std::list<PendingCounts> CounterReadback::take(
    const std::function<bool(const PendingCounts&)>& which) {
  std::list<PendingCounts> taken;
  const std::scoped_lock lock(mutex_);
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto current = next++;
    if (which(*current)) taken.splice(taken.end(), pending_, current);
  }
  return taken;
}

void CounterReadback::collect() {
  const std::scoped_lock writing(writing_);
  for (PendingCounts& pending :
       take([](const PendingCounts& any) { return arrival_flag(any) != not_arrived; })) {
    write(pending);
    --pending.instrumented->unread;
    put_back(pending.buffer);
  }
}

bool CounterReadback::has_pending_from_before(MonotonicTime time) {
  const std::scoped_lock lock(writing_, mutex_);
  return std::ranges::any_of(
      pending_, [&](const PendingCounts& pending) { return pending.result.time <= time; });
}

void CounterReadback::give_up(const std::function<bool(const PendingCounts&)>& which) {
  collect();
  const std::scoped_lock writing(writing_);
  for (PendingCounts& pending : take(which)) {
    if (pending.result.problem.empty()) pending.result.problem = "it failed or did not finish";
    write(pending);
  }
}

void CounterReadback::finish() {
  for (const MonotonicTime deadline = monotonic_now() + exit_timeout; monotonic_now() < deadline;) {
    collect();
    if (const std::scoped_lock lock(mutex_); pending_.empty()) return;
    std::this_thread::sleep_for(1ms);
  }
  give_up([](const PendingCounts&) { return true; });
}

void CounterReadback::context_ended(CUcontext context) {
  give_up([&](const PendingCounts& pending) { return pending.buffer.context == context; });
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_buffers_, [&](const HostBuffer& buffer) { return buffer.context == context; });
}

}  // namespace warpmeter::instrument
