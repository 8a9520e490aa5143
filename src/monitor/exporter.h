// The Prometheus exporter behind `warpmeter serve`. One thread reads NVML and another answers HTTP
// requests, so a hang in NVML is reported as an error instead of blocking the scrape.
#pragma once

#include <string>

#include "base/clock.h"

namespace warpmeter::monitor {

// These are dcgm-exporter's options, in its syntax.
struct ExporterOptions {
  std::string address;
  std::string collectors_file;  // empty for the default fields
  Duration interval{};
  std::string devices;
  std::string job_mapping_folder;
  bool no_hostname = false;
  bool replace_blanks = false;  // in the label modelName
};

// Serves until SIGINT or SIGTERM, and then exits the process with status 0. Throws if an option is
// invalid or the address cannot be listened on.
[[noreturn]] void run_exporter(const ExporterOptions& options);

}  // namespace warpmeter::monitor
