#include "wording/collective_hang.h"

#include <algorithm>

#include "analysis/timeline/collective_hangs.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::wording {
namespace {

using analysis::CollectiveHang;

class CollectiveHangText {
 public:
  explicit CollectiveHangText(const report::Profile& profile) : profile_(profile) {}

  [[nodiscard]] std::string describe(const CollectiveHang& hang) const {
    const auto& [call, processes] = hang.waiting;
    const std::string waiters = subject(processes, "waits", "wait");
    const std::string what = sformat("{}, {}", position(call), content(call));
    switch (hang.cause) {
      case CollectiveHang::Cause::mismatch:
        return mismatch(hang);
      case CollectiveHang::Cause::not_entered:
        return sentence(
            sformat("{} {}, in which {}.{}", absentees(hang), what, waiters, doubts(hang)));
      case CollectiveHang::Cause::behind_work:
        return sentence(sformat(
            "{} in {}. Every rank has entered it, but earlier GPU work has not finished on {}.",
            waiters, what, names(hang.behind)));
      case CollectiveHang::Cause::unknown:
        return sentence(sformat("{} in {}.{}", waiters, what, doubts(hang)));
      case CollectiveHang::Cause::unnumbered:
        return sentence(sformat("{} in {}. Cannot tell which rank has not entered it, because {}.",
                                waiters, content(call), why_unnumbered(call)));
      case CollectiveHang::Cause::all_entered:
        return sentence(sformat("{} in {}. Every rank has entered it.", waiters, what));
    }
    return {};
  }

 private:
  static constexpr std::size_t max_named = 6;
  static constexpr std::size_t max_versions = 3;

  static std::string sentence(std::string text) {
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    return text;
  }

  // Returns "0, 1 and 3", or the first few "and 57 more".
  static std::string numbers(std::vector<std::uint32_t> values, std::size_t count) {
    std::ranges::sort(values);
    values.resize(std::min(values.size(), max_named));
    std::vector<std::string> items(values.size());
    std::ranges::transform(values, items.begin(), [](auto value) { return std::to_string(value); });
    if (count > items.size()) items.push_back(format_count(count - items.size()) + " more");
    if (items.size() == 1) return items.front();
    return join(std::span(items).first(items.size() - 1), ", ") + " and " + items.back();
  }

  // Processes are named by their ranks in the job, which a smaller communicator numbers anew.
  [[nodiscard]] std::string names(const std::vector<ProcessId>& processes) const {
    const bool have_ranks =
        std::ranges::all_of(processes, [&](ProcessId id) { return profile_[id].rank.has_value(); });
    std::vector<std::uint32_t> values(processes.size());
    std::ranges::transform(processes, values.begin(), [&](ProcessId id) {
      return have_ranks ? *profile_[id].rank : profile_[id].pid;
    });
    const std::string_view plural = have_ranks ? "s" : "es";
    return sformat("{}{} {}", have_ranks ? "rank" : "process", values.size() > 1 ? plural : "",
                   numbers(values, values.size()));
  }

  [[nodiscard]] std::string subject(const std::vector<ProcessId>& processes,
                                    std::string_view singular, std::string_view plural) const {
    return sformat("{} {}", names(processes), processes.size() == 1 ? singular : plural);
  }

  [[nodiscard]] std::string position(const Collective& call) const {
    return sformat("collective {} of communicator {}", format_count(call.sequence.value_or(0) + 1),
                   printable(profile_.text(call.communicator)));
  }

  // The size is exact, since two ranks' sizes may differ by one element.
  [[nodiscard]] std::string content(const Collective& call) const {
    const std::string_view operation = profile_.text(call.operation);
    std::string text =
        sformat("{} {}", operation.starts_with('A') ? "an" : "a", printable(operation));
    if (call.bytes) text += " of " + pluralize(*call.bytes, "byte");
    if (!call.peer) return text;
    if (operation == "Send") return sformat("{} to peer {}", text, *call.peer);
    if (operation == "Recv") return sformat("{} from peer {}", text, *call.peer);
    return sformat("{} with root {}", text, *call.peer);
  }

  [[nodiscard]] std::string mismatch(const CollectiveHang& hang) const {
    std::vector<std::string> parts;
    for (const auto& [call, processes] : hang.versions) {
      if (parts.size() < max_versions)
        parts.push_back(names(processes) + " entered " + content(call));
    }
    if (hang.versions.size() > max_versions) parts.emplace_back("others differ too");
    return sformat("The ranks disagree about {}: {}.", position(hang.versions.front().call),
                   join(parts, "; "));
  }

  [[nodiscard]] std::string absentees(const CollectiveHang& hang) const {
    std::vector<std::string> parts;
    if (!hang.absent.empty())
      parts.push_back(subject(hang.absent, "has not entered", "have not entered"));
    if (!hang.exited.empty()) parts.push_back(names(hang.exited) + " exited without entering");
    return join(parts, ", and ");
  }

  [[nodiscard]] std::string doubts(const CollectiveHang& hang) const {
    std::string text;
    if (!hang.unrecorded.empty()) {
      text += sformat(
          " Cannot tell whether {} entered it, because {} recording ended earlier or has gaps.",
          names(hang.unrecorded), hang.unrecorded.size() == 1 ? "its" : "their");
    }
    if (!hang.unseen) {
      if (hang.cause == CollectiveHang::Cause::unknown)
        text +=
            " Cannot tell whether every rank entered it, because NCCL did not give the "
            "communicator's size.";
    } else if (*hang.unseen > 0) {
      const bool is_one = hang.unseen == 1U;
      const std::string who =
          hang.unseen_ranks.empty()
              ? pluralize(*hang.unseen, "other rank")
              : sformat("rank{} {}", is_one ? "" : "s", numbers(hang.unseen_ranks, *hang.unseen));
      text += sformat(
          " Cannot tell whether {} of the communicator entered it, because no report given has {} "
          "calls.",
          who, is_one ? "its" : "their");
    }
    return text;
  }

  [[nodiscard]] std::string_view why_unnumbered(const Collective& call) const {
    if (!call.communicator) return "NCCL does not name the communicator before version 2.25";
    if (is_listed(profile_.text(call.operation), "Send Recv"))
      return "sends and receives are not matched";
    return "the process has several ranks";
  }

  const report::Profile& profile_;
};

}  // namespace

// Ranks that wait for each other on two communicators get a sentence for each.
std::string describe_collective_hang(const report::Profile& profile) {
  constexpr std::size_t max_described = 3;
  const std::vector<CollectiveHang> hangs = analysis::find_collective_hangs(profile);
  std::vector<std::string> texts;
  for (const CollectiveHang& hang : std::span(hangs).first(std::min(hangs.size(), max_described)))
    texts.push_back(CollectiveHangText(profile).describe(hang));
  if (hangs.size() > max_described)
    texts.push_back(sformat("Ranks also wait on {}.",
                            pluralize(hangs.size() - max_described, "other communicator")));
  return join(texts, " ");
}

}  // namespace warpmeter::wording
