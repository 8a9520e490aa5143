// The one screen that says where the time went.
#pragma once

#include "analysis/overview.h"
#include "view/terminal.h"

namespace warpmeter::view {

struct Heading {
  std::string command;
  std::string fate;  // "exited with status 0 after 2.10 s"
};

Heading heading_of(const analysis::Overview& overview);

void write_summary(const Terminal& out, const analysis::Overview& overview);

}  // namespace warpmeter::view
