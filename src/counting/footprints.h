// What counting leaves in CUPTI's records, so that the timeline shows only what the program did.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "counting/launch.h"

namespace warpmeter::counting {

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

// It has an innermost lock. A call of ours may share its correlation id with the program's call
// during which it was made.
class Footprints {
 public:
  struct Twin {
    std::string kernel;
    Launch launch;
    unsigned registers = 0;
    unsigned original_registers = 0;
    std::uint64_t constant_bytes = 0;  // copied for it
  };

  explicit Footprints(Nanos origin) : origin_(origin) {}

  void add_call(std::uint32_t correlation, std::uint32_t function);
  // Around the loading of a twin, whose variables CUPTI reports with no correlation id.
  void begin_loading();
  void end_loading();
  void add_twin(std::uint32_t correlation, Twin twin);

  [[nodiscard]] bool is_own_call(std::uint32_t correlation, std::uint32_t function) const;
  // For a copy, memset, allocation or wait outside a graph.
  [[nodiscard]] bool is_own_work(std::uint32_t correlation) const;
  // `time` counts from the start of the run.
  [[nodiscard]] bool was_loading(Nanos time) const;
  // The graph may have copies of the same size, so each twin answers for one `finished` copy.
  bool claim_graph_copy(std::uint32_t correlation, std::uint64_t bytes, bool finished);
  // If this kernel was a twin, the register count of its original.
  [[nodiscard]] std::optional<unsigned> original_registers(std::uint32_t correlation,
                                                           std::string_view kernel,
                                                           const Shape& shape) const;

 private:
  const Nanos origin_;
  mutable std::mutex mutex_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> calls_;
  std::multimap<std::uint32_t, Twin> twins_;
  std::map<Nanos, Nanos> loadings_;  // from start to end
};

}  // namespace warpmeter::counting
