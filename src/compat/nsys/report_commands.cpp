// warpmeter nsys stats, analyze and export

#include "compat/nsys/report_commands.h"
#include "base/error.h"
#include "base/text.h"
#include "cmdline/inputs.h"
#include "compat/emulation.h"
#include "compat/nsys/flags.h"
#include "compat/nsys/layout.h"
#include "compat/nsys/reports.h"
#include "exporters/exporters.h"
#include "readers/open.h"
#include "terminal/notices.h"
#include "terminal/progress.h"

namespace warpmeter::compat::nsys {
namespace {

// A script may still call it .qdrep, or give no extension.
Path input_of(const CommandLine& line) {
  if (line.operands.size() != 1) throw UsageError("name one report");
  Path given = line.operands.front();
  std::error_code absent;
  for (const Path& path : {given, Path(given).replace_extension(extension)}) {
    if (std::filesystem::exists(path, absent)) return path;
  }
  return given;
}

// A list pairs off with the reports. A blank, or its end, repeats the item before.
std::string item_for(const Words& list, std::size_t index) {
  for (std::size_t at = std::min(index + 1, list.size()); at > 0; --at) {
    if (!list[at - 1].empty()) return list[at - 1];
  }
  return "";
}

// One run of `stats` or `analyze`.
class NsysTables {
 public:
  NsysTables(const CommandLine& line, std::vector<Asked> asked)
      : line_(line),
        asked_(std::move(asked)),
        unit_(TimeUnit::named(line.value("--timeunit", "ns"))),
        input_(input_of(line)) {
    for (std::size_t at = 0; at < asked_.size(); ++at) {
      const std::string output = item_for(line.items("--output"), at);
      if (output.starts_with('@'))
        throw UsageError("--output does not run commands; pipe `--quiet --format csv` instead");
      const bool to_file = !output.empty() && output != "-";
      std::string format = item_for(line.items("--format"), at);
      if (format.empty() || format == ".") format = to_file ? "csv" : "column";
      Target& target = targets_.emplace_back(Target{&layout_named(format)});
      if (!to_file) continue;
      Words parts{output == "." ? Path(input_).replace_extension().native() : output,
                  asked_[at].name};
      parts.insert(parts.end(), asked_[at].arguments.begin(), asked_[at].arguments.end());
      target.file = sformat("{}.{}", join(parts, "_"), target.layout->extension);
    }
  }

  void write(report::Profile& profile) const {
    Tables tables(profile);
    for (std::size_t at = 0; at < asked_.size(); ++at) {
      const Asked& asked = asked_[at];
      const Target& target = targets_[at];
      say(sformat("Processing [{}] with [{}]{}... ", input_.native(), asked.name,
                  target.file.empty() ? "" : sformat(" to [{}]", target.file)));
      if (asked.topic == nullptr) {
        skip(sformat("warpmeter does not make {}.", asked.name));
      } else {
        write(asked, target, unit_.convert(tables.make(asked)));
      }
    }
  }

  [[nodiscard]] const Path& input() const { return input_; }

 private:
  struct Target {
    const Layout* layout = nullptr;
    std::string file;  // empty for standard output
  };

  void say(const std::string& text) const {
    if (!line_.has("--quiet")) out_.line(printable(text));
  }

  void skip(const std::string& reason) const {
    out_.finish();
    terminal::Terminal::of(stderr).line("SKIPPED: " + printable(reason));
    say("");
  }

  void write(const Asked& asked, const Target& target, const analysis::Table& table) const {
    const Topic& topic = *asked.topic;
    const bool is_rule = !topic.query.empty();
    if (table.rows == 0 && !is_rule)
      return skip(sformat("{} does not contain {}.", input_.native(), topic.remark));
    if (!target.file.empty()) return write_file(target, table);
    if (target.layout->has_title) {
      out_.line(sformat("\n ** {} ({}):\n", topic.title, asked.name));
      if (is_rule)
        out_.line(
            sformat("{}\n", table.rows > 0 ? topic.remark : "There were no problems detected."));
    }
    if (table.rows == 0) return;
    target.layout->write(out_, table);
    out_.line();
  }

