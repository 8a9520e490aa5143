// The syntax of a Chrome trace: an array of events, bare or under "traceEvents". Only one event is
// in memory at a time.
#pragma once

#include <functional>
#include <vector>

#include "readers/input.h"

namespace warpmeter::readers {

// The numbers and texts of a JSON object, as they are written. An array of them has commas between,
// and deeper objects are left out.
class Fields {
 public:
  struct Field {
    std::string_view key;
    std::string_view value;
  };

  // Empty if there is none.
  [[nodiscard]] std::string_view operator[](std::string_view key) const;
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  [[nodiscard]] Field at(std::size_t index) const;

  void clear();
  void add(std::string_view key, std::string_view value);
  // To the last value.
  void append(std::string_view item);

 private:
  struct SourceLocation {
    std::uint32_t key = 0;
    std::uint32_t value = 0;
    std::uint32_t end = 0;
  };

  std::string text_;
  std::vector<SourceLocation> fields_;
};

struct TraceVisitor {
  std::function<void(const Fields& event, const Fields& args)> event;
  // An object beside the events, or in an array beside them, with its key. The outermost object
  // comes last, with an empty one.
  std::function<void(std::string_view key, const Fields& object)> other;
};

// Throws if the text is not JSON, or has no array of events.
void parse_trace(Input& input, const TraceVisitor& visitor);

}  // namespace warpmeter::readers
