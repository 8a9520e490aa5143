#include "report/merge.h"

#include <set>

#include "report/writer.h"

namespace warpmeter::report {

std::unordered_map<ProcessId, std::uint32_t> distinct_pids(const Profile& profile) {
  const auto processes = profile.all<Process>();
  std::set<std::uint32_t> original;
  for (const Process& process : processes) original.insert(process.pid);
  std::set<std::uint32_t> taken;
  std::unordered_map<ProcessId, std::uint32_t> pids;
  std::uint32_t next_unused = 5'000'000;  // above Linux's largest pid, and within nsys's 24 bits
  for (const Process& process : processes) {
    while (original.contains(next_unused)) ++next_unused;
    const bool usable =
        process.pid != 0 && process.pid < (1U << 24U) && taken.insert(process.pid).second;
    pids[process.id] = usable ? process.pid : next_unused++;
  }
  return pids;
}

Database merge(const Profile& profile, std::string name) {
  Writer writer(Database::temporary(std::move(name)));
  auto pids = distinct_pids(profile);
  // nsys's queries group by string id, so equal strings must have the same id.
  std::unordered_map<StringId, StringId> strings;
  profile.each<String>([&](const String& text) { strings[text.id] = writer.string(text.value); });
  const auto copy = [&]<class Row>(Row row) {
    Row::fields(row, [&]<class Field>(std::string_view, Field& field) {
      if constexpr (std::is_same_v<Field, StringId>) field = strings[field];
    });
    if constexpr (std::is_same_v<Row, Process>) row.pid = pids[row.id];
    if constexpr (std::is_same_v<Row, Run>) row.started_unix_ns = profile.started().count();
    if constexpr (std::is_same_v<Row, Thread>) {
      if (row.tid == profile[row.process].pid) row.tid = pids[row.process];
    }
    writer.add(row);
  };
  for_each_record_type([&]<class Row>(std::type_identity<Row>) {
    if constexpr (!std::is_same_v<Row, String>) profile.each<Row>(copy);
  });
  return writer.finish();
}

}  // namespace warpmeter::report
