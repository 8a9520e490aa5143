// Events that this process wrote and will read again, kept as they are in memory. Reading another
// tool's file through this takes a third of the time that a database would.
#pragma once

#include <cstring>
#include <functional>
#include <map>

#include "base/file.h"
#include "model/records.h"

namespace warpmeter::report {

template <class Row>
concept Spoolable = IsGpuWork<Row> || std::is_same_v<Row, ApiCall> || std::is_same_v<Row, Sync> ||
                    std::is_same_v<Row, NvtxEvent> || std::is_same_v<Row, Sample>;

// Full blocks go to a temporary file that has no name, so a small spool never touches the disk.
class Spool {
 public:
  template <Spoolable Row>
  void add(const Row& row) {
    static_assert(std::is_trivially_copyable_v<Row>);
    append(record_index<Row>, std::as_bytes(std::span(&row, 1)));
  }

  template <Spoolable Row>
  void each(auto&& visit) const {
    each_block(record_index<Row>, [&](std::span<const std::byte> block) {
      for (Row row; !block.empty(); block = block.subspan(sizeof(row))) {
        std::memcpy(&row, block.data(), sizeof(row));
        visit(row);
      }
    });
  }

 private:
  struct Table {
    std::vector<std::pair<std::uint64_t, std::size_t>> written;  // offsets and sizes
    std::vector<std::byte> last;
  };

  void append(std::size_t index, std::span<const std::byte> row);
  void each_block(std::size_t index,
                  const std::function<void(std::span<const std::byte>)>& visit) const;

  std::map<std::size_t, Table> tables_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
};

}  // namespace warpmeter::report
