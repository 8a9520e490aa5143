#include "wording/memory.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "wording/findings.h"

namespace warpmeter::wording {
namespace {

using analysis::MemorySpace;
using analysis::MemoryUse;

const MemoryUse& space_to_show(const std::vector<MemoryUse>& uses,
                               const analysis::Failures& failures) {
  for (const analysis::Failure& failure : failures.failures) {
    const auto* shortage = std::get_if<analysis::OutOfMemory>(&failure.cause);
    if (shortage == nullptr || !shortage->memory) continue;
    const auto found = std::ranges::find(uses, shortage->memory->space, &MemoryUse::space);
    if (found != uses.end()) return *found;
  }
  // A program that works in managed memory may have only a few variables on the GPU.
  return *std::ranges::max_element(uses, {}, [](const MemoryUse& use) {
    return std::pair(use.space.kind != MemorySpace::Kind::pinned, use.at_peak.used);
  });
}

std::string describe_peak(const MemoryUse& use) {
  const auto [used, reserved, tensors] = use.at_peak;
  return sformat("{} peaks at {}{}, {} into the run", describe_space(use.space),
                 describe_bytes(used),
                 reserved > used ? sformat(" used, of {} reserved", describe_bytes(reserved)) : "",
                 format_time(use.peak_time));
}

// Returns the peaks of the process's other spaces, and the number of the other GPUs' spaces.
Words describe_other_spaces(const report::Profile& profile, const MemoryUse& shown,
                            const std::vector<MemoryUse>& uses) {
  Words notes;
  const auto on_gpus =
      std::ranges::count_if(uses, [](const MemoryUse& use) { return use.space.gpu().has_value(); });
  for (const MemoryUse& use : uses) {
    if (&use == &shown || use.space.process != shown.space.process ||
        (use.space.gpu() && on_gpus > 1))
      continue;
    notes.push_back(sformat("The peak {} {} is {}.", use.space.gpu() ? "on" : "of",
                            describe_space(use.space), describe_bytes(use.at_peak.used)));
  }
  if (on_gpus > 1) {
    notes.push_back(sformat("This is {}; `stats -r memory_total_sum` has every process and GPU.",
                            printable(analysis::Rank{profile[shown.space.process]}.title())));
  }
  return notes;
}

std::string describe_survived(const std::vector<analysis::Refusals>& survived) {
  std::int64_t count = 0;
  for (const analysis::Refusals& refusals : survived) count += refusals.count;
  if (count == 0) return "";
  const FailedAllocation& last =
      std::ranges::max_element(survived, {}, [](const analysis::Refusals& refusals) {
        return refusals.last.time;
      })->last;
  return sformat(
      "{} refused{}; nothing shows that this ended the program.",
      pluralize(count, "request for memory was", "requests for memory were"),
      last.bytes ? sformat(" ({}{})", count > 1 ? "the last for " : "", describe_bytes(*last.bytes))
                 : "");
}

}  // namespace

std::string describe_bytes(std::uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

std::string describe_space(const MemorySpace& space) {
  if (space.gpu()) return sformat("GPU {}", space.device);
  return space.kind == MemorySpace::Kind::managed ? "managed memory" : "pinned host memory";
}

std::string describe_holder(const analysis::MemoryLine& line) {
  if (line.kind == analysis::BlockKind::earlier_tensors) return "(allocated before the recording)";
  return line.line ? describe_line(line.line) : "(no line of yours)";
}

std::string describe_fill(const MemoryUse& use, bool has_managed_memory) {
  if (!use.fill || !use.fill->unexplained) return "";
  return sformat("The driver{}{} and other processes hold another {} of the GPU's {}.",
                 use.lacks_earlier ? ", earlier allocations" : "",
                 has_managed_memory ? ", managed memory" : "",
                 describe_bytes(*use.fill->unexplained), describe_bytes(use.fill->total));
}

std::optional<MemoryText> describe_memory(const report::Profile& profile,
                                          const std::vector<MemoryUse>& uses,
                                          const analysis::Failures& failures) {
  if (uses.empty()) return std::nullopt;
  const MemoryUse& use = space_to_show(uses, failures);
  Words notes;
  if (use.growth)
    notes.push_back(sformat("It grows by {} in each step.", format_bytes(*use.growth)));
  if (use.highest.tensors > 0)
    notes.push_back(sformat("PyTorch's tensors peak at {}.", describe_bytes(use.highest.tensors)));
  if (describe_bytes(use.highest.reserved) != describe_bytes(use.at_peak.reserved))
    notes.push_back(sformat("At most {} is reserved.", describe_bytes(use.highest.reserved)));
  if (use.lacks_earlier) {
    notes.push_back(sformat("Allocations from before the recording are not counted{}.",
                            use.highest.tensors > 0 ? ", apart from PyTorch's" : ""));
  }
  const MemorySpace managed{use.space.process, MemorySpace::Kind::managed};
  notes.push_back(describe_fill(use, std::ranges::count(uses, managed, &MemoryUse::space) > 0));
  notes.push_back(describe_survived(failures.survived));
  std::ranges::move(describe_other_spaces(profile, use, uses), std::back_inserter(notes));
  std::erase(notes, "");
  return MemoryText{&use, describe_peak(use), join(notes, " ")};
}

}  // namespace warpmeter::wording
