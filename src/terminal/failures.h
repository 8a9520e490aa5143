// Prints why a run died.
#pragma once

#include "terminal/terminal.h"
#include "wording/failures.h"

namespace warpmeter::terminal {

// Each begins with an empty line, and is empty if nothing failed.
void write_failures(const Terminal& out, const std::vector<wording::FailureText>& failures);
// `max_details` is for each failure.
std::string failures_as_markdown(const std::vector<wording::FailureText>& failures,
                                 std::size_t max_details = SIZE_MAX);

}  // namespace warpmeter::terminal
