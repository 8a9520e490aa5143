// The GPU memory that we take, and the room that we leave to the program.
#pragma once

#include <utility>

#include "collector/instrument/launch.h"
#include "nvidia/launch_driver.h"

namespace warpmeter::instrument {

// We take nothing unless this much is free, and give back what we have before the program's
// allocation would leave less. It is room for what the driver allocates by itself.
inline constexpr std::size_t memory_reserve = std::size_t{256} << 20U;

// Of the current context's GPU.
inline std::size_t free_memory(const nvidia::LaunchDriver& driver) {
  std::size_t free = 0;
  std::size_t total = 0;
  driver.check(driver.memory_info(&free, &total), "tell how much memory is free");
  return free;
}

inline void require_memory_reserve(const nvidia::LaunchDriver& driver) {
  if (free_memory(driver) < memory_reserve)
    throw GpuBusy("the GPU had under {} MiB free, which is left to the program",
                  memory_reserve >> 20U);
}

// Freeing waits for the GPU, so destroy one only while that is idle.
class DeviceMemory {
 public:
  // `purpose` completes "the driver would not allocate ...".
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
  // For memory that has gone with its context.
  void forget() { address_ = 0; }

 private:
  const nvidia::LaunchDriver& driver_;
  CUdeviceptr address_ = 0;
};

}  // namespace warpmeter::instrument
