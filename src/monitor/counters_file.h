// Parses dcgm-exporter's counters file, which lists what to export as "FIELD, type, help" lines.
#pragma once

#include <string>
#include <vector>

namespace warpmeter::monitor {

// A DCGM field, and how to compute it from NVML.
struct DcgmField {
  std::string_view name;
  std::string_view old_name;       // in dcgm-exporter 1.x
  std::string_view source_fields;  // space-separated telemetry fields, which are summed
  double scale = 1;
  bool is_integer = true;
};

inline constexpr std::string_view xid_field = "DCGM_FI_DEV_XID_ERRORS";

struct Export {
  const DcgmField* field = nullptr;
  std::string name;
  std::string type;  // "gauge", "counter" or "label"
  std::string help;
};

struct CountersFile {
  std::vector<Export> exports;
  std::vector<std::string> warnings;  // a warning for each DCGM field that is not supported
};

// Throws Error, citing `name` and the line number, for input that dcgm-exporter also rejects.
CountersFile parse_counters(std::string_view text, std::string_view name);

// Returns dcgm-exporter's default fields, plus SM activity and occupancy.
CountersFile default_counters();

}  // namespace warpmeter::monitor
