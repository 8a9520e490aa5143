// A user's own SQL.
#pragma once

#include "analysis/table.h"
#include "report/profile.h"

namespace warpmeter::tables {

// Runs one query on a copy of the profile, so it sees our tables and nsys's, and can change
// nothing.
analysis::Table query(const report::Profile& profile, const std::string& sql);
analysis::Table query(const report::Database& database, const std::string& sql);

}  // namespace warpmeter::tables
