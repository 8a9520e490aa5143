// The tables of `nsys stats` and `nsys analyze`, by the names that nsys has given them.
#pragma once

#include "analysis/table.h"
#include "compat/command_line.h"
#include "report/profile.h"

namespace warpmeter::compat::nsys {

struct Topic {
  std::string_view name;
  std::string_view old_name;  // until 2023
  std::string_view title;
  // What a report's input lacks if it is empty; what to do about a rule's rows.
  std::string_view remark;
  std::string_view query;  // empty if it is our own report of that name
  bool by_default = false;
};

std::span<const Topic> all_reports();
std::span<const Topic> all_rules();

// "NAME[:ARGUMENT...]"
struct Asked {
  std::string name;
  Words arguments;
  const Topic* topic = nullptr;  // null for one of nsys's that we do not make
};

// The default ones if `words` is empty. Throws UsageError for what nsys does not have either.
std::vector<Asked> find_topics(std::span<const Topic> topics, const Words& words);

class Tables {
 public:
  explicit Tables(report::Profile& profile) : profile_(profile) {}

  // It holds until the next is made.
  analysis::Table make(const Asked& asked);

 private:
  report::Profile& profile_;
  std::optional<report::Database> merged_;
  StringId Shape::* names_ = &Shape::name;
};

}  // namespace warpmeter::compat::nsys
