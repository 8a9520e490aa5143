#include "base/json.h"

#include <nlohmann/json.hpp>

namespace warpmeter {

std::string json_string(std::string_view text) {
  constexpr bool ascii_only = true;
  return nlohmann::json(text).dump(-1, ' ', ascii_only, nlohmann::json::error_handler_t::replace);
}

}  // namespace warpmeter
