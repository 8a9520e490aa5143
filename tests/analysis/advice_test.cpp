// Each rule on a timeline that has its fault, and on the same one mended.

#include <gmock/gmock.h>

#include "analysis/advice/advise.h"
#include "support/recording.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t us = 1000;

struct Fault {
  std::string_view rule;
  std::string_view evidence;
  double saving_us;
  void (*record)(Recording& out, bool mended);
};

void add_upload(Recording& out, std::int64_t start, std::int64_t duration, std::uint64_t bytes,
                MemoryKind from) {
  out.writer.add(
      Copy{out.work(start, duration), bytes, CopyKind::host_to_device, from, MemoryKind::device});
}

// Eleven launches of 100 us. `between` fills the pause after each.
void steps(Recording& out, std::int64_t pause, const std::function<void(std::int64_t)>& between) {
  for (std::int64_t now = 0; now < 11 * (100 * us + pause); now += 100 * us + pause) {
    out.launch(now, now, 100 * us);
    if (pause > 0) between(now + 100 * us);
  }
}

void add_counts(Recording& out,
                const std::vector<std::tuple<std::string, std::uint64_t, std::uint64_t>>& opcodes) {
  steps(out, 0, {});
  const Id<CountedLaunch> id{1};
  out.writer.add(CountedLaunch{.id = id,
                               .process = process,
                               .shape = out.use("k"),
                               .opcode_rows = static_cast<std::uint32_t>(opcodes.size())});
  for (const auto& [name, warps, lanes] : opcodes) {
    out.writer.add(OpcodeCount{
        .launch = id, .opcode = out.writer.string(name), .warps = warps, .threads = warps * lanes});
  }
}

const std::vector<Fault> faults{
    {"gpu-idle", "the range \"load\" (10 times)", 5000,
     [](Recording& out, bool mended) {
       steps(out, mended ? 0 : 500 * us,
             [&](auto now) { out.range("load " + std::to_string(now), now, now + 490 * us); });
     }},
    {"launch-bound", "200 kernels each came after a gap of 4.00 us", 800,
     [](Recording& out, bool mended) {
       for (std::int64_t at = 0; at <= 200; ++at) {
         Kernel kernel{out.work(at * 6 * us, 2 * us), out.use("k")};
         if (mended) kernel.graph_node = 1;
         out.writer.add(kernel);
       }
     }},
    {"needless-sync", "cudaDeviceSynchronize (10 times)", 200,
     [](Recording& out, bool mended) {
       steps(out, mended ? 0 : 20 * us,
             [&](auto now) { out.call("cudaDeviceSynchronize_v3020", now - 90 * us, 95 * us); });
     }},
    {"read-back", "cudaMemcpy (10 times)", 290,
     [](Recording& out, bool mended) {
       steps(out, mended ? 0 : 30 * us, [&](auto now) {
         out.call("cudaMemcpy", now - 90 * us, 95 * us);
         out.writer.add(Copy{out.work(now, us), 4, CopyKind::device_to_host});
       });
     }},
    {"allocation-in-loop", "cudaMalloc (10 times)", 800,
     [](Recording& out, bool mended) {
       steps(out, 85 * us,
             [&](auto now) { out.call(mended ? "cudaMallocAsync" : "cudaMalloc", now, 80 * us); });
     }},
    {"pageable-copies", "pinned ones in this run reach 50.0 GB/s", 1600,
     [](Recording& out, bool mended) {
       add_upload(out, 0, 400 * us, 20'000'000, MemoryKind::pinned);
       add_upload(out, 400 * us, 2000 * us, 20'000'000,
                  mended ? MemoryKind::pinned : MemoryKind::pageable);
     }},
    {"tiny-copies", "100 copies of 64 B", 500,
     [](Recording& out, bool mended) {
       for (std::int64_t at = 0; at <= (mended ? 0 : 100); ++at)
         add_upload(out, at * 5 * us, us, 64, MemoryKind::pinned);
     }},
    {"unified-memory-thrash", "8 migrations", 400,
     [](Recording& out, bool mended) {
       for (std::int64_t at = 0; at < 10; ++at) {
         Copy copy{
             out.work(at * 50 * us, 50 * us), 4096,
             at % 2 == 0 ? CopyKind::unified_host_to_device : CopyKind::unified_device_to_host};
         copy.address = mended ? at / 2 * 4096 : 0;
         out.writer.add(copy);
       }
     }},
    {"small-grid", "25 blocks on 100 SMs", 825,
     [](Recording& out, bool mended) {
       out.use("k", 25);
       steps(out, 0, {});
       out.stream = {2};
       if (mended) steps(out, 0, {});
     }},
    {"exposed-communication", "alone for 500 us", 500,
     [](Recording& out, bool mended) {
       out.launch(0, 0, 1000 * us);
       out.use("ncclDevKernel_AllReduce", 2);
       out.stream = {2};
       out.launch(0, (mended ? 400 : 900) * us, 600 * us);
     }},
    {"throttling", "at 2000 MHz at best", 150,
     [](Recording& out, bool mended) {
       steps(out, 0, {});
       out.writer.add(Series{{1}, process, 0, out.writer.string("GPC Clock Frequency")});
       for (std::int64_t at = 0; at <= 11; ++at)
         out.writer.add(Sample{instant_at(at * 100 * us), {1}, at >= 5 && !mended ? 1.5e9 : 2e9});
     }},
    {"throttling", "2 kernels, with 100% of the time", 200'000,
     [](Recording& out, bool mended) {
       for (std::int64_t at = 0, now = 0; at < 200; ++at) {
         const std::int64_t time = (at >= 120 && (!mended || at % 2 == 0) ? 12'500 : 10'000) * us;
         out.use(at % 2 == 0 ? "a" : "b");
         out.launch(now, now, time);
         now += time;
       }
     }},
    {"divergence", "8.0 of 32 threads", 825,
     [](Recording& out, bool mended) { add_counts(out, {{"FFMA", 100, mended ? 31 : 8}}); }},
    {"double-precision", "10% of its instructions", 1019.1,
     [](Recording& out, bool mended) {
       add_counts(out, {{"FFMA", 80, 32}, {"DMUL", 10, 32}, {mended ? "DADD" : "F2F", 10, 32}});
     }},
};

