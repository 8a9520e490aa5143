// Temporary storage for the events read from another tool's file, as raw structs. Reading a file
// through a spool takes a third of the time that it takes through SQLite.
#pragma once

#include <cstring>
#include <functional>
#include <map>

#include "base/file.h"
#include "model/records.h"

namespace warpmeter::report {

template <class Row>
concept Spoolable = (record_kind<Row> == RecordKind::bulk_event);

// Only full blocks are written, to an unlinked file, so a small spool never touches the disk.
class Spool {
 public:
  template <Spoolable Row>
  void add(const Row& row) {
    append(table_index<Row>, std::as_bytes(std::span(&row, 1)));
  }

  template <Spoolable Row>
  void each(auto&& visit) const {
    for_each_block(table_index<Row>, [&](std::span<const std::byte> block) {
      for (Row row; !block.empty(); block = block.subspan(sizeof(row))) {
        std::memcpy(&row, block.data(), sizeof(row));
        visit(row);
      }
    });
  }

 private:
  struct Table {
    std::vector<std::pair<std::uint64_t, std::size_t>> flushed_blocks;  // offsets and sizes
    std::vector<std::byte> current_block;
  };

  void append(std::size_t index, std::span<const std::byte> row);
  void for_each_block(std::size_t index,
                      const std::function<void(std::span<const std::byte>)>& visit) const;

  std::map<std::size_t, Table> tables_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
};

}  // namespace warpmeter::report
