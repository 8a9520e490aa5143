// The events that a run records. These tests run on the fakes, and again on a real GPU.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using Events = OnAnyGpu;

TEST_F(Events, KernelsHaveTheirNameAndShape) {
  const CommandResult run = record("repeat=3 [ launch ] sync");
  EXPECT_EQ(stats("cuda_gpu_kern_sum", {"Instances", "Name"}), "3|void actor::tiny<7>(int*)");
  EXPECT_EQ(query("SELECT grid_x, grid_y, grid_z, block_x, block_y, block_z, static_shared, "
                  "dynamic_shared, registers BETWEEN 4 AND 32 FROM shapes"),
            "2|3|4|32|2|1|256|128|1");
  EXPECT_THAT(run.err, HasSubstr("  tiny<7>\n"));
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, TheGpuAndTheLibrariesAreDescribed) {
  record("launch sync");
  EXPECT_EQ(query("SELECT length(uuid), name LIKE '% %', compute_major >= 7, sm_count > 0, "
                  "memory_bytes > 1e9 FROM devices WHERE ordinal = 0"),
            "36|1|1|1|1");
  EXPECT_EQ(query("SELECT driver_version >= 11080, cupti_version >= 11080, "
                  "cupti_path LIKE '/%libcupti%' FROM cuda_uses"),
            "1|1|1");
}

TEST_F(Events, AKernelRunsBetweenItsLaunchAndTheSynchronization) {
  record("spin=50 sync");
  EXPECT_EQ(query("SELECT k.duration >= 49e6, k.timing, k.start > c.start - 2e5, "
                  "k.start + k.duration < s.start + s.duration + 2e5 "
                  "FROM kernels k JOIN calls c USING (correlation), syncs s "
                  "WHERE c.api = 0 AND s.kind = 4"),
            "1|0|1|1");
}

TEST_F(Events, ASynchronizationIsRecordedOnceAndHasItsContextWithAllCalls) {
  record("launch sync");
  record("launch sync", "--all-calls");
  EXPECT_EQ(query("SELECT kind, context FROM syncs"), "4|");
  // A CUPTI from another toolkit may not know the synchronisation call that this runtime makes.
  const bool other_cupti = real() && get_nonempty_variable("WARPMETER_CUPTI");
  EXPECT_THAT(query("SELECT kind, context FROM syncs", "report2.wmrep"),
              testing::MatchesRegex(other_cupti ? "4\\|1?" : "4\\|1"));
}

TEST_F(Events, StreamsAreDistinguished) {
  record("launch stream launch launch sync");
  EXPECT_EQ(query("SELECT count(*) FROM kernels GROUP BY stream ORDER BY 1"), "1\n2");
}

TEST_F(Events, CopiesAndMemsetsHaveSizeAndDirection) {
  const CommandResult run = record("upload=3000000 download=2000000 memset=1000000 sync");
  EXPECT_EQ(stats("cuda_gpu_trace", {"Bytes (MB)", "SrcMemKd", "DstMemKd", "Name"}),
            "3.000|Pageable|Device|[CUDA memcpy Host-to-Device]\n"
            "2.000|Device|Pageable|[CUDA memcpy Device-to-Host]\n"
            "1.000|Device||[CUDA memset]");
  EXPECT_EQ(query("SELECT value FROM memsets"), "7");
  EXPECT_THAT(run.err, HasSubstr("B/s  Host-to-Device"));
}

TEST_F(Events, EachCopyOfABatchIsCounted) {
  record("batch=200");
  EXPECT_EQ(query("SELECT sum(coalesce(copy_count, 1)), sum(bytes) FROM copies"), "200|200000");
  EXPECT_EQ(query("SELECT sum(copyCount) FROM CUPTI_ACTIVITY_KIND_MEMCPY"), "200");
  EXPECT_EQ(stats("cuda_gpu_mem_size_sum", {"Count", "Total (MB)", "Avg (MB)"}), "200|0.200|0.001");
  EXPECT_EQ(stats("cuda_gpu_mem_time_sum", {"Total Time (ns)"}),
            query("SELECT sum(duration) FROM copies"));
  EXPECT_THAT(shell("warpmeter export report1.wmrep --format sqlite -o nsys.sqlite && warpmeter "
                    "summary nsys.sqlite")
                  .out,
              HasSubstr("200 operations"));
}

TEST_F(Events, AllocationsAreCorrelatedWithTheirCalls) {
  record("init allocate=123456");
  EXPECT_EQ(query("SELECT freed, memory, value FROM allocations JOIN calls USING (correlation) "
                  "JOIN strings ON strings.id = name WHERE bytes = 123456 ORDER BY time"),
            "0|2|cudaMalloc_v3020\n1|2|cudaFree_v3020");
}

TEST_F(Events, UnifiedMemoryMigratesBothWays) {
  record("migrate=65536");
  EXPECT_EQ(query("SELECT DISTINCT kind, bytes > 0, timing FROM copies ORDER BY 1"),
            "11|1|0\n12|1|0");
}

TEST_F(Events, EachLaunchHasOneCallWhicheverApiMadeIt) {
  record("launch driver-launch sync");
  EXPECT_EQ(stats("gpu_work_trace", {"Call"}), "cudaLaunchKernel\ncuLaunchKernel");
  EXPECT_EQ(
      query("SELECT count(*) FROM calls JOIN strings ON id = name WHERE value LIKE '%Launch%'"),
      "2");
}

TEST_F(Events, TrivialCallsAreRecordedOnlyOnRequest) {
  const std::string count =
      "SELECT count(*) FROM calls JOIN strings ON id = name WHERE value = 'cudaGetDevice_v3020'";
  record("init repeat=5 [ get-device ]");
  record("init repeat=5 [ get-device ]", "--all-calls");
  EXPECT_EQ(query(count), "0");
  EXPECT_EQ(query(count, "report2.wmrep"), "5");
}

