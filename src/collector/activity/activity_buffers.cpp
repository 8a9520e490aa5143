#include "collector/activity/activity_buffers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "base/safe_read.h"

namespace warpmeter::collector {
namespace {

constexpr std::size_t buffer_size = std::size_t{1} << 20U;
constexpr std::size_t spares_kept = 8;
constexpr std::size_t record_alignment = 8;
constexpr std::size_t longest_record = 512;

// Undocumented, and seen in CUPTI 11.8 and 13.0: a record's kind has this bit until it is complete.
// A CUPTI that does otherwise is read only up to its first unfinished record.
constexpr std::uint32_t unfinished_bit = 0x80000000;

// Follows each buffer, to show that the memory is still ours. Another CUPTI client in the program
// may have been handed the buffer, and have freed it.
constexpr std::uint64_t seal = 0x7761'7270'6d65'7472;

// CUPTI vouches for the pointers in a record only when it hands the buffer back. Before that, a
// record gets a copy of its name, or none.
class NameCopies {
 public:
  void give_to(CUpti_Activity& record) {
    if (is_kernel(record.kind)) give_to<nvidia::KernelRecord>(record);
    if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) give_to<nvidia::DeviceRecord>(record);
  }

 private:
  template <class Record>
  void give_to(CUpti_Activity& activity) {
    auto& record = reinterpret_cast<Record&>(activity);
    const char* original = record.name;
    const auto [entry, added] = copies_.try_emplace(original);
    if (added) entry->second = safe_read_string(original);
    record.name = entry->second ? entry->second->c_str() : nullptr;
  }

  std::map<const char*, std::optional<std::string>> copies_;
};

bool is_unfinished_work(std::uint32_t kind) {
  const std::uint32_t plain = kind ^ unfinished_bit;
  return is_kernel(plain) || plain == CUPTI_ACTIVITY_KIND_MEMCPY ||
         plain == CUPTI_ACTIVITY_KIND_MEMCPY2 || plain == CUPTI_ACTIVITY_KIND_MEMSET;
}

// Steps `record` onto the unfinished record that CUPTI stopped at, by clearing the bit in our copy.
// Only CUPTI knows where one record ends, so each likely word is tried until it agrees.
bool step_onto_unfinished(const nvidia::Cupti& cupti, std::span<std::uint8_t> bytes,
                          CUpti_Activity*& record) {
  const auto from = static_cast<std::size_t>(
      record == nullptr ? 0 : reinterpret_cast<std::uint8_t*>(record) - bytes.data());
  for (std::size_t at = from; at < from + longest_record && at + longest_record < bytes.size();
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

std::size_t offset_of(const CUpti_Activity* record, const std::uint8_t* buffer) {
  return static_cast<std::size_t>(reinterpret_cast<const std::uint8_t*>(record) - buffer);
}

}  // namespace

bool ActivityBuffers::Loan::admit(std::size_t offset, bool finished) {
  if (offset < read_up_to) return finished && unfinished.erase(offset) > 0;
  read_up_to = offset + 1;
  if (!finished) unfinished.insert(offset);
  return true;
}

std::span<std::uint8_t> ActivityBuffers::lend() {
  const std::scoped_lock lock(lists_);
  std::uint8_t* memory = nullptr;
  if (spare_.empty()) {
    // From calloc, since another client may free it. Zeros mark where its records end.
    memory = static_cast<std::uint8_t*>(std::calloc(buffer_size + sizeof seal, 1));
    if (memory == nullptr) return {};
    std::memcpy(memory + buffer_size, &seal, sizeof seal);
  } else {
    memory = spare_.back();
    spare_.pop_back();
  }
  loans_.push_back({.memory = memory, .since = monotonic_now()});
  return {memory, buffer_size};
}

void ActivityBuffers::take_back(std::uint8_t* memory, std::size_t used) {
  const std::scoped_lock reading(reading_);
  Loan loan;
  {
    const std::scoped_lock lock(lists_);
    const auto found = std::ranges::find(loans_, memory, &Loan::memory);
    if (found == loans_.end()) return;  // lent by a client that was here before us
    loan = std::move(*found);
    loans_.erase(found);
  }
  std::vector<Activity> news;
  for (CUpti_Activity* record = nullptr;
       cupti_.next_record(memory, used, &record) == CUPTI_SUCCESS;) {
    if (loan.admit(offset_of(record, memory), true)) news.push_back({record, true});
  }
  consumer_(news);

  std::memset(memory, 0, used);
  const std::scoped_lock lock(lists_);
  if (spare_.size() < spares_kept) {
    spare_.push_back(memory);
  } else {
    std::free(memory);
  }
}

bool ActivityBuffers::any_unfinished() {
  const std::scoped_lock lock(reading_, lists_);
  return std::ranges::any_of(loans_, [](const Loan& loan) { return !loan.unfinished.empty(); });
}

std::optional<MonotonicTime> ActivityBuffers::oldest_loan() {
  const std::scoped_lock lock(lists_);
  return loans_.empty() ? std::nullopt : std::optional(loans_.front().since);
}

bool ActivityBuffers::has_lent(const std::uint8_t* memory) {
  const std::scoped_lock lock(lists_);
  return std::ranges::count(loans_, memory, &Loan::memory) > 0;
}

void ActivityBuffers::read_lent(Duration age) {
  const std::scoped_lock reading(reading_);
  std::vector<Loan*> old;
  {
    const std::scoped_lock lock(lists_);
    const MonotonicTime now = monotonic_now();
    for (Loan& loan : loans_) {
      // CUPTI 11.8 goes on filling the newest buffer after a flush.
      if (now - loan.since >= age && (&loan == &loans_.back() || may_have_changed(loan))) {
        old.push_back(&loan);
      }
    }
  }
  for (Loan* loan : old) read_in_place(*loan);
}

// CUPTI completes records in order, so nothing moves while the first unfinished one stays so.
bool ActivityBuffers::may_have_changed(const Loan& loan) {
  if (loan.unfinished.empty()) return loan.read_up_to == 0;
  std::uint32_t kind = 0;
  return safe_read(loan.memory + *loan.unfinished.begin(), &kind, sizeof kind) &&
         !is_unfinished_work(kind);
}

void ActivityBuffers::read_in_place(Loan& loan) {
  copy_.resize(buffer_size + longest_record);  // whatever passes for a record lies within it
  if (!safe_read(loan.memory, copy_.data(), buffer_size + sizeof seal) ||
      std::memcmp(&copy_[buffer_size], &seal, sizeof seal) != 0) {
    return;
  }
  const std::span bytes(copy_.data(), buffer_size);
  std::vector<Activity> news;
  NameCopies names;
  for (CUpti_Activity* record = nullptr;;) {
    CUpti_Activity* next = record;
    const bool finished = cupti_.next_record(bytes.data(), bytes.size(), &next) == CUPTI_SUCCESS;
    if (finished) record = next;
    if (!finished && !step_onto_unfinished(cupti_, bytes, record)) break;
    if (!loan.admit(offset_of(record, bytes.data()), finished)) continue;
    names.give_to(*record);
    news.push_back({record, finished});
  }
  consumer_(news);
}

}  // namespace warpmeter::collector
