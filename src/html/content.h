// Builds the parts of the page's JSON data. viewer/src/data.ts declares the same structure.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/advice/advise.h"
#include "analysis/metrics/source_lines.h"
#include "analysis/timeline/overview.h"

namespace warpmeter::html {

using Json = nlohmann::json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json time_json(const analysis::Statistics& time);
Json dim3_json(Dim3 extent);
// Shortens a kernel's name to fit in a table cell.
std::string kernel_label(std::string_view name);

// overview.cpp
Json overview_json(const report::Profile& profile, const analysis::Overview& overview,
                   const advice::Advice& advice);
// kernels.cpp
Json kernels_json(const report::Profile& profile, const analysis::Overview& overview);
// launch.cpp
Json launch_json(const report::Profile& profile, const analysis::SourceFiles& sources,
                 const analysis::MetricRequests& requests, const analysis::LaunchMetrics& launch);
// tracks.cpp. Appends the events to `packed` in binary; the JSON only describes them.
Json timeline_json(const report::Profile& profile, std::string& packed);

}  // namespace warpmeter::html
