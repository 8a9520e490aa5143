// The doctor's findings, for a person or a script, and its table as a page of the manual.
#pragma once

#include "doctor/diagnosis.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

void write_findings(const Terminal& out, std::span<const doctor::Finding> findings);
// For each GPU that was tried.
void write_capabilities(const Terminal& out, const doctor::Machine& machine,
                        const doctor::Diagnosis& diagnosis);
void write_findings_json(const Terminal& out, const doctor::Machine& machine,
                         const doctor::Diagnosis& diagnosis);
void write_troubleshooting(const Terminal& out);

}  // namespace warpmeter::terminal