TEST_F(Events, TheKernelsInsideAGraphAreRecorded) {
  record("push=replay graph-of-3=2 pop sync");
  EXPECT_EQ(
      query(
          "SELECT count(*), count(DISTINCT graph_node), count(DISTINCT correlation) FROM kernels"),
      "6|3|2");
  EXPECT_THAT(stats("gpu_work_trace", {"Call", "Range"}),
              testing::MatchesRegex("(cudaGraphLaunch_v10000\\|:replay\n?){6}"));
  EXPECT_EQ(causes(), "");
}

// The host is ahead of the GPU when CUPTI's timestamp pool wraps around. If the pool is in device
// memory, the fake CUPTI then always crashes. The real CUPTI needs a heavier load to crash, such as
// the `shared` case of bench/compare.py.
TEST_F(Events, QueuedGraphsSurviveTheTimestampPoolWrappingAround) {
  record("slow-graph=3300 sync");
  EXPECT_EQ(query("SELECT count(*), count(duration) FROM kernels"), "330000|330000");
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, EveryKindOfNvtxEventIsRecorded) {
  record(
      "mark=before-cuda push=outer domain=net push-registered=layer pop domain= pop "
      "start=handed-over thread [ nvtx-name=helper end wide-mark ] push=never-closed");
  EXPECT_EQ(query("SELECT style, d.value, t.value, \"end\" >= start, end_thread IS NOT NULL, "
                  "category, color "
                  "FROM annotations JOIN strings t ON t.id = text "
                  "LEFT JOIN strings d ON d.id = domain ORDER BY start"),
            "0||before-cuda||0|0|\n"
            "1||outer|1|0|3|4278255360\n"
            "1|net|layer|1|0|3|4278255360\n"
            "2||handed-over|1|1|0|\n"
            "0||gr\u00fc\u00df \U0001F600||0|0|\n"
            "1||never-closed||0|3|4278255360");
  EXPECT_THAT(query("SELECT value FROM thread_names JOIN strings ON id = name"),
              HasSubstr("helper"));
}

TEST_F(Events, WorkBelongsToTheInnermostRangeOfItsThread) {
  record("launch push=outer launch push=inner upload=64 thread [ launch ] pop launch pop sync");
  EXPECT_EQ(stats("gpu_work_trace", {"Range"}), "\n:outer\n:inner\n\n:outer");
}

TEST_F(Events, ThreadsLaunchConcurrently) {
  const std::string thread = "thread=beside [ stream repeat=5000 [ push=each launch pop ] ] ";
  record("init repeat=1 [ " + thread + thread + thread + "] sync");
  EXPECT_EQ(query("SELECT count(*) FROM kernels JOIN calls USING (correlation) WHERE api = 0 GROUP "
                  "BY thread"),
            "5000\n5000\n5000");
  EXPECT_EQ(stats("nvtx_gpu_proj_sum", {"Range Instances", "Total GPU Ops"}), "15000|15000");
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, ChildProcessesAreRecorded) {
  const CommandResult run =
      shell("warpmeter run sh -c 'cd /; actor launch sync & actor launch launch sync; wait'");
  EXPECT_EQ(
      query("SELECT count(*) FROM kernels JOIN streams ON id = stream GROUP BY process ORDER BY 1"),
      "1\n2");
  EXPECT_THAT(run.err, HasSubstr("(2 CUDA processes)"));
  EXPECT_THAT(run.err, Not(HasSubstr("GPU 1")));
}

TEST_F(Events, AForkBeforeCudaStartsIsRecordedSeparately) {
  record("mark=parent fork [ push=child launch pop sync ] launch launch sync");
  EXPECT_EQ(stats("gpu_work_trace", {"Range"}), ":child\n\n");
  EXPECT_EQ(query("SELECT count(*) FROM annotations"), "2");
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, AForkAfterCudaStartsDuplicatesNoRecords) {
  record("launch sync fork [ _exit=0 ] fork [ exit=0 ] launch sync");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "2");
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, AProcessThatOutlivesItsLauncherIsWaitedFor) {
  shell("warpmeter run sh -c 'actor init sleep=2500 launch sync &'");
  EXPECT_EQ(query("SELECT count(*) FROM kernels"), "1");
  EXPECT_EQ(causes(), "");
}

TEST_F(Events, GpuMetricsAreSampledWhileAKernelRuns) {
  record("spin=500 sync", "--gpu-metrics");
  EXPECT_THAT(stats("gpu_metrics", {"GPU", "Metric", "Max"}),
              testing::AllOf(testing::ContainsRegex("0.GPU Busy.[1-9][0-9]"),
                             testing::ContainsRegex("0.Power.[1-9]")));
}

TEST_F(Events, WorkLeftRunningAtExitIsStillMeasured) {
  record("spin=200");
  EXPECT_EQ(query("SELECT duration > 190e6 FROM kernels"), "1");
}

// This test exists mainly to give ThreadSanitizer concurrent work to check.
TEST_F(Events, BusyThreadsLoseNothingAcrossManyFlushes) {
  const std::string thread =
      "thread=beside [ nvtx-name=t stream repeat=40 [ push=a repeat=50 [ launch mark=m ] "
      "pop sleep=10 ] sync ] ";
  record("launch " + thread + thread + thread + thread + "repeat=5 [ thread [ launch ] sleep=50 ]");
  EXPECT_EQ(query("SELECT count(duration) FROM kernels"), "8006");
  EXPECT_EQ(query("SELECT count(*) FROM annotations WHERE style < 2"), "8160");
}

}  // namespace
}  // namespace warpmeter::test
