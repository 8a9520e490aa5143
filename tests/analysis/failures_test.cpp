// Why a run died, and when not to say that it did.

#include <gmock/gmock.h>

#include <csignal>

#include "analysis/advice/advise.h"
#include "support/memory_recording.h"
#include "wording/failures.h"
#include "wording/warnings.h"

namespace warpmeter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t one_second = 1'000'000'000;

class Failing : public testing::Test, public MemoryRecording {
 protected:
  Failing() {
    use("good");
    at_line(1).launch(10, 20, 5);
  }

  void unfinished(const std::string& name, std::int64_t called, std::uint32_t line) {
    at_line(line).call("cudaLaunchKernel_v7000", called, 1);
    writer.add(Kernel{pending(called), use(name)});
  }
  [[nodiscard]] GpuWork pending(std::int64_t called) const {
    return {instant_at(called), {}, Timing::unfinished, stream, work(0, 0).correlation};
  }
  void fail(const std::string& name, std::int64_t time, std::uint32_t result,
            Api api = Api::runtime) {
    writer.add(ApiCall{instant_at(time), Duration{1}, main_thread, 0, writer.string(name), api,
                       result, stack});
  }
  void blocked(std::int64_t start, std::int64_t duration) {
    writer.add(UnfinishedCall{instant_at(start), Duration{duration}, main_thread, 99,
                              writer.string("cudaDeviceSynchronize_v3020"), stack});
  }
  void refuse(std::int64_t time) {
    writer.add(
        FailedAllocation{instant_at(time), process, 0, MemoryKind::device, 2000, 900, 1000, stack});
  }
  void exits(std::int64_t time, int status) { writer.add(RunEnd{instant_at(time), status}); }
  void killed(std::int64_t time) { writer.add(RunEnd{instant_at(time), {}, SIGTERM}); }

  // Returns the text of all failures.
  std::string verdict() {
    if (!read) read = profile();
    found = analysis::find_failures(*read);
    std::string all;
    for (const wording::FailureText& text : wording::describe_failures(*read, found))
      all += text.summary + "\n" + join(text.details, "\n");
    return all;
  }

  std::optional<report::Profile> read;
  analysis::Failures found;
};

TEST_F(Failing, AFaultNamesTheKernelItsLineAndTheFirstCallToReportIt) {
  unfinished("culprit", 30, 2);
  unfinished("innocent", 40, 3);
  at_line(5);
  fail("cudaFree_v3020", 70, 700);
  at_line(4);
  fail("cuEventQuery", 50, 700, Api::driver);
  writer.add(Notice{process, std::string(cause::work_unfinished)});
  exits(100, 1);
  EXPECT_EQ(verdict(),
            "A kernel accessed an illegal address (CUDA_ERROR_ILLEGAL_ADDRESS).\n"
            "The running kernel was culprit, launched at app.py:2 (f).\n"
            "It was reported by cuEventQuery at app.py:4 (f), 51 ns into the run.");
  EXPECT_TRUE(found.ended_run);
  EXPECT_THAT(wording::warnings_of(*read), testing::IsEmpty());
}

TEST_F(Failing, AFaultInAGraphIsAtTheFirstUnfinishedNode) {
  at_line(9).call("cudaGraphLaunch_v10000", 30, 1);
  for (const auto& [name, node] : {std::pair("culprit", 8U), std::pair("innocent", 3U)}) {
    Kernel kernel{pending(30), use(name)};
    kernel.graph_node = node;
    writer.add(kernel);
    writer.add(GraphNode{process, node, python("app.py", node)});
  }
  fail("cudaStreamSynchronize_v3020", 50, 710);
  EXPECT_THAT(
      verdict(),
      AllOf(
          HasSubstr("An assertion failed in a kernel (cudaErrorAssert)"),
          HasSubstr("culprit, captured at app.py:8 (f) in a graph that was launched at app.py:9")));
}

