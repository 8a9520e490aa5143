// Tells what counting leaves in CUPTI's records from what the program did, so that the timeline
// shows only the program.
#pragma once

#include <future>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "collector/instrument/launch.h"

namespace warpmeter::instrument {

// While one exists, this thread's calls to the driver are ours.
class OwnCalls {
 public:
  OwnCalls() { ++depth; }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() { --depth; }

  static bool active() { return depth > 0; }

 private:
  static inline thread_local int depth = 0;
};

// Runs `work` on a new thread. Its calls are ours, and have correlation ids of their own.
std::future<void> run_on_own_thread(std::function<void()> work);

// A call that we make inside one of the program's shares that call's correlation id, and so does
// the work that it starts. Nothing is called under this class's lock.
class OwnActivityFilter {
 public:
  struct InstrumentedKernel {
    std::string kernel;
    Launch launch;
    unsigned registers = 0;
    unsigned original_registers = 0;
    std::uint64_t constant_bytes = 0;  // copied for it
  };

  struct KernelOrigin {
    enum class Kind : std::uint8_t { program, instrumented, measured, rerun, ours };

    Kind kind = Kind::program;
    unsigned original_registers = 0;  // of a twin
  };

  using DurationHandler = std::function<void(Duration)>;

  explicit OwnActivityFilter(MonotonicTime origin) : origin_(origin) {}

  // What is known under an id is kept at least from the one to the other. They nest.
  void hold(std::uint32_t correlation);
  void release(std::uint32_t correlation);
  // Call it when CUPTI has delivered every record from before `time`, on monotonic_now.
  void forget_before(MonotonicTime time);
  [[nodiscard]] std::size_t size() const;

  // `owns_work` is false if the program's own copies, allocations or waits may have the id too.
  void add_call(std::uint32_t correlation, std::uint32_t function, bool owns_work);
  void add_instrumented_launch(std::uint32_t correlation, InstrumentedKernel twin);
  // The program's own launch of this kernel is a pass of the hardware counters.
  void add_measured(std::uint32_t correlation, std::string kernel);
  void expect_rerun(std::uint32_t correlation);
  void await_duration(std::uint32_t correlation, DurationHandler handler);
  // Loads or unloads a module of ours, whose variables CUPTI reports with no correlation id.
  CUresult while_loading(const std::function<CUresult()>& call);

  [[nodiscard]] bool is_own_call(std::uint32_t correlation, std::uint32_t function) const;
  // For a copy, memset, allocation or wait outside a graph.
  [[nodiscard]] bool is_own_work(std::uint32_t correlation) const;
  // `time` counts from the start of the run.
  [[nodiscard]] bool was_loading(Instant time) const;
  // The graph may have copies of the same size, so each twin answers for one `finished` copy.
  bool claim_graph_copy(std::uint32_t correlation, std::uint64_t bytes, bool finished);
  // Call it for each kernel, in CUPTI's order. Those traced as `serialized` ran during a pass of
  // the hardware counters.
  KernelOrigin origin_of(std::uint32_t correlation, std::int64_t grid_id, std::string_view name,
                         const Shape& shape, bool serialized);
  // Empty unless this launch's duration was awaited.
  DurationHandler take_duration_handler(std::uint32_t correlation);

 private:
  struct Entry {
    int holds = 0;
    MonotonicTime released{};
    std::vector<std::uint32_t> calls;
    bool owns_work = false;
    std::vector<InstrumentedKernel> twins;
    std::string measured_kernel;
    bool may_be_rerun = false;
    std::optional<std::int64_t> first_grid_id;
    DurationHandler on_duration;
  };

  struct Loading {
    MonotonicTime start{};
    MonotonicTime end = MonotonicTime::max();
  };

  const MonotonicTime origin_;
  mutable std::mutex mutex_;
  std::map<std::uint32_t, Entry> entries_;
  std::list<Loading> loadings_;  // on monotonic_now
};

}  // namespace warpmeter::instrument
