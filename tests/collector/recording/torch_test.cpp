// Records PyTorch programs on a real GPU. WARPMETER_TEST_PYTHON names a Python that has PyTorch.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Torch : public OnAnyGpu {
 protected:
  void SetUp() override {
    if (!real()) GTEST_SKIP() << "No GPU. PyTorch cannot run on the fake driver.";
    if (!get_nonempty_variable("WARPMETER_TEST_PYTHON"))
      GTEST_SKIP() << "WARPMETER_TEST_PYTHON is not set.";
    OnAnyGpu::SetUp();
  }

  CommandResult python(const std::string& prefix, const std::string& program) {
    write("program.py", "import torch\n" + program);
    CommandResult result = shell(prefix + " \"$WARPMETER_TEST_PYTHON\" program.py");
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }
};

TEST_F(Torch, ItsBundledCuptiIsUsedAndBackwardKernelsBelongToTheirRange) {
  python("warpmeter run", R"(
x = torch.ones(64, device="cuda", requires_grad=True)
loss = x.sin().sum()
with torch.cuda.nvtx.range("backward"):
    loss.backward()
torch.cuda.synchronize()
)");
  EXPECT_THAT(query("SELECT cupti_path FROM cuda_uses"), HasSubstr("site-packages"));
  EXPECT_THAT(stats("gpu_work_trace", {"Range", "Name"}),
              testing::ContainsRegex(":backward\\|[^\n]*cos_kernel"));
  EXPECT_EQ(causes(), "");
}

TEST_F(Torch, TritonAndNvrtcKernelsHaveSourceLines) {
  python("warpmeter run --metrics all -k '^(every_eighth|doubled)$'", R"(
import cupy, triton, triton.language as tl
@triton.jit
def every_eighth(x):
    at = tl.arange(0, 1024)
    tl.store(x + at, tl.load(x + 1024 + 8 * at))
every_eighth[(1,)](torch.ones(16384, device="cuda"))
source = 'extern "C" __global__ void doubled(float* x) {\n\n x[8 * threadIdx.x] += 1; }'
x = cupy.zeros(256, "f")
cupy.RawKernel(source, "doubled", ("-lineinfo",))((1,), (32,), (x,))
assert x.sum() == 32
)");
  EXPECT_THAT(stats("source", {"Kernel", "Line", "Metric", "Value"}),
              testing::AllOf(HasSubstr("every_eighth|7|gld_transactions_per_request|32"),
                             HasSubstr("doubled|3|gst_transactions_per_request|32")));
  EXPECT_THAT(stats("source", {"Text"}), HasSubstr("tl.load(x + 1024"));
}

TEST_F(Torch, ItsProfilerSeesTheSameKernelsAndTheGapIsReported) {
  const std::string program = R"(
x = torch.ones(64, device="cuda")
torch.cuda.synchronize()
for _ in range(2):
    with torch.profiler.profile() as profile:
        for _ in range(5):
            x = x.sin()
        torch.cuda.synchronize()
    print(sorted((e.key, e.count, e.device_time_total > 0) for e in profile.key_averages() if "sin" in e.key))
print(x.cos()[0].item())
)";
  const CommandResult bare = python("", program);
  EXPECT_THAT(bare.out, HasSubstr("sin_kernel"));
  EXPECT_EQ(python("warpmeter run", program).out, bare.out);
  EXPECT_EQ(causes(), "multiple-cupti-subscribers");
  EXPECT_THAT(stats("cuda_gpu_kern_sum", {"Name"}),
              testing::AllOf(HasSubstr("FillFunctor"), HasSubstr("cos_kernel")));
}

TEST_F(Torch, AGraphIsCountedExceptForItsVendorKernels) {
  const std::string program = R"(
x = torch.full((256, 256), 0.01, device="cuda")
(x @ x).sum().item()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = (x[:128] @ x).sin()
for _ in range(3):
    graph.replay()
del graph
print(y.sum().item())
)";
  EXPECT_EQ(python("warpmeter run --metrics inst_fp_32", program).out, python("", program).out);
  EXPECT_THAT(stats("kernel_metrics", {"Source", "Kernel"}),
              testing::ContainsRegex("counted[^\n]*sin_kernel"));
  EXPECT_THAT(query("SELECT DISTINCT problem FROM counted_launches WHERE problem != ''"),
              testing::MatchesRegex("it is in one of NVIDIA's libraries[^\n]*"));
}

}  // namespace
}  // namespace warpmeter::test
