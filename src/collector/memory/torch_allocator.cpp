#include "collector/memory/torch_allocator.h"

#include <atomic>

#include "collector/guard.h"
#include "nvidia/shared_library.h"

namespace warpmeter::collector {
namespace {

// c10::Device.
struct TorchDevice {
  static constexpr std::int8_t cuda = 1;
  std::int8_t type;
  std::int8_t index;
};

constexpr const char* usage_symbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* failure_symbol = "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE";
using ReportUsage = void(void*, std::int64_t, std::size_t, std::size_t, TorchDevice);
using ReportFailure = void(std::int64_t, std::size_t, std::size_t, TorchDevice);

std::atomic<ReportUsage*> original_report_usage = nullptr;
std::atomic<ReportFailure*> original_report_failure = nullptr;
std::atomic<const TorchAllocator::Observer*> the_observer = nullptr;

void notify(TorchDevice device, TorchAllocator::Event event) {
  const TorchAllocator::Observer* observer = the_observer;
  if (observer == nullptr || device.type != TorchDevice::cuda || device.index < 0) return;
  event.device = static_cast<std::uint8_t>(device.index);
  guarded([&] { (*observer)(event); });
}

void report_usage(void* block, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                  TorchDevice device) {
  notify(device, {0, reinterpret_cast<std::uintptr_t>(block), bytes, allocated, reserved});
  original_report_usage.load()(block, bytes, allocated, reserved, device);
}

void report_failure(std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                    TorchDevice device) {
  notify(device, {0, std::nullopt, bytes, allocated, reserved});
  original_report_failure.load()(bytes, allocated, reserved, device);
}

}  // namespace

TorchAllocator::TorchAllocator(Observer observer) : observer_(std::move(observer)) {
  the_observer = &observer_;
}

void TorchAllocator::detach_after_fork() noexcept { the_observer = nullptr; }

void TorchAllocator::follow_new_libraries() {
  if (!imports_ && binaries_.refresh()) {
    const auto binary = binaries_.named("libc10.so");
    if (binary == nullptr) return;
    const nvidia::SharedLibrary library(binary->path);
    original_report_usage = library.find<ReportUsage>(usage_symbol);
    original_report_failure = library.find<ReportFailure>(failure_symbol);
    std::map<std::string, void*, std::less<>> replacements;
    if (original_report_usage != nullptr)
      replacements[usage_symbol] = reinterpret_cast<void*>(report_usage);
    if (original_report_failure != nullptr)
      replacements[failure_symbol] = reinterpret_cast<void*>(report_failure);
    imports_.emplace(binary->path, std::move(replacements));
  }
  if (imports_) imports_->redirect_new_libraries();
}

}  // namespace warpmeter::collector