TEST_F(Failing, WithSeveralStreamsThereAreOnlyCandidates) {
  unfinished("first", 30, 2);
  unfinished("behind", 35, 2);
  stream = StreamId{2};
  unfinished("second", 40, 3);
  fail("cudaDeviceSynchronize_v3020", 50, 719);
  EXPECT_THAT(verdict(), AllOf(HasSubstr("Cannot tell which"), HasSubstr("stream 0: first"),
                               HasSubstr("stream 2: second"), Not(HasSubstr("behind"))));
}

TEST_F(Failing, WorkThatLaterWorkOvertookIsNoCandidate) {
  unfinished("cut_off_by_a_window", 30, 2);
  launch(40, 45, 1);
  fail("cudaDeviceSynchronize_v3020", 50, 700);
  EXPECT_THAT(verdict(), HasSubstr("Cannot tell which kernel was running: none is recorded"));
}

TEST_F(Failing, AFaultAfterTheWindowHasNoCandidates) {
  window(0, 35);
  unfinished("cut_off_by_the_window", 30, 2);
  fail("cudaDeviceSynchronize_v3020", 50, 700);
  EXPECT_THAT(verdict(), HasSubstr("Cannot tell which kernel was running"));
}

TEST_F(Failing, AFilterMayHideTheCulprit) {
  unfinished("culprit", 30, 2);
  unfinished("innocent", 40, 3);
  fail("cudaDeviceSynchronize_v3020", 50, 700);
  read = profile();
  read->limit(0, {instant_at(35), instant_at(60)});
  EXPECT_THAT(verdict(), AllOf(HasSubstr("may have been ahead"), Not(HasSubstr("running kernel"))));
}

TEST_F(Failing, AHangNamesTheKernelTheCallAndTheThreads) {
  unfinished("spin", 30, 2);
  unfinished("innocent", 40, 3);
  at_line(4);
  blocked(50, 5 * one_second);
  writer.add(Stall{instant_at(30), Duration{5 * one_second}, process});
  const auto sleeps = [&](std::uint32_t id, std::int64_t until, StackId where) {
    if (id > 2) writer.add(Thread{ThreadId{id}, process, 99 + id});
    writer.add(HostSample{instant_at(0), Duration{until}, ThreadId{id}, ThreadState::sleeping,
                          writer.string("futex"), where});
  };
  for (const std::uint32_t id : {1, 2, 3}) sleeps(id, 5 * one_second, python("app.py", 20));
  sleeps(4, 5 * one_second, {});
  sleeps(5, one_second, python("app.py", 30));  // It has exited.
  killed(6 * one_second);
  EXPECT_EQ(verdict(),
            "The kernel spin, launched at app.py:2 (f), was still running after 5.00 s.\n"
            "1 operation was queued behind it.\n"
            "The main thread had been in cudaDeviceSynchronize for 5.00 s, at app.py:4 (f).\n"
            "Thread 101 and 1 other were waiting in futex at app.py:20 (f).\n"
            "1 other thread was asleep, at no known line of yours.");
}

TEST_F(Failing, AKernelBehindAnUnfinishedCopyIsNotCalledRunning) {
  call("cudaMemcpyAsync_v3020", 30, 1);
  writer.add(Copy{pending(30), 8, CopyKind::host_to_device});
  unfinished("innocent", 40, 3);
  writer.add(Stall{instant_at(30), Duration{2 * one_second}, process});
  EXPECT_THAT(verdict(), AllOf(HasSubstr("Host-to-Device copy"), Not(HasSubstr("innocent"))));
}

TEST_F(Failing, AProgramKilledWhileItsQueueDrainsDidNotHang) {
  writer.add(Stall{instant_at(30), Duration{2 * one_second}, process, true});
  launch(30, 9 * one_second, 1000);
  unfinished("next", 40, 2);
  blocked(50, 9 * one_second);
  writer.add(Notice{process, std::string(cause::work_unfinished)});
  killed(10 * one_second);
  EXPECT_EQ(verdict(), "");
  EXPECT_EQ(wording::warnings_of(*read).size(), 1U);
}

TEST_F(Failing, ACallCanBeBlockedWithNoWorkOnTheGpu) {
  blocked(50, 9 * one_second);
  EXPECT_THAT(verdict(), HasSubstr("A CUDA call was still blocked after 9.00 s."));
}

