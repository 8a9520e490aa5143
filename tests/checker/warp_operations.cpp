// The instructions that look across a warp, or ask where a thread is.

#include "base/text.h"
#include "checker/step.h"

namespace warpmeter::checker {
namespace {

std::uint32_t special_register(const Step& step) {
  const std::string& name = step.input(0).text;
  if (name == "SR_TID.X") return step.warp.number * lane_count + step.lane;
  if (name == "SR_LANEID") return step.lane;
  if (name == "SR_LTMASK") return (1U << step.lane) - 1;
  if (name == "SR_VIRTID") return step.warp.number << 8U | step.lane;
  if (name == "SR_CLOCKLO" || name == "SR_GLOBALTIMERLO") return 1000;
  if (is_listed(name, "SRZ SR_CgaCtaId SR_VIRTUALSMID") || name.starts_with("SR_CTAID")) return 0;
  throw Violation("the checker does not know the register");
}

void vote(Step& step) {
  const LaneMask lanes = step.ballot([&] { return step.flag(0); });
  const bool all = lanes == step.footprint.enabled;
  step.for_each_lane([&] {
    step.set(lanes);
    step.set_flag(0, step.has("ANY") ? lanes != 0 : all || (step.has("EQ") && lanes == 0));
  });
}

void match(Step& step) {
  std::array<std::uint64_t, lane_count> values{};
  std::map<std::uint64_t, LaneMask> groups;
  step.for_each_lane([&] {
    values.at(step.lane) = step.raw(0, step.has("U64") ? 2 : 1);
    groups[values.at(step.lane)] |= 1U << step.lane;
  });
  step.for_each_lane([&] {
    step.set(step.has("ANY") || groups.size() == 1 ? groups[values.at(step.lane)] : 0);
    step.set_flag(0, groups.size() == 1);
  });
}

// Only SHFL.IDX with one segment is known. A lane that names one above the last reads its own
// value.
void shuffle(Step& step) {
  std::array<std::optional<std::uint32_t>, lane_count> values{};
  step.for_each_lane([&] { values.at(step.lane) = step.word(0); });
  step.for_each_lane([&] {
    const unsigned named = step.word(1) % lane_count;
    const std::optional<std::uint32_t> value = values.at(named > step.word(2) ? step.lane : named);
    if (!step.has("IDX") || step.word(2) >= lane_count || !value)
      throw Violation("the shuffle is unknown, or reads an inactive lane");
    step.set(*value);
  });
}

}  // namespace

bool run_warp_operation(Step& step) {
  const std::string& opcode = step.instruction.opcode;
  if (is_listed(opcode, "S2R S2UR CS2R")) {
    step.for_each_lane(
        [&] { step.set(special_register(step), opcode == "CS2R" && !step.has("32") ? 2 : 1); });
  } else if (opcode == "VOTE") {
    vote(step);
  } else if (opcode == "MATCH") {
    match(step);
  } else if (opcode == "SHFL") {
    shuffle(step);
  } else {
    return false;
  }
  return true;
}

}  // namespace warpmeter::checker
