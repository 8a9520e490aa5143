// One round of reading the GPUs, as the page that Prometheus scrapes.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "monitor/counters_file.h"
#include "telemetry/node.h"

namespace warpmeter::monitor {

// dcgm-exporter's -d: "f", "g", "i", "g:0,2-3" or "i:1", or a "g" and an "i" with a plus between.
class DeviceChoice {
 public:
  // Throws UsageError.
  explicit DeviceChoice(std::string_view text);

  [[nodiscard]] std::vector<telemetry::Gpu> among(const telemetry::NvmlNode& node) const;

 private:
  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;

  bool flexible_ = false;  // a GPU's instances if it has any, and otherwise itself
  Ranges gpus_;
  Ranges instances_;
};

struct Labelling {
  std::string host;  // empty for no such label
  Path job_folder;   // with a file of jobs for each GPU, or empty
  bool dashes_in_model = false;
};

class Collection {
 public:
  using Log = std::function<void(const std::string&)>;

  Collection(std::vector<Export> exports, DeviceChoice devices, Labelling labelling, Log log)
      : exports_(std::move(exports)),
        devices_(std::move(devices)),
        labelling_(std::move(labelling)),
        log_(std::move(log)) {}

  struct Page {
    std::string text;
    std::string trouble;  // empty if every GPU that has ever answered did so
  };

  // It never throws, but hangs if NVML does.
  Page collect();

 private:
  [[nodiscard]] std::vector<std::string> label_sets(const telemetry::Gpu& gpu) const;
  // Its labels, less the first brace, and its value. Empty if the GPU does not give it.
  std::string sample_of(const Export& wanted, const telemetry::Gpu& gpu);
  // To the text of each export.
  void add_samples(const telemetry::Gpu& gpu, std::span<std::string> families);
  void log_once(const std::string& message);

  const std::vector<Export> exports_;
  const DeviceChoice devices_;
  const Labelling labelling_;
  const Log log_;
  std::optional<telemetry::NvmlNode> node_;
  std::set<std::string> seen_;  // UUIDs
  std::set<std::string> logged_;
};

}  // namespace warpmeter::monitor
