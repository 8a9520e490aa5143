// The options of `warpmeter run` that ask for kernel metrics, and where each is to come from.
#pragma once

#include "analysis/metrics/requests.h"
#include "capture/settings.h"
#include "cmdline/options.h"

namespace warpmeter::run {

class MetricOptions {
 public:
  void add_to(cmdline::Options& options, capture::Settings& settings);
  // Once they are parsed. Throws UsageError.
  void apply(capture::Settings& settings);
  // Before the program starts, has the GPU judge the names that only it knows, and fails if the
  // counters are insisted on and cannot be had.
  void try_hardware(const capture::Settings& settings) const;

  // Between commas, with sets written out.
  [[nodiscard]] std::string spellings() const;

  // The names are a table's and not the user's, so one that cannot be had is just missing.
  bool lenient = false;

 private:
  enum class Counters : std::uint8_t { automatic, hardware, software };

  void divide(capture::Settings& settings) const;

  Words lists_;
  std::optional<Counters> counters_;
  std::optional<std::uint64_t> skip_;
  bool no_source_ = false;
  analysis::MetricRequests requests_;
};

}  // namespace warpmeter::run
