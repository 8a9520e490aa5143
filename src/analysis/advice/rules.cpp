#include "analysis/advice/rules.h"

#include <array>

#include "base/text.h"
#include "model/names.h"

namespace warpmeter::advice {
namespace {

constexpr auto rules = std::to_array<Rule>({
    {"gpu-idle",
     "Do that host work while the GPU runs: launch first, prepare the next input meanwhile or on "
     "another thread, and wait only when the result is needed."},
    {"launch-bound",
     "Capture the loop's body in a CUDA graph and replay it, or fuse its kernels. In PyTorch, try "
     "torch.compile(mode=\"reduce-overhead\")."},
    {"needless-sync",
     "Remove the wait: work in one stream runs in order anyway, and cudaStreamWaitEvent orders two "
     "streams without the host."},
    {"read-back",
     "Keep the value on the GPU, or fetch it less often, or a step late with cudaMemcpyAsync into "
     "pinned memory. In PyTorch, look for .item(), .cpu() and `if tensor:`."},
    {"allocation-in-loop",
     "Allocate once, before the loop, or use cudaMallocAsync and cudaFreeAsync, which draw on a "
     "pool."},
    {"pageable-copies",
     "Allocate the host's buffer with cudaMallocHost (pin_memory=True in PyTorch). Only then can "
     "cudaMemcpyAsync overlap the copy with kernels."},
    {"tiny-copies", "Gather the pieces into one buffer, and copy that once."},
    {"unified-memory-thrash",
     "Let only one side touch that memory inside the loop, or move it in bulk with "
     "cudaMemPrefetchAsync. Data that both only read wants cudaMemAdviseSetReadMostly."},
    {"small-grid",
     "Spread the work over more blocks, batch several launches into one, or run them side by side "
     "in different streams."},
    {"exposed-communication",
     "Start each collective on its own stream as soon as its input is ready, and compute "
     "meanwhile. "
     "If it only waits for a slower rank, give all ranks' reports to see which."},
    {"straggler",
     "Compare that rank's report with another's using `warpmeter diff`: look for more input, a "
     "slower GPU, or a busy host."},
    {"throttling",
     "`warpmeter run --gpu-metrics` shows whether power or heat holds the clock down."},
    {"uncoalesced-access",
     "Have neighbouring threads touch neighbouring addresses: swap the indexes, keep a structure "
     "of arrays, or pass the data through a tile of shared memory. Combine a warp's atomics "
     "first."},
    {"bank-conflicts",
     "Pad each row of the shared array by one element, or swizzle its index, so that a warp's "
     "threads fall in different banks."},
    {"local-memory",
     "For spills, loosen __launch_bounds__ or -maxrregcount, or keep fewer values live. An array "
     "stays in registers only if every index is known when compiling."},
    {"divergence",
     "Give neighbouring threads the same path: sort or group the input by the branch it takes, and "
     "make the block a multiple of 32 threads."},
    {"double-precision",
     "If single precision will do, look for literals without an f (0.5 for 0.5f) and for sin or "
     "pow "
     "in place of sinf or powf."},
    {"kernel-remark", "Open ncu's report at this rule, which leads to the lines of source."},
});

}  // namespace

std::span<const Rule> all_rules() { return rules; }

std::string kernel_title(const Profile& profile, ShapeId shape) {
  constexpr std::size_t width = 56;
  return elide(printable(short_name(profile.text(profile[shape].name), width)), width);
}

}  // namespace warpmeter::advice
