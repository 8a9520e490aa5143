// The fake libcuda's modules and launches. As on an H100, a module takes memory, loading a module
// waits for the GPU to be idle, and CUPTI's callback does not give the module's handle.
//
// The fake runs no GPU code, but simulates three things. An instrumented kernel counts as if each
// thread ran only the first basic block, with each access's guard false, or, with residency probes,
// as if its warps took turns in one slot. A kernel that is given a `Stores` makes those stores, and
// marks them if it is instrumented. The restore kernel copies the marked bytes back.

#include <elf.h>

#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "collector/instrument/replay_kernels.h"
#include "fakes/gpu.h"
#include "model/gpu_architectures.h"
#include "sass/residency.h"
#include "sass/write_map.h"

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
struct CUmod_st {
  std::uint32_t id = 0;
  std::span<std::uint8_t> probe_memory;  // empty unless the module is instrumented
  CUdeviceptr code = 0;
  std::map<std::string, std::vector<char>> variables;
};

struct CUfunc_st {
  CUmodule module = nullptr;
  std::string name;
};

namespace {

namespace residency = warpmeter::sass::residency;
namespace write_map = warpmeter::sass::write_map;
using fakes::at;
using fakes::call;
using fakes::current;
using fakes::give;
using fakes::tool;
using warpmeter::instrument::ReplayKernels;

constexpr std::size_t module_bytes = std::size_t{2} << 20U;

std::mutex tables;
std::deque<CUfunc_st>& functions = *new std::deque<CUfunc_st>;
std::atomic<std::int64_t> last_grid = 0;

// Keeps `thing` alive until the process exits.
template <class Thing>
Thing& keep(Thing thing) {
  static auto& kept = *new std::deque<Thing>;
  const std::scoped_lock lock(tables);
  return kept.emplace_back(std::move(thing));
}

void announce(CUpti_CallbackId event, CUpti_ModuleResourceData module) {
  const CUpti_ResourceData data{.context = current, .resourceDescriptor = &module};
  if (tool().call_back != nullptr) tool().call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &data);
}

bool has_residency_probes(std::span<std::uint8_t> probe_memory) {
  return probe_memory.size() == residency::table_bytes + sizeof(std::uint64_t);
}

// Each warp lives for 5,000 cycles, at 1.25 GHz.
void time_warps(std::span<std::uint8_t> probe_memory, std::uint32_t warps) {
  const auto after = [](std::uint64_t lives) {
    return residency::Stamp{5000 * lives, 4000 * lives};
  };
  const residency::Slot slot{after(warps + 1), after(warps), after(1), after(warps - 1).cycle,
                             warps};
  std::memcpy(probe_memory.data(), &slot, sizeof slot);
}

// Each warp passes the first `probes` block probes once, and no other probe.
void count_threads(std::span<std::uint8_t> probe_memory, unsigned blocks, unsigned threads,
                   std::size_t probes) {
  const std::uint64_t warps = std::uint64_t{blocks} * ((threads + 31) / 32);
  if (has_residency_probes(probe_memory))
    return time_warps(probe_memory, static_cast<std::uint32_t>(warps));
  const std::array counters{warps, 32 * warps - std::uint64_t{blocks} * threads};
  for (std::size_t probe = 0; probe < probes; ++probe)
    std::memcpy(&probe_memory[probe * sizeof counters], counters.data(), sizeof counters);
}

// Probe memory ends with the write map's table and one uint64. Without a table, the memory is
// either too small or has counters in that position, which match no page.
void mark(std::span<std::uint8_t> probe_memory, CUdeviceptr address) {
  if (probe_memory.size() <= write_map::table_bytes || has_residency_probes(probe_memory)) return;
  const auto* table = reinterpret_cast<const write_map::Entry*>(
      probe_memory.last(write_map::table_bytes + sizeof(std::uint64_t)).data());
  const std::uint64_t page = address / write_map::page_bytes;
  const write_map::Entry entry = table[page % write_map::slots];
  if (entry.page != page) return;
  auto* words = at<write_map::Word>(entry.bitmap * write_map::bitmap_alignment);
  words[address % write_map::page_bytes / write_map::bytes_per_word] |= write_map::bit_of(address);
}

void store(const fakes::Stores& stores, std::span<std::uint8_t> probe_memory) {
  for (unsigned index = 0; index < stores.count; ++index) {
    const CUdeviceptr address = stores.first + CUdeviceptr{index} * stores.stride;
    ++*at<std::uint8_t>(address);
    mark(probe_memory, address);
  }
  if (stores.meanwhile != nullptr) stores.meanwhile();
}

void restore(std::span<const ReplayKernels::Region> regions) {
  for (const auto& [begin, size, saved, bitmap] : regions) {
    for (std::uint64_t offset = 0; offset < size; ++offset) {
      const auto word = (begin % write_map::bytes_per_word + offset) / write_map::bytes_per_word;
      if ((at<write_map::Word>(bitmap)[word] & write_map::bit_of(begin + offset)) != 0)
        at<std::uint8_t>(begin)[offset] = at<std::uint8_t>(saved)[offset];
    }
  }
}

