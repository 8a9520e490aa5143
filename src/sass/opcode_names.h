// Opcode names that are checked against opcode_table.h at compile time. A misspelt name in a plain
// string would silently match nothing; here it does not compile.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

#include "sass/opcode_table.h"

namespace warpmeter::sass {

// A linear search for each name would exceed the compilers' limits on constant evaluation.
inline constexpr auto sorted_opcode_names = [] {
  std::array<std::string_view, opcode_table::rows.size() + opcode_table::variants.size()> names;
  std::size_t next = 0;
  for (const Opcode& opcode : opcode_table::rows) names[next++] = opcode.name;
  for (const auto& variant : opcode_table::variants) names[next++] = variant.opcode.name;
  std::ranges::sort(names);
  return names;
}();

constexpr void require_known_opcode(std::string_view name) {
  if (!std::ranges::binary_search(sorted_opcode_names, name))
    throw std::invalid_argument("sass/opcode_table.h has no opcode of this name");
}

// One opcode, as in `opcode == "LDG"`.
class OpcodeName {
 public:
  consteval OpcodeName(const char* name) : name_(name) { require_known_opcode(name_); }

  [[nodiscard]] constexpr std::string_view text() const { return name_; }

 private:
  std::string_view name_;
};

constexpr bool operator==(const Opcode& opcode, OpcodeName name) {
  return opcode.name == name.text();
}

// One or more space-separated opcodes, such as "ATOM ATOMG".
class OpcodeList {
 public:
  consteval OpcodeList(const char* names) : names_(names) {
    std::string_view rest = names_;
    do {
      require_known_opcode(take_first(rest));
    } while (!rest.empty());
  }

  [[nodiscard]] constexpr bool contains(std::string_view name) const {
    for (std::string_view rest = names_; !rest.empty();) {
      if (take_first(rest) == name) return true;
    }
    return false;
  }

 private:
  static constexpr std::string_view take_first(std::string_view& names) {
    const std::string_view first = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(first.size() + 1, names.size()));
    return first;
  }

  std::string_view names_;
};

constexpr bool is_one_of(const Opcode& opcode, OpcodeList names) {
  return names.contains(opcode.name);
}

inline constexpr OpcodeList wgmma_opcodes = "HGMMA IGMMA QGMMA BGMMA";
inline constexpr OpcodeList bulk_copy_opcodes = "UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG";

}  // namespace warpmeter::sass
