// The text of a profile's notices: what is missing from the recording, why, and the fix.
#pragma once

#include "doctor/causes.h"
#include "report/profile.h"

namespace warpmeter::wording {

// All the notices that have one cause. The text is not yet printable.
struct Warning {
  std::string cause_id;
  const doctor::Cause* cause = nullptr;  // Null if this version does not know the id.
  std::vector<std::string> details;      // the first few notices, and the number of the rest

  // Returns the cause's summary, the details and the cause's fix.
  [[nodiscard]] std::vector<std::string> lines() const;
};

// Returns one warning per cause, however many processes the cause affected.
std::vector<Warning> warnings_of(const report::Profile& profile);

}  // namespace warpmeter::wording
