// The metrics that a user asks for, and their values for each launch.
#pragma once

#include "analysis/metrics.h"

namespace warpmeter::analysis {

struct Request {
  std::string spelling;            // the user's
  const Metric* metric = nullptr;  // null for one that only hardware gives
};
using Requests = std::vector<Request>;

// The names of the numbers that hardware measured, as they first appear.
std::vector<std::string> measured_names(const report::Profile& profile);

// Names and sets, between commas. Throws UsageError, with the nearest name, for any other word.
Requests parse_metrics(std::string_view list, const std::vector<std::string>& measured = {});

// Those that the runs were started with, and all that were measured.
Requests requested_metrics(const report::Profile& profile);

struct Reading {
  std::string metric;  // as it was asked for, and then its part in brackets
  std::string_view unit;
  Cell value;
};

// A launch that was counted or measured, or that could not be.
struct LaunchMetrics {
  Shape kernel;
  std::string_view source;  // "counted", "counted-in-part" or "hardware"
  std::string problem;
  std::uint64_t work = 0;  // warp instructions, if they were counted
  std::vector<Reading> readings;
};

inline constexpr std::string_view from_hardware = "hardware";

// Counted launches first. Their units point into the profile.
std::vector<LaunchMetrics> launch_metrics(const report::Profile& profile, const Requests& requests,
                                          std::size_t most_parts = SIZE_MAX);

Table kernel_metrics(const report::Profile& profile, const Requests& requests);

}  // namespace warpmeter::analysis
