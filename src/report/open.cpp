#include "report/open.h"

#include "base/error.h"
#include "report/run_import.h"

namespace warpmeter::report {
namespace {

Database import_captures(const Path& path) {
  return RunImport(path, Database::temporary(sformat("a temporary copy of {}", path.native())))
      .finish();
}

Database open_sqlite(const File& file) {
  const std::string name = file.path();
  Database database = Database::open_to_read(file.path());
  if (database.number("PRAGMA application_id") != application_id) {
    throw Error("{} is an SQLite database, but not a warpmeter report", name);
  }
  // SQLite would read the missing end of the last page as zeros.
  if (file.size() % database.number("PRAGMA page_size") != 0) {
    throw Error("{} is damaged or cut short (it ends in the middle of a page)", name);
  }
  const std::int64_t version = database.number("PRAGMA user_version");
  if (version > format_version) {
    throw Error("{} is a report of format {}, and this warpmeter reads up to {}: upgrade it", name,
                version, format_version);
  }
  return database;
}

}  // namespace

Database open_report(const Path& path) {
  std::error_code missing;
  if (std::filesystem::is_directory(path, missing)) {
    if (captures_in(path).empty()) throw Error("{} is a folder with no captures", path.native());
    return import_captures(path);
  }
  const File file = File::open_to_read(path);
  if (has_sqlite_magic(file)) return open_sqlite(file);
  if (capture::has_capture_magic(file)) return import_captures(path);
  if (file.size() == 0) throw Error("{} is empty", path.native());
  throw Error("{} is neither a warpmeter report nor a capture", path.native());
}

}  // namespace warpmeter::report
