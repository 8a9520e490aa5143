#include "report/spool.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/signals.h"

namespace warpmeter::report {
namespace {

constexpr std::size_t block_bytes = 131'072;

// Prefers /var/tmp, which is on disk, to /tmp, which may be in memory.
File create_unlinked_file() {
  const auto create_in = [](const Path& folder) {
    const BlockedSignals blocked_until_unlinked;
    File file = File::create_unique(folder / "warpmeter-", ".events");
    std::filesystem::remove(file.path());
    return file;
  };
  if (const auto tmpdir = get_nonempty_variable("TMPDIR")) return create_in(*tmpdir);
  try {
    return create_in("/var/tmp");
  } catch (const SystemError&) {
    return create_in("/tmp");
  }
}

}  // namespace

void Spool::append(std::size_t index, std::span<const std::byte> row) {
  Table& table = tables_[index];
  if (table.current_block.size() + row.size() > block_bytes) {
    try {
      if (!file_) file_.emplace(create_unlinked_file());
      file_->write_at(size_, table.current_block);
    } catch (const SystemError& error) {
      throw Error("{}. Set TMPDIR to a folder with room for a copy of the events", error.what());
    }
    table.flushed_blocks.emplace_back(size_, table.current_block.size());
    size_ += table.current_block.size();
    table.current_block.clear();
  }
  table.current_block.insert(table.current_block.end(), row.begin(), row.end());
}

void Spool::for_each_block(std::size_t index,
                           const std::function<void(std::span<const std::byte>)>& visit) const {
  const auto table = tables_.find(index);
  if (table == tables_.end()) return;
  std::vector<std::byte> block;
  for (const auto& [offset, size] : table->second.flushed_blocks) {
    block.resize(size);
    if (file_->read_at(offset, block).size() != size)
      throw Error("the temporary file {} was truncated", file_->path().native());
    visit(block);
  }
  visit(table->second.current_block);
}

}  // namespace warpmeter::report
