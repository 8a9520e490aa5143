#include "analysis/timeline/communicators.h"

#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::analysis {

Communicators read_communicators(const report::Profile& profile) {
  Communicators communicators;
  profile.each<NvtxEvent>([&](const NvtxEvent& event) {
    if (!event.arguments || !is_of_nccl(profile, event)) return;
    const std::string_view function = profile.text(event.text);
    const bool creates = function.starts_with("ncclCommInitRank");
    if (!creates && !is_listed(function, "ncclCommDestroy ncclCommAbort")) return;

    const auto payload = nlohmann::json::parse(profile.text(event.arguments), nullptr, false);
    const auto number = [&](const char* key) -> std::optional<std::uint64_t> {
      const auto found = payload.find(key);
      if (found == payload.end() || !found->is_number_unsigned()) return std::nullopt;
      return found->get<std::uint64_t>();
    };
    const std::uint64_t hash = number("NCCL communicator ID").value_or(0);
    const std::uint64_t ranks = number("No. of ranks").value_or(0);
    const std::uint64_t rank = number("Rank").value_or(ranks);
    if (hash == 0 || rank >= ranks || ranks > INT32_MAX) return;

    Communicator& communicator = communicators[sformat("{:#x}", hash)];
    communicator.ranks = static_cast<std::uint32_t>(ranks);
    Communicator::Member& member = communicator.members[profile[event.thread].process];
    member.rank = static_cast<std::uint32_t>(rank);
    if (creates) member.created = event.start;
  });
  return communicators;
}

}  // namespace warpmeter::analysis
