// Tests of reading other tools' files.

#include "base/format.h"
#include "readers/foreign_files.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

TEST_F(Import, EachFormatIsDetectedByContentAndLeftUnchanged) {
  for (const std::string& file : files) {
    shell("cp " + file + " nameless");
    EXPECT_EQ(kernels_in("nameless"), both_kernels) << file;
    EXPECT_EQ(read("nameless"), read(file));
  }
}

TEST_F(Import, EveryCommandWorksOnEachKind) {
  for (const std::string& file : files) {
    const CommandResult outcome =
        shell(sformat("set -e; for command in summary stats advise 'diff --fail-above 0 {0}' "
                      "'export -f -o x.pftrace'; "
                      "do warpmeter $command {0}; done",
                      file));
    EXPECT_EQ(outcome.status, 0) << file << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("as recorded by"));
  }
}

TEST_F(Import, CallsAreCountedOnceAndTiedToTheirWork) {
  for (const char* file : {"nsys.db", "nvprof.db", "pytorch.json"}) {
    EXPECT_EQ(stats("cuda_api_sum", {"Num Calls", "Name"}, file), "1|cudaLaunchKernel") << file;
  }
  for (const char* file : {"nsys.db", "pytorch.json"}) {
    EXPECT_EQ(stats("nvtx_gpu_work_sum", {"Total Work (ns)", "Range"}, file), "1250500|:step");
  }
  EXPECT_EQ(stats("rank_sum", {"Rank", "PID", "Copies (ns)"}, "pytorch.json"), "3|41|2000");
}

TEST_F(Import, HardwareMetricsAreUnscaledAndHaveBothToolsNames) {
  EXPECT_EQ(columns_of("stats ncu_raw.csv --metrics inst_executed,dram__bytes.sum",
                       {"Launch", "Metric", "Unit", "Value", "Source"}),
            "0|dram__bytes.sum|byte|8390000|hardware\n0|inst_executed|inst|1048576|hardware\n"
            "1|dram__bytes.sum|byte|10000|hardware\n1|inst_executed|inst|512|hardware");
  EXPECT_EQ(columns_of("stats ncu_raw.csv --metrics inst_fp_64", {"Value", "Source"}),
            "|missing\n|missing");
  EXPECT_EQ(columns_of("advise ncu_details.csv", {"Rule", "Saving (ns)"}), "kernel-remark|500200");
}

TEST_F(Import, TextAsWindowsAndSpreadsheetsSaveItReadsTheSame) {
  for (const std::string& file : files) {
    if (file.ends_with(".db")) continue;
    for (const char* filter :
         {"gzip", R"(sed 's/$/\r/')", R"(sed '1s/^/\xEF\xBB\xBF/')", "iconv -t UTF-16"}) {
      shell(sformat("{} <{} >saved", filter, file));
      EXPECT_EQ(kernels_in("saved"), both_kernels) << filter << file;
    }
  }
  write("sheet",
        "ID;Process ID;Kernel Name;gpu__time_duration.sum\n;;;msecond\n0;41;scale(float *, "
        "int);1,2505\n"
        "1;41;sum(float *);0,00325\n;;;\n");
  EXPECT_EQ(kernels_in("sheet"), both_kernels);
  shell(R"(sed -E 's/^.([01]).,.41./\1.0,41.0/' ncu_raw.csv >pandas)");
  shell("sed s/,4096,/,4.096,/ nvprof_trace.csv >points");
  EXPECT_EQ(kernels_in("pandas"), both_kernels);
  expect_refusal("points", "line 6: expected an integer, but found '4.096'");
}

TEST_F(Import, AFileThatCannotBeReadIsNamedWithTheReason) {
  expect_refusal(write("a.qdstrm", "\1\2\3").filename(), "QdstrmImporter");
  expect_refusal(write("a.nvvp", "<?xml version='1.0'?>").filename(), "Visual Profiler");
  expect_refusal(write("package.json", R"({"name": "x"})").filename(), "traceEvents");
  shell(
      "head -c 700 pytorch.json >cut.json; gzip <pytorch.json | head -c 300 >cut.gz; head -c 9000 "
      "nsys.db >cut.db; "
      "head -c -40 ncu_raw.csv >cut.csv");
  for (const char* file : {"cut.json", "cut.gz", "cut.db", "cut.csv"})
    expect_refusal(file, "cut short");
  change("nsys.db", "UPDATE META_DATA_EXPORT SET value = ''");
  EXPECT_EQ(kernels_in("nsys.db"), both_kernels);
  change("nsys.db", "UPDATE META_DATA_EXPORT SET value = '4.0.0'");
  expect_refusal("nsys.db", "schema 4.0.0");
}

