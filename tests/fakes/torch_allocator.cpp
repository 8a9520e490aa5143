// Built twice: as libc10.so, with the functions that PyTorch's allocator reports to, and as
// libc10_cuda.so, with an allocator of 1,000,000 bytes that calls them.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter,misc-use-internal-linkage)
namespace c10 {

struct Device {
  std::int8_t type;
  std::int8_t index;
};

[[gnu::visibility("default")]] void reportMemoryUsageToProfiler(void*, std::int64_t, std::size_t,
                                                                std::size_t, Device);
[[gnu::visibility("default")]] void reportOutOfMemoryToProfiler(std::int64_t, std::size_t,
                                                                std::size_t, Device);

#ifndef FAKE_ALLOCATOR
void reportMemoryUsageToProfiler(void*, std::int64_t, std::size_t, std::size_t, Device) {}
void reportOutOfMemoryToProfiler(std::int64_t, std::size_t, std::size_t, Device) {}
#endif

}  // namespace c10
// NOLINTEND(readability-identifier-naming,readability-named-parameter,misc-use-internal-linkage)

#ifdef FAKE_ALLOCATOR
namespace {

constexpr std::size_t reserved = 1'000'000;
constexpr c10::Device cpu{0, -1};
constexpr c10::Device gpu{1, 0};
std::size_t allocated = 0;
std::vector<std::int64_t> sizes;

// The blocks lie end to end in the actor's first `hold`.
void* top() { return std::bit_cast<void*>(0x7e00'0000'0000 + allocated); }

}  // namespace

extern "C" [[gnu::visibility("default")]] void allocate_tensor(std::size_t bytes) {
  const auto size = static_cast<std::int64_t>(bytes);
  c10::reportMemoryUsageToProfiler(&sizes, 8, 8, 0, cpu);
  if (allocated + bytes > reserved)
    return c10::reportOutOfMemoryToProfiler(size, allocated, reserved, gpu);
  c10::reportMemoryUsageToProfiler(top(), size, allocated + bytes, reserved, gpu);
  allocated += bytes;
  sizes.push_back(size);
}

extern "C" [[gnu::visibility("default")]] void free_tensor(std::size_t /*unused*/) {
  allocated -= sizes.back();
  c10::reportMemoryUsageToProfiler(top(), -sizes.back(), allocated, reserved, gpu);
  sizes.pop_back();
}
#endif
