#include "report/launch_modeller.h"

#include "base/error.h"
#include "sass/cubin.h"
#include "simulation/simulate.h"

namespace warpmeter::report {

simulation::TracedLaunch& LaunchModeller::inputs_of(Id<CountedLaunch> launch) {
  if (pending_.launch.launch != launch) {
    pending_ = {.launch = {launch}};
    inputs_ = 0;
  }
  return pending_;
}

void LaunchModeller::add(const TracedInstruction& instruction) {
  inputs_of(instruction.launch).instructions.push_back(instruction);
  ++inputs_;
}

// An access of an unknown kind is corrupt, and counts as lost.
void LaunchModeller::add(const TracedAccess& access) {
  simulation::TracedLaunch& traced = inputs_of(access.count.launch);
  if (!access.count.space || !access.count.action) return;
  const auto space = sass::space_named(writer_.text(access.count.space));
  const auto action = sass::action_named(writer_.text(access.count.action));
  if (!space || !action) return;
  traced.sites.push_back({access, *space, *action});
  ++inputs_;
}

// Records of an impossible period are corrupt, and count as lost.
void LaunchModeller::add(const TracedAddresses& addresses) {
  using namespace sass::address_trace;
  Trace& trace = inputs_of(addresses.launch).trace;
  if (addresses.period_bits < first_period_bits || addresses.period_bits > max_period_bits) return;
  trace.resize(std::max<std::size_t>(trace.size(), addresses.period_bits - first_period_bits + 1));
  const auto more = sass::items_in<Record>(
      {reinterpret_cast<const std::uint8_t*>(addresses.records.data()), addresses.records.size()});
  trace.back().insert(trace.back().end(), more.begin(), more.end());
  ++inputs_;
}

void LaunchModeller::add(const Residency& residency) {
  inputs_of(residency.launch).residency = residency;
  writer_.add(residency);
}

void LaunchModeller::add(const ModelledLaunch& launch) {
  inputs_of(launch.launch).launch = launch;
  simulation::TracedLaunch traced = std::exchange(pending_, {});
  try {
    if (launch.problem.empty()) simulate(traced, std::exchange(inputs_, 0));
  } catch (const Error& error) {
    traced.launch.problem = error.what();
  }
  writer_.add(traced.launch);
}

void LaunchModeller::simulate(simulation::TracedLaunch& traced, std::uint64_t inputs) {
  if (inputs != traced.launch.inputs) throw Error("some of its trace was lost");
  const auto rates =
      simulation::sm_rates(static_cast<int>(traced.launch.architecture), traced.launch.gpu_name);
  if (!rates) throw Error("sm_{} is not modelled", traced.launch.architecture);
  traced.rates = *rates;
  const simulation::SimulatedLaunch simulated = simulation::simulate(traced);
  for (const ModelledAccess& access : simulated.accesses) writer_.add(access);
  for (const LineTime& time : simulated.times) writer_.add(time);
}

}  // namespace warpmeter::report
