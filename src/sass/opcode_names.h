// Opcode names that are checked against the opcode tables at compile time. A misspelt name in a
// plain string would silently match nothing; here it does not compile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "sass/maxwell_opcodes.h"
#include "sass/opcode_table.h"

namespace warpmeter::sass {

// A linear search for each name would exceed the compilers' limits on constant evaluation.
inline constexpr auto sorted_opcode_names = [] {
  std::array<std::string_view,
             opcode_table::rows.size() + opcode_table::variants.size() + maxwell::opcodes.size()>
      names;
  std::size_t next = 0;
  for (const Opcode& opcode : opcode_table::rows) names[next++] = opcode.name;
  for (const auto& variant : opcode_table::variants) names[next++] = variant.opcode.name;
  for (const auto& row : maxwell::opcodes) names[next++] = row.opcode.name;
  std::ranges::sort(names);
  return names;
}();

// A name's position in `sorted_opcode_names`. Look it up once to test it against many lists.
class OpcodeIndex {
 public:
  // The index of every name that the table lacks.
  static constexpr std::size_t unknown = sorted_opcode_names.size();

  constexpr explicit OpcodeIndex(std::string_view name) : value_(slots[slot_of(slots, name)]) {}

  [[nodiscard]] constexpr std::size_t value() const { return value_; }

 private:
  // A hash table with linear probing, in which an empty slot holds `unknown`.
  using Slots = std::array<std::uint16_t, 2048>;
  static_assert(2 * unknown < Slots{}.size());
  static const Slots slots;

  static constexpr std::size_t slot_of(const Slots& table, std::string_view name) {
    std::size_t slot = 0;
    for (const char letter : name) slot = 37 * slot + static_cast<unsigned char>(letter);
    for (;; ++slot) {
      const std::size_t index = table[slot % table.size()];
      if (index == unknown || sorted_opcode_names[index] == name) return slot % table.size();
    }
  }

  std::uint16_t value_;
};

inline constexpr OpcodeIndex::Slots OpcodeIndex::slots = [] {
  Slots table{};
  table.fill(unknown);
  for (std::uint16_t index = 0; const std::string_view name : sorted_opcode_names)
    table[slot_of(table, name)] = index++;
  return table;
}();

constexpr OpcodeIndex require_known_opcode(std::string_view name) {
  const OpcodeIndex index(name);
  if (index.value() == OpcodeIndex::unknown)
    throw std::invalid_argument("no opcode table has an opcode of this name");
  return index;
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
  consteval OpcodeList(const char* names) {
    std::string_view rest = names;
    do {
      const std::size_t index = require_known_opcode(take_first(rest)).value();
      bits_[index / word_bits] |= std::uint64_t{1} << (index % word_bits);
    } while (!rest.empty());
  }

  [[nodiscard]] constexpr bool contains(OpcodeIndex index) const {
    return ((bits_[index.value() / word_bits] >> (index.value() % word_bits)) & 1U) != 0;
  }
  [[nodiscard]] constexpr bool contains(std::string_view name) const {
    return contains(OpcodeIndex(name));
  }

 private:
  static constexpr std::size_t word_bits = 64;

  static constexpr std::string_view take_first(std::string_view& names) {
    const std::string_view first = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(first.size() + 1, names.size()));
    return first;
  }

  std::array<std::uint64_t, OpcodeIndex::unknown / word_bits + 1> bits_{};
};

constexpr bool is_one_of(const Opcode& opcode, OpcodeList names) {
  return names.contains(opcode.name);
}

inline constexpr OpcodeList wgmma_opcodes = "HGMMA IGMMA QGMMA BGMMA";
inline constexpr OpcodeList bulk_copy_opcodes = "UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG";
// These let another part of a divergent warp run, which may then merge with this one.
inline constexpr OpcodeList yielding_opcodes = "YIELD NANOSLEEP";

}  // namespace warpmeter::sass
