// Tests what scripts/setup-cuda asks conda for, with fakes of nvidia-smi, nvcc and micromamba.

#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SetupCuda : public WithFakes {
 protected:
  SetupCuda() {
    write("bin/nvidia-smi",
          "#!/bin/sh\nif [ $# = 0 ]; then echo \"| $BANNER |\"; else echo $GPU; fi\n");
    write("bin/micromamba", "#!/bin/sh\necho \"$*\" >>\"$LOG\"; mkdir -p \"$4\"\n");
    write("toolkit/bin/nvcc",
          "#!/bin/sh\ncase $1 in --version) echo release 13.0,;; -arch=sm_61) exit 1;; esac\n");
    for (const char* header : {"cupti_activity.h", "nvml.h", "nvtx3/nvToolsExt.h"})
      write(Path("toolkit/include") / header, "");
    write("toolkit/include/cuda.h", "#define CUDA_VERSION 13000\n");
    variables["PATH"] = at("bin").native() + ":" + variables["PATH"];
    variables["CUDA_HOME"] = at("toolkit");
    variables["LOG"] = at("log");
    variables["SCRIPTS"] = in_repository("scripts");
  }

  std::string fetched_for(const std::string& banner, const std::string& gpu) {
    variables["BANNER"] = banner;
    variables["GPU"] = gpu;
    const CommandResult result = shell(
        "rm -rf build; : >log; chmod +x bin/* toolkit/bin/*; cp -r \"$SCRIPTS\" . && "
        "scripts/setup-cuda --demo");
    EXPECT_EQ(result.status, 0) << result.err;
    return read(at("log"));
  }
};

TEST_F(SetupCuda, AToolkitThatSuitsTheMachineIsUsed) {
  EXPECT_EQ(fetched_for("CUDA Version: 13.0", "9.0"), "");
}

TEST_F(SetupCuda, AnNvccIsFetchedForAnOlderDriverOrGpu) {
  EXPECT_THAT(fetched_for("CUDA Version: 12.4", "8.6"), HasSubstr("cuda-version<=12.4"));
  EXPECT_THAT(fetched_for("CUDA Version: 13.0", "6.1"), HasSubstr("cuda-version<=12.9"));
}

TEST_F(SetupCuda, AnNvccThatCannotBeFetchedDoesNotStopTheBuild) {
  write("bin/micromamba", "#!/bin/sh\necho tried >>\"$LOG\"; exit 1\n");
  EXPECT_EQ(fetched_for("CUDA Version: 12.2", "8.6"), "tried\n");
}

TEST_F(SetupCuda, Driver610IsRecognised) {
  write("toolkit/bin/nvcc", "#!/bin/sh\n[ $1 = --version ] && echo release 12.0,\n");
  EXPECT_THAT(fetched_for("CUDA UMD Version: 13.3", "12.0"), HasSubstr("cuda-version<=13.3"));
}

TEST_F(SetupCuda, HeadersBefore11Point8AreReplaced) {
  write("toolkit/include/cuda.h", "#define CUDA_VERSION 11050\n");
  const std::string fetched = fetched_for("CUDA Version: 11.4", "");
  EXPECT_THAT(fetched, HasSubstr("cuda-cupti-dev"));
  EXPECT_THAT(fetched, Not(HasSubstr("nvcc"))) << "conda-forge has none for that driver.";
}

}  // namespace
}  // namespace warpmeter::test
