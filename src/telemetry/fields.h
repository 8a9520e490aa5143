// The table of GPU fields that can be read through NVML, with nvidia-smi's names and units.
#pragma once

#include <span>

#include "telemetry/node.h"

namespace warpmeter::telemetry {

struct FieldQuery;

struct Field {
  std::string_view names;  // space-separated: the main name, and then any aliases
  std::string_view unit;
  Value (*reader)(const FieldQuery& query) = nullptr;
  // Arguments for `reader`: the NVML function to call, and up to two numbers that select the value.
  const char* function = nullptr;
  unsigned first = 0;
  unsigned second = 0;
  std::string_view enum_names;  // the names of values 0, 1, ..., separated by '|'

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
  [[nodiscard]] Value read(const NvmlNode& node, const Gpu& gpu) const;
};

std::span<const Field> all_fields();

// Returns null if no field has that name or alias.
const Field* find_field(std::string_view name);

}  // namespace warpmeter::telemetry
