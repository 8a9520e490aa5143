#include "collector/instrument/snapshot.h"

#include <algorithm>
#include <numeric>

namespace warpmeter::instrument {
namespace {

namespace write_map = sass::write_map;
using write_map::page_bitmap_bytes;
using write_map::page_bytes;

// A smaller value cannot be a pointer, so the driver need not be asked about it.
constexpr CUdeviceptr lowest_address = CUdeviceptr{1} << 24U;

constexpr std::string_view writes_outside =
    "it writes outside the GPU memory that its arguments point to";

std::uint64_t round_up(std::uint64_t number, std::uint64_t multiple) {
  return (number + multiple - 1) / multiple * multiple;
}

bool is_managed(const nvidia::LaunchDriver& driver, CUdeviceptr address) {
  unsigned managed = 0;
  driver.pointer_attribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  return managed != 0;
}

void append_values(std::vector<CUdeviceptr>& values, const void* bytes, std::size_t size) {
  if (bytes == nullptr) return;
  std::ranges::copy(sass::items_in<CUdeviceptr>({static_cast<const std::uint8_t*>(bytes), size}),
                    std::back_inserter(values));
}

// Returns each aligned 64-bit value in the arguments, since any of them may be a pointer.
std::vector<CUdeviceptr> possible_pointers(const nvidia::LaunchDriver& driver, CUfunction kernel,
                                           const LaunchCall& call) {
  std::vector<CUdeviceptr> values;
  if (call.arguments != nullptr) {
    if (driver.parameter_info == nullptr)
      throw Error("replay needs a driver for CUDA 12.4 or later");
    std::size_t offset = 0;
    std::size_t size = 0;
    for (std::size_t at = 0; driver.parameter_info(kernel, at, &offset, &size) == CUDA_SUCCESS;
         ++at) {
      append_values(values, call.arguments[at], size);
    }
  }
  const void* buffer = nullptr;
  std::size_t size = 0;
  // NOLINTBEGIN(performance-no-int-to-ptr): cuda.h's CU_LAUNCH_PARAM tags are small integers
  for (void** pair = call.extra; pair != nullptr && *pair != CU_LAUNCH_PARAM_END; pair += 2) {
    if (*pair == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = pair[1];
    if (*pair == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(pair[1]);
  }
  // NOLINTEND(performance-no-int-to-ptr)
  append_values(values, buffer, size);
  return values;
}

}  // namespace

Snapshot::Snapshot(const nvidia::LaunchDriver& driver, PassMemory& memory,
                   const InstrumentedKernel& instrumented, const LaunchCall& call)
    : driver_(driver), instrumented_(instrumented), stream_(instrumented.stream) {
  const Kernel& kernel = *instrumented.original;
  for (const CUdeviceptr value : possible_pointers(driver, kernel.function, call))
    add_allocation_at(value);
  for (const auto& [symbol, address] : kernel.addresses.variables) {
    // Saving a managed variable migrates it to the GPU, so save it only if this kernel uses it.
    if (kernel.named_symbols.contains(symbol) || !is_managed(driver, address))
      add_allocation_at(address);
  }
  if (regions_.empty()) return;
  std::ranges::sort(pages_);
  pages_.erase(std::ranges::unique(pages_).begin(), pages_.end());
  allocate(memory);
  save();
}

// Host memory and peer memory are left out, because the host or the peer may be reading them.
// Managed memory counts as local to every GPU.
void Snapshot::add_allocation_at(CUdeviceptr address) {
  const auto contains_address = [&](const Region& region) {
    return address - region.begin < region.size;
  };
  if (address < lowest_address || std::ranges::any_of(regions_, contains_address)) return;
  const auto read = [&](auto& value, CUpointer_attribute which) {
    return driver_.pointer_attribute(&value, which, address) == CUDA_SUCCESS;
  };
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  CUdevice device = 0;
  const bool is_local =
      is_managed(driver_, address) ||
      (read(type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) && type == CU_MEMORYTYPE_DEVICE &&
       read(device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) && device == driver_.current_device());
  CUdeviceptr begin = 0;
  std::size_t size = 0;
  if (!is_local || driver_.allocation_at(&begin, &size, address) != CUDA_SUCCESS) return;
  regions_.push_back({begin, size});
  for (std::uint64_t page = begin / page_bytes; page * page_bytes < begin + size; ++page)
    pages_.push_back(page);
}

// One allocation holds the marks, the region table and the saved bytes.
void Snapshot::allocate(PassMemory& memory) {
  constexpr std::uint64_t alignment = 256;
  const std::uint64_t table_offset = pages_.size() * page_bitmap_bytes;
  std::uint64_t size = table_offset + round_up(regions_.size() * sizeof(Region), alignment);
  for (Region& region : regions_) {
    region.saved = std::exchange(size, size + round_up(region.size, alignment));
  }
  marks_ = round_up(
      memory.allocate(stream_.context, size + write_map::bitmap_alignment, "a copy of its memory"),
      write_map::bitmap_alignment);
  table_ = marks_ + table_offset;
  for (Region& region : regions_) {
    region.saved += marks_;
    region.marks = marks_of(region.begin / page_bytes) +
                   region.begin % page_bytes / write_map::bytes_per_word * sizeof(write_map::Word);
  }
}

CUdeviceptr Snapshot::marks_of(std::uint64_t page) const {
  return marks_ + page_bitmap_bytes * (std::ranges::lower_bound(pages_, page) - pages_.begin());
}

// The write map is uploaded last, so that the instrumented kernel marks nothing after a failure. An
// asynchronous copy from pageable memory has read its source by the time that it returns.
void Snapshot::save() const {
  const auto check = [&](CUresult result) { driver_.check(result, "save its memory"); };
  CUstream stream = stream_.handle;
  check(driver_.set_async(marks_, 0, pages_.size() * page_bitmap_bytes, stream));
  check(driver_.upload_async(table_, regions_.data(), regions_.size() * sizeof(Region), stream));
  for (const Region& region : regions_)
    check(driver_.copy_async(region.saved, region.begin, region.size, stream));
  upload_write_map();
}

// The table has been cleared, so only the range of slots that are used is copied.
void Snapshot::upload_write_map() const {
  const auto slot_of = [](std::uint64_t page) { return page % write_map::slots; };
  const auto [lowest, highest] = std::ranges::minmax(pages_, {}, slot_of);
  std::vector<write_map::Entry> entries(slot_of(highest) - slot_of(lowest) + 1);
  for (const std::uint64_t page : pages_) {
    const std::uint64_t marks = marks_of(page) / write_map::bitmap_alignment;
    if (std::max(page, marks) > UINT32_MAX)
      throw Error("its memory is at too high an address for the write map");
    // A page whose slot is taken has no marks, so a write there counts as a stray write.
    write_map::Entry& entry = entries[slot_of(page) - slot_of(lowest)];
    if (entry.page == 0)
      entry = {static_cast<std::uint32_t>(page), static_cast<std::uint32_t>(marks)};
  }
  driver_.check(
      driver_.upload_async(instrumented_.write_map() + slot_of(lowest) * sizeof(write_map::Entry),
                           entries.data(), std::span(entries).size_bytes(), stream_.handle),
      "save its memory");
}

bool Snapshot::is_saved_whole(std::uint64_t page) const {
  return std::ranges::any_of(regions_, [first = page * page_bytes](const Region& region) {
    return region.begin <= first && first + page_bytes <= region.begin + region.size;
  });
}

// Small allocations share pages, so the launch may have marked a neighbour that was not saved. This
// clears the saved bytes' marks in `words`.
void Snapshot::require_marks_saved(std::uint64_t page, std::span<write_map::Word> words) const {
  const CUdeviceptr first = page * page_bytes;
  for (const Region& region : regions_) {
    const CUdeviceptr end = std::min<CUdeviceptr>(region.begin + region.size, first + page_bytes);
    for (CUdeviceptr at = std::max(region.begin, first); at < end;) {
      const bool whole =
          at % write_map::bytes_per_word == 0 && at + write_map::bytes_per_word <= end;
      words[(at - first) / write_map::bytes_per_word] &= whole ? 0 : ~write_map::bit_of(at);
      at += whole ? write_map::bytes_per_word : 1;
    }
  }
  if (std::reduce(words.begin(), words.end(), write_map::Word{0}, std::bit_or()) != 0)
    throw Error("{}", writes_outside);
}

void Snapshot::require_complete(const sass::InstructionCounts& counts,
                                CounterReadback& readback) const {
  if (counts.ran_uninstrumented_code)
    throw Error("it calls printf, malloc or other code that cannot be replayed");
  if (counts.has_unmapped_writes) throw Error("{}", writes_outside);
  for (const std::uint64_t page : pages_) {
    if (is_saved_whole(page)) continue;
    readback.read_memory(
        instrumented_, marks_of(page), page_bitmap_bytes, [&](std::span<std::byte> marks) {
          require_marks_saved(page, {reinterpret_cast<write_map::Word*>(marks.data()),
                                     marks.size() / sizeof(write_map::Word)});
        });
  }
}

void Snapshot::restore(const ReplayKernels& kernels) const {
  if (!regions_.empty()) kernels.restore(stream_, table_, static_cast<unsigned>(regions_.size()));
}

}  // namespace warpmeter::instrument
