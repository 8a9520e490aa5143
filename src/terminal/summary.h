// The one screen that says where the time went.
#pragma once

#include "analysis/timeline/overview.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

struct Heading {
  std::string command;
  std::string fate;  // "exited with status 0 after 2.10 s"
};

Heading heading_of(const analysis::Overview& overview);

void write_summary(const Terminal& out, const analysis::Overview& overview);

}  // namespace warpmeter::terminal
