// Checks that the manual lists everything that the code's tables define.

#include "analysis/advice/finding.h"
#include "base/format.h"
#include "doctor/causes.h"
#include "report/schema.h"
#include "support/scratch.h"
#include "tables/reports.h"

namespace warpmeter::test {
namespace {

class Manual : public InScratch {
 protected:
  static void expect_named(std::string_view text, std::string_view name) {
    EXPECT_NE(text.find(sformat("`{}`", name)), std::string::npos) << name << " is not in:\n"
                                                                   << text.substr(0, 60);
  }
};

TEST_F(Manual, ListsEveryTableAndColumn) {
  const std::string page = read(in_repository("docs/report-format.md"));
  for_each_record_type([&]<class Row>(std::type_identity<Row>) {
    const std::size_t start = page.find(sformat("\n| `{}` |", Row::table));
    ASSERT_NE(start, std::string::npos) << Row::table;
    std::string text = page.substr(start, page.find('\n', start + 1) - start);
    if (IsGpuWork<Row>) text += page.substr(page.find("### GPU work"));
    for (const report::Column& column : report::columns_of<Row>()) expect_named(text, column.name);
  });
}

TEST_F(Manual, ListsEveryReportRuleAndCause) {
  const std::string advice = read(in_repository("docs/advice.md"));
  for (const std::string_view rule : advice::rule_ids) expect_named(advice, rule);
  const std::string reports = read(in_repository("docs/reports.md"));
  for (const tables::Report& report : tables::all_reports()) expect_named(reports, report.name);
  const std::string warnings =
      read(in_repository("docs/warnings.md")) + read(in_repository("docs/troubleshooting.md"));
  for (const doctor::Cause& cause : doctor::all_causes()) expect_named(warnings, cause.id);
}

}  // namespace
}  // namespace warpmeter::test
