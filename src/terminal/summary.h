// The summary: one screen that shows where the time went. `warpmeter run` ends with it.
#pragma once

#include "analysis/advice/advise.h"
#include "analysis/timeline/overview.h"
#include "base/text.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

// The profile must outlive this object.
struct Summary {
  explicit Summary(const report::Profile& summarised);

  const report::Profile& profile;
  analysis::Overview overview;
  analysis::Attribution attribution;
  advice::Advice advice;
  std::vector<analysis::MemoryUse> memory;
};

// Shows progress while it works.
Summary summarise(const report::Profile& profile);

// Set `on_this_machine` if the profile was just recorded here. The notices then include what the
// doctor finds in this machine's files.
void write_summary(const Terminal& out, const Summary& summary, bool on_this_machine = false);

// docs/output.md lists the fields.
void write_summary_as_json(const Terminal& out, const Summary& summary);

// Prints under 4 kB. `arguments` select the same input again, for the commands that it suggests.
void write_summary_as_markdown(const Terminal& out, const Summary& summary, const Words& arguments);

}  // namespace warpmeter::terminal
