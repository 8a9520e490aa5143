// nvidia-smi's listings, in its formats.
#pragma once

#include <span>

#include "telemetry/fields.h"

namespace warpmeter::monitor {

using Lines = std::vector<std::string>;

// -L
Lines list_gpus(const telemetry::NvmlNode& node);

// Those that -i names, by index, UUID, bus id or serial number, between commas; or all.
std::vector<telemetry::Gpu> chosen_gpus(const telemetry::NvmlNode& node, std::string_view ids);

// --query-gpu, or --query-compute-apps.
class Query {
 public:
  // Throws UsageError for a field that is not known.
  Query(std::string_view fields, bool of_processes, bool with_units);

  [[nodiscard]] std::string header() const;
  [[nodiscard]] Lines rows(const telemetry::NvmlNode& node,
                           std::span<const telemetry::Gpu> gpus) const;

 private:
  [[nodiscard]] std::string row(const telemetry::NvmlNode& node, const telemetry::Gpu& gpu,
                                const telemetry::GpuProcess& process) const;

  std::vector<telemetry::Field> fields_;
  bool of_processes_;
  bool with_units_;
};

// dmon
class DeviceMonitor {
 public:
  // `groups` are the letters of -s, and `stamps` those of -o. Throws UsageError.
  DeviceMonitor(std::string_view groups, std::string_view gpm_metrics, std::string_view stamps,
                bool csv);

  [[nodiscard]] std::string header(bool of_units) const;
  std::string row(telemetry::NvmlNode& node, const telemetry::Gpu& gpu);

  struct Column {
    char group = 0;
    std::string_view title;
    std::string_view unit;
    std::string_view field;
    unsigned gpm = 0;
  };

 private:
  [[nodiscard]] std::string set(Lines cells, bool is_header) const;
  std::optional<double> figure(const telemetry::NvmlNode& node, const telemetry::Gpu& gpu,
                               const Column& column);

  std::vector<Column> columns_;
  bool date_;
  bool time_;
  bool csv_;
  std::map<std::pair<unsigned, std::string_view>, std::pair<double, MonotonicTime>>
      violations_;  // the last total, and when
};

}  // namespace warpmeter::monitor
