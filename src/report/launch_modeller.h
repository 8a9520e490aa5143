// Gathers the performance model's inputs from a capture, and simulates each launch once all of its
// inputs have arrived. Only the results go into the report.
#pragma once

#include "report/writer.h"
#include "simulation/traced_launch.h"

namespace warpmeter::report {

// The records must already have the report's ids.
class LaunchModeller {
 public:
  explicit LaunchModeller(Writer& writer) : writer_(writer) {}

  void add(const TracedInstruction& instruction);
  void add(const TracedAccess& access);
  void add(const TracedAddresses& addresses);
  void add(const Residency& residency);
  void add(const ModelledLaunch& launch);

 private:
  // A launch's records are written together, so those of any other launch are dropped.
  simulation::TracedLaunch& inputs_of(Id<CountedLaunch> launch);
  void simulate(simulation::TracedLaunch& traced, std::uint64_t inputs);

  Writer& writer_;
  simulation::TracedLaunch pending_;
  std::uint64_t inputs_ = 0;  // the Traced records in `pending_`
};

}  // namespace warpmeter::report
