#include "collector/instrument/interceptor.h"

namespace warpmeter::instrument {
namespace {

using namespace std::chrono_literals;

// How long an allocation that would fail for want of our memory waits for a chance to have it.
constexpr Duration room_patience = 1s;

// CUPTI calls the parameters constant, but the driver does go on with what a callback leaves there.
template <class ApiCall>
ApiCall& parameters_of(const CUpti_CallbackData& call) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return *static_cast<ApiCall*>(const_cast<void*>(call.functionParams));
}

// The same goes for the result.
CUresult& result_of(const CUpti_CallbackData& call) {
  return *static_cast<CUresult*>(call.functionReturnValue);
}

StreamKey queue_of(const CUpti_CallbackData& call, CUstream stream) {
  return StreamKey::of(call.context, stream, is_per_thread(call.functionName));
}

// A capture that went wrong is ended all the same.
bool ends_capture(CUresult result) {
  return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

}  // namespace

// What a call's entry leaves for its exit.
struct Interceptor::ActiveCall {
  ActiveCall(CallRole its_role, ProcessState& process, std::uint32_t id)
      : role(its_role), shared(process), correlation(id) {}
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  ~ActiveCall() {
    graph_launch.reset();  // its calls to the driver are still inside this one
    for (GpuState* gpu : allocating_on) gpu->bytes_being_allocated -= bytes;
    for (const void* handle : handles) shared.handles_in_use.remove(handle);
    if (holds_correlation) shared.own_activity.release(correlation);
    active_call = nullptr;
  }

  void hold_correlation() {
    if (!std::exchange(holds_correlation, true)) shared.own_activity.hold(correlation);
  }

  void keep_alive(const void* handle) { shared.handles_in_use.add(handles.emplace_back(handle)); }

  const CallRole role;
  ProcessState& shared;
  const std::uint32_t correlation;
  bool holds_correlation = false;
  std::vector<const void*> handles;
  int nested = 0;  // calls that the driver makes inside it

  // Either the call was admitted, or it has its GPU to itself.
  std::vector<CallGate::Admission> admissions;
  std::unique_lock<CallGate> alone;

  std::optional<StreamKey> waiting_in;
  std::optional<LaunchPasses> launch;
  std::optional<GraphLaunch> graph_launch;
  std::vector<GpuState*> allocating_on;
  std::size_t bytes = 0;
  bool lacks_our_memory = false;
};

thread_local Interceptor::ActiveCall* Interceptor::active_call = nullptr;

void Interceptor::finish() {
  shared_.readings.finish();
  shared_.backlog.finish();
}

void Interceptor::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    shared_.modules.context_ending(resource.context);
    shared_.waiting.context_ending(resource.context);
    const std::scoped_lock lock(mutex_);
    contexts_.erase(resource.context);
    if (graphs_) graphs_->context_ending(resource.context);
    return;
  }
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
    return shared_.modules.unloading(module.moduleId);
  if (module.pCubin == nullptr || Modules::is_loading_own) return;
  shared_.modules.loaded(resource.context, module.moduleId,
                         {reinterpret_cast<const std::uint8_t*>(module.pCubin), module.cubinSize});
}

void Interceptor::on_call(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (OwnCalls::active()) return on_own_call(role, id, call);
  const OwnCalls own;
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (active_call != nullptr && (entering || active_call->nested > 0)) {
    active_call->nested += entering ? 1 : -1;
  } else if (entering) {
    active_call = new ActiveCall(role, shared_, call.correlationId);
    enter(call, *active_call);
  } else if (active_call != nullptr) {
    const std::unique_ptr<ActiveCall> ending(active_call);
    leave(call, *ending);
  }
}

// A rerun leaves no record of its call, and would hide that of the program.
void Interceptor::on_own_call(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  OwnActivityFilter& own_activity = shared_.own_activity;
  if (call.callbackSite == CUPTI_API_EXIT) return own_activity.release(call.correlationId);
  own_activity.hold(call.correlationId);
  if (launches_one_kernel(role)) return;
  const bool shares_id = active_call != nullptr && active_call->correlation == call.correlationId;
  if (shares_id) active_call->hold_correlation();
  const bool owns_work = !shares_id || launches_one_kernel(active_call->role) ||
                         active_call->role == CallRole::graph_launch;
  own_activity.add_call(call.correlationId, id, owns_work);
}

