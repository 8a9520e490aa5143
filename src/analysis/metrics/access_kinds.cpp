#include "analysis/metrics/access_kinds.h"

namespace warpmeter::analysis {

std::optional<AccessKind> parse_access_kind(std::string_view space, std::string_view action) {
  for (const Space known_space : {Space::global, Space::local, Space::shared}) {
    if (sass::name_of(known_space) != space) continue;
    for (const Action known_action :
         {Action::load, Action::store, Action::atomic, Action::reduction}) {
      if (sass::name_of(known_action) == action) return AccessKind{known_space, known_action};
    }
  }
  return std::nullopt;
}

}  // namespace warpmeter::analysis
