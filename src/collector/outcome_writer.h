// Writes what was counted and measured into the capture, by the places in the source.
#pragma once

#include <set>

#include "collector/recorder.h"
#include "counting/kernels.h"

namespace warpmeter::collector {

class OutcomeWriter {
 public:
  OutcomeWriter(Recorder& recorder, const capture::Settings& settings)
      : recorder_(recorder), settings_(settings) {}

  // On any thread.
  void write(const counting::Outcome& outcome);

 private:
  struct Text {
    std::vector<std::string> lines;
    std::set<std::uint32_t> kept;
  };

  void read_sources(const counting::Outcome& outcome);
  Id<CountedLaunch> write_counts(const counting::Outcome& outcome, ShapeId shape);
  void write_measurements(const counting::Outcome& outcome, ShapeId shape,
                          Id<CountedLaunch> counted);
  Id<Place> place_of(const counting::Kernel& kernel, const sass::Site& site);
  Id<Place> define(Place place);
  void keep_source(const sass::Frame& frame);

  Recorder& recorder_;
  const capture::Settings& settings_;
  std::mutex mutex_;  // taken before the recorder's; guards the two below
  std::map<Place, Id<Place>> places_;
  std::map<std::string, Text> texts_;  // by path
};

}  // namespace warpmeter::collector
