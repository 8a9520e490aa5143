// The fake libcuda's memory. As on an H100, small allocations are adjacent, the capacity is
// limited, and both freeing memory and copying to pageable memory wait for the GPU.

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "fakes/gpu.h"

namespace fakes {
namespace {

constexpr std::size_t capacity = std::size_t{1} << 30U;
constexpr std::size_t alignment = 512;

struct Allocation {
  std::size_t size = 0;
  CUdevice device = 0;
};

std::mutex heap_mutex;
auto& allocations = *new std::map<CUdeviceptr, Allocation>;
std::array<std::size_t, 2> used{};
thread_local std::span<std::uint8_t> latest;
auto& pinned = *new std::vector<std::span<std::byte>>;

bool is_pinned(const void* address) {
  const std::scoped_lock lock(heap_mutex);
  return std::ranges::any_of(pinned, [&](std::span<std::byte> range) {
    return address >= range.data() && address < range.data() + range.size();
  });
}

// Addresses are never reused, so new memory is zeroed.
CUdeviceptr fresh_addresses(std::size_t bytes) {
  constexpr std::size_t block = std::size_t{64} << 20U;
  static CUdeviceptr next = 0;
  static CUdeviceptr end = 0;
  if (next + bytes > end) {
    const std::size_t size = std::max(bytes, block);
    next = reinterpret_cast<CUdeviceptr>(::mmap(
        nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    end = next + size;
  }
  return std::exchange(next, next + (bytes + alignment - 1) / alignment * alignment);
}

std::optional<std::pair<CUdeviceptr, Allocation>> allocation_at(CUdeviceptr address) {
  const std::scoped_lock lock(heap_mutex);
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return {};
  --found;
  if (address - found->first >= found->second.size) return {};
  return *found;
}

CUresult copy(const char* name, void* to, const void* from, std::size_t size) {
  return call(name, nullptr, nullptr, [&](std::uint32_t id) {
    record_work(nvidia::CopyRecord{CUPTI_ACTIVITY_KIND_MEMCPY}, id, 1);
    std::memcpy(to, from, size);
    return CUDA_SUCCESS;
  });
}

}  // namespace

CUdeviceptr take_memory(std::size_t bytes) {
  const std::scoped_lock lock(heap_mutex);
  if (bytes > capacity - used.at(current->device)) return 0;
  used.at(current->device) += bytes;
  const CUdeviceptr address = fresh_addresses(bytes);
  allocations[address] = {bytes, current->device};
  latest = {at<std::uint8_t>(address), bytes};
  return address;
}

void return_memory(CUdeviceptr address) {
  cuCtxSynchronize();
  const std::scoped_lock lock(heap_mutex);
  const Allocation freed = allocations.extract(address).mapped();
  used.at(freed.device) -= freed.size;
}

std::span<std::uint8_t> latest_memory() { return latest; }

}  // namespace fakes

using fakes::at;
using fakes::give;

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  cuMemAlloc_v2_params parameters{address, size};
  return fakes::call("cuMemAlloc_v2", &parameters, nullptr, [&](std::uint32_t) {
    *address = fakes::take_memory(size);
    return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  fakes::return_memory(address);
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  const std::scoped_lock lock(fakes::heap_mutex);
  *total = fakes::capacity;
  return give(free, fakes::capacity - fakes::used.at(fakes::current->device));
}

CUresult cuMemGetAddressRange(CUdeviceptr* begin, size_t* size, CUdeviceptr address) {
  const auto found = fakes::allocation_at(address);
  if (!found) return CUDA_ERROR_NOT_FOUND;
  *begin = found->first;
  return give(size, found->second.size);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  const auto found = fakes::allocation_at(address);
  if (!found) return CUDA_ERROR_INVALID_VALUE;
  if (which == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
    return give(static_cast<CUmemorytype*>(value), CU_MEMORYTYPE_DEVICE);
  return give(static_cast<int*>(value),
              which == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? found->second.device : 0);
}

CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  const std::scoped_lock lock(fakes::heap_mutex);
  if (std::ssize(fakes::pinned) == fakes::setting("FAKE_PINNED", -1))
    return CUDA_ERROR_OUT_OF_MEMORY;
  fakes::pinned.emplace_back(static_cast<std::byte*>(memory), size);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t size, CUstream) {
  return fakes::call("cuMemsetD8Async", nullptr, nullptr, [&](std::uint32_t id) {
    std::memset(at<void>(address), value, size);
    fakes::record_work(fakes::nvidia::MemsetRecord{CUPTI_ACTIVITY_KIND_MEMSET}, id, 1);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  cuCtxSynchronize();
  std::memcpy(to, at<void>(from), size);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
  return fakes::copy("cuMemcpyHtoDAsync_v2", at<void>(to), from, size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
  return fakes::copy("cuMemcpyDtoDAsync_v2", at<void>(to), at<void>(from), size);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  if (!fakes::is_pinned(to)) cuCtxSynchronize();
  return fakes::copy("cuMemcpyDtoHAsync_v2", to, at<void>(from), size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
