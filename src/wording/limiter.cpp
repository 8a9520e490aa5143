#include "wording/limiter.h"

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::wording {
namespace {

using analysis::Limiter;
using analysis::Unit;

std::string_view name_of(Unit unit) {
  return std::array{"compute", "L1 and shared memory", "L2", "DRAM"}.at(
      static_cast<std::size_t>(unit));
}

std::string_view describe_pipe(simulation::Pipe pipe) {
  return std::array{"the tensor cores",
                    "the FMA pipe",
                    "the FMA pipe's integer products",
                    "the ALU pipe",
                    "the MUFU pipe for special functions and conversions",
                    "the FP64 pipe",
                    "the load and store pipe",
                    "the ADU pipe for barriers and indexed constants",
                    "the uniform pipe",
                    "instruction issue"}
      .at(static_cast<std::size_t>(pipe));
}

// Returns, for example, " Compute is at 77%, L2 at 9% and DRAM at 1%.", or nothing.
std::string describe_other_loads(const Limiter& limiter) {
  std::vector<std::string> parts;
  for (const Unit unit : analysis::all_units) {
    const auto percent = limiter.loads[unit].value();
    if (!percent || limiter.names(unit)) continue;
    const std::string_view name =
        std::array{"Compute", "L1", "L2", "DRAM"}.at(static_cast<std::size_t>(unit));
    parts.push_back(sformat("{} {}at {:.0f}%", name, parts.empty() ? "is " : "", *percent));
  }
  if (parts.size() <= 1) return parts.empty() ? "" : sformat(" {}.", parts.front());
  const std::string last = parts.back();
  parts.pop_back();
  return sformat(" {} and {}.", join(parts, ", "), last);
}

std::string describe_doubt(const analysis::verdict::Limit& limit) {
  using enum Limiter::Doubt;
  switch (limit.limiter.doubt) {
    case none:
    case not_counted:
      break;
    case not_timed:
      return "it has no duration without probes";
    case includes_children:
      return "its counts include the kernels that it launched, and those were not timed";
    case durations_vary:
      return "it was not replayed, and its other launches differ too much to stand in for it";
    case gpu_not_modelled:
      return "this GPU is not modelled";
    case not_traced:
      if (!limit.detail.empty()) return "its caches were not simulated: " + printable(limit.detail);
      return "its addresses were not traced, so the loads on L2 and DRAM are unknown";
    case uncounted_work:
      return sformat("probes cannot see its {}",
                     limit.detail.empty() ? "tensor work" : "accesses through " + limit.detail);
    case indexed_constants:
      return "it indexes constant memory, which serves one address at a time, and probes do not "
             "count how many a warp asks for";
    case near_l2_size:
      return "it reuses about as much data as L2 holds, so DRAM may be the limit or nearly idle";
    case impossible_load:
      return "the counted launch did more work than fits into the duration, which must be that of "
             "a launch with other input";
    case model_exceeds_peak:
      return "the model puts a unit far above its peak, so it does not describe this kernel well";
  }
  return "it was not counted";
}

std::string describe_kind(const analysis::verdict::Limit& limit, std::string_view source) {
  const Limiter& limiter = limit.limiter;
  const analysis::Load& load = limiter.loads[limiter.unit];
  switch (limiter.kind) {
    case Limiter::Kind::unit: {
      const bool names_pipe = limiter.unit == Unit::compute && limiter.pipe;
      return sformat("Limited by {}{}: {}{:.0f}% of its peak ({}).", name_of(limiter.unit),
                     names_pipe ? sformat(", in {}", describe_pipe(*limiter.pipe)) : "",
                     load.value() ? "" : "at least ", std::min(load.low, 100.0), source);
    }
    case Limiter::Kind::latency:
      return sformat("Limited by latency: {} ({}).",
                     limit.has_contention ? "its atomics queue for the same addresses"
                                          : "no unit is near its peak",
                     source);
    case Limiter::Kind::launch:
      return sformat(
          "Limited by its launch: {} ({}).",
          limit.is_too_short ? "it is too short to fill the GPU" : "most SMs get no block", source);
    case Limiter::Kind::unknown:
      break;
  }
  return sformat("Cannot tell what limits it, because {}.", describe_doubt(limit));
}

std::string_view closing_remark(const analysis::verdict::Limit& limit) {
  const Limiter& limiter = limit.limiter;
  if (limiter.doubt == Limiter::Doubt::not_traced && limit.detail.empty())
    return " Record it with --metrics all.";
  if (limiter.doubt == Limiter::Doubt::durations_vary) return " Try --replay application.";
  const bool l2_is_busier =
      limiter.names(Unit::dram) && limiter.loads[Unit::l2].low > limiter.loads[Unit::dram].low;
  return l2_is_busier ? " L2 is busy with DRAM's traffic." : "";
}

}  // namespace

std::string describe_limit(const analysis::verdict::Limit& limit) {
  std::string source(label(limit.limiter.source));
  if (limit.uncalibrated_sm)
    source += sformat(", and not calibrated for sm_{}", *limit.uncalibrated_sm);
  return describe_kind(limit, source) + describe_other_loads(limit.limiter) +
         std::string(closing_remark(limit));
}

}  // namespace warpmeter::wording
