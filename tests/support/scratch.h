// A scratch folder for each test, and paths into the build tree and the repository.
#pragma once

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "base/file.h"

namespace warpmeter::test {

// A fixture with a private temporary folder, which is removed after the test.
class InScratch : public testing::Test {
 protected:
  InScratch();
  ~InScratch() override;

  [[nodiscard]] Path at(const Path& name) const { return folder_ / name; }
  // Writes a file, creating its parent folders.
  Path write(const Path& name, std::string_view content) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string read(const Path& name) const;
  [[nodiscard]] std::set<std::string> listing() const;

  // Runs SQL on a report. Returns one line for each row, with '|' between the columns.
  [[nodiscard]] std::string query(const std::string& sql,
                                  const Path& report = "report1.wmrep") const;

 private:
  Path folder_;
};

// Returns a path in the build tree, found from the test executable so that the tree can be moved.
Path built(const Path& name);
Path in_repository(const Path& name);
// Returns the folder of the zoo's cubins, which exist only if nvcc was available.
Path zoo_folder();

}  // namespace warpmeter::test
