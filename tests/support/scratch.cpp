#include "support/scratch.h"

#include <fstream>
#include <sstream>

#include "base/environment.h"
#include "base/text.h"
#include "report/sqlite.h"

namespace warpmeter::test {

namespace fs = std::filesystem;

InScratch::InScratch()
    : folder_(
          fs::canonical(create_private_directory(fs::temp_directory_path() / "warpmeter-test-"))) {}

InScratch::~InScratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Path InScratch::write(const Path& name, std::string_view content) const {
  fs::create_directories(at(name).parent_path());
  std::ofstream(at(name), std::ios::binary) << content;
  return at(name);
}

std::string InScratch::read(const Path& name) const {
  std::ostringstream content;
  content << std::ifstream(at(name), std::ios::binary).rdbuf();
  return content.str();
}

std::set<std::string> InScratch::listing() const {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder_)) names.insert(entry.path().filename());
  return names;
}

std::string InScratch::query(const std::string& sql, const Path& report) const {
  const auto database = report::Database::open_to_read(at(report));
  std::vector<std::string> rows;
  for (report::Statement statement(database, sql); statement.step();) {
    std::vector<std::string> cells(statement.columns());
    for (int column = 0; std::string& cell : cells) cell = statement.text(column++);
    rows.push_back(join(cells, "|"));
  }
  return join(rows, "\n");
}

Path built(const Path& name) { return executable_path().parent_path().parent_path() / name; }

Path in_repository(const Path& name) { return Path(WARPMETER_REPOSITORY) / name; }

Path zoo_folder() { return WARPMETER_ZOO; }

}  // namespace warpmeter::test
