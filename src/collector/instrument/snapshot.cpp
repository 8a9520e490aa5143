#include "collector/instrument/snapshot.h"

#include <algorithm>

#include "base/units.h"

namespace warpmeter::instrument {
namespace {

namespace write_map = sass::write_map;
using write_map::page_bytes;
using write_map::page_marks_bytes;

// Below this, a number is no address, and the driver need not be asked.
constexpr CUdeviceptr lowest_address = CUdeviceptr{1} << 24U;

std::uint64_t round_up(std::uint64_t number, std::uint64_t step) {
  return (number + step - 1) / step * step;
}

bool is_managed(const nvidia::LaunchDriver& driver, CUdeviceptr address) {
  unsigned managed = 0;
  driver.pointer_attribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  return managed != 0;
}

void append_words(std::vector<CUdeviceptr>& words, const void* bytes, std::size_t size) {
  if (bytes == nullptr) return;
  std::ranges::copy(sass::items_in<CUdeviceptr>({static_cast<const std::uint8_t*>(bytes), size}),
                    std::back_inserter(words));
}

std::vector<CUdeviceptr> words_of_arguments(const nvidia::LaunchDriver& driver, CUfunction kernel,
                                            const LaunchCall& call) {
  std::vector<CUdeviceptr> words;
  if (call.arguments != nullptr) {
    if (driver.parameter_info == nullptr) throw Error("that needs a driver for CUDA 12.4 or later");
    std::size_t offset = 0;
    std::size_t size = 0;
    for (std::size_t at = 0; driver.parameter_info(kernel, at, &offset, &size) == CUDA_SUCCESS;
         ++at) {
      append_words(words, call.arguments[at], size);
    }
  }
  const void* buffer = nullptr;
  std::size_t size = 0;
  // NOLINTBEGIN(performance-no-int-to-ptr): cuda.h's marks are small numbers
  for (void** pair = call.extra; pair != nullptr && *pair != CU_LAUNCH_PARAM_END; pair += 2) {
    if (*pair == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = pair[1];
    if (*pair == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(pair[1]);
  }
  // NOLINTEND(performance-no-int-to-ptr)
  append_words(words, buffer, size);
  return words;
}

}  // namespace

Snapshot::Snapshot(const nvidia::LaunchDriver& driver, const InstrumentedKernel& twin,
                   const LaunchCall& call)
    : driver_(driver), queue_(twin.queue) {
  const Kernel& kernel = *twin.kernel;
  for (const CUdeviceptr word : words_of_arguments(driver, kernel.function, call)) include(word);
  for (const auto& [symbol, address] : kernel.addresses.variables) {
    // Saving a managed variable moves it to the GPU, so it must be one that this kernel uses.
    if (kernel.named_symbols.contains(symbol) || !is_managed(driver, address)) include(address);
  }
  if (regions_.empty()) return;
  std::ranges::sort(pages_);
  pages_.erase(std::ranges::unique(pages_).begin(), pages_.end());
  allocate();
  save(twin);
}

// The host's memory and other GPUs' are left out, since others may be looking at them. Managed
// memory counts as every GPU's.
void Snapshot::include(CUdeviceptr address) {
  const auto has_it = [&](const Region& region) { return address - region.begin < region.size; };
  if (address < lowest_address || std::ranges::any_of(regions_, has_it)) return;
  const auto read = [&](auto& value, CUpointer_attribute which) {
    return driver_.pointer_attribute(&value, which, address) == CUDA_SUCCESS;
  };
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  CUdevice device = 0;
  const bool is_here =
      is_managed(driver_, address) ||
      (read(type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) && type == CU_MEMORYTYPE_DEVICE &&
       read(device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) && device == driver_.current_device());
  CUdeviceptr begin = 0;
  std::size_t size = 0;
  if (!is_here || driver_.allocation_at(&begin, &size, address) != CUDA_SUCCESS) return;
  regions_.push_back({begin, size});
  for (std::uint64_t page = begin / page_bytes; page * page_bytes < begin + size; ++page)
    pages_.push_back(page);
}

// One allocation holds the marks, the table and the copies. It leaves half of the free memory to
// other processes, whose calls cannot be held back.
void Snapshot::allocate() {
  constexpr std::uint64_t alignment = 256;
  const std::uint64_t table_offset = pages_.size() * page_marks_bytes;
  std::uint64_t size = table_offset + round_up(regions_.size() * sizeof(Region), alignment);
  for (Region& region : regions_) {
    region.saved = std::exchange(size, size + round_up(region.size, alignment));
  }
  require_memory_reserve(driver_);
  if (size > free_memory(driver_) / 2) {
    throw Error("a copy of its memory would take {}, over half of what the GPU has free",
                format_bytes(static_cast<double>(size)));
  }
  memory_.emplace(driver_, size + write_map::marks_alignment, "a copy of its memory");
  marks_ = round_up(memory_->address(), write_map::marks_alignment);
  table_ = marks_ + table_offset;
  for (Region& region : regions_) {
    region.saved += marks_;
    region.marks = marks_of(region.begin / page_bytes) +
                   region.begin % page_bytes / write_map::bytes_per_word * sizeof(write_map::Word);
  }
}

CUdeviceptr Snapshot::marks_of(std::uint64_t page) const {
  return marks_ + page_marks_bytes * (std::ranges::lower_bound(pages_, page) - pages_.begin());
}

// The write map goes last, so that after a failure the twin marks nothing. Uploads from pageable
// memory have read it by the time they return.
void Snapshot::save(const InstrumentedKernel& twin) const {
  std::vector<write_map::Entry> entries(write_map::slots);
  for (const std::uint64_t page : pages_) {
    const std::uint64_t marks = marks_of(page) / write_map::marks_alignment;
    if (std::max(page, marks) > UINT32_MAX) throw Error("its memory has too high an address");
    // A page whose slot is taken has no marks, so writing there counts as a stray.
    write_map::Entry& entry = entries[page % write_map::slots];
    if (entry.page == 0)
      entry = {static_cast<std::uint32_t>(page), static_cast<std::uint32_t>(marks)};
  }
  const auto check = [&](CUresult result) { driver_.check(result, "save its memory"); };
  CUstream stream = queue_.stream;
  check(driver_.set_async(marks_, 0, pages_.size() * page_marks_bytes, stream));
  check(driver_.upload_async(table_, regions_.data(), regions_.size() * sizeof(Region), stream));
  for (const Region& region : regions_)
    check(driver_.copy_async(region.saved, region.begin, region.size, stream));
  check(driver_.upload_async(twin.write_map(), entries.data(), write_map::table_bytes, stream));
}

// Small allocations share pages, so the launch may have marked a neighbour that was not saved.
bool Snapshot::has_unsaved_marks(std::uint64_t page) const {
  const CUdeviceptr first = page * page_bytes;
  const auto covers_page = [&](const Region& region) {
    return region.begin <= first && first + page_bytes <= region.begin + region.size;
  };
  if (std::ranges::any_of(regions_, covers_page)) return false;
  std::vector<write_map::Word> words(page_marks_bytes / sizeof(write_map::Word));
  driver_.check(driver_.download(words.data(), marks_of(page), page_marks_bytes),
                "tell what it wrote");
  for (const Region& region : regions_) {
    const CUdeviceptr end = std::min<CUdeviceptr>(region.begin + region.size, first + page_bytes);
    for (CUdeviceptr at = std::max(region.begin, first); at < end;) {
      const bool whole =
          at % write_map::bytes_per_word == 0 && at + write_map::bytes_per_word <= end;
      words[(at - first) / write_map::bytes_per_word] &= whole ? 0 : ~write_map::mark_of(at);
      at += whole ? write_map::bytes_per_word : 1;
    }
  }
  return std::ranges::any_of(words, [](write_map::Word word) { return word != 0; });
}

void Snapshot::require_complete(const sass::InstructionCounts& tally) const {
  if (tally.escaped) throw Error("it calls printf, malloc or other code that cannot be undone");
  if (tally.stray_writes > 0 ||
      std::ranges::any_of(pages_, [this](std::uint64_t page) { return has_unsaved_marks(page); })) {
    throw Error("it writes outside the GPU memory that its arguments point to");
  }
}

void Snapshot::restore(const RestoreKernel& kernel) const {
  if (!regions_.empty()) kernel.launch(queue_, table_, static_cast<unsigned>(regions_.size()));
}

void Snapshot::context_ended(CUcontext context) {
  if (memory_ && context == queue_.context) memory_->forget();
}

}  // namespace warpmeter::instrument
