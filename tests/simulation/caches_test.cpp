// Runs access patterns whose traffic is known through the sampled cache simulation.

#include "simulation/caches.h"

#include <gtest/gtest.h>

#include "simulation/launches.h"

namespace warpmeter::test {
namespace {

using sass::Action;
using simulation::SiteTraffic;

constexpr std::uint32_t base = 0x7E00'0000;
constexpr std::uint32_t lines_per_mib = 8192;
constexpr double mib = 1 << 20;

class Caches : public testing::Test, public MadeUpLaunch {
 protected:
  // The SMs take turns, eight lines at a time.
  void sweep(std::uint32_t site, std::uint32_t mebibytes, unsigned sectors = 0b1111,
             unsigned bytes_per_sector = 32) {
    for (std::uint32_t line = 0; line < mebibytes * lines_per_mib; ++line)
      access(site, line / 8 % 132, base + line, sectors, bytes_per_sector);
  }

  SiteTraffic traffic_of(std::uint32_t site) { return simulate_caches(traced).at(site); }
};

TEST_F(Caches, AStreamLargerThanL2ComesFromDramAndHalfOfItCrossesThePartitions) {
  sweep(add_site(Action::load), 160);
  ASSERT_GT(period_bits(), sass::address_trace::first_period_bits);
  const SiteTraffic traffic = traffic_of(0);
  EXPECT_NEAR(traffic.dram_bytes_read / mib, 160, 1);
  EXPECT_EQ(traffic.l1_hits, 0);
  EXPECT_NEAR(traffic.remote_sectors / traffic.l2_sectors, 0.5, 0.02);
  EXPECT_NEAR(traffic.l2_misses / traffic.l2_lookups, 1, 0.02);
  EXPECT_NEAR(traffic.footprint / lines_per_mib, 160, 2);
}

TEST_F(Caches, DataThatFitsInL2IsThereFromTheStart) {
  sweep(add_site(Action::load), 8);
  const SiteTraffic traffic = traffic_of(0);
  EXPECT_EQ(traffic.dram_bytes_read, 0);
  EXPECT_EQ(traffic.l2_sectors, 8 * mib / 32);
}

TEST_F(Caches, AfterAFlushTheSameDataIsReadFromDramOnce) {
  traced.launch.l2_was_flushed = true;
  const std::uint32_t site = add_site(Action::load, true);
  sweep(site, 8);
  sweep(site, 8);
  EXPECT_EQ(traffic_of(0).dram_bytes_read, 8 * mib);
}

// Line 0 is sampled at every period, and so leaves none of the array's lines in the sample.
TEST_F(Caches, AfterAFlushEarlyMissesAreKnownThoughAHotLineThinsTheSampleLater) {
  traced.launch.l2_was_flushed = true;
  sweep(add_site(Action::load), 1);
  const std::uint32_t hot = add_site(Action::load);
  for (std::uint32_t request = 0; period_bits() < 17; ++request) access(hot, request % 132, 0);
  EXPECT_EQ(traffic_of(0).dram_bytes_read, mib);
}

TEST_F(Caches, AfterAFlushAScalarComesFromDramThoughItsLineIsNotSampled) {
  ASSERT_FALSE(sass::address_trace::is_sampled(1, sass::address_trace::first_period_bits));
  const std::uint32_t site = add_site(Action::load);
  access(site, 0, 1, 0b0001, 4);
  EXPECT_EQ(traffic_of(site).dram_bytes_read, 0);
  traced.launch.l2_was_flushed = true;
  EXPECT_EQ(traffic_of(site).dram_bytes_read, 64);
}

// Each site reads one line, and the one that is sampled stands for all 16.
TEST_F(Caches, NoSiteOfASmallLaunchReadsMuchMoreFromDramThanItAskedFor) {
  traced.launch.l2_was_flushed = true;
  for (std::uint32_t line = 0; line < 16; ++line) access(add_site(Action::load), 0, base + line);
  double total = 0;
  for (const SiteTraffic& traffic : simulate_caches(traced)) {
    EXPECT_LE(traffic.dram_bytes_read, 160);
    total += traffic.dram_bytes_read;
  }
  EXPECT_NEAR(total, 16 * 128, 0.1 * 16 * 128);
}

TEST_F(Caches, DramIsReadInPairsOfSectors) {
  sweep(add_site(Action::load), 100, 0b0001);
  EXPECT_NEAR(traffic_of(0).dram_bytes_read / mib, 50, 1);
}

TEST_F(Caches, OnlyASectorThatIsWrittenInPartIsFetched) {
  for (const unsigned bytes : {32, 4}) {
    traced.sites.clear();
    traced.trace.clear();
    sweep(add_site(Action::store), 100, 0b1111, bytes);
    const SiteTraffic traffic = traffic_of(0);
    EXPECT_NEAR(traffic.dram_bytes_written / mib, 100, 1);
    EXPECT_NEAR(traffic.dram_bytes_read / mib, bytes == 32 ? 0 : 100, 1);
  }
}

// ncu gave L2 a third of the sectors for such stores of a float3, and all of them for stores that
// were far apart.
TEST_F(Caches, StoresToTheSameSectorsMergeIfTheyComeTogether) {
  for (const auto& [distance, share] : {std::pair{1U, 1.0 / 3}, {20U, 1.0}}) {
    traced.sites.clear();
    traced.trace.clear();
    for (std::uint32_t field = 0; field < 3; ++field)
      traced.sites[add_site(Action::store)].instruction = 10 + field * distance;
    for (std::uint32_t line = 0; line < lines_per_mib; ++line) {
      for (std::uint32_t site = 0; site < 3; ++site)
        access(site, line % 132, base + line, 0b1111, 11);
    }
    double sectors = 0;
    for (const SiteTraffic& traffic : simulate_caches(traced)) sectors += traffic.l2_sectors;
    EXPECT_NEAR(sectors / (3 * mib / 32), share, 0.01);
  }
}

// ncu gave L2 nearly every sector of a copy that loads and stores one field after another, and of
// stores to structs of 32 bytes.
TEST_F(Caches, StoresDoNotMergeAcrossALoadOrIfTheyHaveTooManySectors) {
  for (const bool has_load : {true, false}) {
    traced.sites.clear();
    traced.trace.clear();
    for (const Action action :
         {Action::store, has_load ? Action::load : Action::store, Action::store}) {
      const std::uint32_t site = add_site(action);
      traced.sites[site].instruction = 10 + site;
    }
    for (std::uint32_t line = 0; line < lines_per_mib; ++line) {
      for (std::uint32_t site = 0; site < 3; ++site)
        access(site, line % 132, base + line, 0b1111, 4);
    }
    if (!has_load) {
      for (simulation::Site& site : traced.sites) site.count.requests /= 8;
    }
    EXPECT_EQ(traffic_of(2).l2_sectors, mib / 32) << has_load;
  }
}

// The rule is fitted to ncu's L1 throughput for kernels that read arrays of float3.
TEST_F(Caches, TwoLinesOfStructsShareAPassUnlessTheirSizeIsAPowerOfTwo) {
  for (const auto& [words, passes] : {std::pair{3U, 1.5}, {4U, 4.0}}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_site(Action::load);
    sweep(site, 3);
    AccessCount& count = traced.sites[site].count;
    count.requests /= words;
    count.bytes /= words;
    count.fewest = count.units / words;
    EXPECT_NEAR(traffic_of(0).l1_wavefronts / static_cast<double>(count.requests), passes, 0.01);
  }
}

// Each thread reads the eight words of a sector in a row. Probes put all the other threads'
// accesses between two of them, which are more lines than L1 or L2 holds.
TEST_F(Caches, AWarpsAccessesInOneBasicBlockAreTakenToComeTogether) {
  traced.launch.l2_was_flushed = true;
  for (int word = 0; word < 8; ++word) sweep(add_site(Action::load), 128, 0b0001, 4);
  double hits = 0;
  double dram_bytes = 0;
  for (const SiteTraffic& traffic : simulate_caches(traced)) {
    hits += traffic.l1_hits;
    dram_bytes += traffic.dram_bytes_read;
  }
  EXPECT_NEAR(hits / (8 * 128 * lines_per_mib), 7.0 / 8, 0.01);
  EXPECT_NEAR(dram_bytes / mib, 64, 2);
}

// Each SM's threads walk 256 rows of their own. By the end, its L1 has room for one sampled line.
TEST_F(Caches, L1KeepsItsHitsWhenThePeriodIsLong) {
  constexpr std::uint32_t rows = 132 * 256;
  constexpr std::uint32_t row_lines = 61;
  const std::uint32_t site = add_site(Action::load);
  for (std::uint32_t word = 0; word < row_lines * 32; ++word) {
    for (std::uint32_t row = 0; row < rows; ++row)
      access(site, row % 132, base + row * row_lines + word / 32, 1U << (word / 8 % 4), 4);
  }
  ASSERT_GE(period_bits(), 10);
  EXPECT_NEAR(traffic_of(0).l1_hits / static_cast<double>(traced.sites[0].count.units), 7.0 / 8,
              0.01);
}

TEST_F(Caches, DramsBytesAreDoubtfulOnlyIfTheDataNearlyFitsInL2) {
  for (const auto& [mebibytes, doubtful_share] : {std::pair{48U, 1.0}, {400U, 0.0}}) {
    traced.sites.clear();
    traced.trace.clear();
    sweep(add_site(Action::load), mebibytes);
    const SiteTraffic traffic = traffic_of(0);
    EXPECT_NEAR(traffic.doubtful_dram_bytes / traffic.dram_bytes_read, doubtful_share, 0.02);
  }
}

TEST_F(Caches, EachSmRereadsATableFromItsL1IfItFitsAndTheLoadDoesNotBypassIt) {
  for (const auto& [kib, bypasses, hit_rate] :
       {std::tuple{64U, false, 0.9}, {512U, false, 0.0}, {64U, true, 0.0}}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_site(Action::load, bypasses);
    for (std::uint32_t step = 0; step < 10 * kib * 8; ++step) {
      for (std::uint32_t sm = 0; sm < 4; ++sm) access(site, sm, base + step % (kib * 8));
    }
    EXPECT_NEAR(traffic_of(0).l1_hits / static_cast<double>(traced.sites[0].count.units), hit_rate,
                0.01)
        << kib;
  }
}

// Each SM reads 120 KiB twice. Twice as many blocks would have twice as much data of their own.
TEST_F(Caches, PrivateLinesAreLostSoonerIfTheProbesLoweredTheOccupancy) {
  traced.launch.traced_blocks_per_sm = traced.launch.blocks_per_sm / 2;
  for (const auto& [is_shared, hit_rate] : {std::pair{true, 0.5}, {false, 0.0}}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_site(Action::load);
    for (std::uint32_t step = 0; step < 2 * 960; ++step) {
      for (std::uint32_t sm = 0; sm < 8; ++sm)
        access(site, sm, base + (is_shared ? 0 : 1024 * sm) + step % 960);
    }
    EXPECT_NEAR(traffic_of(0).l1_hits / static_cast<double>(traced.sites[0].count.units), hit_rate,
                0.02);
  }
}

TEST_F(Caches, SharedMemoryTakesRoomFromL1) {
  traced.launch.shared_bytes = 26 * 1024;
  const std::uint32_t site = add_site(Action::load);
  for (std::uint32_t step = 0; step < 10 * 512; ++step) access(site, 0, base + step % 512);
  EXPECT_LT(traffic_of(0).l1_hits / static_cast<double>(traced.sites[0].count.units), 0.01);
}

// The answer must not depend on whether the sample happens to include the hot line.
TEST_F(Caches, AHotLineDoesNotDistortTheMisses) {
  std::uint32_t sampled = base - 16;
  while (!sass::address_trace::is_sampled(sampled, 4)) ++sampled;
  for (const std::uint32_t hot : {sampled, sampled ^ 1U}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_site(Action::load);
    for (std::uint32_t line = 0; line < lines_per_mib; ++line) {
      access(site, 0, base + line);
      for (int again = 0; again < 3; ++again) access(site, 0, hot);
    }
    EXPECT_NEAR(traffic_of(0).l2_sectors / (mib / 32), 1, 0.02);
  }
}

TEST_F(Caches, SectorsAtOnePositionInTheirLinesTakeAPassEach) {
  sweep(add_site(Action::load), 1);
  EXPECT_EQ(traffic_of(0).l1_wavefronts, lines_per_mib);
  traced.sites[0].sampled_sectors = traced.sites[0].sampled_passes = 100;
  EXPECT_EQ(traffic_of(0).l1_wavefronts, 4 * lines_per_mib);
}

TEST_F(Caches, ATableNearTheSizeOfL1LosesItsHitsGradually) {
  const std::uint32_t site = add_site(Action::load);
  constexpr std::uint32_t lines = 250 * 8;
  for (std::uint32_t step = 0; step < 50 * lines; ++step) access(site, 0, base + step % lines);
  EXPECT_NEAR(traffic_of(0).l1_hits / static_cast<double>(traced.sites[0].count.units), 0.6, 0.3);
}

TEST_F(Caches, AStoreHitsIfAnotherSectorOfItsLineIsInL1) {
  const std::uint32_t site = add_site(Action::store);
  for (std::uint32_t line = 0; line < lines_per_mib; ++line) {
    for (const unsigned sector : {1, 2, 4, 8}) access(site, 0, base + line, sector);
  }
  EXPECT_EQ(traffic_of(0).l1_hits, 3 * lines_per_mib);
  EXPECT_EQ(traffic_of(0).l2_sectors, 4 * lines_per_mib);
}

TEST_F(Caches, ReadsOfOneLineMergeWithinAGpcButNotAcrossGpcs) {
  for (const auto& [second_sm, copies] : {std::pair{1U, 1}, {2U, 2}}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_site(Action::load);
    for (std::uint32_t line = 0; line < lines_per_mib; ++line) {
      for (const std::uint32_t sm : {0U, second_sm}) access(site, sm, base + line);
    }
    EXPECT_EQ(traffic_of(0).l2_sectors, copies * mib / 32);
  }
}

// The smaller boxes have less than one sampled line each, and are so many that the period doubles.
TEST_F(Caches, BoxesOfAnySizeComeFromDramPastL1) {
  for (const std::uint32_t bytes : {512U, 3072U, 32768U}) {
    traced.sites.clear();
    traced.trace.clear();
    const std::uint32_t site = add_bulk_site(Action::load);
    for (std::uint32_t box = 0; box < (192U << 20U) / bytes; ++box)
      copy(site, box % 132, box, bytes);
    const SiteTraffic traffic = traffic_of(0);
    EXPECT_NEAR(traffic.dram_bytes_read / mib, 192, 6) << bytes;
    EXPECT_EQ(traffic.l2_requests, 192 * lines_per_mib) << bytes;
    EXPECT_EQ(traffic.l1_hits, 0);
    EXPECT_EQ(traffic.l1_wavefronts, 0);
  }
}

TEST_F(Caches, ABoxThatIsCopiedAgainIsInL2) {
  const std::uint32_t site = add_bulk_site(Action::load);
  for (std::uint32_t box = 0; box < 40 * 1024; ++box) {
    for (std::uint32_t again = 0; again < 4; ++again)
      copy(site, (box + 2 * again) % 128, box, 3072);
  }
  EXPECT_NEAR(traffic_of(0).dram_bytes_read / mib, 120, 4);
  EXPECT_NEAR(traffic_of(0).l2_sectors * 32 / mib, 480, 1);
}

TEST_F(Caches, StoredBoxesAreWrittenBackAndNotFetched) {
  const std::uint32_t site = add_bulk_site(Action::store);
  for (std::uint32_t box = 0; box < 8192; ++box) copy(site, box % 132, box, 16384);
  EXPECT_NEAR(traffic_of(0).dram_bytes_written / mib, 128, 2);
  EXPECT_EQ(traffic_of(0).dram_bytes_read, 0);
}

TEST_F(Caches, ABoxIsNoLargerThanSharedMemoryWhateverItsCountSays) {
  copy(add_bulk_site(Action::load), 0, 0, std::uint64_t{1} << 50U);
  EXPECT_LE(traffic_of(0).footprint, 256 * 8);
}

}  // namespace
}  // namespace warpmeter::test
