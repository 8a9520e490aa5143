// The records of figures that hardware measured: for a launch, or over time. context.h explains
// `fields`.
#pragma once

#include "model/counts.h"

namespace warpmeter {

// A launch that has measurements, or several launches of a kernel whose mean they are. For one of
// warpmeter's own, `launches` is how many its passes were spread over.
struct MeasuredLaunch {
  static constexpr std::string_view table = "measured_launches";
  Id<MeasuredLaunch> id;
  ProcessId process;
  ShapeId shape;
  std::uint64_t launches = 1;
  std::optional<Duration> duration;
  // The rest are known only for warpmeter's own.
  std::optional<Instant> time;
  std::uint32_t correlation = 0;
  Id<CountedLaunch> counted;  // the same launch
  std::string problem;        // why it has no measurements

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("process", self.process);
    visit("shape", self.shape);
    visit("launches", self.launches);
    visit("duration", self.duration);
    visit("time", self.time);
    visit("correlation", self.correlation);
    visit("counted", self.counted);
    visit("problem", self.problem);
  }
};

struct Measurement {
  static constexpr std::string_view table = "measurements";
  Id<MeasuredLaunch> launch;
  StringId metric;
  StringId unit;  // never scaled: "byte", not "Mbyte"
  std::optional<double> value;
  StringId text;  // what the tool gave in place of a number

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("metric", self.metric);
    visit("unit", self.unit);
    visit("value", self.value);
    visit("text", self.text);
  }
};

// What another tool concluded from its measurements.
struct RuleResult {
  static constexpr std::string_view table = "remarks";
  Id<MeasuredLaunch> launch;
  StringId rule;
  StringId text;
  std::optional<double> saving;  // the share of the launch's time that the tool expects to gain

  static void fields(auto& self, auto&& visit) {
    visit("launch", self.launch);
    visit("rule", self.rule);
    visit("text", self.text);
    visit("saving", self.saving);
  }
};

// Something that was sampled over time, such as a GPU's clock.
struct Series {
  static constexpr std::string_view table = "series";
  Id<Series> id;
  ProcessId process;
  std::optional<std::uint32_t> device;  // an ordinal in that process
  StringId name;
  StringId unit;
  // The rest are known only for warpmeter's own, which belong to no process.
  std::string uuid;
  std::string source;                      // see gauges.h
  std::optional<std::int64_t> resolution;  // in nanoseconds

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("process", self.process);
    visit("device", self.device);
    visit("name", self.name);
    visit("unit", self.unit);
    visit("uuid", self.uuid);
    visit("source", self.source);
    visit("resolution", self.resolution);
  }
};

// It holds until the series's next, so one that would repeat it is left out.
struct Sample {
  static constexpr std::string_view table = "samples";
  Instant time{};
  Id<Series> series;
  double value = 0;

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("series", self.series);
    visit("value", self.value);
  }
};

}  // namespace warpmeter