TEST_F(Failing, AKernelLeftRunningAtACleanExitIsNoHang) {
  unfinished("persistent", 30, 2);
  writer.add(Stall{instant_at(30), Duration{2 * one_second}, process});
  exits(3 * one_second, 0);
  EXPECT_EQ(verdict(), "");
}

TEST_F(Failing, OutOfMemoryNamesTheRequestAndTheHoldersAtThatMoment) {
  at_line(2).tensor(30, 0x1000, 700, 700, 1000);
  at_line(3).tensor(31, 0x2000, 200, 900, 1000);
  at_line(4);
  refuse(40);
  free_tensor(50, 0x1000, 700, 200, 1000);
  tensor(51, 0x1000, 1, 201, 1000);
  exits(one_second, 1);
  EXPECT_EQ(verdict(),
            "PyTorch refused a request for 2.00 kB on GPU 0 at app.py:4 (f), 40 ns into the run.\n"
            "Its tensors took 900 B of the 1.00 kB that it had reserved.\n"
            "The process was using 900 B: 700 B from app.py:2 (f); 200 B from app.py:3 (f).\n"
            "No kernel is recorded after it.");
  EXPECT_FALSE(advice::advise(*read, analysis::Attribution(*read)).has_judged_anything());
}

TEST_F(Failing, ARefusalThatWorkFollowsIsSurvived) {
  refuse(40);
  for (int step = 0; step < 50; ++step) launch(50 + step, 50 + step, 1);
  exits(one_second, 1);
  EXPECT_EQ(verdict(), "");
  EXPECT_EQ(found.survived.size(), 1U);
}

TEST_F(Failing, ARefusalThatARetryMakesGoodIsSurvived) {
  refuse(40);
  allocate(50, 0x1000, 2000);
  exits(one_second, 1);
  EXPECT_EQ(verdict(), "");
}

TEST_F(Failing, ARefusalAtTheEndOfAWindowProvesNothing) {
  window(0, 50);
  refuse(40);
  exits(60 * one_second, 1);
  EXPECT_EQ(verdict(), "");
}

TEST_F(Failing, ARefusalInAProgramThatRunsOnProvesNothing) {
  refuse(40);
  EXPECT_EQ(verdict(), "");
}

TEST_F(Failing, ASweepThatEndsAtARefusalKeepsItsAdvice) {
  fail("cudaMalloc_v3020", 40, 2);
  exits(one_second, 0);
  EXPECT_THAT(verdict(), HasSubstr("CUDA refused a request for memory at app.py:1"));
  EXPECT_FALSE(found.ended_run);
}

TEST_F(Failing, FailedCallsHaveTheNamesOfTheirApiAndExpectedOnesAreLeftOut) {
  fail("cudaEventQuery_v3020", 30, 600);
  fail("cuModuleGetFunction", 31, 500, Api::driver);
  fail("cudaDeviceEnablePeerAccess_v4000", 32, 704);
  fail("cudaFree_v3020", 33, 4);
  fail("cudaLaunchKernel_v7000", 34, 9);
  fail("cudaLaunchKernel_v7000", 35, 9);
  fail("cudaGetLastError_v3020", 36, 9);
  fail("cuLaunchKernel", 37, 201, Api::driver);
  fail("cudaMemcpy_v3020", 38, 201);
  fail("cudaMemcpy_v3020", 39, 5000);
  EXPECT_EQ(verdict(), "");
  Words rows;
  for (const auto& text : wording::describe_failed_calls(*read, analysis::CallSites(*read), found))
    rows.push_back(text.call + " " + text.error + " " + std::to_string(text.count));
  EXPECT_THAT(rows, testing::ElementsAre("cudaLaunchKernel cudaErrorInvalidConfiguration 2",
                                         "cuLaunchKernel CUDA_ERROR_INVALID_CONTEXT 1",
                                         "cudaMemcpy cudaErrorDeviceUninitialized 1",
                                         "cudaMemcpy error 5000 1"));
}

}  // namespace
}  // namespace warpmeter::test
