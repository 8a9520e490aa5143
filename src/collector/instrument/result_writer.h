// Writes a launch's instruction counts and hardware metrics to the capture. The counts are grouped
// by source location, and the source lines around each location are stored with them.
#pragma once

#include <set>

#include "collector/instrument/kernels.h"
#include "collector/recorder.h"

namespace warpmeter::collector {

class ResultWriter {
 public:
  ResultWriter(Recorder& recorder, const capture::Settings& settings)
      : recorder_(recorder), settings_(settings) {}

  // May be called on any thread.
  void write(const instrument::LaunchResult& result);

 private:
  struct SourceText {
    std::vector<std::string> lines;
    std::set<std::uint32_t> written;  // the numbers of the lines that are in the capture
  };

  void read_sources(const instrument::LaunchResult& result);
  Id<CountedLaunch> write_counts(const instrument::LaunchResult& result, ShapeId shape);
  void write_measurements(const instrument::LaunchResult& result, ShapeId shape,
                          Id<CountedLaunch> counted);
  Id<SourceLocation> location_of(const instrument::Kernel& kernel,
                                 const sass::ExecutedInstruction& executed);
  Id<SourceLocation> location_id(SourceLocation location);
  void write_source_lines(const sass::Frame& frame);

  Recorder& recorder_;
  const capture::Settings& settings_;
  std::mutex mutex_;  // taken before the recorder's lock; guards the members below
  std::map<SourceLocation, Id<SourceLocation>> locations_;
  std::map<std::string, SourceText> sources_;  // keyed by path
};

}  // namespace warpmeter::collector
