// Recording on unusual or faulty machines, simulated by the fake driver and CUPTI.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

using Machines = WithFakes;

TEST_F(Machines, TwoGpusAreKeptApart) {
  const CommandResult run = record("launch sync device=1 launch launch sync");
  EXPECT_EQ(stats("cuda_gpu_trace", {"Device"}), "Fake GPU (0)\nFake GPU (1)\nFake GPU (1)");
  EXPECT_THAT(run.err, HasSubstr("GPU 1  Fake GPU GPU-a1000000"));
}

TEST_F(Machines, AProgramWithoutCudaRunsAndTheWarningSaysWhy) {
  for (const auto& [error, cause] : Environment{{"0", "no-cuda-use"},
                                                {"100", "no-gpu"},
                                                {"34", "stub-library"},
                                                {"803", "nvml-driver-mismatch"}}) {
    variables["FAKE_INIT"] = error;
    const CommandResult run = shell("warpmeter run -f -o report1 echo hello");
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.out, "hello\n");
    EXPECT_THAT(run.err, HasSubstr("Warning: " + cause));
    EXPECT_EQ(causes(), cause);
  }
}

TEST_F(Machines, ACuptiErrorNamesItsCauseAndTheProgramAndNvtxStillWork) {
  for (const auto& [error, cause] : Environment{{"35", "counter-permission"},
                                                {"39", "multiple-cupti-subscribers"},
                                                {"41", "confidential-computing"},
                                                {"33", "vgpu-profiling-unavailable"},
                                                {"999", "collector-failed"}}) {
    variables["FAKE_REFUSE"] = error;
    EXPECT_EQ(record("push=step launch pop sync print=done", "-f -o report1").out, "done\n");
    EXPECT_EQ(causes(), cause);
    EXPECT_EQ(stats("nvtx_sum", {"Range"}), ":step");
  }
}

TEST_F(Machines, ACuptiNewerThanTheDriverIsNotStarted) {
  variables["FAKE_DRIVER"] = "12040";
  EXPECT_THAT(record("launch sync").err, HasSubstr("The driver is for CUDA 12.4."));
  EXPECT_EQ(causes(), "tool-newer-than-driver");
}

TEST_F(Machines, ALibraryThatIsNotCuptiIsReported) {
  write("libcupti.so.13", "not a library");
  EXPECT_THAT(record("launch sync", "--cupti .").err, HasSubstr("libcupti.so.13"));
  EXPECT_EQ(causes(), "cupti-not-found");
}

TEST_F(Machines, TheSearchFindsTheCuptiThatSuitsTheDriver) {
  variables.erase("WARPMETER_CUPTI");
  variables["FAKE_DRIVER"] = "11080";
  record("repeat=9 [ get-device launch ] sync");
  EXPECT_EQ(query("SELECT cupti_version, cupti_path LIKE '%/fakes/libcupti.so.11' FROM cuda_uses"),
            "11080|1");
  EXPECT_EQ(query("SELECT value, count(*) FROM calls JOIN strings ON id = name GROUP BY 1"),
            "cudaDeviceSynchronize_v3020|1\ncudaLaunchKernel_v7000|9");
  EXPECT_EQ(query("SELECT count(duration) FROM kernels"), "9");
}

TEST_F(Machines, LostKernelsAndDroppedRecordsAreCounted) {
  variables["FAKE_LOSE"] = "4";
  variables["FAKE_DROPPED"] = "17";
  record("repeat=10 [ launch ] sync");
  EXPECT_EQ(query("SELECT cause, count FROM notices ORDER BY 1"),
            "launches-without-kernels|4\nrecords-dropped|17");
}

TEST_F(Machines, ABadPointerInAnUnfinishedRecordLosesOnlyTheName) {
  variables["FAKE_WILD_NAMES"] = "1";
  const CommandResult run =
      shell("warpmeter run actor spin=900 sync spin=4000 sleep=1000 print=alive signal=9");
  EXPECT_EQ(run.out, "alive\n");
  EXPECT_EQ(stats("cuda_gpu_kern_sum", {"Name"}), "actor::spin(long long)\n(unnamed kernel)");
}

