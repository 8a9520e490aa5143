#include "counting/counter.h"

namespace warpmeter::counting {
namespace {

// CUPTI calls the parameters constant, but the driver does go on with what a callback leaves there.
template <class Call>
Call& parameters_of(const CUpti_CallbackData& call) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return *static_cast<Call*>(const_cast<void*>(call.functionParams));
}

CUresult result_of(const CUpti_CallbackData& call) {
  return *static_cast<const CUresult*>(call.functionReturnValue);
}

bool launches(Role role) {
  return role == Role::launch || role == Role::cooperative_launch ||
         role == Role::configured_launch || role == Role::graph_launch;
}

// A capture that went wrong is ended all the same.
bool ends_capture(CUresult result) {
  return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

// Lets this thread allocate while another captures a graph.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const nvidia::LaunchDriver& driver) : driver_(driver) { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { driver_.exchange_capture_mode(&mode_); }

  const nvidia::LaunchDriver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace

Counter::Counter(const capture::Settings& settings, const Path& cupti, Footprints& footprints,
                 std::function<bool()> is_recording, Sink sink)
    : footprints_(footprints),
      is_recording_(std::move(is_recording)),
      sink_(std::move(sink)),
      readings_(driver_, sink_),
      selection_(settings),
      kernels_(driver_, modules_, selection_),
      quiet_(driver_),
      twins_(driver_, kernels_, quiet_, footprints, settings, cupti) {}

void Counter::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    return modules_.context_ending(resource.context);
  }
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) return modules_.unloading(module.moduleId);
  if (module.pCubin == nullptr || Modules::is_loading_twin) return;
  modules_.loaded(resource.context, module.moduleId,
                  {reinterpret_cast<const std::uint8_t*>(module.pCubin), module.cubinSize});
}

void Counter::on_call(Role role, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  if (OwnCalls::active()) {
    if (entering) footprints_.add_call(call.correlationId, id);
    return;
  }
  if (role == Role::none) return;
  const OwnCalls own;
  if (entering) return enter(role, call);
  if (launches(role)) return leave_launch(call);
  leave(role, call);
}

void Counter::enter(Role role, const CUpti_CallbackData& call) {
  *call.correlationData = 0;
  if (role == Role::load_module) Modules::take_latest();
  const std::scoped_lock lock(mutex_);
  if (role == Role::begin_capture) quiet_.capture_began();
  if (role == Role::destroy_graph) graphs().forget(parameters_of<CUgraphExec>(call));
  if (!launches(role) || call.context == nullptr) return;

  catch_up();
  auto substitution = std::make_unique<Substitution>();
  if (role == Role::graph_launch) {
    enter_graph_launch(call, *substitution);
  } else {
    enter_launch(role, call, *substitution);
  }
  *call.correlationData = reinterpret_cast<std::uintptr_t>(substitution.release());
}

void Counter::leave_launch(const CUpti_CallbackData& call) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUPTI keeps a number for us
  const std::unique_ptr<Substitution> done(reinterpret_cast<Substitution*>(*call.correlationData));
  if (!done) return;
  const CUresult result = result_of(call);
  for (Readings::Reading& reading : done->readings) {
    readings_.end(std::move(reading),
                  result == CUDA_SUCCESS ? "" : "it failed, with " + driver_.describe(result));
  }
  quiet_.launched();
}

void Counter::leave(Role role, const CUpti_CallbackData& call) {
  const CUresult result = result_of(call);
  const std::scoped_lock lock(mutex_);
  if (role == Role::begin_capture ? result != CUDA_SUCCESS
                                  : role == Role::end_capture && ends_capture(result)) {
    quiet_.capture_ended();
  }
  if (result != CUDA_SUCCESS) return;
  if (role == Role::load_module) {
    if (const auto image = Modules::take_latest()) {
      image->module = *parameters_of<LoadCall>(call).module;
    }
  } else if (role == Role::instantiate) {
    const auto& made = parameters_of<InstantiateCall>(call);
    graphs().define(*made.instance, made.source);
  } else if (role == Role::update_graph) {
    const auto& update = parameters_of<UpdateCall>(call);
    graphs().define(update.instance, update.source);
  } else if (role == Role::change_node) {
    const auto& change = parameters_of<ChangeCall>(call);
    graphs().change(change.instance, call.functionName, change.node, change.parameters);
  }
}

void Counter::catch_up() {
  const std::uint64_t generation = modules_.generation();
  if (std::exchange(generation_, generation) == generation) return;
  kernels_.forget_unloaded();
  for (CUcontext context : modules_.take_ended()) {
    readings_.context_ended(context);
    twins_.context_ended(context);
    quiet_.context_ended(context);
  }
}

