#include "collector/instrument/counter_readback.h"

#include <sys/mman.h>

#include <algorithm>

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t word_size = sizeof(std::uint64_t);
constexpr std::uint64_t not_yet = ~std::uint64_t{0};

constexpr std::size_t usual_buffer = (std::size_t{1} << 20U) + 4096;
// Past this, a launch waits a little for an earlier one's buffer before it takes another.
constexpr std::size_t plenty_pinned = std::size_t{64} << 20U;
constexpr Duration buffer_patience = 100ms;
constexpr Duration exit_patience = 500ms;

std::atomic_ref<std::uint64_t> arrival(const CounterReadback::Reading& reading) {
  return std::atomic_ref(reading.buffer.words.back());
}

sass::InstructionCounts checked_tally(const CounterReadback::Reading& reading) {
  const InstrumentedKernel& twin = *reading.twin;
  sass::InstructionCounts tally =
      sass::tally(*twin.kernel->plan, reading.buffer.words.first(twin.counter_bytes() / word_size));
  // CUPTI does not promise that the driver launches the function that a callback puts in.
  const Launch& launch = reading.outcome.launch;
  const std::uint64_t launched = launch.blocks() * launch.threads_per_block();
  if (tally.entered_threads != launched) {
    throw Error("its twin saw {} of its {} threads", tally.entered_threads, launched);
  }
  return tally;
}

}  // namespace

std::optional<CounterReadback::Buffer> CounterReadback::take_idle_buffer(CUcontext context,
                                                                         std::size_t words) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_, [&](const Buffer& buffer) {
    return buffer.context == context && buffer.words.size() >= words;
  });
  if (found == idle_.end()) return std::nullopt;
  const Buffer buffer = *found;
  idle_.erase(found);
  return buffer;
}

CounterReadback::Buffer CounterReadback::take_buffer(CUcontext context, std::size_t words) {
  if (const auto buffer = take_idle_buffer(context, words)) return *buffer;
  const bool waits = pinned_bytes_ >= plenty_pinned;
  if (waits && waiting_.any()) throw GpuBusy("too many counted launches had yet to finish");
  const MonotonicTime deadline = monotonic_now() + (waits ? buffer_patience : 0ms);
  do {
    if (const auto buffer = take_idle_buffer(context, words)) return *buffer;
    collect();
  } while (monotonic_now() < deadline);
  if (const auto buffer = take_idle_buffer(context, words)) return *buffer;

  const std::size_t bytes = std::max(words * word_size, usual_buffer);
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw SystemError("there is no memory for", "its counters");
  const CUresult pinned = driver_.pin(memory, bytes, 0);
  if (pinned != CUDA_SUCCESS) ::munmap(memory, bytes);
  driver_.check(pinned, "pin memory for its counters");
  pinned_bytes_ += bytes;
  return {context, {static_cast<std::uint64_t*>(memory), bytes / word_size}};
}

CounterReadback::Reading CounterReadback::begin(const LaunchResult& outcome,
                                                std::shared_ptr<InstrumentedKernel> twin) {
  try {
    driver_.check(driver_.set_async(twin->counters, 0, twin->memory_bytes(), twin->queue.stream),
                  "clear its counters");
    const Buffer buffer = take_buffer(twin->queue.context, twin->counter_bytes() / word_size + 1);
    return {outcome, std::move(twin), buffer};
  } catch (const Error&) {
    twin->claimed = false;
    throw;
  }
}

sass::InstructionCounts CounterReadback::read_now(const Reading& reading) const {
  const InstrumentedKernel& twin = *reading.twin;
  driver_.check(driver_.download(reading.buffer.words.data(), twin.counters, twin.counter_bytes()),
                "read its counters");
  return checked_tally(reading);
}

void CounterReadback::end(Reading reading, std::string problem) {
  InstrumentedKernel& twin = *reading.twin;
  const std::span<std::uint64_t> words = reading.buffer.words;
  const std::size_t bytes = twin.counter_bytes();
  arrival(reading) = problem.empty() ? not_yet : 0;
  if (problem.empty()) {
    CUresult result = driver_.download_async(words.data(), twin.counters, bytes, twin.queue.stream);
    if (result == CUDA_SUCCESS) {
      result =
          driver_.download_async(&words.back(), twin.zero_word(), word_size, twin.queue.stream);
    }
    problem = failure_of(driver_, result);
  }
  reading.outcome.problem = std::move(problem);
  ++twin.unread;
  const std::scoped_lock lock(mutex_);
  pending_.push_back(std::move(reading));
  twin.claimed = false;
}

void CounterReadback::pass_on(Reading& reading) {
  LaunchResult& outcome = reading.outcome;
  try {
    if (outcome.counted && outcome.problem.empty()) outcome.tally = checked_tally(reading);
  } catch (const Error& error) {
    outcome.problem = error.what();
  }
  sink_.write(outcome);
}

std::list<CounterReadback::Reading> CounterReadback::take(
    const std::function<bool(const Reading&)>& which) {
  std::list<Reading> taken;
  const std::scoped_lock lock(mutex_);
  for (auto reading = pending_.begin(); reading != pending_.end();) {
    const auto current = reading++;
    if (which(*current)) taken.splice(taken.end(), pending_, current);
  }
  return taken;
}

void CounterReadback::collect() {
  const std::scoped_lock passing_on(passing_on_);
  for (Reading& reading : take([](const Reading& any) { return arrival(any) != not_yet; })) {
    pass_on(reading);
    --reading.twin->unread;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(reading.buffer);
  }
}

void CounterReadback::give_up(const std::function<bool(const Reading&)>& which) {
  collect();
  const std::scoped_lock passing_on(passing_on_);
  for (Reading& reading : take(which)) {
    if (reading.outcome.problem.empty()) reading.outcome.problem = "it failed, or did not finish";
    pass_on(reading);
  }
}

void CounterReadback::finish() {
  for (const MonotonicTime deadline = monotonic_now() + exit_patience;
       monotonic_now() < deadline;) {
    collect();
    if (const std::scoped_lock lock(mutex_); pending_.empty()) return;
    std::this_thread::sleep_for(1ms);
  }
  give_up([](const Reading&) { return true; });
}

void CounterReadback::context_ended(CUcontext context) {
  give_up([&](const Reading& reading) { return reading.buffer.context == context; });
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [&](const Buffer& buffer) { return buffer.context == context; });
}

}  // namespace warpmeter::instrument
