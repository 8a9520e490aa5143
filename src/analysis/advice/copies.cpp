// Transfers that take longer than their bytes need.

#include "analysis/advice/rules.h"
#include "base/format.h"
#include "base/units.h"

namespace warpmeter::advice {
namespace {

struct Traffic {
  std::uint64_t count = 0;
  double bytes = 0;
  double time = 0;

  void add(const Work& copy) { *this = {count + 1, bytes + copy.detail, time + copy.length()}; }
  [[nodiscard]] double rate() const { return time > 0 ? bytes / time * 1e9 : 0; }
};

void find_pageable(const Activity& activity, CopyKind direction, Findings& findings) {
  const auto is_bulk = [&](const Work& work) {
    return work.direction == direction && !work.is_tiny_copy();
  };
  Traffic pageable;
  Traffic pinned;
  for (const Work& work : activity.work) {
    if (is_bulk(work)) (work.pageable ? pageable : pinned).add(work);
  }
  if (pageable.time == 0) return;
  const bool compared = pinned.bytes >= 16e6 && pinned.time > 0;
  const double gain = compared ? 1 - pageable.rate() / pinned.rate() : 0.5;
  Finding finding{
      .rule = "pageable-copies",
      .subject = std::string(label(direction)),
      .summary = sformat("{} copies go through pageable memory.", label(direction)),
      .evidence = {sformat("{} moved {} at {}/s", pluralize(pageable.count, "copy", "copies"),
                           format_bytes(pageable.bytes), format_bytes(pageable.rate())),
                   compared
                       ? sformat("pinned ones in this run reach {}/s", format_bytes(pinned.rate()))
                       : "the saving supposes that pinned ones are twice as fast"}};
  for (const Work& work : activity.work) {
    if (is_bulk(work) && work.pageable) activity.charge(finding, work.start, gain * work.length());
  }
  findings.push_back(std::move(finding));
}

// Only copies with no other work between them could be made one.
void find_tiny(const Activity& activity, CopyKind direction, Findings& findings) {
  Finding finding{.rule = "tiny-copies", .subject = std::string(label(direction))};
  Traffic tiny;
  const Work* before = nullptr;
  for (const Work& work : activity.work) {
    const bool is_tiny = work.direction == direction && work.is_tiny_copy();
    if (is_tiny && before != nullptr && work.start - before->end < long_gap) {
      activity.charge(finding, work.start, real(std::max(work.end - before->end, Duration{})));
      tiny.add(work);
    }
    before = is_tiny ? &work : nullptr;
  }
  constexpr std::uint64_t fewest = 50;
  if (tiny.count < fewest) return;
  finding.summary = sformat("Many small {} copies follow one another.", label(direction));
  const auto count = static_cast<double>(tiny.count);
  finding.evidence = {sformat("{} copies of {} on average took {} each, gaps included",
                              format_count(tiny.count), format_bytes(tiny.bytes / count),
                              format_time(finding.saving / count))};
  findings.push_back(std::move(finding));
}

void find_thrash(const Activity& activity, Findings& findings) {
  Finding finding{.rule = "unified-memory-thrash",
                  .summary = "The same unified memory migrates back and forth."};
  Traffic repeated;
  for (const Work& work : activity.work) {
    if (!work.returns) continue;
    repeated.add(work);
    activity.charge(finding, work.start, work.length());
  }
  if (repeated.count < 4) return;
  finding.evidence = {sformat("{} migrations, of {} in all, repeated an earlier one",
                              format_count(repeated.count), format_bytes(repeated.bytes)),
                      "the saving leaves out the page faults, which often cost more"};
  findings.push_back(std::move(finding));
}

}  // namespace

void find_slow_copies(const Activity& activity, Findings& findings) {
  for (const CopyKind direction : {CopyKind::host_to_device, CopyKind::device_to_host}) {
    find_pageable(activity, direction, findings);
    find_tiny(activity, direction, findings);
  }
  find_thrash(activity, findings);
}

}  // namespace warpmeter::advice
