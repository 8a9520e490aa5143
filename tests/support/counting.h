// A fixture that runs the zoo's kernels under --metrics on the fake driver, with commands such as
// `launcher "$CUBIN" $A $B`.
#pragma once

#include "base/format.h"
#include "support/command.h"

namespace warpmeter::test {

class Counting : public WithFakes {
 protected:
  void SetUp() override {
    variables["CUBIN"] = zoo_folder() / "sm_90a.cubin";
    if (!std::filesystem::exists(variables["CUBIN"])) GTEST_SKIP() << "The zoo was not built.";
    variables["XDG_CACHE_HOME"] = at("cache");
    variables["A"] = "_Z5triad6Arrays";
    variables["B"] = "_Z7stencil6Arrays";
    variables["SPIN"] = "_Z13spin_for_flagPVf";
    variables["RAISE"] = "_Z10raise_flagPVf";
    // The fake driver runs no device code, so the self-test fails. That creates the file that
    // caches its result, which is then overwritten with a pass.
    ASSERT_EQ(shell("warpmeter metrics --self-test").status, 1);
    shell("echo passed | tee cache/warpmeter/*");
  }

  CommandResult count(const std::string& options, const std::string& steps) {
    CommandResult run = shell(sformat("warpmeter run {} launcher \"$CUBIN\" {}", options, steps));
    EXPECT_EQ(run.status, 0) << run.err;
    return run;
  }

  std::string values() { return stats("kernel_metrics", {"Value", "Source"}); }

  // Returns the kernel name, grid width and problem of each selected launch.
  std::string selected_launches() {
    return query(
        "SELECT value, grid_x, problem FROM counted_launches JOIN shapes ON shapes.id = shape "
        "JOIN strings ON strings.id = base_name ORDER BY time");
  }
};

}  // namespace warpmeter::test
