// The text on why a run died, which the summary, `advise` and the page share.
#pragma once

#include "analysis/failures/failures.h"
#include "base/text.h"

namespace warpmeter::wording {

// All of the text is printable, and in whole sentences but for the title.
struct FailureText {
  std::string_view title;  // "GPU fault"
  std::string summary;
  Words details;
  std::string_view next_step;
  analysis::CodeLine line;  // the one to look at, if there is only one
};

// Returns a text for each failure, in their order.
std::vector<FailureText> describe_failures(const report::Profile& profile,
                                           const analysis::Failures& found);

// The same for the first few. The last of them then names the processes that are left out.
std::vector<FailureText> describe_first_failures(const report::Profile& profile,
                                                 const analysis::Failures& found);

// One function and error, over all processes.
struct FailedCallText {
  std::string call;
  std::string error;
  std::int64_t count = 0;
  std::string line;  // of the first; empty if it is not known
};

std::vector<FailedCallText> describe_failed_calls(const report::Profile& profile,
                                                  const analysis::CallSites& sites,
                                                  const analysis::Failures& found);

}  // namespace warpmeter::wording
