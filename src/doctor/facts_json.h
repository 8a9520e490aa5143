// JSON conversion for the doctor's structs, which list their members in a `fields` function.
#pragma once

#include <nlohmann/json.hpp>

#include "model/records.h"

namespace warpmeter::doctor {

template <class Facts>
concept HasFields = requires(Facts facts) { Facts::fields(facts, [](const char*, auto&) {}); };

// An unknown fact is omitted, and a missing key is accepted, so a bundle from any version can be
// read.
template <HasFields Facts>
void to_json(nlohmann::json& object, const Facts& facts) {
  object = nlohmann::json::object();
  Facts::fields(facts, [&]<class Field>(const char* name, const Field& field) {
    if constexpr (is_optional<Field>) {
      if (field) object[name] = *field;
    } else {
      object[name] = field;
    }
  });
}

template <HasFields Facts>
void from_json(const nlohmann::json& object, Facts& facts) {
  Facts::fields(facts, [&]<class Field>(const char* name, Field& field) {
    if (!object.contains(name)) return;
    if constexpr (is_optional<Field>) {
      object[name].get_to(field.emplace());
    } else {
      object[name].get_to(field);
    }
  });
}

inline std::string text_of(const nlohmann::json& object, int indent = -1) {
  return object.dump(indent, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace warpmeter::doctor