void record_kernel(const CUfunc_st& kernel, unsigned blocks, unsigned threads, std::uint32_t id) {
  const bool is_instrumented = !kernel.module->probe_memory.empty();
  fakes::nvidia::KernelRecord record{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  record.name = keep(kernel.name).c_str();
  record.gridX = static_cast<int>(blocks);
  record.blockX = static_cast<int>(threads);
  record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  record.registersPerThread = is_instrumented ? 40 : 16;
  record.gridId = ++last_grid;
  const std::uint64_t added = fakes::setting("FAKE_KERNEL_MS") * std::uint64_t{1'000'000};
  fakes::record_work(record, id, (is_instrumented ? 900 : 100) + added);
  if (!tool().measuring) return;
  ++tool().measured;
  record.name = "a_kernel_of_cuptis_own";
  fakes::record_work(record, id, 100);
}

// FAKE_FAILING names the launches that fail.
bool fails(const CUfunc_st& kernel, bool is_nested) {
  const char* failing = std::getenv("FAKE_FAILING");
  std::string_view kind = is_nested ? "replay" : "original";
  if (!kernel.module->probe_memory.empty()) kind = "instrumented";
  if (has_residency_probes(kernel.module->probe_memory)) kind = "residency";
  if (kernel.name == ReplayKernels::restore_name) kind = "restore";
  if (kernel.name == ReplayKernels::flush_name) kind = "flush";
  return failing != nullptr && kind == failing;
}

}  // namespace

void fakes::run_kernel(CUfunction kernel, unsigned blocks, unsigned threads, const Stores* stores,
                       std::uint32_t correlation) {
  if (kernel->module == nullptr) return report_harm("the launch of an unloaded kernel");
  const std::span<std::uint8_t> probe_memory = kernel->module->probe_memory;
  // No warp can get around the spinner's loop, whose probe is the fourth.
  const bool spins = kernel->name.find("spin_for_flag") != std::string::npos;
  if (!probe_memory.empty()) count_threads(probe_memory, blocks, threads, spins ? 4 : 1);
  if (stores != nullptr) store(*stores, probe_memory);
  if (kernel->name.find("_flag") != std::string::npos) current->spinning = spins;
  record_kernel(*kernel, blocks, threads, correlation);
}

CUresult cuFuncGetName(const char** name, CUfunction kernel) {
  return give(name, kernel->name.c_str());
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction kernel) {
  return give(module, kernel->module);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  return give(value, which == CU_FUNC_ATTRIBUTE_NUM_REGS ? 16 : 0);
}
CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t*, size_t* size) {
  return index == 0 ? give(size, sizeof(fakes::Stores)) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int size, size_t) {
  return give(blocks,
              warpmeter::find_gpu_architecture(fakes::sm_of(current->device))->limits.threads /
                  ((size + 31) / 32 * 32));
}
CUresult cuLaunchKernelEx(const CUlaunchConfig*, CUfunction, void**, void**) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuLaunchCooperativeKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,
                                   unsigned, unsigned, CUstream, void**) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

// An instrumented module's probe memory is the allocation made just before the module is loaded.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  cuModuleLoadData_params parameters{module, image};
  return call("cuModuleLoadData", &parameters, nullptr, [&](std::uint32_t id) {
    cuCtxSynchronize();
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    const bool is_cubin = header.e_machine == EM_CUDA;
    *module = &keep(CUmod_st{id});
    if (is_cubin && header.e_phnum == 0) (*module)->probe_memory = fakes::latest_memory();
    (*module)->code = fakes::take_memory(module_bytes);
    if (!is_cubin) return CUDA_SUCCESS;
    const std::size_t size = std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                                      header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, {id, size, static_cast<const char*>(image)});
    return CUDA_SUCCESS;
  });
}

// cuModuleGetFunction reuses the handles of the unloaded module's functions.
CUresult cuModuleUnload(CUmodule module) {
  cuModuleUnload_params parameters{module};
  return call("cuModuleUnload", &parameters, nullptr, [&](std::uint32_t) {
    if (module->probe_memory.empty())
      announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, {module->id});
    fakes::return_memory(module->code);
    const std::scoped_lock lock(tables);
    for (CUfunc_st& function : functions) {
      if (function.module == module) function.module = nullptr;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  cuModuleGetFunction_params parameters{kernel, module, name};
  return call("cuModuleGetFunction", &parameters, nullptr, [&](std::uint32_t) {
    const std::scoped_lock lock(tables);
    auto found = std::ranges::find_if(functions, [&](const CUfunc_st& function) {
      return function.module == module && function.name == name;
    });
    if (found == functions.end()) found = std::ranges::find(functions, nullptr, &CUfunc_st::module);
    *kernel = found != functions.end() ? &*found : &functions.emplace_back();
    if ((*kernel)->module == nullptr) **kernel = {module, name};
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t*, CUmodule module, const char* name) {
  std::vector<char>& variable = module->variables.try_emplace(name, 1U << 17U).first->second;
  return give(address, reinterpret_cast<CUdeviceptr>(variable.data()));
}

CUresult cuLaunchKernel(CUfunction requested, unsigned blocks, unsigned rows, unsigned,
                        unsigned threads, unsigned, unsigned, unsigned, CUstream stream,
                        void** arguments, void**) {
  cuLaunchKernel_params parameters{requested, blocks, rows, 1, threads, 1, 1, 0, stream, arguments};
  const bool is_nested = fakes::outer_call != 0;
  return call("cuLaunchKernel", &parameters, requested->name.c_str(), [&](std::uint32_t id) {
    CUfunc_st& kernel = fakes::setting("FAKE_STUBBORN") != 0 ? *requested : *parameters.f;
    if (fails(kernel, is_nested)) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    const bool is_restore = kernel.name == ReplayKernels::restore_name;
    if (is_restore)
      restore({at<ReplayKernels::Region>(*static_cast<CUdeviceptr*>(arguments[0])), rows});
    const bool stores =
        !is_restore && kernel.name != ReplayKernels::flush_name && arguments != nullptr;
    fakes::run_kernel(&kernel, blocks, threads,
                      stores ? static_cast<const fakes::Stores*>(arguments[0]) : nullptr, id);
    return CUDA_SUCCESS;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
