// The text of each rule of `advise`.
#pragma once

#include "analysis/advice/evidence.h"

namespace warpmeter::wording {

// All of the text is printable.
struct FindingText {
  std::string summary;                // one sentence
  std::vector<std::string> evidence;  // list items, with no full stop at the end
  std::string_view next_step;
};

FindingText describe_finding(const report::Profile& profile, const advice::Evidence& evidence);

}  // namespace warpmeter::wording
