#include "collector/activity/activity_buffers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "base/safe_read.h"

namespace warpmeter::collector {
namespace {

constexpr std::size_t buffer_size = std::size_t{1} << 20U;
constexpr std::size_t max_spare_buffers = 8;
constexpr std::size_t record_alignment = 8;
constexpr std::size_t max_record_size = 512;

// This is undocumented, but seen in CUPTI 11.8 and 13.0: a record's kind has this bit set until the
// record is complete. With a CUPTI that differs, reading stops at the first unfinished record.
constexpr std::uint32_t unfinished_bit = 0x80000000;

// This value follows each buffer, to show that the collector still owns the memory. CUPTI may have
// delivered the buffer to another client in the program, which may have freed it.
constexpr std::uint64_t canary = 0x7761'7270'6d65'7472;

// The pointers in a record are guaranteed valid only once CUPTI has returned the buffer. So a
// record that is read in place gets a safely read copy of its name, or null if that fails.
class NameCopies {
 public:
  void replace_name(CUpti_Activity& record) {
    if (is_kernel(record.kind)) replace_name<nvidia::KernelRecord>(record);
    if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) replace_name<nvidia::DeviceRecord>(record);
  }

 private:
  template <class Record>
  void replace_name(CUpti_Activity& activity) {
    auto& record = reinterpret_cast<Record&>(activity);
    const char* original = record.name;
    const auto [entry, added] = copies_.try_emplace(original);
    if (added) entry->second = safe_read_string(original);
    record.name = entry->second ? entry->second->c_str() : nullptr;
  }

  std::map<const char*, std::optional<std::string>> copies_;
};

bool is_unfinished_work(std::uint32_t kind) {
  const std::uint32_t finished_kind = kind ^ unfinished_bit;
  return is_kernel(finished_kind) || finished_kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
         finished_kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ||
         finished_kind == CUPTI_ACTIVITY_KIND_MEMSET;
}

// Advances `record` to the unfinished record at which CUPTI stopped, by clearing `unfinished_bit`
// in `bytes`, a copy of the buffer. Only CUPTI knows where a record ends, so each aligned uint32
// that looks like an unfinished kind is tried until CUPTI accepts one.
bool advance_to_unfinished(const nvidia::Cupti& cupti, std::span<std::uint8_t> bytes,
                           CUpti_Activity*& record) {
  const auto from = static_cast<std::size_t>(
      record == nullptr ? 0 : reinterpret_cast<std::uint8_t*>(record) - bytes.data());
  for (std::size_t at = from; at < from + max_record_size && at + max_record_size < bytes.size();
       at += record_alignment) {
    auto* kind = reinterpret_cast<std::uint32_t*>(&bytes[at]);
    if (!is_unfinished_work(*kind)) continue;
    *kind ^= unfinished_bit;
    CUpti_Activity* next = record;
    if (cupti.next_record(bytes.data(), bytes.size(), &next) == CUPTI_SUCCESS) {
      record = next;
      return true;
    }
    *kind ^= unfinished_bit;
  }
  return false;
}

std::size_t offset_of(const CUpti_Activity* record, const std::uint8_t* memory) {
  return static_cast<std::size_t>(reinterpret_cast<const std::uint8_t*>(record) - memory);
}

}  // namespace

bool ActivityBuffers::Buffer::mark_seen(std::size_t offset, bool finished) {
  if (offset < read_up_to) return finished && unfinished.erase(offset) > 0;
  read_up_to = offset + 1;
  if (!finished) unfinished.insert(offset);
  return true;
}

std::span<std::uint8_t> ActivityBuffers::request() {
  const std::scoped_lock lock(lists_mutex_);
  std::uint8_t* memory = nullptr;
  if (spare_.empty()) {
    // Use calloc, because another client may free the buffer. Zeros mark the end of the records.
    memory = static_cast<std::uint8_t*>(std::calloc(buffer_size + sizeof canary, 1));
    if (memory == nullptr) return {};
    std::memcpy(memory + buffer_size, &canary, sizeof canary);
  } else {
    memory = spare_.back();
    spare_.pop_back();
  }
  outstanding_.push_back({.memory = memory, .requested = monotonic_now()});
  return {memory, buffer_size};
}

