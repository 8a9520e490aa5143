#include "analysis/metrics/access_kinds.h"

namespace warpmeter::analysis {

std::optional<AccessKind> parse_access_kind(std::string_view space, std::string_view action) {
  const auto known_space = sass::space_named(space);
  const auto known_action = sass::action_named(action);
  if (!known_space || !known_action) return std::nullopt;
  return AccessKind{*known_space, *known_action};
}

}  // namespace warpmeter::analysis
