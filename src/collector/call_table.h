// Lists the runtime and driver functions that the loaded CUPTI knows, and which of them to trace.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "model/kinds.h"
#include "nvidia/cupti.h"

namespace warpmeter::collector {

class CallTable {
 public:
  // The build's headers cannot say how many callback ids a newer CUPTI has. CUPTI 13.0 has fewer
  // than 900 in each domain.
  static constexpr CUpti_CallbackId id_limit = 2048;

  struct Entry {
    std::string_view name;  // empty if the id is unused
    bool traced = false;
    std::optional<SyncKind> sync;  // set if the call waits for the GPU
  };

  CallTable(const nvidia::Cupti& cupti, bool all_calls);

  // The result is indexed by callback id.
  [[nodiscard]] std::span<const Entry> of(Api api) const {
    return entries_.at(static_cast<std::size_t>(api));
  }

 private:
  std::array<std::vector<Entry>, 2> entries_;
};

CUpti_CallbackDomain domain_of(Api api);

}  // namespace warpmeter::collector