void ActivityBuffers::complete(std::uint8_t* memory, std::size_t valid_size) {
  const std::scoped_lock read_lock(read_mutex_);
  Buffer buffer;
  {
    const std::scoped_lock lock(lists_mutex_);
    const auto found = std::ranges::find(outstanding_, memory, &Buffer::memory);
    if (found == outstanding_.end()) return;  // An earlier CUPTI client supplied it.
    buffer = std::move(*found);
    outstanding_.erase(found);
  }
  std::vector<Activity> activities;
  for (CUpti_Activity* record = nullptr;
       cupti_.next_record(memory, valid_size, &record) == CUPTI_SUCCESS;) {
    if (buffer.mark_seen(offset_of(record, memory), true)) activities.push_back({record, true});
  }
  consumer_(activities);

  std::memset(memory, 0, valid_size);
  const std::scoped_lock lock(lists_mutex_);
  if (spare_.size() < max_spare_buffers) {
    spare_.push_back(memory);
  } else {
    std::free(memory);
  }
}

bool ActivityBuffers::any_unfinished() {
  const std::scoped_lock lock(read_mutex_, lists_mutex_);
  return std::ranges::any_of(outstanding_,
                             [](const Buffer& buffer) { return !buffer.unfinished.empty(); });
}

std::optional<MonotonicTime> ActivityBuffers::oldest_request() {
  const std::scoped_lock lock(lists_mutex_);
  return outstanding_.empty() ? std::nullopt : std::optional(outstanding_.front().requested);
}

bool ActivityBuffers::is_outstanding(const std::uint8_t* memory) {
  const std::scoped_lock lock(lists_mutex_);
  return std::ranges::count(outstanding_, memory, &Buffer::memory) > 0;
}

void ActivityBuffers::read_outstanding(Duration age) {
  const std::scoped_lock read_lock(read_mutex_);
  std::vector<Buffer*> overdue_buffers;
  {
    const std::scoped_lock lock(lists_mutex_);
    const MonotonicTime now = monotonic_now();
    for (Buffer& buffer : outstanding_) {
      // CUPTI 11.8 goes on filling the newest buffer after a flush.
      if (now - buffer.requested >= age &&
          (&buffer == &outstanding_.back() || may_have_changed(buffer))) {
        overdue_buffers.push_back(&buffer);
      }
    }
  }
  for (Buffer* buffer : overdue_buffers) read_in_place(*buffer);
}

// CUPTI completes records in order, so nothing changes until the first unfinished record finishes.
bool ActivityBuffers::may_have_changed(const Buffer& buffer) {
  if (buffer.unfinished.empty()) return buffer.read_up_to == 0;
  std::uint32_t kind = 0;
  return safe_read(buffer.memory + *buffer.unfinished.begin(), &kind, sizeof kind) &&
         !is_unfinished_work(kind);
}

void ActivityBuffers::read_in_place(Buffer& buffer) {
  // The padding keeps even a spurious record at the end of the buffer within the copy.
  copy_.resize(buffer_size + max_record_size);
  if (!safe_read(buffer.memory, copy_.data(), buffer_size + sizeof canary) ||
      std::memcmp(&copy_[buffer_size], &canary, sizeof canary) != 0) {
    return;
  }
  const std::span bytes(copy_.data(), buffer_size);
  std::vector<Activity> activities;
  NameCopies names;
  for (CUpti_Activity* record = nullptr;;) {
    CUpti_Activity* next = record;
    const bool finished = cupti_.next_record(bytes.data(), bytes.size(), &next) == CUPTI_SUCCESS;
    if (finished) record = next;
    if (!finished && !advance_to_unfinished(cupti_, bytes, record)) break;
    if (!buffer.mark_seen(offset_of(record, bytes.data()), finished)) continue;
    names.replace_name(*record);
    activities.push_back({record, finished});
  }
  consumer_(activities);
}

}  // namespace warpmeter::collector