  void write_file(const Target& target, const analysis::Table& table) const {
    if (std::error_code absent;
        !line_.is_on("--force-overwrite") && std::filesystem::exists(target.file, absent))
      return skip(sformat("output file {} exists.", target.file));
    cmdline::refuse_to_replace({input_}, target.file);
    const LogFile file(target.file);
    target.layout->write(file.out(), table);
    file.out().finish();
    say("");
  }

  const CommandLine& line_;
  const terminal::Terminal out_ = terminal::Terminal::of(stdout);
  std::vector<Asked> asked_;
  std::vector<Target> targets_;
  TimeUnit unit_;
  Path input_;
};

// nsys leaves an export beside each report that it reads, and scripts go on to query that. For a
// report of nsys's own, it is all that we can read.
Path readable_with_export(const CommandLine& line, const Path& input) {
  if (input.extension() != extension && !line.has("--sqlite")) return input;
  const Path sqlite = line.value("--sqlite", Path(input).replace_extension(".sqlite").native());
  std::error_code absent;
  const bool exported = std::filesystem::exists(sqlite, absent);
  const bool stale = exported && std::filesystem::last_write_time(sqlite, absent) <
                                     std::filesystem::last_write_time(input, absent);
  const bool again = line.is_on("--force-export");
  if (exported && !again) {
    if (!stale) return report::has_sqlite_magic(File::open_to_read(input)) ? input : sqlite;
    terminal::print_message(
        sformat("{} is older than its report; --force-export=true replaces it.", sqlite.native()),
        terminal::Style::warning);
    return input;
  }
  cmdline::refuse_to_replace({input}, sqlite);
  const report::Profile profile(readers::open_file(input));
  if (!line.has("--quiet")) {
    terminal::Terminal::of(stdout).line(
        printable(sformat("Generating SQLite file {} from {}", sqlite.native(), input.native())));
  }
  try {
    export_nsys_sqlite(profile, sqlite, again);
  } catch (const SystemError& error) {
    terminal::print_message(error.what(), terminal::Style::warning);  // the tables do not need it
  }
  return input;
}

int print_topics(const CommandLine& line, std::span<const Topic> topics, std::string_view flag) {
  if (line.has("--help-rules")) {
    for (const Topic& topic : topics)
      terminal::Terminal::of(stdout).line(sformat("  {} -- {}", topic.name, topic.title));
    return 0;
  }
  const NsysTables tables(line, find_topics(topics, line.items(flag)));
  cmdline::Options options("", "");
  const cmdline::Inputs inputs(options);
  options.parse_alone(line.own_options);
  line.write_notes();
  report::Profile profile = inputs.open({readable_with_export(line, tables.input())});
  tables.write(profile);
  terminal::Terminal::of(stdout).finish();
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace

void export_nsys_sqlite(const report::Profile& profile, const Path& output, bool replace) {
  NewFile file(output, replace);
  terminal::with_progress("writing " + output.native(),
                          [&] { exporters::write_nsys_sqlite(profile, file); });
  file.publish();
}

void write_nsys_stats(report::Profile& profile, const Path& report) {
  const CommandLine line = read_stats({"--", report});
  NsysTables(line, find_topics(all_reports(), {})).write(profile);
}

int nsys_stats(const Words& arguments) {
  return print_topics(read_stats(arguments), all_reports(), "--report");
}

int nsys_analyze(const Words& arguments) {
  return print_topics(read_analyze(arguments), all_rules(), "--rule");
}

int nsys_export(const Words& arguments) {
  const CommandLine line = read_export(arguments);
  if (line.value("--type", "sqlite") != "sqlite")
    throw UsageError("--type can only be sqlite; `warpmeter export` also writes traces");
  const Path input = input_of(line);
  const Path output = line.value("--output", Path(input).replace_extension(".sqlite").native());
  cmdline::refuse_to_replace({input}, output);
  line.write_notes();
  const report::Profile profile(readers::open_file(input));
  export_nsys_sqlite(profile, output, line.is_on("--force-overwrite"));
  terminal::write_notices(terminal::Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::compat::nsys
