// Writes what was counted and measured into the capture, by the places in the source.
#pragma once

#include <set>

#include "collector/instrument/kernels.h"
#include "collector/recorder.h"

namespace warpmeter::collector {

class ResultWriter {
 public:
  ResultWriter(Recorder& recorder, const capture::Settings& settings)
      : recorder_(recorder), settings_(settings) {}

  // On any thread.
  void write(const instrument::LaunchResult& outcome);

 private:
  struct Text {
    std::vector<std::string> lines;
    std::set<std::uint32_t> kept;
  };

  void read_sources(const instrument::LaunchResult& outcome);
  Id<CountedLaunch> write_counts(const instrument::LaunchResult& outcome, ShapeId shape);
  void write_measurements(const instrument::LaunchResult& outcome, ShapeId shape,
                          Id<CountedLaunch> counted);
  Id<SourceLocation> place_of(const instrument::Kernel& kernel,
                              const sass::ExecutedInstruction& site);
  Id<SourceLocation> define(SourceLocation place);
  void keep_source(const sass::Frame& frame);

  Recorder& recorder_;
  const capture::Settings& settings_;
  std::mutex mutex_;  // taken before the recorder's; guards the two below
  std::map<SourceLocation, Id<SourceLocation>> places_;
  std::map<std::string, Text> texts_;  // by path
};

}  // namespace warpmeter::collector
