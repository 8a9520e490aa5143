// All that can be read of a GPU, under nvidia-smi's names and in its units.
#pragma once

#include <span>

#include "telemetry/node.h"

namespace warpmeter::telemetry {

struct Reader;

struct Field {
  std::string_view names;  // between spaces: its own, and then any others
  std::string_view unit;
  Value (*reader)(const Reader& in) = nullptr;
  // What that is to call or ask for.
  const char* function = nullptr;
  unsigned first = 0;
  unsigned second = 0;
  std::string_view words;  // what its numbers stand for, between bars, from 0

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
  [[nodiscard]] Value read(const NvmlNode& node, const Gpu& gpu) const;
};

std::span<const Field> all_fields();

// Null if there is none.
const Field* find_field(std::string_view name);

}  // namespace warpmeter::telemetry
