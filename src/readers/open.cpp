#include "readers/open.h"

#include "base/error.h"
#include "base/text.h"
#include "readers/chrome.h"
#include "readers/csv_import.h"
#include "readers/nsys.h"
#include "readers/nvprof_database.h"
#include "report/run_import.h"

namespace warpmeter::readers {
namespace {

using namespace std::string_view_literals;
using report::Database;
using report::ReportSource;

ReportSource import_captures(const Path& path) {
  return {
      report::RunImport(path, Database::temporary(sformat("a temporary copy of {}", path.native())))
          .finish()};
}

ReportSource open_sqlite(const File& file) {
  const std::string name = file.path();
  Database database = Database::open_to_read(file.path());
  // SQLite would read the missing end of the last page as zeros.
  if (file.size() % database.number("PRAGMA page_size") != 0) {
    throw Error("{} is damaged or cut short (it ends in the middle of a page)", name);
  }
  if (database.number("PRAGMA application_id") != report::application_id) {
    if (is_nsys_export(database)) return read_nsys_export(database);
    if (is_nvprof_database(database)) return read_nvprof_database(database);
    throw Error("{} is an SQLite database, but not a warpmeter report, nor nsys's or nvprof's",
                name);
  }
  const std::int64_t version = database.number("PRAGMA user_version");
  if (version > report::format_version) {
    throw Error("{} is a report of format {}, and this warpmeter reads up to {}: upgrade it", name,
                version, report::format_version);
  }
  return {std::move(database)};
}

// Throws, with what to do, if the file has a format that is recognised but cannot be read.
void reject_known_format(const Path& path, std::string_view start) {
  const std::string name = path;
  // The "./" keeps a name that starts with a dash from being parsed as an option.
  const std::string word = shell_quote(name.starts_with('-') ? "./" + name : name);
  if (start.starts_with("NVIDIA Tegra Profiler Report")) {
    throw Error("{} is in nsys's own format. Convert it with: nsys export --type sqlite {}", name,
                word);
  }
  if (start.starts_with("NVR\0"sv) || start.starts_with("NVP\0"sv)) {
    throw Error(
        "{} is in ncu's own format. Convert it with: ncu --import {} --csv --print-units base "
        ">ncu.csv",
        name, word);
  }
  if (path.extension() == ".qdstrm") {
    throw Error(
        "{} is a recording that nsys did not finish importing. Run `QdstrmImporter -i {}`, from "
        "the host folder of the same nsys, and then `nsys export --type sqlite` on its result",
        name, word);
  }
  if (start.starts_with("SQLite format 3"))
    throw Error("{} is a compressed database: decompress it with gunzip", name);
  if (start.starts_with("PK\3\4")) {
    throw Error("{} is a zip archive or a workbook: unpack it, or save its sheet as CSV", name);
  }
  if (start.starts_with("\x28\xB5\x2F\xFD") ||
      start.starts_with("\xFD"
                        "7zXZ") ||
      start.starts_with("BZh9")) {
    throw Error(
        "{} is compressed with zstd, xz or bzip2: decompress it. Only gzip is read directly", name);
  }
  if (start.starts_with("<?xml") || (start.starts_with('<') && path.extension() == ".nvvp")) {
    throw Error(
        "{} is XML. Visual Profiler saves a session as XML, with settings but no events. Use the "
        "database that it refers to, or one from `nvprof -o`",
        name);
  }
}

// A program's own output above a table may begin with a bracket too: "[INFO]", "[0] ready".
bool begins_as_json(std::string_view start) {
  std::string first;
  for (const char letter : start) {
    if (!contains(" \t\r\n", {&letter, 1})) first += letter;
    if (first.size() == 2) break;
  }
  return first == "{\"" || first == "[{" || first == "[]" || first == "{}" || first == "{" ||
         first == "[";
}

ReportSource open_text(const Path& path) {
  Input input(path);
  const std::string_view start = input.next();
  if (trim(start, " \t\r\n").empty() && start.size() < 1024)
    throw Error("{} is empty", path.native());
  reject_known_format(path, start);
  const bool maybe_table = contains(start, "\n==PROF==") || contains(start, "== Profiling result");
  if (begins_as_json(start) && !maybe_table) return read_chrome_trace(path);
  if (!contains(start.substr(0, 1024), "\0"sv)) {
    if (auto report = read_csv(path)) return std::move(*report);
  }
  if (contains(start, "==PROF==") || contains(start, "==ERROR==") ||
      contains(start, "== NVPROF is")) {
    throw Error(
        "{} is ncu's or nvprof's output, but has no CSV table. If the tool worked, add --csv; if "
        "not, `warpmeter doctor --explain` on this file says why",
        path.native());
  }
  throw Error(
      "{} is none of the files that warpmeter reads: a report or capture, an nsys export, an "
      "nvprof database, a Chrome trace, or nvprof's or ncu's CSV",
      path.native());
}

}  // namespace

ReportSource open_file(const Path& path) {
  std::error_code missing;
  if (std::filesystem::is_directory(path, missing)) {
    if (report::captures_in(path).empty())
      throw Error("{} is a folder with no captures", path.native());
    return import_captures(path);
  }
  const File file = File::open_to_read(path);
  if (report::has_sqlite_magic(file)) return open_sqlite(file);
  if (capture::has_capture_magic(file)) return import_captures(path);
  return open_text(path);
}

}  // namespace warpmeter::readers
