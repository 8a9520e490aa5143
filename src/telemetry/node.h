// This machine's GPUs as NVML sees them. `run --gpu-metrics`, `serve`, `top` and `smi` use this.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "base/clock.h"
#include "nvidia/nvml.h"

namespace warpmeter::telemetry {

// A GPU, or one MIG instance of it.
struct Gpu {
  struct Instance {
    nvmlDevice_t handle = nullptr;
    unsigned index = 0;
    unsigned id = 0;      // the GPU instance id, which compute instances may share
    std::string profile;  // "1g.10gb"
    std::string uuid;
  };

  nvmlDevice_t handle = nullptr;
  unsigned index = 0;
  std::string uuid;
  std::string name;
  std::optional<Instance> instance;

  [[nodiscard]] const std::string& own_uuid() const { return instance ? instance->uuid : uuid; }
};

struct GpuProcess {
  unsigned pid = 0;
  std::optional<double> bytes;
  bool graphics = false;
};

// A field's value, or monostate if this GPU or driver does not support the field.
using Value = std::variant<std::monostate, double, std::string>;

inline std::optional<double> number_of(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

// Not thread-safe. Any call may hang if the driver does.
class NvmlNode {
 public:
  // How often the driver refreshes the GPM (GPU Performance Monitoring) metrics.
  static constexpr Duration activity_period = std::chrono::milliseconds(100);

  // Throws Error if NVML cannot be initialised.
  NvmlNode();
  NvmlNode(const NvmlNode&) = delete;
  NvmlNode& operator=(const NvmlNode&) = delete;
  ~NvmlNode();

  // Returns the GPUs that currently respond.
  [[nodiscard]] std::vector<Gpu> gpus() const;
  [[nodiscard]] std::vector<Gpu> instances_of(const Gpu& gpu) const;
  [[nodiscard]] std::vector<GpuProcess> processes_on(const Gpu& gpu) const;

  // `field` is a name from the table in fields.cpp. Throws Error for any other name.
  [[nodiscard]] Value read(const Gpu& gpu, std::string_view field) const;

  // Takes a GPM sample. If this returns true, the "activity." fields cover the time since the
  // previous sample. If it returns false, as it does on the first call, those fields are missing.
  bool measure_activity(const Gpu& gpu);
  [[nodiscard]] bool has_activity(const Gpu& gpu) const;
  [[nodiscard]] Value activity(const Gpu& gpu, unsigned metric) const;

  // Returns the latest Xid error since the first call, or 0 if there was none. Returns nullopt if
  // Xid events are not available.
  std::optional<std::uint64_t> last_xid(const Gpu& gpu);

  [[nodiscard]] const nvidia::Nvml& nvml() const { return nvml_; }

 private:
  using Sample = std::shared_ptr<std::remove_pointer_t<nvmlGpmSample_t>>;
  struct Activity {
    Sample start;
    MonotonicTime started;
    std::map<unsigned, double> values;
  };

  [[nodiscard]] Sample take_sample(const Gpu& gpu) const;

  const nvidia::Nvml nvml_;
  std::map<std::string, Activity> activities_;  // by UUID
  nvmlEventSet_t events_ = nullptr;
  std::map<nvmlDevice_t, std::optional<std::uint64_t>> xids_;
};

}  // namespace warpmeter::telemetry
