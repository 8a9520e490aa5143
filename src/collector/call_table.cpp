#include "collector/call_table.h"

#include "base/text.h"
#include "model/names.h"

namespace warpmeter::collector {

CUpti_CallbackDomain domain_of(Api api) {
  return api == Api::runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
}

CallTable::CallTable(const nvidia::Cupti& cupti, bool all_calls) {
  for (const Api api : {Api::runtime, Api::driver}) {
    std::vector<Entry>& entries = entries_.at(static_cast<std::size_t>(api));
    entries.resize(id_limit);
    for (CUpti_CallbackId id = 1; id < id_limit; ++id) {
      const std::string_view name = cupti.call_name(domain_of(api), id);
      if (!contains(name, "cu")) continue;
      entries[id] = {name, all_calls || !is_trivial_call(name), sync_kind_of(name)};
    }
  }
}

}  // namespace warpmeter::collector