advice::Advice advise_on(const Fault& fault, bool mended) {
  Recording recording;
  recording.use("k");
  fault.record(recording, mended);
  return advice::advise(recording.profile(), {});
}

TEST(Advice, EachRuleFiresAloneOnItsFaultAndNotOnceThatIsMended) {
  for (const Fault& fault : faults) {
    SCOPED_TRACE(fault.rule);
    EXPECT_THAT(advise_on(fault, true).findings, testing::IsEmpty());
    const auto findings = advise_on(fault, false).findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].rule, fault.rule);
    EXPECT_THAT(findings[0].evidence, testing::Contains(HasSubstr(fault.evidence)));
    EXPECT_NEAR(findings[0].saving / us, fault.saving_us, fault.saving_us / 10);
  }
}

TEST(Advice, IdleTimeInTheWarmUpOrOutsideACaptureWindowIsNoFinding) {
  Recording recording;
  recording.use("initialise");
  recording.launch(-9000 * us, -9000 * us, 100 * us);
  recording.use("step");
  steps(recording, 0, {});
  recording.writer.add(WindowEdge{instant_at(1200 * us), process, false});
  recording.launch(8000 * us, 8000 * us, 100 * us);
  const auto advice = advice::advise(recording.profile(), {});
  EXPECT_EQ(to_nanoseconds(advice.steady.value().start), 100 * us);
  EXPECT_THAT(advice.findings, testing::IsEmpty());
}

TEST(Advice, TheLargestSavingComesFirst) {
  Recording recording;
  recording.use("k", 50);
  steps(recording, 1000 * us, [](auto) {});
  const auto findings = advice::advise(recording.profile(), {}).findings;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(std::pair(findings[0].rule, findings[1].rule),
            std::pair(faults[0].rule, faults[8].rule));
}

}  // namespace
}  // namespace warpmeter::test
