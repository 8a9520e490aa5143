// Weighs causes against a machine's facts. Pure functions.
#pragma once

#include "doctor/causes.h"
#include "doctor/known_errors.h"
#include "doctor/machine.h"

namespace warpmeter::doctor {

enum class Certainty : std::uint8_t { confirmed, likely, possible, unlikely };

std::string_view label(Certainty certainty);

struct Finding {
  const Cause* cause = nullptr;
  Certainty certainty = Certainty::possible;
  std::vector<std::string> evidence;
  std::vector<std::string> commands;  // to paste; whatever came from the machine is quoted
  std::vector<std::string> undo;
};

// Whether the fix takes root, or the owner of the host.
bool needs_administrator(const Finding& finding);

// What the facts say of one cause, which must exist.
Finding weigh(const Machine& machine, std::string_view cause);

// What the facts alone show to be wrong, the surest first.
std::vector<Finding> examine(const Machine& machine);

// The causes of what a tool printed, the likeliest first. One that the facts speak against is kept
// only if its message has no other, since the log may be from another machine.
std::vector<Finding> explain(const Machine& machine, std::span<const KnownError* const> clues);

}  // namespace warpmeter::doctor
