// The heading of a summary or a page: what was run, and how it ended.
#pragma once

#include "analysis/timeline/overview.h"

namespace warpmeter::wording {

struct Heading {
  std::string command;  // Not yet printable.
  std::string status;   // for example, "exited with status 0 after 2.10 s"
};

Heading heading_of(const analysis::Overview& overview);

}  // namespace warpmeter::wording