TEST_F(Machines, ConfidentialComputingIsTracedWithTimestampsOnTheGpu) {
  variables["FAKE_CONFIDENTIAL"] = "1";
  record("launch graph-of-3=2 sync");
  EXPECT_EQ(query("SELECT count(duration) FROM kernels"), "7");
  EXPECT_EQ(causes(), "");
}

TEST_F(Machines, WithoutUnifiedMemoryTracingTheRestIsRecorded) {
  variables["FAKE_NO_UNIFIED"] = "1";
  record("migrate=4096");
  EXPECT_EQ(causes(), "unified-memory-unavailable");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "1");
}

TEST_F(Machines, UntracedMigrationsAreReportedOnlyIfThereIsManagedMemory) {
  variables["FAKE_NO_UNIFIED"] = "1";
  const std::string window = " profiler=on allocate=64 launch sync profiler=off allocate=32";
  for (const char* options : {"", "--capture-range cudaProfilerApi"}) {
    record("init sleep=300 allocate=16" + window, sformat("-f -o report1 {}", options));
    EXPECT_EQ(causes(), "") << options;
  }
  EXPECT_EQ(query("SELECT DISTINCT bytes FROM allocations"), "64");
  record("migrate=4096" + window, "-f -o report1 --capture-range cudaProfilerApi");
  EXPECT_EQ(causes(), "unified-memory-unavailable");
}

TEST_F(Machines, ACuptiBeforeBatchesHasNoCountToRead) {
  variables["WARPMETER_CUPTI"] = built("tests/fakes/libcupti.so.11");
  record("batch=9");
  EXPECT_EQ(query("SELECT count(*), count(copy_count) FROM copies"), "1|0");
}

TEST_F(Machines, TracingStopsPermanentlyForAProfilerThatUsesDlsym) {
  const CommandResult run =
      record("launch sync sleep=400 rival=$WARPMETER_CUPTI push=later launch pop sync print=done");
  EXPECT_EQ(run.out, "done\n");
  EXPECT_EQ(causes(), "multiple-cupti-subscribers");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "1");
  EXPECT_EQ(stats("nvtx_sum", {"Range"}), ":later");
}

class WrongClock : public WithFakes, public testing::WithParamInterface<const char*> {};

TEST_P(WrongClock, KeepsEveryKernelAndFlagsItsTimes) {
  variables["FAKE_CLOCK"] = GetParam();
  const CommandResult run = record("push=step repeat=40 [ spin=1 sync sleep=2 ] pop");
  EXPECT_EQ(stats("cuda_gpu_kern_sum", {"Instances", "Med (ns)"}),
            GetParam() == std::string("zero") ? "40|" : "40|1000000.0");
  EXPECT_EQ(stats("nvtx_gpu_proj_sum", {"Total GPU Ops"}), "40");
  EXPECT_THAT(run.err, HasSubstr("Warning: gpu-timestamp-conversion"));
  EXPECT_EQ(query("SELECT count(*) >= 20 FROM kernels WHERE timing != 0"), "1");
  EXPECT_EQ(query("SELECT count(*) FROM kernels k JOIN calls c USING (correlation), run_ends "
                  "WHERE k.start BETWEEN c.start - 2e5 AND time"),
            "40");
}

INSTANTIATE_TEST_SUITE_P(Each, WrongClock,
                         testing::Values("ahead", "behind", "drifting", "jumping", "zero"),
                         [](const auto& test) { return test.param; });

using SlowCalls = WithFakes;

TEST_F(SlowCalls, ALaunchThatOutlastsAFlushIsStillOneLaunch) {
  variables["FAKE_LAG"] = "700";
  record("launch sync");
  EXPECT_EQ(causes(), "");
}

}  // namespace
}  // namespace warpmeter::test
