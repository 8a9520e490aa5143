// Maps instructions to source lines, using the cubin's DWARF line table (.debug_line).
#pragma once

#include <string>

#include "sass/cubin.h"

namespace warpmeter::sass {

struct SourceFile {
  std::string path;
  std::uint64_t size = 0;  // in bytes, at compile time; 0 if the compiler did not record it
};

// One level of an instruction's inlining stack.
struct Frame {
  const SourceFile* file = nullptr;
  std::uint32_t line = 0;
};

class LineTable {
 public:
  LineTable() = default;
  // The table is empty unless the code was compiled with -lineinfo or -G. Throws Error if
  // .debug_line is corrupt.
  explicit LineTable(const Cubin& cubin);

  // Returns the instruction's line, followed by each call site that it was inlined into, the
  // innermost first. Empty if the line is unknown.
  [[nodiscard]] std::vector<Frame> frames_at(std::uint32_t section, std::uint64_t offset) const;

 private:
  class Reader;

  struct Row {
    std::size_t file = 0;
    std::uint32_t line = 0;
    std::optional<std::size_t> caller;  // the row of the inlined call site, which comes earlier
  };

  std::vector<SourceFile> files_;
  std::vector<Row> rows_;
  // Maps a section and an offset to the row that applies from there on. An empty value means that
  // the code from there on has no line.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::optional<std::size_t>> starts_;
};

}  // namespace warpmeter::sass
