#include "base/processes.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter {
namespace {

struct ProcessStat {
  char state = '?';
  pid_t parent = 0;
};

// The file's format is "PID (NAME) STATE PARENT ...", where NAME may contain any character.
ProcessStat read_stat(const Path& folder) {
  const std::string stat = read_start(folder / "stat", 256);
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 3 || fields[1].empty()) return {};
  return {fields[1].front(), static_cast<pid_t>(parse_integer(fields[2]).value_or(0))};
}

}  // namespace

bool is_stopped(pid_t pid) { return read_stat(sformat("/proc/{}", pid)).state == 'T'; }

bool is_busy(pid_t pid) {
  return std::ranges::any_of(find_paths(sformat("/proc/{}/task", pid), "*"), [](const Path& task) {
    const char state = read_stat(task).state;
    return state == 'R' || state == 'D';
  });
}

std::vector<pid_t> process_tree(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const Path& folder : find_paths("/proc", "[0-9]*")) {
    if (const auto pid = parse_integer(folder.filename().native()))
      children.emplace(read_stat(folder).parent, *pid);
  }
  std::vector<pid_t> tree{root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = children.extract(tree[next])) tree.push_back(child.mapped());
  }
  return tree;
}

}  // namespace warpmeter
