#include "telemetry/node.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/error.h"
#include "telemetry/fields.h"

namespace warpmeter::telemetry {
namespace {

// The nvmlGpmMetricId_t values for engine and SM activity, occupancy, pipes, DRAM, PCIe and NVLink.
constexpr std::array activity_metrics{1U,  2U,  3U,  4U,  5U,  6U,  7U,  9U,
                                      10U, 11U, 12U, 13U, 20U, 21U, 60U, 61U};

// An entry of the _v2 process lists. The _v3 functions give nothing more, driver 470 lacks them,
// and drivers 535.43 to 535.86 write longer entries from them.
struct ProcessEntry {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

std::string device_string(const nvidia::Nvml& nvml, const char* function, nvmlDevice_t handle) {
  std::array<char, 128> text{};
  nvml.call(function, handle, text.data(), unsigned{text.size() - 1});
  return text.data();
}

}  // namespace

NvmlNode::NvmlNode() {
  if (const nvmlReturn_t result = nvml_.init(); result != NVML_SUCCESS) {
    throw Error("Failed to initialize NVML: {}", nvml_.error_text(result));
  }
}

NvmlNode::~NvmlNode() {
  activities_.clear();
  if (events_ != nullptr) nvml_.free_events(events_);
  nvml_.shut_down();
}

std::vector<Gpu> NvmlNode::gpus() const {
  std::vector<Gpu> found;
  unsigned count = 0;
  nvml_.count(&count);
  for (unsigned index = 0; index < count; ++index) {
    Gpu gpu{.index = index};
    if (nvml_.handle(index, &gpu.handle) != NVML_SUCCESS) continue;
    gpu.uuid = device_string(nvml_, "nvmlDeviceGetUUID", gpu.handle);
    gpu.name = device_string(nvml_, "nvmlDeviceGetName", gpu.handle);
    if (!gpu.uuid.empty()) found.push_back(std::move(gpu));
  }
  return found;
}

std::vector<Gpu> NvmlNode::instances_of(const Gpu& gpu) const {
  std::vector<Gpu> found;
  unsigned max_instances = 0;
  nvml_.call("nvmlDeviceGetMaxMigDeviceCount", gpu.handle, &max_instances);
  for (unsigned index = 0; index < max_instances; ++index) {
    Gpu::Instance instance{.index = index};
    if (nvml_.call("nvmlDeviceGetMigDeviceHandleByIndex", gpu.handle, index, &instance.handle) !=
        NVML_SUCCESS)
      continue;
    nvml_.call("nvmlDeviceGetGpuInstanceId", instance.handle, &instance.id);
    instance.uuid = device_string(nvml_, "nvmlDeviceGetUUID", instance.handle);
    // "NVIDIA H100 80GB HBM3 MIG 1g.10gb"
    const std::string name = device_string(nvml_, "nvmlDeviceGetName", instance.handle);
    instance.profile = name.substr(name.rfind(' ') + 1);
    found.emplace_back(gpu).instance = std::move(instance);
  }
  return found;
}

std::vector<GpuProcess> NvmlNode::processes_on(const Gpu& gpu) const {
  std::vector<GpuProcess> found;
  for (const bool graphics : {false, true}) {
    std::vector<ProcessEntry> listed(1024);
    auto count = static_cast<unsigned>(listed.size());
    if (nvml_.call(graphics ? "nvmlDeviceGetGraphicsRunningProcesses_v2"
                            : "nvmlDeviceGetComputeRunningProcesses_v2",
                   gpu.instance ? gpu.instance->handle : gpu.handle, &count,
                   listed.data()) != NVML_SUCCESS)
      continue;
    for (const ProcessEntry& process : std::span(listed).first(count)) {
      if (graphics && std::ranges::count(found, process.pid, &GpuProcess::pid) > 0) continue;
      GpuProcess& added = found.emplace_back(GpuProcess{.pid = process.pid, .graphics = graphics});
      if (process.bytes != ~0ULL) added.bytes = static_cast<double>(process.bytes);
    }
  }
  return found;
}

Value NvmlNode::read(const Gpu& gpu, std::string_view field) const {
  const Field* found = find_field(field);
  if (found == nullptr) throw Error("there is no field {}", field);
  return found->read(*this, gpu);
}

NvmlNode::Sample NvmlNode::take_sample(const Gpu& gpu) const {
  nvmlGpmSample_t raw = nullptr;
  if (nvml_.compare_samples == nullptr || nvml_.allocate_sample(&raw) != NVML_SUCCESS) return {};
  const Sample sample(raw, nvml_.free_sample);
  const nvmlReturn_t result =
      gpu.instance ? nvml_.call("nvmlGpmMigSampleGet", gpu.handle, gpu.instance->id, raw)
                   : nvml_.take_sample(gpu.handle, raw);
  return result == NVML_SUCCESS ? sample : nullptr;
}

// Comparing two samples from the same GPM refresh returns NVML_SUCCESS with zeros and a NaN. That
// is not data, so the earlier sample is kept as the start of a longer interval.
bool NvmlNode::measure_activity(const Gpu& gpu) {
  Activity& activity = activities_[gpu.own_uuid()];
  activity.values.clear();
  const MonotonicTime now = monotonic_now();
  if (activity.start && now - activity.started < activity_period) return false;
  Sample end = take_sample(gpu);
  if (activity.start && end) {
    const auto query = std::make_unique<nvmlGpmMetricsGet_t>();
    *query = {.version = NVML_GPM_METRICS_GET_VERSION,
              .numMetrics = activity_metrics.size(),
              .sample1 = activity.start.get(),
              .sample2 = end.get()};
    const std::span metrics(query->metrics, activity_metrics.size());
    for (std::size_t at = 0; at < metrics.size(); ++at)
      metrics[at].metricId = activity_metrics.at(at);
    std::map<unsigned, double> values;
    for (const nvmlGpmMetric_t& metric :
         metrics.first(nvml_.compare_samples(query.get()) == NVML_SUCCESS ? metrics.size() : 0)) {
      if (metric.nvmlReturn == NVML_SUCCESS && std::isfinite(metric.value))
        values[metric.metricId] = metric.value;
      if (metric.nvmlReturn == NVML_SUCCESS && std::isnan(metric.value) &&
          now - activity.started < 3 * activity_period)
        return false;
    }
    activity.values = std::move(values);
  }
  activity.start = std::move(end);
  activity.started = now;
  return !activity.values.empty();
}

bool NvmlNode::has_activity(const Gpu& gpu) const {
  const auto found = activities_.find(gpu.own_uuid());
  return found != activities_.end() && found->second.start;
}

Value NvmlNode::activity(const Gpu& gpu, unsigned metric) const {
  const auto found = activities_.find(gpu.own_uuid());
  if (found == activities_.end() || !found->second.values.contains(metric)) return {};
  return found->second.values.at(metric);
}

std::optional<std::uint64_t> NvmlNode::last_xid(const Gpu& gpu) {
  if (events_ == nullptr &&
      (nvml_.next_event == nullptr || nvml_.create_events(&events_) != NVML_SUCCESS))
    return std::nullopt;
  const auto [entry, added] = xids_.try_emplace(gpu.handle);
  if (added &&
      nvml_.watch_events(gpu.handle, nvmlEventTypeXidCriticalError, events_) == NVML_SUCCESS)
    entry->second = 0;
  for (nvmlEventData_t event{}; nvml_.next_event(events_, &event, 0) == NVML_SUCCESS;)
    xids_[event.device] = event.eventData;
  return entry->second;
}

}  // namespace warpmeter::telemetry
