#include "collector/instrument/instrumented_kernels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "capture/self_test_request.h"
#include "collector/instrument/device_memory.h"
#include "sass/constants.h"
#include "sass/rewriter.h"

namespace warpmeter::instrument {
namespace {

// The driver keeps a copy of each one's cubin, and PyTorch's run to 20 MB.
constexpr std::size_t most_twins = 24;
constexpr Duration self_test_patience = std::chrono::seconds(60);

constexpr std::array settable_attributes{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                         CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
                                         CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

}  // namespace

void InstrumentedKernels::require_countable(const Kernel& kernel) const {
  if (kernel.from_vendor && !settings_.vendor_kernels) {
    throw Error("it is in one of NVIDIA's libraries; --vendor-kernels counts those");
  }
  sass::architecture_of(driver_.sm_of(driver_.current_device()));
  if (refusal_ && !refusal_->empty()) throw Error("{}", *refusal_);
  if (!kernel.problem.empty()) throw Error("{}", kernel.problem);
}

// The self-test's process takes GPU memory too, so the program's calls are held back meanwhile.
void InstrumentedKernels::prepare_to_load() {
  idle_.await();
  require_memory_reserve(driver_);
  if (settings_.self_testing || refusal_) return;
  const int sm = sass::architecture_of(driver_.sm_of(driver_.current_device())).sm;
  refusal_ = capture::request_self_test(settings_.directory, {sm, driver_.identity(), cupti_},
                                        self_test_patience);
  if (!refusal_->empty()) throw Error("{}", *refusal_);
}

// More registers mean fewer blocks at a time. If all of a launch's blocks fit on the GPU together,
// and they might wait for each other, they must still fit.
unsigned InstrumentedKernels::register_limit(const Kernel& kernel, const Launch& launch) const {
  int per_sm = 0;
  driver_.check(
      driver_.blocks_per_sm(&per_sm, kernel.function, static_cast<int>(launch.threads_per_block()),
                            launch.shared_bytes),
      "tell its occupancy");
  const std::uint64_t sms =
      driver_.attribute(driver_.current_device(), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  int cluster_width = 0;
  driver_.function_attribute(&cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                             kernel.function);

  std::uint64_t together = (launch.blocks() + sms - 1) / sms;
  if (launch.gang || cluster_width > 0) {
    together = std::min<std::uint64_t>(launch.blocks(), per_sm);
  } else if (std::cmp_greater(together, per_sm) || !kernel.plan->program.may_wait_for_blocks()) {
    together = 1;
  }
  return sass::register_limit(launch.threads_per_block(), together);
}

std::shared_ptr<InstrumentedKernel> InstrumentedKernels::claim(
    const std::shared_ptr<Kernel>& kernel, const Launch& launch, const StreamKey& queue) {
  require_countable(*kernel);
  const bool unplanned = !kernel->plan;
  if (unplanned) prepare_to_load();
  kernels_.prepare(queue.context, *kernel);
  const auto spare = sass::spare_scratch(*kernel->plan);
  const bool borrows =
      settings_.always_borrow || !spare || spare->registers > register_limit(*kernel, launch);

  // Launches in one queue can share a twin, since each has its counters read before the next runs.
  auto twin = std::ranges::find_if(twins_, [&](const auto& loaded) {
    return loaded->kernel == kernel && loaded->borrows == borrows && !loaded->claimed &&
           (loaded->unread == 0 || loaded->queue == queue);
  });
  if (twin == twins_.end()) {
    if (!unplanned) prepare_to_load();
    release_oldest();
    twin = twins_.insert(twins_.begin(), load(kernel, borrows, queue));
  }
  twins_.splice(twins_.begin(), twins_, twin);
  (*twin)->queue = queue;
  copy_attributes(**twin);
  (*twin)->claimed = true;
  return *twin;
}

std::shared_ptr<InstrumentedKernel> InstrumentedKernels::load(const std::shared_ptr<Kernel>& kernel,
                                                              bool borrows,
                                                              const StreamKey& queue) {
  const sass::ProbePlan& plan = *kernel->plan;
  const sass::ScratchRegisters scratch =
      borrows ? sass::borrowed_scratch(plan) : sass::spare_scratch(plan).value();
  auto twin = std::make_shared<InstrumentedKernel>();
  twin->kernel = kernel;
  twin->borrows = borrows;
  twin->queue = queue;
  twin->registers = scratch.registers;
  try {
    driver_.check(driver_.allocate(&twin->counters, twin->memory_bytes()), "allocate its counters");
    const sass::Bytes image = sass::instrument_module(kernel->image->cubin(), kernel->addresses,
                                                      borrows ? sass::gather_probes(plan) : plan,
                                                      scratch, twin->counters);
    driver_.check(own_activity_.while_loading(
                      [&] { return driver_.load_module(&twin->module, image.data()); }),
                  "load its twin");
    driver_.check(driver_.module_function(&twin->function, twin->module, kernel->name.c_str()),
                  "load its twin");
    find_constants(*twin);
  } catch (const Error&) {
    release(*twin);
    throw;
  }
  return twin;
}

void InstrumentedKernels::find_constants(InstrumentedKernel& twin) const {
  const sass::Cubin& cubin = twin.kernel->image->cubin();
  const auto bank = sass::constant_bank(cubin);
  if (!bank) return;
  const std::string name(cubin.symbols()[bank->variable].name);
  const auto start_in = [&](CUmodule module) {
    CUdeviceptr address = 0;
    driver_.check(driver_.module_variable(&address, nullptr, module, name.c_str()),
                  "find its constants");
    return address - bank->offset;
  };
  twin.constants = {start_in(twin.module), start_in(twin.kernel->module), bank->size};
}

void InstrumentedKernels::copy_attributes(const InstrumentedKernel& twin) const {
  for (const CUfunction_attribute attribute : settable_attributes) {
    int wanted = 0;
    int present = 0;
    if (driver_.function_attribute(&wanted, attribute, twin.kernel->function) == CUDA_SUCCESS &&
        driver_.function_attribute(&present, attribute, twin.function) == CUDA_SUCCESS &&
        wanted != present) {
      driver_.check(driver_.set_function_attribute(twin.function, attribute, wanted),
                    "give its twin the same attributes");
    }
  }
}

void InstrumentedKernels::release(const InstrumentedKernel& twin) const {
  const CurrentContext current(driver_, twin.queue.context);
  if (twin.module != nullptr)
    own_activity_.while_loading([&] { return driver_.unload_module(twin.module); });
  if (twin.counters != 0) driver_.free(twin.counters);
}

void InstrumentedKernels::release_oldest() {
  std::size_t kept = 0;
  twins_.remove_if([&](const std::shared_ptr<InstrumentedKernel>& twin) {
    if (twin->claimed || (!twin->kernel->image->unloaded && ++kept < most_twins)) return false;
    release(*twin);
    return true;
  });
}

void InstrumentedKernels::release_all() {
  for (const std::shared_ptr<InstrumentedKernel>& twin : std::exchange(twins_, {})) release(*twin);
}

void InstrumentedKernels::context_ended(CUcontext context) {
  twins_.remove_if([&](const auto& twin) { return twin->queue.context == context; });
}

}  // namespace warpmeter::instrument
