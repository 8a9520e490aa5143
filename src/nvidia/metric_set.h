// The host side of CUPTI's profiler API, shared by the range profiler and PM sampling: it looks up
// metrics by name, builds the config image that collects them, and evaluates the counter data.
// Include this header only if WARPMETER_COUNTERS is true.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "nvidia/cupti.h"
#include "nvidia/parameter_sizes.h"

// Each profiler function takes one parameter struct, whose first member is its own size.
#define WARPMETER_PARAMETERS(Name, ...) \
  CUpti_##Name##_Params { .structSize = parameter_size<CUpti_##Name##_Params>(), __VA_ARGS__ }

namespace warpmeter::nvidia {

// CUPTI 13.2 writes and reads a field that lies past the declared size, whatever that size is. So
// zeros follow the struct, which may come from older headers.
template <class Parameters>
CUptiResult try_profiler(CUptiResult (*function)(Parameters*), Parameters& parameters) {
  struct {
    Parameters known;
    std::array<std::byte, 256> newer_fields{};
  } padded{parameters};
  const CUptiResult result = function(&padded.known);
  parameters = padded.known;
  return result;
}

// Calls a profiler function and returns its parameter struct, with the output members filled in. On
// failure, throws Error with a message for the user.
template <class Parameters>
Parameters call_profiler(const Cupti& cupti, CUptiResult (*function)(Parameters*),
                         Parameters parameters) {
  const CUptiResult result = try_profiler(function, parameters);
  if (result == CUPTI_SUCCESS) return parameters;
  std::string_view reason = "hardware counters are not supported here";
  if (result == CUPTI_ERROR_HARDWARE_BUSY) reason = "another process holds the hardware counters";
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    reason = "hardware counters are for administrators only";
  throw Error("{}: {}", reason, cupti.describe(result));
}

// Initialises CUPTI's profiler API and returns the CUPTI library. Throws Error if CUPTI is too old
// to have that API.
SharedLibrary initialize_profiler_api(const Cupti& cupti);

class MetricSet {
 public:
  // `availability_image` is CUPTI's counter availability image for the GPU.
  MetricSet(const Cupti& cupti, CUpti_ProfilerType type, CUdevice device,
            std::vector<std::uint8_t> availability_image);

  // The number of passes needed to collect these metrics. Returns 0 if the GPU lacks any of them.
  [[nodiscard]] std::size_t passes_for(const std::vector<std::string>& names) const;
  // All of the GPU's metrics, without roll-up suffixes such as ".sum".
  [[nodiscard]] std::vector<std::string> base_metrics() const;
  [[nodiscard]] std::string unit_of(const std::string& name) const;

  // Selects the metrics to collect. Call it once, with metrics that the GPU has.
  void select_metrics(std::vector<std::string> names);
  std::span<const char*> names() { return pointers_; }
  [[nodiscard]] std::span<const std::uint8_t> config() const { return config_; }
  // Returns the selected metrics' values for one range or sample of a counter data image.
  std::vector<double> evaluate(std::span<const std::uint8_t> data, std::size_t index);

 private:
  struct Api {
    SharedLibrary library;

    WARPMETER_BIND(chip_name, cuptiDeviceGetChipName);
    WARPMETER_BIND(open, cuptiProfilerHostInitialize);
    WARPMETER_BIND(close, cuptiProfilerHostDeinitialize);
    WARPMETER_BIND(base_metrics, cuptiProfilerHostGetBaseMetrics);
    WARPMETER_BIND(properties, cuptiProfilerHostGetMetricProperties);
    WARPMETER_BIND(add_metrics, cuptiProfilerHostConfigAddMetrics);
    WARPMETER_BIND(config_size, cuptiProfilerHostGetConfigImageSize);
    WARPMETER_BIND(config, cuptiProfilerHostGetConfigImage);
    WARPMETER_BIND(passes, cuptiProfilerHostGetNumOfPasses);
    WARPMETER_BIND(evaluate, cuptiProfilerHostEvaluateToGpuValues);
  };
  using Host = std::shared_ptr<CUpti_Profiler_Host_Object>;

  [[nodiscard]] Host open() const;
  [[nodiscard]] std::vector<std::uint8_t> configure(const Host& host,
                                                    std::span<const char*> names) const;

  const Cupti cupti_;
  const Api api_;
  const CUpti_ProfilerType type_;
  const std::vector<std::uint8_t> availability_image_;
  const char* chip_;
  Host host_;
  std::vector<std::string> names_;
  std::vector<const char*> pointers_;
  std::vector<std::uint8_t> config_;
};

}  // namespace warpmeter::nvidia