GpuState* Interceptor::gpu_of(CUcontext context) {
  std::unique_lock lock(mutex_);
  if (const auto known = contexts_.find(context); known != contexts_.end()) return known->second;
  lock.unlock();
  CUdevice device = 0;
  if (context == nullptr || shared_.driver.context_device(&device) != CUDA_SUCCESS) return nullptr;
  lock.lock();
  return contexts_[context] = &gpus_.try_emplace(device, shared_, device).first->second;
}

std::vector<GpuState*> Interceptor::all_gpus() {
  const std::scoped_lock lock(mutex_);
  std::vector<GpuState*> gpus;
  gpus.reserve(gpus_.size());
  for (auto& [device, gpu] : gpus_) gpus.push_back(&gpu);
  return gpus;
}

Graphs& Interceptor::graphs() {
  const std::scoped_lock lock(mutex_);
  return graphs_ ? *graphs_ : graphs_.emplace();
}

bool Interceptor::is_captured(const StreamKey& queue) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return shared_.captures > 0 &&
         (shared_.driver.is_capturing(queue.stream, &status) != CUDA_SUCCESS ||
          status != CU_STREAM_CAPTURE_STATUS_NONE);
}

void Interceptor::enter(const CUpti_CallbackData& call, ActiveCall& active) {
  const CallRole role = active.role;
  if (role == CallRole::synchronize) return;
  if (role == CallRole::allocate || role == CallRole::allocate_anywhere ||
      role == CallRole::allocate_unknown)
    return enter_allocation(call, active);
  if (role == CallRole::load_module) Modules::take_latest();
  if (role == CallRole::destroy_graph || role == CallRole::destroy_stream)
    shared_.handles_in_use.await_unused(parameters_of<void*>(call));
  if (role == CallRole::destroy_graph) graphs().forget(parameters_of<CUgraphExec>(call));
  if (role == CallRole::untracked_launch) shared_.waiting.lose_track();
  if (role == CallRole::open_shared_event) shared_.shares_events = true;
  if (role == CallRole::share_memory) shared_.shares_memory = true;
  if (role == CallRole::share_multicast) shared_.uses_multicast = true;

  GpuState* gpu = gpu_of(call.context);
  if (gpu != nullptr && launches_one_kernel(role)) return enter_launch(*gpu, call, active);
  if (gpu != nullptr && role == CallRole::graph_launch)
    return enter_graph_launch(*gpu, call, active);
  std::unique_lock<CallGate> lock;
  if (gpu != nullptr) {
    lock = gpu->lock();
    gpu->idle.add_context(call.context);
    active.admissions.push_back(gpu->gate.admit());
  }
  if (role == CallRole::begin_capture) ++shared_.captures;
  if (role == CallRole::wait_for_semaphores)
    note_waiting_work(call, parameters_of<SemaphoreCall>(call).stream, active);
  if (role == CallRole::wait_for_host ||
      (role == CallRole::wait_for_event && shared_.shares_events))
    note_waiting_work(call, parameters_of<CUstream>(call), active);
}

void Interceptor::note_waiting_work(const CUpti_CallbackData& call, CUstream stream,
                                    ActiveCall& active) {
  const StreamKey queue = queue_of(call, stream);
  if (is_captured(queue)) return;
  shared_.waiting.submitting(queue);
  active.waiting_in = queue;
  active.keep_alive(queue.stream);
}

// Gates are passed in the order of their GPUs, so two such calls never wait for each other.
void Interceptor::enter_allocation(const CUpti_CallbackData& call, ActiveCall& active) {
  std::optional<std::size_t> bytes;
  if (active.role != CallRole::allocate_unknown)
    bytes = active.bytes = parameters_of<AllocateCall>(call).bytes;
  GpuState* current = gpu_of(call.context);
  for (GpuState* gpu : all_gpus()) {
    if (active.role == CallRole::allocate && gpu != current) continue;
    auto lock = gpu->lock();
    const MonotonicTime deadline = monotonic_now() + room_patience;
    while (!active.lacks_our_memory && !gpu->make_room(bytes)) {
      active.lacks_our_memory = monotonic_now() > deadline;
      lock.unlock();
      std::this_thread::sleep_for(1ms);
      lock = gpu->lock();
    }
    gpu->bytes_being_allocated += active.bytes;
    active.allocating_on.push_back(gpu);
    active.admissions.push_back(gpu->gate.admit());
  }
}

