// The memory of the fake CUDA runtime.

#include <thread>
#include <utility>
#include <vector>

#include "fakes/runtime.h"

namespace gpu {
namespace {

void allocate_and_free(std::size_t bytes, CUpti_ActivityMemoryKind kind) {
  for (const bool freeing : {false, true}) {
    const Call call(freeing ? "cudaFree_v3020" : "cudaMalloc_v3020");
    emit(nvidia::MemoryRecord{
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = freeing ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                       : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = kind,
        .correlationId = call.correlation(),
        .address = 0x7f00'0000'0000,
        .bytes = bytes,
        .timestamp = now()});
  }
}

std::vector<std::function<void()>> releases;
std::uint64_t next_address = 0x7e00'0000'0000;

CUcontext current_context() {
  CUcontext context = nullptr;
  cuDevicePrimaryCtxRetain(&context, static_cast<CUdevice>(device));
  cuCtxSetCurrent(context);
  return context;
}

// As on an H200, a pool grows in steps of 32 MiB, and is trimmed at a synchronisation.
void hold(std::size_t bytes, bool in_pool) {
  constexpr std::uint64_t pool_address = 0x3'0200'0000;
  constexpr std::uint64_t pool_step = 32 << 20;
  nvidia::MemoryRecord record{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                              .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                              .address = std::exchange(next_address, next_address + bytes),
                              .bytes = bytes};
  record.contextId = device + 1;
  if (in_pool) {
    record.memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
    record.memoryPoolConfig.address = pool_address;
    record.memoryPoolConfig.pool.size = (bytes + pool_step - 1) / pool_step * pool_step;
  }
  const auto make_call = [=](std::string_view name, std::string_view driver_call, bool frees) {
    Call call(name);
    const cuMemAlloc_v2_params parameters{nullptr, bytes};
    const auto write_record = [&] {
      nvidia::MemoryRecord event = record;
      event.memoryOperationType = frees ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                        : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
      event.correlationId = call.correlation();
      event.timestamp = now();
      emit(event);
      return CUDA_SUCCESS;
    };
    call.through_driver(driver_call, &parameters, write_record, current_context());
  };
  make_call(in_pool ? "cudaMallocAsync_v11020" : "cudaMalloc_v3020",
            in_pool ? "cuMemAllocAsync" : "cuMemAlloc_v2", false);
  releases.emplace_back([=] {
    make_call(in_pool ? "cudaFreeAsync_v11020" : "cudaFree_v3020", "cuMemFree_v2", true);
    if (!in_pool) return;
    synchronize();
    nvidia::PoolRecord trimmed{CUPTI_ACTIVITY_KIND_MEMORY_POOL,
                               CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED};
    trimmed.address = pool_address;
    trimmed.timestamp = now();
    emit(trimmed);
  });
}

void call_driver(std::string_view name, const auto& parameters) {
  Call(name).through_driver(name, &parameters, [] { return CUDA_SUCCESS; }, current_context());
}

}  // namespace

void hold(std::size_t bytes) { hold(bytes, false); }

void hold_in_pool(std::size_t bytes) { hold(bytes, true); }

// CUPTI has no records of virtual memory.
void hold_virtual(std::size_t bytes) {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle = 0x5500;
  const CUdeviceptr address = std::exchange(next_address, next_address + bytes);
  call_driver("cuMemCreate", cuMemCreate_params{&handle, bytes, &properties});
  call_driver("cuMemMap", cuMemMap_params{address, bytes, 0, handle});
  call_driver("cuMemRelease", cuMemRelease_params{handle});
  releases.emplace_back([=] { call_driver("cuMemUnmap", cuMemUnmap_params{address, bytes}); });
}

void release() {
  releases.back()();
  releases.pop_back();
}

void allocate_too_much() {
  const cuMemAlloc_v2_params parameters{nullptr, 1'000'000'000'000};
  Call("cudaMalloc_v3020")
      .through_driver(
          "cuMemAlloc_v2", &parameters, [] { return CUDA_ERROR_OUT_OF_MEMORY; }, current_context());
}

// As on an H200, CUPTI has no records of the memory that this frees.
void reset_device() {
  const Call call("cudaDeviceReset_v3020");
  const CUpti_ResourceData resource{.context = current_context()};
  if (fakes::tool().call_back == nullptr) return;
  fakes::tool().call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                          &resource);
}

void allocate_and_free(std::size_t bytes) {
  allocate_and_free(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
}

void migrate(std::size_t bytes) {
  initialise();
  // Creating a context takes far longer than this.
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  allocate_and_free(bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
  launch();
  for (const auto direction : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                               CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH}) {
    emit(nvidia::MigrationRecord{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                 .counterKind = direction,
                                 .value = bytes,
                                 .start = now() - tiny_time,
                                 .end = now(),
                                 .address = 0x7f00'0000'0000,
                                 .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE});
  }
  synchronize();
}

}  // namespace gpu
