// warpmeter's own allocations of GPU memory, and the reserve that it leaves to the program.
#pragma once

#include <utility>

#include "collector/instrument/launch.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

// warpmeter allocates nothing unless this much is free, and frees what it has before an allocation
// by the program would leave less. The reserve covers the driver's internal allocations.
inline constexpr std::size_t memory_reserve = std::size_t{256} << 20U;

// Returns the free bytes on the current context's GPU.
inline std::size_t free_memory(const nvidia::LaunchDriver& driver) {
  std::size_t free = 0;
  std::size_t total = 0;
  driver.check(driver.memory_info(&free, &total), "report the free memory");
  return free;
}

// Returns the same, or throws GpuBusy if that is less than the reserve.
inline std::size_t require_memory_reserve(const nvidia::LaunchDriver& driver) {
  const std::size_t free = free_memory(driver);
  if (free < memory_reserve)
    throw GpuBusy("the GPU had under {} MiB free, which is reserved for the program",
                  memory_reserve >> 20U);
  return free;
}

// Owns one allocation. cuMemFree waits for the GPU, so destroy this only while the GPU is idle.
class DeviceMemory {
 public:
  // `purpose` follows "allocate" in the error message.
  DeviceMemory(const nvidia::LaunchDriver& driver, std::size_t bytes, std::string_view purpose)
      : driver_(driver) {
    driver.check(driver.allocate(&address_, bytes), sformat("allocate {}", purpose));
  }
  DeviceMemory(DeviceMemory&& other) noexcept
      : driver_(other.driver_), address_(std::exchange(other.address_, 0)) {}
  DeviceMemory& operator=(DeviceMemory&&) = delete;
  ~DeviceMemory() {
    if (address_ != 0) driver_.free(address_);
  }

  [[nodiscard]] CUdeviceptr address() const { return address_; }
  // Drops the address without freeing it, for memory whose context has been destroyed.
  void forget() { address_ = 0; }

 private:
  const nvidia::LaunchDriver& driver_;
  CUdeviceptr address_ = 0;
};

}  // namespace warpmeter::instrument
