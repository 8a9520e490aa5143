#include "model/kinds.h"

#include <array>
#include <initializer_list>

namespace warpmeter {
namespace {

template <class Enum>
std::string_view label_at(Enum value, std::initializer_list<std::string_view> labels) {
  const auto index = static_cast<std::size_t>(value);
  return index < labels.size() ? std::data(labels)[index] : "Unknown";
}

}  // namespace

std::string_view label(Timing timing) {
  return label_at(timing, {"exact", "shifted", "missing", "unfinished", "probed", "unplaced"});
}

std::string_view label(CopyKind kind) {
  return label_at(
      kind, {"Unknown", "Host-to-Device", "Device-to-Host", "Host-to-Array", "Array-to-Host",
             "Array-to-Array", "Array-to-Device", "Device-to-Array", "Device-to-Device",
             "Host-to-Host", "Peer-to-Peer", "Unified Host-to-Device", "Unified Device-to-Host",
             "Unified Device-to-Device"});
}

std::string_view abbreviation(CopyKind kind) {
  constexpr std::array codes{"?",    "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                             "DtoA", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"};
  const auto number = static_cast<std::size_t>(kind);
  return codes.at(number < codes.size() ? number : 0);
}

std::string_view label(MemoryKind kind) {
  return label_at(kind, {"Pageable", "Pinned", "Device", "Array", "Managed", "Device Static",
                         "Managed Static"});
}

std::string_view label(NvtxStyle style) { return label_at(style, {"Mark", "PushPop", "StartEnd"}); }

}  // namespace warpmeter
