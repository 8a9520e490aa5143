// The doctor's findings, for a person or a script, and its table as a page of the manual.
#pragma once

#include "doctor/findings.h"
#include "view/terminal.h"

namespace warpmeter::view {

void write_findings(const Terminal& out, std::span<const doctor::Finding> findings);
void write_findings_json(const Terminal& out, std::span<const doctor::Finding> findings);
void write_troubleshooting(const Terminal& out);

}  // namespace warpmeter::view