void Interceptor::enter_launch(GpuState& gpu, const CUpti_CallbackData& call, ActiveCall& active) {
  const LaunchCall made = read_launch(active.role, &parameters_of<char>(call));
  CUfunction handle = made.launch.function;
  if (handle == nullptr) return;
  auto lock = gpu.lock();
  gpu.idle.add_context(call.context);
  // This is done during a capture too: at the graph's launch, the stack no longer shows the
  // library.
  std::shared_ptr<Kernel> kernel = gpu.kernels.known(call.context, handle);
  if (!kernel) {
    CallGate::Admission loading = gpu.gate.admit();
    lock.unlock();
    Kernel identified = gpu.kernels.identify(handle, call.symbolName);
    loading.reset();
    lock = gpu.lock();
    kernel = gpu.kernels.add(call.context, handle, std::move(identified));
  }
  const StreamKey queue = queue_of(call, made.stream);
  if (shared_.is_recording() && !is_captured(queue)) {
    active.launch.emplace(gpu, made, queue, call.correlationId);
    active.launch->plan(kernel);
    if (active.launch->makes_pass()) {
      active.hold_correlation();
      active.keep_alive(queue.stream);
    }
  }
  if (!kernel->why_it_may_wait.empty()) note_waiting_work(call, made.stream, active);
  if (active.launch && active.launch->needs_gpu_alone()) {
    active.alone = std::move(lock);
  } else {
    // Queueing work blocks while the stream is full, so it is not done under the lock.
    active.admissions.push_back(gpu.gate.admit());
    lock.unlock();
  }
  if (active.launch) active.launch->start();
}

void Interceptor::enter_graph_launch(GpuState& gpu, const CUpti_CallbackData& call,
                                     ActiveCall& active) {
  auto& made = parameters_of<GraphLaunchCall>(call);
  const StreamKey queue = queue_of(call, made.stream);
  Graph* graph = graphs().find(made.instance);
  auto lock = gpu.lock();
  gpu.idle.add_context(call.context);
  if (graph != nullptr && !is_captured(queue)) {
    // A graph that cannot be copied may be one that allocates.
    if (!graph->problem.empty()) gpu.make_room(std::nullopt);
    active.graph_launch.emplace(gpu, graphs(), *graph, queue);
    active.hold_correlation();
    active.keep_alive(queue.stream);
    active.keep_alive(made.instance);
    if (shared_.is_recording()) active.graph_launch->choose_kernels(call.correlationId);
  }
  if (!active.graph_launch || active.graph_launch->may_wait())
    note_waiting_work(call, made.stream, active);
  active.admissions.push_back(gpu.gate.admit());
  lock.unlock();
  if (CUgraphExec copy = active.graph_launch ? active.graph_launch->start() : nullptr)
    made.instance = copy;
}

void Interceptor::leave(const CUpti_CallbackData& call, ActiveCall& active) {
  CUresult& result = result_of(call);
  if (active.launch) result = active.launch->finish(result);
  if (active.graph_launch) active.graph_launch->finish(result);
  if (active.waiting_in) shared_.waiting.submitted(*active.waiting_in, result);
  if (active.lacks_our_memory && result == CUDA_ERROR_OUT_OF_MEMORY)
    shared_.sink.report(make_notice(cause::memory_not_returned, ""));
  follow_graphs_and_modules(active.role, call);
}

void Interceptor::follow_graphs_and_modules(CallRole role, const CUpti_CallbackData& call) {
  const CUresult result = result_of(call);
  if (role == CallRole::begin_capture ? result != CUDA_SUCCESS
                                      : role == CallRole::end_capture && ends_capture(result)) {
    --shared_.captures;
  }
  if (result != CUDA_SUCCESS) return;
  if (role == CallRole::load_module) {
    if (const auto image = Modules::take_latest()) {
      image->module = *parameters_of<LoadCall>(call).module;
    }
  } else if (role == CallRole::instantiate) {
    const auto& made = parameters_of<InstantiateCall>(call);
    graphs().define(*made.instance, made.source);
  } else if (role == CallRole::update_graph) {
    const auto& update = parameters_of<UpdateCall>(call);
    graphs().define(update.instance, update.source);
  } else if (role == CallRole::change_node) {
    const auto& change = parameters_of<ChangeCall>(call);
    graphs().change(change.instance, call.functionName, change.node, change.parameters);
  }
}

}  // namespace warpmeter::instrument
