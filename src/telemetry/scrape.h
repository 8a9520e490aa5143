// Scrapes the metrics page of a dcgm-exporter that is already running.
#pragma once

#include <map>
#include <string>

namespace warpmeter::telemetry {

class Scraper {
 public:
  // Takes "host:port" or an http URL. Throws UsageError for anything else.
  explicit Scraper(const std::string& address);

  // Values by metric name, and then by GPU UUID, or by "UUID/GPU_I_ID" under MIG.
  using Values = std::map<std::string, std::map<std::string, double>, std::less<>>;

  // Throws Error unless the exporter responds in time with status 200.
  [[nodiscard]] Values scrape() const;

  static Values parse(std::string_view page);

 private:
  std::string host_;
  int port_ = 0;
  std::string path_;
};

}  // namespace warpmeter::telemetry
