#include "nvidia/cupti_search.h"
#include "nvidia/version.h"
#include "support/scratch.h"

namespace warpmeter::test {
namespace {

using testing::ElementsAre;

class CuptiSearch : public InScratch {
 protected:
  // Omits the bare file name that is left to the dynamic loader.
  std::vector<Path> found(int driver_version) {
    context.root = at("");
    std::vector<Path> paths = nvidia::find_cupti(context, driver_version);
    std::erase_if(paths, [](const Path& path) { return path.is_relative(); });
    return paths;
  }

  nvidia::CuptiSearchContext context;
};

TEST_F(CuptiSearch, TheProgramsOwnCopyComesFirst) {
  const Path toolkit = write("usr/local/cuda/extras/CUPTI/lib64/libcupti.so.13", "");
  const Path wheel =
      write("venv/lib/python3.12/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12", "");
  const Path loaded = write("app/libcupti.so.11.8", "");
  context.variables["VIRTUAL_ENV"] = at("venv");
  context.loaded = {loaded};
  EXPECT_THAT(found(13000), ElementsAre(loaded, wheel, toolkit));
}

TEST_F(CuptiSearch, AWheelIsFoundBesideTheLoadedRuntime) {
  const Path wheel = write("site/nvidia/cuda_cupti/lib/libcupti.so.12", "");
  context.loaded = {write("site/nvidia/cuda_runtime/lib/libcudart.so.12", "")};
  EXPECT_THAT(found(12080), ElementsAre(wheel));
}

TEST_F(CuptiSearch, TheDriversVersionComesBeforeOlderOnesAndNewerOnesLast) {
  const Path newer = write("usr/local/cuda/lib64/libcupti.so.13", "");
  const Path older = write("conda/lib/libcupti.so.11.8", "");
  const Path matching = write("usr/lib/x86_64-linux-gnu/libcupti.so.12", "");
  context.variables["CONDA_PREFIX"] = at("conda");
  EXPECT_THAT(found(12040), ElementsAre(matching, older, newer));
}

TEST_F(CuptiSearch, TheCurrentFolderIsNeverSearched) {
  write("libcupti.so.13", "");
  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(at(""));
  context.variables["LD_LIBRARY_PATH"] = ":.";
  context.root = at("");
  EXPECT_THAT(nvidia::find_cupti(context, 13000), ElementsAre("libcupti.so.13"));
  std::filesystem::current_path(before);
}

TEST(CuptiVersion, MapsToItsRelease) {
  EXPECT_EQ(nvidia::release_of_cupti(18), 11080);
  EXPECT_EQ(nvidia::release_of_cupti(26), 12080);
  EXPECT_EQ(nvidia::release_of_cupti(130001), 13000);
  EXPECT_EQ(nvidia::release_of_cupti(130200), 13020);
}

}  // namespace
}  // namespace warpmeter::test