TEST_F(Import, AFilePastALimitIsRefused) {
  expect_refusal(write("deep.json", R"({"traceEvents": )" + std::string(100'000, '[')).filename(),
                 "limit");
  shell(R"((echo '[{"name": "'; head -c 17M /dev/zero | tr '\0' a) | tr -d '\n' >long.json)");
  expect_refusal("long.json", "limit");
}

TEST_F(Import, AViewInPlaceOfATableIsNotRun) {
  change("nsys.db",
         "DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS "
         "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT * FROM n");
  EXPECT_EQ(kernels_in("nsys.db"), both_kernels);
}

// CONTRIBUTING.md says what this folder holds.
class PublicFiles : public WithFakes {
 protected:
  void SetUp() override {
    const auto folder = get_nonempty_variable("WARPMETER_TEST_DATA");
    if (!folder) GTEST_SKIP() << "WARPMETER_TEST_DATA is not set.";
    std::filesystem::create_directory_symlink(*folder, at("data"));
  }
};

TEST_F(PublicFiles, TablesEqualThoseOfNsysStats) {
  const auto answers = find_paths(at("data"), "nsys/expected/*.csv");
  ASSERT_FALSE(answers.empty());
  for (const Path& answer : answers) {
    const Path name = answer.stem();
    EXPECT_EQ(shell(sformat("warpmeter stats data/nsys/{}.sqlite -r {} --format csv",
                            name.stem().native(), name.extension().native().substr(1)))
                  .out,
              read(answer));
  }
  EXPECT_THAT(stats("cuda_api_sum", {"Num Calls", "Total Time (ns)", "Name"},
                    "data/nsys/2022.2_mpi.sqlite"),
              HasSubstr("15|374336827|cudaMemcpy"));
  EXPECT_THAT(shell("warpmeter summary data/nsys/2023.4_no_cuda.sqlite").out,
              HasSubstr("no-cuda-recorded"));
  EXPECT_THAT(
      stats("nvtx_gpu_work_sum", {"Total GPU Ops", "Range"}, "data/nsys/2025.3_transformer.sqlite"),
      HasSubstr("1090|:backward"));
}

TEST_F(PublicFiles, EveryCollectiveHasItsKernel) {
  EXPECT_EQ(
      stats("collective_sum", {"Operation", "Size (B)", "Timed", "Total Time (ns)"},
            "data/kineto/nccl*"),
      "AllReduce|8196000|3|11820962\nAllReduce|31502336|3|11081355\nAllReduce|26255360|3|10797936\n"
      "AllReduce|26550272|3|7214656\nAllReduce|9724160|3|5847250\nBroadcast|212480|3|"
      "91007\nBroadcast|424|3|23327");
}

TEST_F(PublicFiles, EveryKernelIsFound) {
  for (const auto& [file, count] :
       std::map<std::string, std::string>{{"nvprof/nccl_blinkplus.nvvp", "24"},
                                          {"kineto/resnet50*", "8868"},
                                          {"kineto/alexnet*", "79"},
                                          {"kineto/event_sync*", "3"},
                                          {"kineto/nccl*", "2700"},
                                          {"kineto/triton*", "1"},
                                          {"kineto/cpu_only*", "0"}}) {
    EXPECT_EQ(columns_of("stats --sql 'SELECT count(*) AS n FROM kernels' data/" + file, {"n"}),
              count)
        << file;
  }
  EXPECT_EQ(columns_of("stats data/nvprof/*.nvvp --sql 'SELECT count(*) AS n FROM copies UNION ALL "
                       "SELECT count(*) FROM memsets'",
                       {"n"}),
            "124\n172");
}

}  // namespace
}  // namespace warpmeter::test
