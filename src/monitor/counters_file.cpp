#include "monitor/counters_file.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace warpmeter::monitor {
namespace {

constexpr double mebi = 1 << 20;

constexpr auto dcgm_fields = std::to_array<DcgmField>({
    {"DCGM_FI_DEV_SM_CLOCK", "dcgm_sm_clock", "clocks.sm"},
    {"DCGM_FI_DEV_MEM_CLOCK", "dcgm_memory_clock", "clocks.mem"},
    {"DCGM_FI_DEV_VIDEO_CLOCK", "dcgm_video_clock", "clocks.video"},
    {"DCGM_FI_DEV_APP_SM_CLOCK", "", "clocks.applications.gr"},
    {"DCGM_FI_DEV_APP_MEM_CLOCK", "", "clocks.applications.mem"},
    {"DCGM_FI_DEV_MAX_SM_CLOCK", "", "clocks.max.sm"},
    {"DCGM_FI_DEV_MAX_MEM_CLOCK", "", "clocks.max.mem"},
    {"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", "", "clocks_event_reasons.active"},
    {"DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "", "clocks_event_reasons.active"},
    {"DCGM_FI_DEV_PSTATE", "", "pstate"},
    {"DCGM_FI_DEV_FAN_SPEED", "", "fan.speed"},
    {"DCGM_FI_DEV_MEMORY_TEMP", "dcgm_memory_temp", "temperature.memory"},
    {"DCGM_FI_DEV_GPU_TEMP", "dcgm_gpu_temp", "temperature.gpu"},
    {"DCGM_FI_DEV_POWER_USAGE", "dcgm_power_usage", "power.draw", 1, false},
    {"DCGM_FI_DEV_POWER_USAGE_INSTANT", "", "power.draw.instant", 1, false},
    {"DCGM_FI_DEV_POWER_MGMT_LIMIT", "", "power.limit", 1, false},
    {"DCGM_FI_DEV_ENFORCED_POWER_LIMIT", "", "enforced.power.limit", 1, false},
    {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "dcgm_total_energy_consumption", "energy"},
    {"DCGM_FI_DEV_PCIE_TX_THROUGHPUT", "dcgm_pcie_tx_throughput", "pcie.tx"},
    {"DCGM_FI_DEV_PCIE_RX_THROUGHPUT", "dcgm_pcie_rx_throughput", "pcie.rx"},
    {"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "dcgm_pcie_replay_counter", "pcie.replays"},
    {"DCGM_FI_DEV_PCIE_LINK_GEN", "", "pcie.link.gen.current"},
    {"DCGM_FI_DEV_PCIE_LINK_WIDTH", "", "pcie.link.width.current"},
    {"DCGM_FI_DEV_GPU_UTIL", "dcgm_gpu_utilization", "utilization.gpu"},
    {"DCGM_FI_DEV_MEM_COPY_UTIL", "dcgm_mem_copy_utilization", "utilization.memory"},
    {"DCGM_FI_DEV_ENC_UTIL", "dcgm_enc_utilization", "utilization.encoder"},
    {"DCGM_FI_DEV_DEC_UTIL", "dcgm_dec_utilization", "utilization.decoder"},
    {"DCGM_FI_DEV_XID_ERRORS", "dcgm_xid_errors", ""},
    {"DCGM_FI_DEV_POWER_VIOLATION", "dcgm_power_violation", "violation.power"},
    {"DCGM_FI_DEV_THERMAL_VIOLATION", "dcgm_thermal_violation", "violation.thermal"},
    {"DCGM_FI_DEV_SYNC_BOOST_VIOLATION", "dcgm_sync_boost_violation", "violation.sync_boost"},
    {"DCGM_FI_DEV_BOARD_LIMIT_VIOLATION", "dcgm_board_limit_violation", "violation.board_limit"},
    {"DCGM_FI_DEV_LOW_UTIL_VIOLATION", "dcgm_low_util_violation", "violation.low_utilization"},
    {"DCGM_FI_DEV_RELIABILITY_VIOLATION", "dcgm_reliability_violation", "violation.reliability"},
    {"DCGM_FI_DEV_FB_TOTAL", "", "memory.total"},
    {"DCGM_FI_DEV_FB_FREE", "dcgm_fb_free", "memory.free"},
    {"DCGM_FI_DEV_FB_USED", "dcgm_fb_used", "memory.used"},
    {"DCGM_FI_DEV_FB_RESERVED", "", "memory.reserved"},
    {"DCGM_FI_DEV_BAR1_TOTAL", "", "bar1.total"},
    {"DCGM_FI_DEV_BAR1_FREE", "", "bar1.free"},
    {"DCGM_FI_DEV_BAR1_USED", "", "bar1.used"},
    {"DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "dcgm_ecc_sbe_volatile_total",
     "ecc.errors.corrected.volatile.total"},
    {"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "dcgm_ecc_dbe_volatile_total",
     "ecc.errors.uncorrected.volatile.total"},
    {"DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", "dcgm_ecc_sbe_aggregate_total",
     "ecc.errors.corrected.aggregate.total"},
    {"DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", "dcgm_ecc_dbe_aggregate_total",
     "ecc.errors.uncorrected.aggregate.total"},
    {"DCGM_FI_DEV_RETIRED_SBE", "dcgm_retired_pages_sbe", "retired_pages.sbe"},
    {"DCGM_FI_DEV_RETIRED_DBE", "dcgm_retired_pages_dbe", "retired_pages.dbe"},
    {"DCGM_FI_DEV_RETIRED_PENDING", "dcgm_retired_pages_pending", "retired_pages.pending"},
    {"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "", "remapped_rows.uncorrectable"},
    {"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "", "remapped_rows.correctable"},
    {"DCGM_FI_DEV_ROW_REMAP_FAILURE", "", "remapped_rows.failure"},
    {"DCGM_FI_DEV_ROW_REMAP_PENDING", "", "remapped_rows.pending"},
    {"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", "dcgm_nvlink_flit_crc_error_count_total",
     "nvlink.errors.crc_flit"},
    {"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", "dcgm_nvlink_data_crc_error_count_total",
     "nvlink.errors.crc_data"},
    {"DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", "dcgm_nvlink_replay_error_count_total",
     "nvlink.errors.replay"},
    {"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", "dcgm_nvlink_recovery_error_count_total",
     "nvlink.errors.recovery"},
    {"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "dcgm_nvlink_bandwidth_total",
     "activity.nvlink_rx activity.nvlink_tx", mebi / 1e6},
    {"DCGM_FI_DEV_VGPU_LICENSE_STATUS", "", "vgpu.licensed"},
    {"DCGM_FI_DEV_MIG_MODE", "", "mig.mode.current"},
    {"DCGM_FI_DEV_COUNT", "", "count"},
    {"DCGM_FI_DEV_NAME", "", "name"},
    {"DCGM_FI_DEV_UUID", "", "uuid"},
    {"DCGM_FI_DEV_SERIAL", "", "serial"},
    {"DCGM_FI_DEV_PCI_BUSID", "", "pci.bus_id"},
    {"DCGM_FI_DEV_OEM_INFOROM_VER", "", "inforom.oem"},
    {"DCGM_FI_DEV_ECC_INFOROM_VER", "", "inforom.ecc"},
    {"DCGM_FI_DEV_POWER_INFOROM_VER", "", "inforom.pwr"},
    {"DCGM_FI_DEV_INFOROM_IMAGE_VER", "", "inforom.img"},
    {"DCGM_FI_DEV_VBIOS_VERSION", "", "vbios_version"},
    {"DCGM_FI_DRIVER_VERSION", "", "driver_version"},
    {"DCGM_FI_NVML_VERSION", "", "nvml_version"},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", "", "activity.engine", 0.01, false},
    {"DCGM_FI_PROF_SM_ACTIVE", "", "activity.sm", 0.01, false},
    {"DCGM_FI_PROF_SM_OCCUPANCY", "", "activity.occupancy", 0.01, false},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "", "activity.tensor", 0.01, false},
    {"DCGM_FI_PROF_DRAM_ACTIVE", "", "activity.dram", 0.01, false},
    {"DCGM_FI_PROF_PIPE_FP64_ACTIVE", "", "activity.fp64", 0.01, false},
    {"DCGM_FI_PROF_PIPE_FP32_ACTIVE", "", "activity.fp32", 0.01, false},
    {"DCGM_FI_PROF_PIPE_FP16_ACTIVE", "", "activity.fp16", 0.01, false},
    {"DCGM_FI_PROF_PIPE_INT_ACTIVE", "", "activity.integer", 0.01, false},
    {"DCGM_FI_PROF_PIPE_TENSOR_HMMA_ACTIVE", "", "activity.hmma", 0.01, false},
    {"DCGM_FI_PROF_PIPE_TENSOR_IMMA_ACTIVE", "", "activity.imma", 0.01, false},
    {"DCGM_FI_PROF_PIPE_TENSOR_DFMA_ACTIVE", "", "activity.dfma", 0.01, false},
    {"DCGM_FI_PROF_PCIE_TX_BYTES", "", "activity.pcie_tx", mebi},
    {"DCGM_FI_PROF_PCIE_RX_BYTES", "", "activity.pcie_rx", mebi},
    {"DCGM_FI_PROF_NVLINK_TX_BYTES", "", "activity.nvlink_tx", mebi},
    {"DCGM_FI_PROF_NVLINK_RX_BYTES", "", "activity.nvlink_rx", mebi},
});

constexpr std::string_view default_counters_file = R"(
DCGM_FI_DEV_SM_CLOCK, gauge, SM clock, in MHz.
DCGM_FI_DEV_MEM_CLOCK, gauge, Memory clock, in MHz.
DCGM_FI_DEV_MEMORY_TEMP, gauge, Memory temperature, in C.
DCGM_FI_DEV_GPU_TEMP, gauge, GPU temperature, in C.
DCGM_FI_DEV_POWER_USAGE, gauge, Power draw, in W.
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, counter, The energy used since the driver was loaded, in mJ.
DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, PCIe packets that were retransmitted.
DCGM_FI_DEV_GPU_UTIL, gauge, Time in which any kernel ran, in %.
DCGM_FI_DEV_MEM_COPY_UTIL, gauge, Time in which memory was read or written, in %.
DCGM_FI_DEV_ENC_UTIL, gauge, Video encoder utilisation, in %.
DCGM_FI_DEV_DEC_UTIL, gauge, Video decoder utilisation, in %.
DCGM_FI_DEV_XID_ERRORS, gauge, The number of the latest XID error, or 0.
DCGM_FI_DEV_FB_FREE, gauge, Free memory, in MiB.
DCGM_FI_DEV_FB_USED, gauge, Memory in use, in MiB.
DCGM_FI_DEV_FB_RESERVED, gauge, Memory reserved by the driver, in MiB.
DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL, counter, Traffic on all NVLinks in both directions, in MB/s.
DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, counter, Rows of memory retired for uncorrectable errors.
DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS, counter, Rows of memory retired for correctable errors.
DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge, 1 if a row of memory could not be replaced.
DCGM_FI_DRIVER_VERSION, label, The version of the driver.
DCGM_FI_PROF_GR_ENGINE_ACTIVE, gauge, Fraction of time in which the GPU had work.
DCGM_FI_PROF_SM_ACTIVE, gauge, Fraction of time in which an SM had a resident warp.
DCGM_FI_PROF_SM_OCCUPANCY, gauge, Resident warps as a fraction of the maximum for an SM.
DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, gauge, Fraction of time in which tensor cores were active.
DCGM_FI_PROF_DRAM_ACTIVE, gauge, Fraction of the DRAM bandwidth that was used.
DCGM_FI_PROF_PCIE_TX_BYTES, gauge, Bytes per second that the GPU sent over PCIe.
DCGM_FI_PROF_PCIE_RX_BYTES, gauge, Bytes per second that the GPU received over PCIe.
)";

const DcgmField* find_dcgm_field(std::string_view name) {
  const auto* found = std::ranges::find_if(dcgm_fields, [&](const DcgmField& field) {
    return equals_ignoring_case(name, field.name) ||
           (!name.empty() && equals_ignoring_case(name, field.old_name));
  });
  return found == dcgm_fields.end() ? nullptr : found;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower)
    character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return lower;
}

// Removes the next cell and its comma from `line`, and returns the cell.
std::string_view take_cell(std::string_view& line) {
  const std::string_view cell = line.substr(0, line.find(','));
  line.remove_prefix(std::min(cell.size() + 1, line.size()));
  return trim(cell, " \t\"");
}

}  // namespace

CountersFile parse_counters(std::string_view text, std::string_view name) {
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
      text.starts_with(byte_order_mark))
    text.remove_prefix(byte_order_mark.size());
  CountersFile file;
  bool has_old_names = false;
  for (std::size_t number = 0; std::string_view line : split(text, '\n')) {
    const std::string location = sformat("{}:{}", name, ++number);
    line = trim(line, " \t\r,\"");  // spreadsheets add commas and quotes
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view field_name = take_cell(line);
    const std::string type = lower_case(take_cell(line));
    const DcgmField* field = find_dcgm_field(field_name);
    if (field == nullptr && !lower_case(field_name).starts_with("dcgm_"))
      throw Error("{}: '{}' is not one of DCGM's fields", location,
                  elide(printable(field_name), 60));
    if (type != "gauge" && type != "counter" && type != "label")
      throw Error("{}: the type must be gauge, counter or label, not '{}'", location, type);
    if (field == nullptr) {
      const auto distance = [&](const DcgmField& known) {
        return edit_distance(lower_case(field_name.substr(0, 80)), lower_case(known.name));
      };
      const DcgmField nearest = std::ranges::min(dcgm_fields, {}, distance);
      file.warnings.push_back(
          sformat("{}: {} is unknown to warpmeter, so it is omitted{}", location, field_name,
                  distance(nearest) <= 2 ? sformat("; did you mean {}?", nearest.name) : ""));
    } else if (std::ranges::count(file.exports, field, &Export::field) == 0) {
      const bool by_old_name = !equals_ignoring_case(field_name, field->name);
      has_old_names |= by_old_name;
      file.exports.push_back({field, std::string(by_old_name ? field->old_name : field->name), type,
                              std::string(trim(line, " \t\""))});
    }
  }
  // Dashboards made for dcgm-exporter 1.x expect every metric name in lower case.
  for (Export& each : file.exports) each.name = has_old_names ? lower_case(each.name) : each.name;
  if (file.exports.empty()) throw Error("{} names no field that can be exported", name);
  return file;
}

CountersFile default_counters() {
  return parse_counters(default_counters_file, "the default list");
}

}  // namespace warpmeter::monitor
