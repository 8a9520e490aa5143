// warpmeter view

#include "analysis/timeline/ranks.h"
#include "base/error.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "html/page.h"
#include "terminal/progress.h"

namespace warpmeter::cli {
namespace {

// Windows reaches WSL2's files under another name.
bool open_in_windows(const Path& page) {
  try {
    const std::string name = output_of({"wslpath", "-w", page}, {}, std::chrono::seconds(5));
    return contains(name, "\\") &&
           start_detached({"explorer.exe", std::string(trim(name, "\r\n"))});
  } catch (const SystemError&) {
    return false;
  }
}

// Without a display, xdg-open would start a browser for terminals.
bool open_in_browser(const Path& page) {
  if (const auto browser = get_nonempty_variable("BROWSER");
      browser && start_detached({*browser, page}))
    return true;
  if (get_nonempty_variable("WSL_DISTRO_NAME") && open_in_windows(page)) return true;
  return (get_nonempty_variable("DISPLAY") || get_nonempty_variable("WAYLAND_DISPLAY")) &&
         start_detached({"xdg-open", page});
}

Path name_after(Path file) {
  if (!file.has_filename()) file = file.parent_path();
  if (file.extension() == ".gz") file = file.stem();
  return file.stem().native() + ".html";
}

}  // namespace

int view_command(const Words& arguments) {
  std::string output;
  std::string baseline;
  bool force = false;
  bool stay_closed = false;
  cmdline::Options options(
      "view FILE... [-o OUT.html]",
      std::string("Writes the whole profile as one page that needs no network, and opens it where "
                  "there is a browser.") +
          cmdline::about_files +
          " Several are added together; two that are not ranks of one job are also compared.");
  options.text("-o,--output", "OUT.html", output,
               "The page to write. The default is named after the first file.");
  options.flag("-f,--force", force, "Replace a file of that name, even if it is no such page.");
  options.text("--baseline", "OLD", baseline, "Also compare with this run, as `diff` does.");
  options.flag("--no-open", stay_closed, "Do not start a browser.");
  const cmdline::Inputs inputs(options);
  const Words files = options.parse(arguments, "report");
  if (output.empty()) output = name_after(files.front());
  cmdline::refuse_to_replace(files, output);
  cmdline::refuse_to_replace({baseline}, output);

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

  const bool opened = !stay_closed && open_in_browser(std::filesystem::absolute(output));
  terminal::Terminal::of(stderr).line(
      sformat("Wrote {} ({}).{}", printable(shell_quote(output)),
              format_bytes(static_cast<double>(std::filesystem::file_size(output))),
              opened ? "" : " It opens in any browser, on any machine."));
  return 0;
}

}  // namespace warpmeter::cli
