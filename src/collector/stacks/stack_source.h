// The source of call stacks: those of CUDA calls and of graphs' nodes, and the host's samples.
#pragma once

#include "collector/activity/activity_source.h"
#include "collector/stacks/host_sampler.h"

namespace warpmeter::collector {

class StackSource final : public Source, public CallStacks {
 public:
  StackSource(const SessionContext& session, ActivitySource& activity, NvtxSource& nvtx);

  void start_cuda(const LoadedCupti& loaded, Subscription& subscription) override;
  void on_window_change(bool open) override;
  void poll() override;
  bool write_all_before(Instant time) override;
  void finish() override;
  void hold_for_fork(Duration timeout) override;
  void release_after_fork() override;

  void collect_stacks() override;
  StackId take_stack(std::uint32_t correlation) override;
  StackId stack_of_allocation(std::uint32_t correlation) override;

  // Whether CUDA calls get stacks. It is settled in `start_cuda`.
  [[nodiscard]] bool takes_stacks() const { return takes_stacks_; }
  // These give the calling thread's stack. Call `collect_stacks` before writing a record with it.
  StackId stack_of_call(std::uint32_t correlation);
  StackId stack_if_taken(std::uint32_t correlation);
  StackId stack_of_tensor();

 private:
  struct Batch {
    std::vector<std::pair<std::uint32_t, StackId>> calls;  // by correlation id
    std::vector<std::pair<std::uint32_t, StackId>> untraced_calls;
    std::vector<GraphNode> nodes;
  };
  struct LocalState {
    StackTaker::ThreadCache cache;
    std::optional<std::uint32_t> last_correlation;
    StackId last_stack;
  };

  void find_runtimes();
  void listen(const LoadedCupti& loaded, Subscription& subscription);
  void on_call(std::uint32_t correlation, StackTaker::Purpose purpose, bool allocates);
  void on_graph_node(const nvidia::Cupti& cupti, CUpti_CallbackId event,
                     const CUpti_GraphData& graph);

  const SessionContext session_;
  ActivitySource& activity_;
  Runtimes runtimes_;
  FrameTree tree_;
  StackTaker taker_;
  ThreadQueues<Batch, LocalState> queues_;
  std::atomic<bool> started_ = false;
  std::atomic<HostSampler*> sampler_ = nullptr;
  std::atomic<bool> must_request_shapes_ = false;
  bool holds_tree_for_fork_ = false;
  bool takes_stacks_ = false;

  // `start_cuda` uses these, and then only the flush thread does.
  LoadedBinaries binaries_;
  bool found_python_ = false;
  bool found_torch_ = false;

  std::mutex nodes_mutex_;
  std::unordered_map<std::uint64_t, StackId> node_stacks_;

  std::mutex writing_mutex_;  // taken before the tree's lock, and before the recorder's
  // The recorder's lock guards these. The second has the allocations outside the window.
  std::unordered_map<std::uint32_t, StackId> call_stacks_;
  std::unordered_map<std::uint32_t, StackId> untraced_call_stacks_;
};

}  // namespace warpmeter::collector
