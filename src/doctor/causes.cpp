#include "doctor/causes.h"

#include <algorithm>

#include "doctor/cause_table.h"

namespace warpmeter::doctor {

static_assert(std::ranges::all_of(cause_table, check_cause_id, &Cause::id), "ids must be unique");

std::span<const Cause> all_causes() { return cause_table; }

const Cause* find_cause(std::string_view id) {
  const auto* found = std::ranges::find(cause_table, id, &Cause::id);
  return found == cause_table.end() ? nullptr : found;
}

}  // namespace warpmeter::doctor