bool Counter::is_captured(const Queue& queue) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return quiet_.capturing() && (driver_.is_capturing(queue.stream, &status) != CUDA_SUCCESS ||
                                status != CU_STREAM_CAPTURE_STATUS_NONE);
}

std::optional<Readings::Reading> Counter::choose(const Launch& launch, const Queue& queue,
                                                 const CUpti_CallbackData& call, const char* name,
                                                 const std::function<void()>& prepare) {
  const std::shared_ptr<Kernel> kernel = kernels_.find(queue.context, launch.function, name);
  Launch resolved = launch;
  resolved.function = kernel->function;
  if (!kernel->wanted || !selection_.takes(queue.context, resolved)) return std::nullopt;
  Outcome outcome{kernel->name, launch, monotonic_now(), call.correlationId};
  try {
    const RelaxedCapture relaxed(driver_);
    prepare();
    return readings_.begin(outcome, twins_.claim(kernel, launch, queue));
  } catch (const Error& error) {
    outcome.problem = error.what();
    sink_(outcome);
    return std::nullopt;
  }
}

void Counter::note_twin(const Readings::Reading& reading) {
  const Twin& twin = *reading.twin;
  int registers = 0;
  driver_.function_attribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, twin.kernel->function);
  footprints_.add_twin(reading.outcome.correlation,
                       {twin.kernel->name, reading.outcome.launch, twin.registers,
                        static_cast<unsigned>(registers), twin.constants.bytes});
}

void Counter::enter_launch(Role role, const CUpti_CallbackData& call, Substitution& substitution) {
  const LaunchCall made = read_launch(role, &parameters_of<char>(call));
  const Queue queue = Queue::of(call.context, made.stream, is_per_thread(call.functionName));
  std::optional<Readings::Reading> reading;
  if (made.launch.function != nullptr && is_captured(queue)) {
    // Who makes the call tells whose kernel it is, and its graph's launch will not.
    kernels_.find(queue.context, made.launch.function, call.symbolName);
  } else if (made.launch.function != nullptr && is_recording_()) {
    reading = choose(made.launch, queue, call, call.symbolName, [] {});
  }
  if (reading) {
    const Twin::Constants& constants = reading->twin->constants;
    if (constants.bytes == 0 || driver_.copy_async(constants.own, constants.original,
                                                   constants.bytes, queue.stream) == CUDA_SUCCESS) {
      note_twin(*reading);
      *made.function = reading->twin->function;
      substitution.readings.push_back(std::move(*reading));
    } else {
      readings_.end(std::move(*reading), "the driver would not copy its constants");
    }
  }
  quiet_.launching(queue);
}

// Launches of one graph run in order whatever their streams, but a copy is another graph.
void Counter::enter_graph_launch(const CUpti_CallbackData& call, Substitution& substitution) {
  auto& made = parameters_of<GraphLaunchCall>(call);
  const Queue queue = Queue::of(call.context, made.stream, is_per_thread(call.functionName));
  if (Graph* graph = graphs().find(made.instance); graph != nullptr && !is_captured(queue)) {
    if (graph->last_was_copy && graph->queue != queue) {
      try {
        quiet_.await(*graph->queue);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it must be launched all the same
      }
    }
    if (!graph->settled && is_recording_()) count_graph(*graph, queue, call, substitution);
    if (substitution.instance) made.instance = substitution.instance.get();
    graph->queue = queue;
    graph->last_was_copy = substitution.instance != nullptr;
  }
  quiet_.launching(queue);
}

void Counter::count_graph(Graph& graph, const Queue& queue, const CUpti_CallbackData& call,
                          Substitution& substitution) {
  const auto require_copy = [&] {
    if (!graph.problem.empty()) throw Error("{}", graph.problem);
    if (graph.queue.value_or(queue) != queue) quiet_.await(*graph.queue);
  };
  graph.settled = selection_.is_settled();
  std::map<std::size_t, const Twin*> twins;
  for (std::size_t index = 0; index < graph.kernels.size(); ++index) {
    auto reading = choose(graph.kernels[index].launch, queue, call, nullptr, require_copy);
    if (!reading) continue;
    twins[index] = reading->twin.get();
    substitution.readings.push_back(std::move(*reading));
  }
  if (twins.empty()) return;
  try {
    const RelaxedCapture relaxed(driver_);
    substitution.instance = graphs().with_twins(graph, twins);
    for (const Readings::Reading& reading : substitution.readings) note_twin(reading);
  } catch (const Error& error) {
    for (Readings::Reading& reading : std::exchange(substitution.readings, {})) {
      readings_.end(std::move(reading), error.what());
    }
  }
}

}  // namespace warpmeter::counting
