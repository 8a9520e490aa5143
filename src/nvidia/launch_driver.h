// The functions of libcuda that manage contexts, load modules, move memory and launch kernels.
#pragma once

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "nvidia/driver.h"

namespace warpmeter::nvidia {

// The constructor throws Error if the driver lacks any of these functions that CUDA 11.4 has.
struct LaunchDriver : Driver {
  WARPMETER_BIND(device_count, cuDeviceGetCount);
  WARPMETER_BIND(device_name, cuDeviceGetName);
  WARPMETER_BIND(device_attribute, cuDeviceGetAttribute);
  WARPMETER_BIND(retain_context, cuDevicePrimaryCtxRetain);
  WARPMETER_BIND(set_context, cuCtxSetCurrent);
  WARPMETER_BIND(push_context, cuCtxPushCurrent);
  WARPMETER_BIND(pop_context, cuCtxPopCurrent);
  WARPMETER_BIND(context_device, cuCtxGetDevice);
  WARPMETER_BIND(synchronize, cuCtxSynchronize);
  WARPMETER_BIND(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  WARPMETER_BIND(is_capturing, cuStreamIsCapturing);
  WARPMETER_BIND(stream_context, cuStreamGetCtx);
  WARPMETER_BIND(query_stream, cuStreamQuery);
  WARPMETER_BIND(create_event, cuEventCreate);
  WARPMETER_BIND(destroy_event, cuEventDestroy);
  WARPMETER_BIND(record_event, cuEventRecord);
  WARPMETER_BIND(query_event, cuEventQuery);
  WARPMETER_BIND(wait_for_event, cuStreamWaitEvent);

  WARPMETER_BIND(load_module, cuModuleLoadData);
  WARPMETER_BIND(unload_module, cuModuleUnload);
  WARPMETER_BIND(module_function, cuModuleGetFunction);
  WARPMETER_BIND(module_variable, cuModuleGetGlobal);
  WARPMETER_BIND(function_module, cuFuncGetModule);
  WARPMETER_BIND(function_attribute, cuFuncGetAttribute);
  WARPMETER_BIND(set_function_attribute, cuFuncSetAttribute);
  WARPMETER_BIND(blocks_per_sm, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  WARPMETER_BIND(launch, cuLaunchKernel);
  WARPMETER_BIND(launch_cooperative, cuLaunchCooperativeKernel);
  // This is null before CUDA 11.8, and is needed only to repeat a call of it.
  WARPMETER_FIND(launch_configured, cuLaunchKernelEx);

  WARPMETER_BIND(allocate, cuMemAlloc);
  WARPMETER_BIND(free, cuMemFree);
  WARPMETER_BIND(memory_info, cuMemGetInfo);
  WARPMETER_BIND(allocation_at, cuMemGetAddressRange);
  WARPMETER_BIND(pointer_attribute, cuPointerGetAttribute);
  WARPMETER_BIND(pin, cuMemHostRegister);
  WARPMETER_BIND(set_async, cuMemsetD8Async);
  WARPMETER_BIND(copy_async, cuMemcpyDtoDAsync);
  WARPMETER_BIND(upload_async, cuMemcpyHtoDAsync);
  WARPMETER_BIND(download_async, cuMemcpyDtoHAsync);
  WARPMETER_BIND(download, cuMemcpyDtoH);

  // For a MIG instance, the original cuDeviceGetUuid returns the parent GPU's UUID.
  using DeviceUuid = CUresult(CUuuid*, CUdevice);
  DeviceUuid* device_uuid = library.require<DeviceUuid>("cuDeviceGetUuid_v2");

  // These are null on older drivers: `kernel_function` needs CUDA 12.0, `function_name` 12.3, and
  // the other two 12.4.
  using KernelFunction = CUresult(CUfunction*, CUfunction);
  using FunctionName = CUresult(const char**, CUfunction);
  using FunctionCount = CUresult(unsigned*, CUmodule);
  using ParameterInfo = CUresult(CUfunction, std::size_t, std::size_t*, std::size_t*);
  KernelFunction* kernel_function = library.find<KernelFunction>("cuKernelGetFunction");
  FunctionName* function_name = library.find<FunctionName>("cuFuncGetName");
  FunctionCount* function_count = library.find<FunctionCount>("cuModuleGetFunctionCount");
  ParameterInfo* parameter_info = library.find<ParameterInfo>("cuFuncGetParamInfo");

  // Throws Error unless `result` is success. `action` completes "the driver would not ...".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS)
      throw Error("the driver would not {}: {}", action, describe(result));
  }

  [[nodiscard]] int attribute(CUdevice device, CUdevice_attribute which) const {
    int value = 0;
    check(device_attribute(&value, which, device), "describe the GPU");
    return value;
  }

  // Retains the GPU's primary context and makes it current on this thread.
  CUcontext use(CUdevice device) const {  // NOLINT(modernize-use-nodiscard)
    CUcontext context = nullptr;
    check(retain_context(&context, device), "create a context on the GPU");
    check(set_context(context), "use the GPU");
    return context;
  }

  [[nodiscard]] CUdevice current_device() const {
    CUdevice device = 0;
    check(context_device(&device), "identify the current GPU");
    return device;
  }

  [[nodiscard]] std::string name_of(CUdevice device) const {
    std::array<char, 256> name{};
    check(device_name(name.data(), name.size() - 1, device), "describe the GPU");
    return name.data();
  }

  struct Gpu {
    std::string name;
    std::string uuid;  // without "GPU-" or "MIG-"
  };

  // Initialises CUDA and returns the visible GPUs, indexed by device ordinal.
  [[nodiscard]] std::vector<Gpu> gpus() const {
    int count = 0;
    check(init(0), "initialise");
    check(device_count(&count), "list the GPUs");
    std::vector<Gpu> found;
    for (CUdevice device = 0; device < count; ++device) {
      CUuuid uuid{};
      check(device_uuid(&uuid, device), "describe the GPU");
      found.push_back({name_of(device), uuid_text({uuid.bytes, sizeof uuid})});
    }
    return found;
  }

  // The compute capability as one number: 86 for sm_86.
  [[nodiscard]] int sm_of(CUdevice device) const {
    return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }
};

// Makes a context current on this thread for the lifetime of the object.
class CurrentContext {
 public:
  CurrentContext(const LaunchDriver& driver, CUcontext context)
      : driver_(driver), pushed_(driver.push_context(context) == CUDA_SUCCESS) {}
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    CUcontext popped = nullptr;
    if (pushed_) driver_.pop_context(&popped);
  }

 private:
  const LaunchDriver& driver_;
  const bool pushed_;
};

// Switches this thread to relaxed stream capture mode, so that it can allocate, query and
// synchronise without invalidating a graph capture that is in progress.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const LaunchDriver& driver) : driver_(driver) { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { driver_.exchange_capture_mode(&mode_); }

  const LaunchDriver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace warpmeter::nvidia
