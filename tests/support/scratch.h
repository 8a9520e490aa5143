// Files for a test to work with.
#pragma once

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "base/file.h"

namespace warpmeter::test {

// A test with a folder of its own, which is removed afterwards.
class InScratch : public testing::Test {
 protected:
  InScratch();
  ~InScratch() override;

  [[nodiscard]] Path at(const Path& name) const { return folder_ / name; }
  // Makes the folders that it needs.
  Path write(const Path& name, std::string_view content) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string read(const Path& name) const;
  [[nodiscard]] std::set<std::string> listing() const;

  // Rows on lines of their own, with '|' between the columns.
  [[nodiscard]] std::string query(const std::string& sql,
                                  const Path& report = "report1.wmrep") const;

 private:
  Path folder_;
};

// A file in the build tree, found from the test's own, so that the tree can be moved.
Path built(const Path& name);
Path in_repository(const Path& name);
// Where the zoo's cubins are, if there was an nvcc to build them.
Path zoo_folder();

}  // namespace warpmeter::test
