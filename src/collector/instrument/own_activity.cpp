#include "collector/instrument/own_activity.h"

#include <algorithm>
#include <utility>

#include "base/thread.h"
#include "collector/instrument/modules.h"
#include "collector/instrument/restore_kernel.h"

namespace warpmeter::instrument {
namespace {

constexpr unsigned least_reported = 16;  // CUPTI never reports fewer registers
// CUPTI writes the record of a call just after the callback that releases its id.
constexpr Duration record_lag = std::chrono::seconds(1);

}  // namespace

std::future<void> run_on_own_thread(std::function<void()> work) {
  auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  std::future<void> done = task->get_future();
  start_thread_with_signals_blocked([task] {
    const OwnCalls own;
    (*task)();
  }).detach();
  return done;
}

void OwnActivityFilter::hold(std::uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  ++entries_[correlation].holds;
}

void OwnActivityFilter::release(std::uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[correlation];
  --entry.holds;
  entry.released = monotonic_now();
}

void OwnActivityFilter::forget_before(MonotonicTime time) {
  const MonotonicTime horizon = time - record_lag;
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    return entry.second.holds <= 0 && entry.second.released < horizon;
  });
  loadings_.remove_if([&](const Loading& loading) { return loading.end < horizon; });
}

std::size_t OwnActivityFilter::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size() + loadings_.size();
}

void OwnActivityFilter::add_call(std::uint32_t correlation, std::uint32_t function,
                                 bool owns_work) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[correlation];
  if (std::ranges::count(entry.calls, function) == 0) entry.calls.push_back(function);
  entry.owns_work |= owns_work;
}

void OwnActivityFilter::add_instrumented_launch(std::uint32_t correlation,
                                                InstrumentedKernel twin) {
  const std::scoped_lock lock(mutex_);
  entries_[correlation].twins.push_back(std::move(twin));
}

void OwnActivityFilter::add_measured(std::uint32_t correlation, std::string kernel) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[correlation];
  entry.measured_kernel = std::move(kernel);
  entry.owns_work = true;
}

void OwnActivityFilter::expect_rerun(std::uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  entries_[correlation].may_be_rerun = true;
}

void OwnActivityFilter::await_duration(std::uint32_t correlation, DurationHandler handler) {
  const std::scoped_lock lock(mutex_);
  entries_[correlation].on_duration = std::move(handler);
}

CUresult OwnActivityFilter::while_loading(const std::function<CUresult()>& call) {
  std::unique_lock lock(mutex_);
  Loading& loading = loadings_.emplace_back(Loading{monotonic_now()});
  lock.unlock();
  Modules::is_loading_own = true;
  const CUresult result = call();
  Modules::is_loading_own = false;
  lock.lock();
  loading.end = monotonic_now();
  return result;
}

bool OwnActivityFilter::is_own_call(std::uint32_t correlation, std::uint32_t function) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(correlation);
  return found != entries_.end() && std::ranges::count(found->second.calls, function) > 0;
}

bool OwnActivityFilter::is_own_work(std::uint32_t correlation) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(correlation);
  return found != entries_.end() && found->second.owns_work;
}

bool OwnActivityFilter::was_loading(Instant time) const {
  const MonotonicTime when = origin_ + time.time_since_epoch();
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(loadings_, [&](const Loading& loading) {
    return loading.start <= when && when <= loading.end;
  });
}

bool OwnActivityFilter::claim_graph_copy(std::uint32_t correlation, std::uint64_t bytes,
                                         bool finished) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(correlation);
  if (found == entries_.end()) return false;
  std::vector<InstrumentedKernel>& twins = found->second.twins;
  const auto twin = std::ranges::find(twins, bytes, &InstrumentedKernel::constant_bytes);
  if (twin != twins.end() && finished) twin->constant_bytes = 0;
  return twin != twins.end();
}

OwnActivityFilter::KernelOrigin OwnActivityFilter::origin_of(std::uint32_t correlation,
                                                             std::int64_t grid_id,
                                                             std::string_view name,
                                                             const Shape& shape, bool serialized) {
  using enum KernelOrigin::Kind;
  if (name == RestoreKernel::name) return {ours};
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(correlation);
  // CUPTI launches a kernel of its own in each pass.
  if (serialized)
    return {found != entries_.end() && found->second.measured_kernel == name ? measured : ours};
  if (found == entries_.end()) return {program};
  Entry& entry = found->second;
  if (entry.may_be_rerun && !entry.first_grid_id) entry.first_grid_id = grid_id;
  if (entry.may_be_rerun && entry.first_grid_id != grid_id) return {rerun};
  for (const InstrumentedKernel& probed : entry.twins) {
    // In a graph, another launch of the same kernel and shape may run uncounted.
    const unsigned original = std::max(probed.original_registers, least_reported);
    const bool is_original = probed.registers > original && shape.registers == original;
    if (probed.kernel == name && probed.launch.grid == shape.grid &&
        probed.launch.block == shape.block && !is_original) {
      return {instrumented, original};
    }
  }
  return {program};
}

OwnActivityFilter::DurationHandler OwnActivityFilter::take_duration_handler(
    std::uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(correlation);
  return found != entries_.end() ? std::exchange(found->second.on_duration, {}) : nullptr;
}

}  // namespace warpmeter::instrument
