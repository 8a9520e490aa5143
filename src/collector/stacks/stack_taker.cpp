#include "collector/stacks/stack_taker.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "collector/stacks/python_thread.h"
#include "model/code_origin.h"
#include "model/torch_ranges.h"

namespace warpmeter::collector {
namespace {

constexpr std::size_t max_stacks_of_thread = 100'000;

template <class Item>
std::uint64_t hash_items(std::span<const Item> items, std::uint64_t seed) {
  return XXH3_64bits_withSeed(items.data(), items.size_bytes(), seed);
}

void prefetch(const StackTaker::KnownStack& stack) {
  constexpr std::size_t frames_in_cache_line = 64 / sizeof(NativeFrameSlot);
  for (std::size_t at = 0; at < stack.native.size(); at += frames_in_cache_line)
    __builtin_prefetch(&stack.native[at]);
  __builtin_prefetch(stack.next);
}

}  // namespace

void StackTaker::add_labels(Parts& parts, Purpose purpose) const {
  if (purpose != Purpose::graph_node && !settings_.shapes) return;
  std::string_view module;
  for (const NvtxSource::PushedRange& range : nvtx_.pushed_ranges()) {
    if (const auto path = module_of_range(range.text)) {
      module = *path;
    } else if (const auto sizes = sizes_of_range(range.text)) {
      parts.sizes = {FrameKind::tensor_sizes, std::string(*sizes)};
    } else if (purpose == Purpose::graph_node) {
      parts.outer_labels.push_back(
          {FrameKind::nvtx_range, range.text, range.domain != nullptr ? *range.domain : ""});
    }
  }
  if (!module.empty()) parts.outer_labels.push_back({FrameKind::torch_module, std::string(module)});
}

// The autograd thread has none of the ranges around backward(). But that call first fills the
// initial gradient, so a graph gets one node from the caller's thread that shows them.
void StackTaker::share_ranges_with_autograd(const PythonStack& python_frames, Parts& parts) {
  const std::scoped_lock lock(tree_.mutex);
  std::vector<FrameTree::Label>& labels = parts.outer_labels;
  if (parts.node) {
    labels.insert(labels.begin(), ranges_around_backward_.begin(), ranges_around_backward_.end());
    return;
  }
  DirectReader memory;
  const PythonLine* innermost =
      python_frames.empty() ? nullptr
                            : tree_.describe(*runtimes_.python, memory, python_frames.front());
  ranges_around_backward_.clear();
  if (innermost != nullptr && starts_backward_pass(innermost->file))
    ranges_around_backward_ = labels;
}

// PyTorch runs a GPU's backward pass on a thread of its own, while the caller waits in backward().
// That caller's stack is read once in each pass.
StackId StackTaker::backward_call_of(ThreadCache& thread, const Python& python) {
  const std::uint64_t launches = forward_launches_;
  if (std::exchange(thread.forward_launches_seen, launches) == launches)
    return thread.backward_call;
  GuardedReader memory;
  PythonStack frames;
  thread.backward_call = {};
  if (!python.read_stack(memory, forward_thread_, frames) || frames.empty()) return {};
  const std::scoped_lock lock(tree_.mutex);
  const PythonLine* innermost = tree_.describe(python, memory, frames.front());
  if (innermost != nullptr && starts_backward_pass(innermost->file))
    thread.backward_call = add_python_frames(tree_, python, memory, {}, frames).value_or(StackId{});
  return thread.backward_call;
}

std::uint64_t StackTaker::hash_context(const PythonStack& python_frames, const Parts& parts,
                                       const void* frame) {
  const Autograd::Node node = parts.node.value_or(Autograd::Node{});
  const std::array<std::uint64_t, 6> others{parts.wants_native ? address_of(frame) : 0,
                                            address_of(node.type),
                                            node.creation.launch_before.value,
                                            node.creation.launch_after.value,
                                            node.creation.is_last_before_launch ? 1U : 0U,
                                            parts.backward_call.value};
  std::uint64_t key =
      hash_items<PythonPosition>(python_frames, hash_items<std::uint64_t>(others, 0));
  for (const FrameTree::Label& label : parts.outer_labels)
    key = hash_items<char>(label.text, hash_items<char>(label.domain, key));
  return parts.sizes ? hash_items<char>(parts.sizes->text, key) : key;
}

StackId StackTaker::add_to_tree(const PythonStack& python_frames, const Parts& parts) {
  const std::scoped_lock lock(tree_.mutex);
  tree_.limit_memory();
  const Python* python = runtimes_.python;
  DirectReader memory;
  const auto add_python = [&](StackId caller, std::span<const PythonPosition> frames) {
    if (frames.empty()) return caller;
    return add_python_frames(tree_, *python, memory, caller, frames).value_or(caller);
  };
  StackId stack;
  std::span inner_frames(python_frames);
  if (parts.node) {
    // The node may run on the thread that called backward(), and may itself call Python.
    const auto engine = std::ranges::find_if(python_frames, [&](PythonPosition position) {
      const PythonLine* line = tree_.describe(*python, memory, position);
      return line != nullptr && starts_backward_pass(line->file);
    });
    inner_frames = {python_frames.begin(), engine};
    const StackId backward = engine == python_frames.end()
                                 ? parts.backward_call
                                 : add_python({}, {engine, python_frames.end()});
    stack = tree_.add(backward, *parts.node);
  }
  stack = add_python(stack, inner_frames);
  for (const FrameTree::Label& label : parts.outer_labels) stack = tree_.add(stack, label);
  std::vector<std::uintptr_t> addresses(parts.native.size());
  std::ranges::transform(parts.native, addresses.begin(), &NativeFrameSlot::return_address);
  if (!python_frames.empty() && !addresses.empty()) addresses.pop_back();  // the interpreter's
  stack = tree_.add_native(stack, addresses,
                           python == nullptr || settings_.stacks == capture::Stacks::all);
  return parts.sizes ? tree_.add(stack, *parts.sizes) : stack;
}

StackTaker::KnownStack& StackTaker::look_up(ThreadCache& thread, Parts& parts,
                                            std::uint64_t context, const void* frame) {
  const std::uint32_t epoch = thread.native.epoch();
  if (parts.wants_native) {
    auto native = thread.native.recognise(frame);
    if (!native) {
      const std::scoped_lock lock(tree_.mutex);
      native = thread.native.unwind(
          frame, thread.python.empty() ? NativeStacks::Limit{} : runtimes_.interpreter);
    }
    parts.native = *native;
  }
  if (thread.stacks.size() > max_stacks_of_thread || thread.native.epoch() != epoch) {
    thread.stacks.clear();
    thread.last = nullptr;
  }
  const std::array native{address_of(parts.native.data())};
  KnownStack& known = thread.stacks[hash_items<std::uintptr_t>(native, context)];
  if (!known.id) known = {add_to_tree(thread.python, parts), context, parts.native};
  if (thread.last != nullptr) thread.last->next = &known;
  return known;
}

StackId StackTaker::take(ThreadCache& thread, Purpose purpose) {
  const Python* python = runtimes_.python;
  Autograd* autograd = runtimes_.autograd;
  const CurrentPythonThread current(python);
  const Python::Thread state = current.state();
  DirectReader memory;
  if (python != nullptr && !python->read_stack(memory, state, thread.python)) thread.python.clear();

  Parts parts;
  if (autograd != nullptr) parts.node = autograd->current_node();
  if (parts.node && python != nullptr) parts.backward_call = backward_call_of(thread, *python);
  parts.wants_native = settings_.stacks != capture::Stacks::python &&
                       (purpose != Purpose::tensor || (thread.python.empty() && !parts.node));
  add_labels(parts, purpose);
  if (purpose == Purpose::graph_node) share_ranges_with_autograd(thread.python, parts);

  const void* frame = __builtin_frame_address(0);
  const std::uint64_t context = hash_context(thread.python, parts, frame);
  KnownStack* known = thread.last != nullptr ? thread.last->next : nullptr;
  if (known == nullptr || known->context != context || !is_current_stack(known->native))
    known = &look_up(thread, parts, context, frame);
  thread.last = known;
  if (known->next != nullptr) prefetch(*known->next);

  const StackId stack = known->id;
  const bool is_work = purpose == Purpose::launch || purpose == Purpose::graph_node;
  if (autograd != nullptr && !parts.node && is_work &&
      autograd->note_forward_launch(stack, thread.forward_progress)) {
    forward_thread_.store(state, std::memory_order_relaxed);
    forward_launches_.fetch_add(1, std::memory_order_release);
  }
  return stack;
}

}  // namespace warpmeter::collector
