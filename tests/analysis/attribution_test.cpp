// Steps, lines and idle time, on timelines whose answers are known.

#include <gmock/gmock.h>

#include "analysis/advice/advise.h"
#include "analysis/attribution/cost_totals.h"
#include "model/code_origin.h"
#include "support/property.h"
#include "support/recording.h"
#include "wording/findings.h"

namespace warpmeter::test {
namespace {

constexpr std::int64_t microsecond = 1000;

// Each letter is a launch of 10 us, after 5 us of idle time. '^' is an upload.
report::Profile profile_of(const std::string& launches) {
  Recording out;
  for (std::int64_t now = 0; const char name : launches) {
    out.use({name});
    if (name == '^') {
      out.writer.add(Copy{out.work(now, 10 * microsecond), 8, CopyKind::host_to_device});
    } else {
      out.launch(now, now, 10 * microsecond);
    }
    now += 15 * microsecond;
  }
  return out.profile();
}

std::string times(int count, const std::string& text) {
  std::string all;
  for (; count > 0; --count) all += text;
  return all;
}

// Returns the launches of the last step, and the number of steps.
std::pair<std::string, std::size_t> steps_in(const std::string& launches) {
  const report::Profile profile = profile_of(launches);
  const analysis::Steps steps = analysis::read_activities(profile).at(0).steps;
  if (steps.size() == 0) return {};
  const auto launch_after = [](Instant end) {
    return to_nanoseconds(end) / (15 * microsecond) + 1;
  };
  const Interval last = steps[steps.size() - 1];
  return {
      launches.substr(launch_after(last.start), launch_after(last.end) - launch_after(last.start)),
      steps.size()};
}

TEST(Steps, AreTheTurnsOfTheMainLoopAndNotItsLayersOrEpochs) {
  const std::string training = "^e" + times(12, "abc") + "hl" + times(12, "xyz") + "oo";
  const std::string decoding = "e" + times(48, "abcd") + "hs";
  const std::vector<std::tuple<std::string, std::string, std::size_t>> cases{
      {"IJK" + times(20, training) + "Z", training, 20},
      {times(3, training), training, 3},
      {"I" + times(30, decoding), decoding, 30},
      {times(6, times(20, training) + "PQRS") + times(20, training), training, 140},
      {times(8, times(10, "abcdefghijklmn") + "L") + times(2, "abcdefghijklmn"), "abcdefghijklmn",
       82},
      {times(500, "T") + times(10, training), training, 10},
      {times(50, "k"), "k", 50},
      {"abcdefg", "", 0},
      {times(16, "^") + "abcdefg", "", 0},
      {times(10, "a") + times(10, "b") + times(10, "c"), "", 0}};
  for (const auto& [launches, step, count] : cases)
    EXPECT_THAT(steps_in(launches), testing::Pair(step, count)) << launches.substr(0, 150);
}

TEST(Steps, TheirPartsAddUpWhateverOverlaps) {
  expect_always([] {
    Recording out;
    std::int64_t now = 0;
    for (int launch = 0; launch < 30; ++launch) {
      out.use(launch % 2 == 0 ? "k" : "ncclDevKernel_AllReduce");
      now += any_in(1, 300) * microsecond;
      out.launch(now, now, any_in(1, 400) * microsecond);
    }
    const report::Profile profile = out.profile();
    const analysis::Attribution attribution(profile);
    const analysis::ProcessAttribution& process = *attribution.lead();
    const analysis::SteadySteps& steady = process.steady_steps.value();
    Duration sum = steady.busy.total();
    for (const Duration idle : steady.idle) sum += idle;
    RC_ASSERT(sum.count() == process.activity.steady.length().count());
    RC_ASSERT(sum.count() == steady.step_time.total);
  });
}

TEST(Steps, SlowFirstStepsAndTheirKernelsAreWarmUp) {
  Recording out;
  out.use("tune");
  out.launch(0, 0, 500 * microsecond);
  out.use("k");
  for (std::int64_t step = 0, now = 1000 * microsecond; step < 20; ++step) {
    out.launch(now, now, 100 * microsecond);
    now += (step < 2 ? 900 : 200) * microsecond;
  }
  const report::Profile profile = out.profile();
  const analysis::Attribution attribution(profile);
  EXPECT_EQ(attribution.lead()->activity.steps.warm_up, 3U);
  EXPECT_EQ(attribution.lead()->steady_steps.value().step_time.max, 200 * microsecond);
  const auto kernels = steady_kernel_totals(profile, attribution).value();
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(std::pair(kernels[0].name, kernels[0].time.count), std::pair(std::string("k"), 17L));
}

TEST(Steps, ASweepOverAKernelsVariantsHasNone) {
  const auto steps_with_registers = [](const std::vector<std::uint32_t>& turns) {
    Recording out;
    std::map<std::uint32_t, ShapeId> variants;
    for (std::int64_t now = 0; const std::uint32_t registers : turns) {
      ShapeId& shape = variants[registers];
      if (!shape)
        shape = out.writer.shape({.mangled_name = out.writer.string("mm"), .registers = registers});
      out.call("cuLaunchKernel", now, microsecond);
      out.writer.add(Kernel{out.work(now, 10 * microsecond), shape});
      now += 15 * microsecond;
    }
    return analysis::read_activities(out.profile()).at(0).steps.size();
  };
  EXPECT_EQ(steps_with_registers({32, 64, 96, 128}), 0U);
  EXPECT_EQ(steps_with_registers({32, 64, 64, 64}), 4U);  // recompiled for a second shape
  EXPECT_EQ(steps_with_registers({32, 32, 32, 64}), 4U);
}

// In each of 11 steps, the host waits in `stack` for this long before it launches from line 9.
void add_steps(Recording& out, const std::vector<std::pair<StackId, std::int64_t>>& waits) {
  out.use("k");
  out.stack = out.python("/lib/python3.12/site-packages/torch/nn/linear.py", 134, "forward",
                         out.python("/home/train.py", 9));
  for (std::int64_t step = 0, now = 0; step < 11; ++step, now += 1000 * microsecond) {
    for (const auto& [stack, time] : waits) {
      out.writer.add(HostSample{instant_at(now), Duration{time}, main_thread, ThreadState::sleeping,
                                out.writer.string("poll"), stack});
      now += time;
    }
    out.launch(now, now, 1000 * microsecond);
  }
}

TEST(IdleTime, GoesToTheSampledLineAndNamesTheDataLoader) {
  Recording out;
  add_steps(out, {{out.python("/site-packages/torch/utils/data/dataloader.py", 700, "__next__",
                              out.python("/home/train.py", 7)),
                   3000 * microsecond}});
  const report::Profile profile = out.profile();
  const analysis::Attribution attribution(profile);
  const auto lines = line_totals(attribution.sites, attribution.costs());
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_EQ(std::pair(lines[0].line.line.value(), lines[0].cost.idle.count()),
            std::pair(7U, 30'000 * microsecond));
  EXPECT_EQ(std::pair(lines[1].line.line.value(), lines[1].cost.gpu_time.count()),
            std::pair(9U, 11'000 * microsecond));
  const auto text =
      wording::describe_finding(profile, advice::advise(profile, attribution).findings.at(0));
  EXPECT_THAT(text.summary, testing::HasSubstr("DataLoader"));
  EXPECT_EQ(text.line, "train.py:7 (f)");
}

TEST(IdleTime, TheRankThatOthersWaitForOnTheHostIsTheStraggler) {
  std::vector<report::ReportSource> reports;
  for (const std::uint32_t rank : {0, 1, 2}) {
    Recording out(rank, "node");
    const StackId wait = rank == 1
                             ? out.python("/home/train.py", 5)
                             : out.python("/site-packages/torch/autograd/graph.py", 800,
                                          "_engine_run_backward", out.python("/home/train.py", 6));
    add_steps(out, {{wait, 4000 * microsecond}});
    reports.push_back({out.writer.finish()});
  }
  const report::Profile profile(std::move(reports));
  const analysis::Attribution attribution(profile);
  ASSERT_NE(attribution.job.straggler(), nullptr);
  EXPECT_EQ(attribution.job.straggler()->process.rank, 1U);
  EXPECT_EQ(attribution.job.delay.count(), 40'000 * microsecond);
  const auto findings = advice::advise(profile, attribution).findings;
  ASSERT_EQ(findings.size(), 2U);
  for (const advice::Finding& finding : findings) {
    EXPECT_EQ(finding.line.line, 5U) << finding.rule();
    EXPECT_EQ(finding.processes, 1U) << finding.rule();
  }
}

TEST(IdleTime, TheCostOfTracingAGraphIsNotASaving) {
  Recording out;
  const ShapeId kernel = out.use("k");
  for (std::int64_t now = 0; now < 5500 * microsecond; now += 500 * microsecond) {
    out.call("cudaGraphLaunch", now, 80 * microsecond);
    for (std::int64_t node = 0; node < 40; ++node) {
      Kernel work{out.work(now + (80 + 10 * node) * microsecond, 10 * microsecond), kernel};
      work.graph_node = node + 1;
      out.writer.add(work);
    }
    out.call("cudaMemcpy", now + 90 * microsecond, 400 * microsecond);
    out.writer.add(
        Copy{out.work(now + 480 * microsecond, microsecond), 4, CopyKind::device_to_host});
  }
  const report::Profile profile = out.profile();
  const auto findings = advice::advise(profile, analysis::Attribution(profile)).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].rule(), "read-back");
  EXPECT_NEAR(findings[0].saving.time, (99 - 65) * microsecond * 10, 100);
}

TEST(CodeOrigin, LibrariesAreToldFromTheUsersCode) {
  for (const auto& [path, origin] :
       {std::pair{"/home/a/train.py", CodeOrigin::user},
        {"/home/a/bin/tool.py", CodeOrigin::user},
        {"<ipython-input-3-9f>", CodeOrigin::user},
        {"/v/bin/vllm", CodeOrigin::system},
        {"<frozen runpy>", CodeOrigin::system},
        {"/usr/lib/python3.11/threading.py", CodeOrigin::system},
        {"/v/lib/python3.11/site-packages/torch/optim/adam.py", CodeOrigin::system},
        {"/v/lib/python3.11/site-packages/transformers/trainer.py", CodeOrigin::package},
        {"/c/qt/cqtozufoels7jdvxw7jigsxpty5auozfcbsb3maidp7pi7qhg7xa.py", CodeOrigin::generated}}) {
    EXPECT_EQ(origin_of_python_file(path), origin) << path;
  }
  EXPECT_TRUE(is_library_binary("/opt/env/bin/python3.12"));
  EXPECT_FALSE(is_library_binary("/home/a/build/solver"));
  for (const char* name : {"cudaLaunchKernel", "__device_stub__Z1kPf(float*)",
                           "void thrust::cuda_cub::launch<Mine>(Mine)", "_start"})
    EXPECT_TRUE(is_library_function(name, "")) << name;
  for (const char* name : {"main", "cudaCheck(int)", "std::string solver::name<int>(int)"})
    EXPECT_FALSE(is_library_function(name, "")) << name;
}

}  // namespace
}  // namespace warpmeter::test
