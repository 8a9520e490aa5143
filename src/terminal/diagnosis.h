// Prints the doctor's findings as text or JSON, and its table of causes as a page of the manual.
#pragma once

#include "doctor/diagnosis.h"
#include "terminal/terminal.h"

namespace warpmeter::terminal {

void write_findings(const Terminal& out, std::span<const doctor::Finding> findings);
// Prints what works and what fails on each GPU that the doctor tested.
void write_capabilities(const Terminal& out, const doctor::Machine& machine,
                        const doctor::Diagnosis& diagnosis);
void write_findings_json(const Terminal& out, const doctor::Machine& machine,
                         const doctor::Diagnosis& diagnosis);
// Prints docs/troubleshooting.md.
void write_troubleshooting(const Terminal& out);

}  // namespace warpmeter::terminal
