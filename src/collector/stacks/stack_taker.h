// Takes the calling thread's stack: its Python frames, its autograd node, and its native frames.
//
// A stack that the thread has had before takes no lock. Its cost is then cache misses, so the stack
// that followed the present one last time is fetched ahead, and tried first.
#pragma once

#include <ranges>

#include "collector/nvtx/nvtx_source.h"
#include "collector/stacks/autograd.h"
#include "collector/stacks/frame_tree.h"
#include "collector/stacks/native_stacks.h"

namespace warpmeter::collector {

// The interpreter and framework in the process. Either may be loaded after CUDA has started.
struct Runtimes {
  std::atomic<const Python*> python = nullptr;
  std::atomic<Autograd*> autograd = nullptr;
  NativeStacks::Limit interpreter;  // written once, before `python`
};

// Returns the stack that the frames form, or nullopt if one could not be read. The tree must be
// locked.
template <class Reader>
std::optional<StackId> add_python_frames(FrameTree& tree, const Python& python, Reader& memory,
                                         StackId stack, std::span<const PythonPosition> frames) {
  for (const PythonPosition& position : frames | std::views::reverse) {
    const PythonLine* line = tree.describe(python, memory, position);
    if (line == nullptr) return std::nullopt;
    stack = tree.add(stack, *line);
  }
  return stack;
}

class StackTaker {
 public:
  enum class Purpose : std::uint8_t {
    call,        // a wait or an allocation
    tensor,      // With Python frames or an autograd node, the native frames are left out.
    launch,      // of any GPU work
    graph_node,  // The stack also gets the open NVTX ranges.
  };

  struct KnownStack {
    StackId id;
    std::uint64_t context = 0;  // the hash of all but the native frames
    NativeStack native;
    KnownStack* next = nullptr;
  };

  // Only its own thread uses this.
  struct ThreadCache {
    PythonStack python;
    NativeStacks native;
    std::unordered_map<std::uint64_t, KnownStack>
        stacks;  // by the hash of all that they consist of
    KnownStack* last = nullptr;
    Autograd::ForwardProgress forward_progress;
    std::uint64_t forward_launches_seen = 0;
    StackId backward_call;
  };

  StackTaker(const capture::Settings& settings, const Runtimes& runtimes, FrameTree& tree,
             NvtxSource& nvtx)
      : settings_(settings), runtimes_(runtimes), tree_(tree), nvtx_(nvtx) {}

  [[gnu::noinline]] StackId take(ThreadCache& thread, Purpose purpose);

 private:
  // What a stack consists of, apart from the Python frames.
  struct Parts {
    NativeStack native;
    std::optional<Autograd::Node> node;
    StackId backward_call;
    std::vector<FrameTree::Label> outer_labels;  // between the Python frames and the native ones
    std::optional<FrameTree::Label> sizes;
    bool wants_native = true;
  };

  void add_labels(Parts& parts, Purpose purpose) const;
  void share_ranges_with_autograd(const PythonStack& python_frames, Parts& parts);
  StackId backward_call_of(ThreadCache& thread, const Python& python);
  static std::uint64_t hash_context(const PythonStack& python_frames, const Parts& parts,
                                    const void* frame);
  KnownStack& look_up(ThreadCache& thread, Parts& parts, std::uint64_t context, const void* frame);
  StackId add_to_tree(const PythonStack& python_frames, const Parts& parts);

  const capture::Settings& settings_;
  const Runtimes& runtimes_;
  FrameTree& tree_;
  NvtxSource& nvtx_;
  // The thread that last launched for a forward pass, and the number of such launches.
  std::atomic<Python::Thread> forward_thread_ = 0;
  std::atomic<std::uint64_t> forward_launches_ = 0;
  std::vector<FrameTree::Label> ranges_around_backward_;  // guarded by the tree's lock
};

}  // namespace warpmeter::collector
