#include "report/spool.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/signals.h"

namespace warpmeter::report {
namespace {

constexpr std::size_t block_bytes = 131'072;

// /var/tmp is a disk, where /tmp may be memory.
File nameless_file() {
  const auto create_in = [](const Path& folder) {
    const BlockedSignals no_name_is_left;
    File file = File::create_unique(folder / "warpmeter-", ".events");
    std::filesystem::remove(file.path());
    return file;
  };
  if (const auto chosen = get_nonempty_variable("TMPDIR")) return create_in(*chosen);
  try {
    return create_in("/var/tmp");
  } catch (const SystemError&) {
    return create_in("/tmp");
  }
}

}  // namespace

void Spool::append(std::size_t index, std::span<const std::byte> row) {
  Table& table = tables_[index];
  if (table.last.size() + row.size() > block_bytes) {
    try {
      if (!file_) file_.emplace(nameless_file());
      file_->write_at(size_, table.last);
    } catch (const SystemError& error) {
      throw Error("{}. Set TMPDIR to a folder with room for a copy of the events", error.what());
    }
    table.written.emplace_back(size_, table.last.size());
    size_ += table.last.size();
    table.last.clear();
  }
  table.last.insert(table.last.end(), row.begin(), row.end());
}

void Spool::each_block(std::size_t index,
                       const std::function<void(std::span<const std::byte>)>& visit) const {
  const auto table = tables_.find(index);
  if (table == tables_.end()) return;
  std::vector<std::byte> block;
  for (const auto& [offset, size] : table->second.written) {
    block.resize(size);
    if (file_->read_at(offset, block).size() != size)
      throw Error("{} was cut short", file_->path().native());
    visit(block);
  }
  visit(table->second.last);
}

}  // namespace warpmeter::report
