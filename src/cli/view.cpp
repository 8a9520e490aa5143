// warpmeter view

#include "analysis/timeline/ranks.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "html/browser.h"
#include "html/page.h"
#include "terminal/progress.h"

namespace warpmeter::cli {

using cmdline::Inputs;

namespace {

Path default_page_name(Path input) {
  if (!input.has_filename()) input = input.parent_path();
  if (input.extension() == ".gz") input = input.stem();
  return input.stem().native() + ".html";
}

}  // namespace

int view_command(const Words& arguments) {
  std::string output;
  std::string baseline;
  bool force = false;
  bool no_open = false;
  Options options("view FILE... [-o OUT.html]",
                  "Writes the whole profile as one self-contained HTML page, and opens it if there "
                  "is a browser. " +
                      Inputs::file_help() +
                      " Several files are merged. Two files that are not ranks of one job are also "
                      "compared.");
  options.string("-o,--output", "OUT.html", output,
                 "The page to write. By default it is named after the first file.");
  options.flag("-f,--force", force, "Overwrite an existing file, even if `view` did not write it.");
  options.string("--baseline", "OLD", baseline, "Also compare with this run, as `diff` does.");
  options.flag("--no-open", no_open, "Do not start a browser.");
  const Inputs inputs(options);
  const Words files = options.parse(arguments, "report");
  if (output.empty()) output = default_page_name(files.front());
  cmdline::check_not_an_input(files, output);
  cmdline::check_not_an_input({baseline}, output);

  NewFile out(output, force || html::is_page(output));
  const report::Profile profile = inputs.open(files);
  std::optional<html::Comparison> comparison;
  if (!baseline.empty()) {
    comparison = {baseline, join(files, " "), analysis::compare(inputs.open({baseline}), profile)};
  } else if (files.size() == 2 && !analysis::has_ranks(profile)) {
    comparison = {files[0], files[1],
                  analysis::compare(inputs.open({files[0]}), inputs.open({files[1]}))};
  }
  terminal::with_progress("writing " + output, [&] { html::write_page(profile, comparison, out); });
  out.publish();

  const bool opened = !no_open && html::open_in_browser(std::filesystem::absolute(output));
  Terminal::of(stderr).line(
      sformat("Wrote {} ({}).{}", printable(shell_quote(output)),
              format_bytes(static_cast<double>(std::filesystem::file_size(output))),
              opened ? "" : " It opens in any browser, on any machine."));
  return 0;
}

}  // namespace warpmeter::cli
