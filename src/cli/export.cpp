// warpmeter export

#include "base/error.h"
#include "cli/commands.h"
#include "cmdline/inputs.h"
#include "exporters/exporters.h"
#include "terminal/notices.h"
#include "terminal/progress.h"

namespace warpmeter::cli {

using cmdline::Inputs;

namespace {

using Exporter = void (*)(const report::Profile&, NewFile&);

Exporter exporter_for(const Path& output) {
  const Path extension = output.extension();
  if (extension == ".pftrace" || extension == ".perfetto-trace") return exporters::write_perfetto;
  if (extension == ".json") return exporters::write_chrome;
  if (extension == ".sqlite") return exporters::write_nsys_sqlite;
  throw UsageError("specify --format, or end the output's name with .pftrace, .json or .sqlite");
}

}  // namespace

int export_command(const Words& arguments) {
  Exporter exporter = nullptr;
  std::string output;
  bool force = false;
  Options options("export FILE... --format perfetto|chrome|sqlite -o OUT",
                  "Writes a profile in another tool's format. " + Inputs::file_help() +
                      " Several files are merged.");
  options.choice<Exporter>("--format", exporter,
                           {{"perfetto", exporters::write_perfetto},
                            {"chrome", exporters::write_chrome},
                            {"sqlite", exporters::write_nsys_sqlite}},
                           "Perfetto's protobuf, Chrome's JSON, or nsys's SQLite tables. The "
                           "default follows from OUT's extension.");
  options.string("-o,--output", "OUT", output, "The file to write.");
  options.flag("-f,--force", force, "Overwrite an existing file.");
  const Inputs inputs(options);
  const Words files = options.parse(arguments, "report");
  if (output.empty()) throw UsageError("specify the output file with -o");
  if (exporter == nullptr) exporter = exporter_for(output);
  cmdline::check_not_an_input(files, output);

  NewFile out(output, force);
  const report::Profile profile = inputs.open(files);
  terminal::with_progress("writing " + output, [&] { exporter(profile, out); });
  out.publish();
  terminal::write_notices(Terminal::of(stderr), profile);
  return 0;
}

}  // namespace warpmeter::cli
