#include "nvidia/cupti.h"

#include "nvidia/version.h"

namespace warpmeter::nvidia {

int Cupti::version() const {
  std::uint32_t api_version = 0;
  check(get_version(&api_version), "asking for its version");
  return release_of_cupti(api_version);
}

std::string_view Cupti::call_name(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  const char* name = nullptr;
  const bool known = get_callback_name(domain, id, &name) == CUPTI_SUCCESS && name != nullptr;
  return known ? name : "";
}

void Cupti::check(CUptiResult result, std::string_view action) const {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  get_result_string(result, &name);
  throw CuptiError(result, sformat("{} gave {} ({})", action, name != nullptr ? name : "an error",
                                   static_cast<int>(result)));
}

}  // namespace warpmeter::nvidia
