// Every link in the manual leads to a file, and to a heading if it names one.

#include <regex>
#include <set>

#include "base/subprocess.h"
#include "base/text.h"
#include "support/scratch.h"

namespace warpmeter::test {
namespace {

// Returns a page's anchors, made from its headings as GitHub makes them.
std::set<std::string> anchors_of(const std::string& page) {
  std::set<std::string> anchors;
  for (const std::string_view line : split(page, '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const unsigned char letter : trim(line, "# ")) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0 || letter == '_')
        anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

class Links : public InScratch {
 protected:
  void expect_valid_links(const Path& page) {
    const std::string text = read(page);
    const std::regex link(R"(\]\(([^)#: ]*)(#([^)]*))?\))");
    for (std::sregex_iterator match(text.begin(), text.end(), link), end; match != end; ++match) {
      const Path target = match->length(1) > 0 ? page.parent_path() / match->str(1) : page;
      EXPECT_TRUE(std::filesystem::exists(target)) << page << ": " << match->str();
      if (match->length(3) == 0) continue;
      EXPECT_TRUE(anchors_of(read(target)).contains(match->str(3))) << page << ": " << match->str();
    }
  }

  void expect_valid_manual(const Path& folder) {
    for (const char* pattern : {"*.md", "docs/*.md"}) {
      const std::vector<Path> pages = find_paths(folder, pattern);
      ASSERT_FALSE(pages.empty());
      for (const Path& page : pages) expect_valid_links(page);
    }
  }
};

TEST_F(Links, AllLeadSomewhere) { expect_valid_manual(in_repository(".")); }

TEST_F(Links, AllLeadSomewhereWhenInstalled) {
  const std::string log = output_of(
      {"cmake", "--install", built(""), "--prefix", at("prefix"), "--component", "manual"}, {},
      std::chrono::seconds(60));
  SCOPED_TRACE(log);
  expect_valid_manual(at("prefix/share/doc/warpmeter"));
}

TEST_F(Links, TheReadmeListsEveryPage) {
  const std::string readme = read(in_repository("README.md"));
  for (const Path& page : find_paths(in_repository("docs"), "*.md"))
    EXPECT_TRUE(contains(readme, "(docs/" + page.filename().native() + ")")) << page;
}

}  // namespace
}  // namespace warpmeter::test
