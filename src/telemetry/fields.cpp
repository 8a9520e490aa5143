#include "telemetry/fields.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::telemetry {
namespace {

constexpr double mebibyte = 1 << 20;
constexpr std::string_view on_off = "Disabled|Enabled";
constexpr std::string_view yes_no = "No|Yes";
constexpr std::string_view active = "Not Active|Active";

}  // namespace

struct Reader {
  const NvmlNode& node;
  const Gpu& gpu;
  const Field& field;

  template <class... Arguments>
  bool ask(const char* function, Arguments... arguments) const {
    return node.nvml().call(function, gpu.handle, arguments...) == NVML_SUCCESS;
  }

  // NVML has milliwatts and bytes.
  [[nodiscard]] Value give(auto number) const {
    const double scale = field.unit == "W" ? 1000 : 1;
    return static_cast<double>(number) / (field.unit == "MiB" ? mebibyte : scale);
  }
};

namespace {

using Text = std::array<char, 128>;

Value plain(const Reader& in) {
  unsigned number = 0;
  return in.ask(in.field.function, &number) ? in.give(number) : Value{};
}

Value selected(const Reader& in) {
  unsigned number = 0;
  return in.ask(in.field.function, in.field.first, &number) ? in.give(number) : Value{};
}

Value one_of_two(const Reader& in) {
  std::array<unsigned, 2> numbers{};
  return in.ask(in.field.function, numbers.data(), &numbers[1])
             ? in.give(numbers.at(in.field.first))
             : Value{};
}

Value text(const Reader& in) {
  Text letters{};
  return in.ask(in.field.function, letters.data(), unsigned{letters.size() - 1}) ? letters.data()
                                                                                 : Value{};
}

Value system_text(const Reader& in) {
  Text letters{};
  return in.node.nvml().call(in.field.function, letters.data(), unsigned{letters.size() - 1}) ==
                 NVML_SUCCESS
             ? letters.data()
             : Value{};
}

Value inforom(const Reader& in) {
  Text letters{};
  return in.ask("nvmlDeviceGetInforomVersion", in.field.first, letters.data(),
                unsigned{letters.size() - 1})
             ? letters.data()
             : Value{};
}

Value by_number(const Reader& in, unsigned id) {
  nvmlFieldValue_t got{.fieldId = id};
  if (!in.ask("nvmlDeviceGetFieldValues", 1, &got) || got.nvmlReturn != NVML_SUCCESS) return {};
  if (got.valueType == NVML_VALUE_TYPE_DOUBLE) return in.give(got.value.dVal);
  return got.valueType == NVML_VALUE_TYPE_UNSIGNED_INT ? in.give(got.value.uiVal)
                                                       : in.give(got.value.ullVal);
}

// `first` is one of nvml.h's NVML_FI_ numbers.
Value numbered(const Reader& in) { return by_number(in, in.field.first); }

// A GPU with no such sensor gives 0.
Value memory_temperature(const Reader& in) {
  const Value degrees = by_number(in, NVML_FI_DEV_MEMORY_TEMP);
  return number_of(degrees) > 0 ? degrees : Value{};
}

Value timestamp(const Reader& /*in*/) {
  const auto milliseconds =
      std::chrono::floor<std::chrono::milliseconds>(since_unix_epoch()).count();
  return sformat("{}.{:03}", local_time("%Y/%m/%d %H:%M:%S", milliseconds / 1000),
                 milliseconds % 1000);
}

Value gpu_count(const Reader& in) { return in.give(in.node.gpus().size()); }
Value index_of(const Reader& in) { return in.give(in.gpu.index); }

Value pci(const Reader& in) {
  nvmlPciInfo_t bus{};
  if (!in.ask("nvmlDeviceGetPciInfo_v3", &bus)) return {};
  return std::array<std::string, 6>{bus.busId,
                                    sformat("0x{:04X}", bus.domain),
                                    sformat("0x{:02X}", bus.bus),
                                    sformat("0x{:02X}", bus.device),
                                    sformat("0x{:08X}", bus.pciDeviceId),
                                    sformat("0x{:08X}", bus.pciSubSystemId)}
      .at(in.field.first);
}

Value reasons(const Reader& in) {
  unsigned long long mask = 0;
  return in.ask(in.field.function, &mask) ? sformat("0x{:016X}", mask) : Value{};
}

Value has_reason(const Reader& in) {
  unsigned long long mask = 0;
  return in.ask("nvmlDeviceGetCurrentClocksThrottleReasons", &mask)
             ? in.give((mask & in.field.first) != 0)
             : Value{};
}

Value memory(const Reader& in) {
  nvmlMemory_v2_t bytes{.version = nvmlMemory_v2};
  if (in.node.nvml().call("nvmlDeviceGetMemoryInfo_v2",
                          in.gpu.instance ? in.gpu.instance->handle : in.gpu.handle,
                          &bytes) != NVML_SUCCESS)
    return {};
  return in.give(
      std::array{bytes.total, bytes.reserved, bytes.used, bytes.free}.at(in.field.first));
}

Value bar1(const Reader& in) {
  nvmlBAR1Memory_t bytes{};
  return in.ask("nvmlDeviceGetBAR1MemoryInfo", &bytes)
             ? in.give(
                   std::array{bytes.bar1Total, bytes.bar1Free, bytes.bar1Used}.at(in.field.first))
             : Value{};
}

Value licensed(const Reader& in) {
  nvmlGridLicensableFeatures_t all{};
  if (!in.ask("nvmlDeviceGetGridLicensableFeatures_v4", &all)) return {};
  const auto is_licensed = [](const auto& feature) { return feature.featureState != 0; };
  return std::ranges::any_of(all.gridLicensableFeatures, is_licensed) ? 1.0 : 0.0;
}

Value protected_memory(const Reader& in) {
  nvmlMemory_t bytes{};
  return in.ask("nvmlDeviceGetConfComputeProtectedMemoryUsage", &bytes) ? in.give(bytes.used)
                                                                        : Value{};
}

Value capability(const Reader& in) {
  int major = 0;
  int minor = 0;
  return in.ask("nvmlDeviceGetCudaComputeCapability", &major, &minor)
             ? sformat("{}.{}", major, minor)
             : Value{};
}

Value utilisation(const Reader& in) {
  nvmlUtilization_t rates{};
  return in.ask("nvmlDeviceGetUtilizationRates", &rates)
             ? in.give(in.field.first == 0 ? rates.gpu : rates.memory)
             : Value{};
}

Value encoder_statistics(const Reader& in) {
  std::array<unsigned, 3> numbers{};
  return in.ask("nvmlDeviceGetEncoderStats", numbers.data(), &numbers[1], &numbers[2])
             ? in.give(numbers.at(in.field.first))
             : Value{};
}

template <unsigned Location>
Value errors_in(const Reader& in) {
  unsigned long long count = 0;
  return in.ask("nvmlDeviceGetMemoryErrorCounter", in.field.first, in.field.second, Location,
                &count)
             ? in.give(count)
             : Value{};
}

Value from_gpm(const Reader& in) { return in.node.activity(in.gpu, in.field.first); }

// clang-format off
constexpr auto fields = std::to_array<Field>({
    {"timestamp", "", timestamp},
    {"driver_version", "", system_text, "nvmlSystemGetDriverVersion"},
    {"count", "", gpu_count},
    {"index", "", index_of},
    {"name gpu_name", "", text, "nvmlDeviceGetName"},
    {"serial gpu_serial", "", text, "nvmlDeviceGetSerial"},
    {"uuid gpu_uuid", "", text, "nvmlDeviceGetUUID"},
    {"pci.bus_id gpu_bus_id", "", pci},
    {"pci.domain", "", pci, {}, 1},
    {"pci.bus", "", pci, {}, 2},
    {"pci.device", "", pci, {}, 3},
    {"pci.device_id", "", pci, {}, 4},
    {"pci.sub_device_id", "", pci, {}, 5},
    {"pcie.link.gen.current", "", plain, "nvmlDeviceGetCurrPcieLinkGeneration"},
    {"pcie.link.gen.gpucurrent", "", plain, "nvmlDeviceGetCurrPcieLinkGeneration"},
    {"pcie.link.gen.max", "", plain, "nvmlDeviceGetMaxPcieLinkGeneration"},
    {"pcie.link.gen.gpumax", "", plain, "nvmlDeviceGetGpuMaxPcieLinkGeneration"},
    {"pcie.link.width.current", "", plain, "nvmlDeviceGetCurrPcieLinkWidth"},
    {"pcie.link.width.max", "", plain, "nvmlDeviceGetMaxPcieLinkWidth"},
    {"display_active", "", plain, "nvmlDeviceGetDisplayActive", 0, 0, on_off},
    {"persistence_mode", "", plain, "nvmlDeviceGetPersistenceMode", 0, 0, on_off},
    {"accounting.mode", "", plain, "nvmlDeviceGetAccountingMode", 0, 0, on_off},
    {"accounting.buffer_size", "", plain, "nvmlDeviceGetAccountingBufferSize"},
    {"driver_model.current", "", one_of_two, "nvmlDeviceGetDriverModel", 0, 0, "WDDM|TCC|MCDM"},
    {"driver_model.pending", "", one_of_two, "nvmlDeviceGetDriverModel", 1, 0, "WDDM|TCC|MCDM"},
    {"vbios_version", "", text, "nvmlDeviceGetVbiosVersion"},
    {"inforom.img inforom.image", "", text, "nvmlDeviceGetInforomImageVersion"},
    {"inforom.oem", "", inforom},
    {"inforom.ecc", "", inforom, {}, 1},
    {"inforom.pwr inforom.power", "", inforom, {}, 2},
    {"gom.current gpu_operation_mode.current", "", one_of_two, "nvmlDeviceGetGpuOperationMode", 0,
     0, "All On|Compute|Low Double Precision"},
    {"gom.pending gpu_operation_mode.pending", "", one_of_two, "nvmlDeviceGetGpuOperationMode", 1,
     0, "All On|Compute|Low Double Precision"},
    {"fan.speed", "%", plain, "nvmlDeviceGetFanSpeed"},
    {"pstate", "", plain, "nvmlDeviceGetPerformanceState", 0, 0,
     "P0|P1|P2|P3|P4|P5|P6|P7|P8|P9|P10|P11|P12|P13|P14|P15"},
    {"clocks_event_reasons.supported", "", reasons, "nvmlDeviceGetSupportedClocksThrottleReasons"},
    {"clocks_event_reasons.active", "", reasons, "nvmlDeviceGetCurrentClocksThrottleReasons"},
    {"clocks_event_reasons.gpu_idle", "", has_reason, {}, 0x01, 0, active},
    {"clocks_event_reasons.applications_clocks_setting", "", has_reason, {}, 0x02, 0, active},
    {"clocks_event_reasons.sw_power_cap", "", has_reason, {}, 0x04, 0, active},
    {"clocks_event_reasons.hw_slowdown", "", has_reason, {}, 0x08, 0, active},
    {"clocks_event_reasons.sync_boost", "", has_reason, {}, 0x10, 0, active},
    {"clocks_event_reasons.sw_thermal_slowdown", "", has_reason, {}, 0x20, 0, active},
    {"clocks_event_reasons.hw_thermal_slowdown", "", has_reason, {}, 0x40, 0, active},
    {"clocks_event_reasons.hw_power_brake_slowdown", "", has_reason, {}, 0x80, 0, active},
    {"memory.total", "MiB", memory},
    {"memory.reserved", "MiB", memory, {}, 1},
    {"memory.used", "MiB", memory, {}, 2},
    {"memory.free", "MiB", memory, {}, 3},
    {"compute_mode", "", plain, "nvmlDeviceGetComputeMode", 0, 0,
     "Default|Exclusive_Thread|Prohibited|Exclusive_Process"},
    {"compute_cap", "", capability},
    {"utilization.gpu", "%", utilisation},
    {"utilization.memory", "%", utilisation, {}, 1},
    {"utilization.encoder", "%", one_of_two, "nvmlDeviceGetEncoderUtilization"},
    {"utilization.decoder", "%", one_of_two, "nvmlDeviceGetDecoderUtilization"},
    {"utilization.jpeg", "%", one_of_two, "nvmlDeviceGetJpgUtilization"},
    {"utilization.ofa", "%", one_of_two, "nvmlDeviceGetOfaUtilization"},
    {"encoder.stats.sessionCount", "", encoder_statistics},
    {"encoder.stats.averageFps", "", encoder_statistics, {}, 1},
    {"encoder.stats.averageLatency", "", encoder_statistics, {}, 2},
    {"ecc.mode.current", "", one_of_two, "nvmlDeviceGetEccMode", 0, 0, on_off},
    {"ecc.mode.pending", "", one_of_two, "nvmlDeviceGetEccMode", 1, 0, on_off},
    {"ecc.errors.corrected.volatile.total", "", numbered, {}, 3},
    {"ecc.errors.corrected.volatile.device_memory", "", errors_in<2>},
    {"ecc.errors.corrected.volatile.dram", "", errors_in<2>},
    {"ecc.errors.corrected.volatile.sram", "", errors_in<7>},
    {"ecc.errors.corrected.aggregate.total", "", numbered, {}, 5},
    {"ecc.errors.corrected.aggregate.device_memory", "", errors_in<2>, {}, 0, 1},
    {"ecc.errors.corrected.aggregate.dram", "", errors_in<2>, {}, 0, 1},
    {"ecc.errors.corrected.aggregate.sram", "", errors_in<7>, {}, 0, 1},
    {"ecc.errors.uncorrected.volatile.total", "", numbered, {}, 4},
    {"ecc.errors.uncorrected.volatile.device_memory", "", errors_in<2>, {}, 1},
    {"ecc.errors.uncorrected.volatile.dram", "", errors_in<2>, {}, 1},
    {"ecc.errors.uncorrected.volatile.sram", "", errors_in<7>, {}, 1},
    {"ecc.errors.uncorrected.aggregate.total", "", numbered, {}, 6},
    {"ecc.errors.uncorrected.aggregate.device_memory", "", errors_in<2>, {}, 1, 1},
    {"ecc.errors.uncorrected.aggregate.dram", "", errors_in<2>, {}, 1, 1},
    {"ecc.errors.uncorrected.aggregate.sram", "", errors_in<7>, {}, 1, 1},
    {"retired_pages.single_bit_ecc.count retired_pages.sbe", "", numbered, {}, 29},
    {"retired_pages.double_bit.count retired_pages.dbe", "", numbered, {}, 30},
    {"retired_pages.pending", "", numbered, {}, 31, 0, yes_no},
    {"remapped_rows.correctable remapped_rows.sbe", "", numbered, {}, 142},
    {"remapped_rows.uncorrectable remapped_rows.dbe", "", numbered, {}, 143},
    {"remapped_rows.pending", "", numbered, {}, 144, 0, yes_no},
    {"remapped_rows.failure", "", numbered, {}, 145, 0, yes_no},
    {"temperature.gpu", "", selected, "nvmlDeviceGetTemperature"},
    {"temperature.memory", "", memory_temperature},
    {"power.management", "", plain, "nvmlDeviceGetPowerManagementMode", 0, 0, on_off},
    {"power.draw", "W", plain, "nvmlDeviceGetPowerUsage"},
    {"power.draw.average", "W", numbered, {}, 185},
    {"power.draw.instant", "W", numbered, {}, 186},
    {"power.limit", "W", plain, "nvmlDeviceGetPowerManagementLimit"},
    {"enforced.power.limit", "W", plain, "nvmlDeviceGetEnforcedPowerLimit"},
    {"power.default_limit", "W", plain, "nvmlDeviceGetPowerManagementDefaultLimit"},
    {"power.min_limit", "W", one_of_two, "nvmlDeviceGetPowerManagementLimitConstraints"},
    {"power.max_limit", "W", one_of_two, "nvmlDeviceGetPowerManagementLimitConstraints", 1},
    {"clocks.current.graphics clocks.gr", "MHz", selected, "nvmlDeviceGetClockInfo"},
    {"clocks.current.sm clocks.sm", "MHz", selected, "nvmlDeviceGetClockInfo", 1},
    {"clocks.current.memory clocks.mem", "MHz", selected, "nvmlDeviceGetClockInfo", 2},
    {"clocks.current.video clocks.video", "MHz", selected, "nvmlDeviceGetClockInfo", 3},
    {"clocks.applications.graphics clocks.applications.gr", "MHz", selected,
     "nvmlDeviceGetApplicationsClock"},
    {"clocks.applications.memory clocks.applications.mem", "MHz", selected,
     "nvmlDeviceGetApplicationsClock", 2},
    {"clocks.default_applications.graphics clocks.default_applications.gr", "MHz", selected,
     "nvmlDeviceGetDefaultApplicationsClock"},
    {"clocks.default_applications.memory clocks.default_applications.mem", "MHz", selected,
     "nvmlDeviceGetDefaultApplicationsClock", 2},
    {"clocks.max.graphics clocks.max.gr", "MHz", selected, "nvmlDeviceGetMaxClockInfo"},
    {"clocks.max.sm", "MHz", selected, "nvmlDeviceGetMaxClockInfo", 1},
    {"clocks.max.memory clocks.max.mem", "MHz", selected, "nvmlDeviceGetMaxClockInfo", 2},
    {"mig.mode.current", "", one_of_two, "nvmlDeviceGetMigMode", 0, 0, on_off},
    {"mig.mode.pending", "", one_of_two, "nvmlDeviceGetMigMode", 1, 0, on_off},

    // The rest are not among nvidia-smi's.
    {"nvml_version", "", system_text, "nvmlSystemGetNVMLVersion"},
    {"minor_number", "", plain, "nvmlDeviceGetMinorNumber"},
    {"virtualization_mode", "", plain, "nvmlDeviceGetVirtualizationMode", 0, 0,
     "None|Pass-Through|VGPU|Host VGPU|Host VSGA"},
    {"vgpu.licensed", "", licensed},
    {"bar1.total", "MiB", bar1},
    {"bar1.free", "MiB", bar1, {}, 1},
    {"bar1.used", "MiB", bar1, {}, 2},
    {"protected_memory.used", "MiB", protected_memory},
    {"energy", "mJ", numbered, {}, 83},
    {"pcie.replays", "", plain, "nvmlDeviceGetPcieReplayCounter"},
    {"pcie.tx", "KB/s", selected, "nvmlDeviceGetPcieThroughput"},
    {"pcie.rx", "KB/s", selected, "nvmlDeviceGetPcieThroughput", 1},
    {"violation.power", "ns", numbered, {}, 74},
    {"violation.thermal", "ns", numbered, {}, 75},
    {"violation.sync_boost", "ns", numbered, {}, 76},
    {"violation.board_limit", "ns", numbered, {}, 77},
    {"violation.low_utilization", "ns", numbered, {}, 78},
    {"violation.reliability", "ns", numbered, {}, 79},
    {"nvlink.errors.crc_flit", "", numbered, {}, 38},
    {"nvlink.errors.crc_data", "", numbered, {}, 45},
    {"nvlink.errors.replay", "", numbered, {}, 52},
    {"nvlink.errors.recovery", "", numbered, {}, 59},
    {"activity.engine", "%", from_gpm, {}, 1},
    {"activity.sm", "%", from_gpm, {}, 2},
    {"activity.occupancy", "%", from_gpm, {}, 3},
    {"activity.integer", "%", from_gpm, {}, 4},
    {"activity.tensor", "%", from_gpm, {}, 5},
    {"activity.dfma", "%", from_gpm, {}, 6},
    {"activity.hmma", "%", from_gpm, {}, 7},
    {"activity.imma", "%", from_gpm, {}, 9},
    {"activity.dram", "%", from_gpm, {}, 10},
    {"activity.fp64", "%", from_gpm, {}, 11},
    {"activity.fp32", "%", from_gpm, {}, 12},
    {"activity.fp16", "%", from_gpm, {}, 13},
    {"activity.pcie_tx", "MiB/s", from_gpm, {}, 20},
    {"activity.pcie_rx", "MiB/s", from_gpm, {}, 21},
    {"activity.nvlink_rx", "MiB/s", from_gpm, {}, 60},
    {"activity.nvlink_tx", "MiB/s", from_gpm, {}, 61},
});
// clang-format on

}  // namespace

Value Field::read(const NvmlNode& node, const Gpu& gpu) const { return reader({node, gpu, *this}); }

std::span<const Field> all_fields() { return fields; }

const Field* find_field(std::string_view name) {
  std::string wanted(name);
  if (constexpr std::string_view older = "clocks_throttle_reasons."; name.starts_with(older)) {
    wanted.replace(0, older.size(), "clocks_event_reasons.");
  }
  const auto* found = std::ranges::find_if(fields, [&](const Field& field) {
    return contains(field.names, wanted) && std::ranges::count(split(field.names, ' '), wanted) > 0;
  });
  return found == fields.end() ? nullptr : found;
}

}  // namespace warpmeter::telemetry
