#include "report/sqlite.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace warpmeter::report {
namespace {

// SQLite gives names such as ":memory:" and "file:x" meanings of their own.
std::string literally(const Path& path) { return std::filesystem::absolute(path); }

constexpr const char* without_journal = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF";

}  // namespace

Database::Database(const std::string& file, int flags, std::string name)
    : handle_(nullptr, sqlite3_close_v2), name_(std::move(name)) {
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(file.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, "unix-none");
  handle_.reset(handle);
  check(result);
}

Database Database::open_to_read(const Path& path) {
  Database database(literally(path), SQLITE_OPEN_READONLY, path);
  sqlite3_db_config(database.handle_.get(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  database.execute("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
  return database;
}

Database Database::create(const Path& path, std::string name) {
  Database database(literally(path), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, std::move(name));
  database.execute(without_journal);
  return database;
}

Database Database::temporary(std::string name) {
  Database database("", SQLITE_OPEN_READWRITE, std::move(name));
  // It touches the disk, which may be the reason that it is needed, only past this many KiB.
  database.execute("PRAGMA cache_size = -131072");
  database.execute(without_journal);
  return database;
}

void Database::check(int result) const {
  if (result == SQLITE_OK) return;
  const int code = sqlite3_system_errno(handle_.get());
  if (result == SQLITE_FULL) throw SystemError("cannot write", name_, ENOSPC);
  if ((result == SQLITE_IOERR || result == SQLITE_CANTOPEN) && code != 0) {
    throw SystemError("cannot use", name_, code);
  }
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
    throw Error("{} is damaged or cut short ({})", name_, sqlite3_errmsg(handle_.get()));
  }
  throw Error("{}: {}", name_, sqlite3_errmsg(handle_.get()));
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::number(const std::string& sql) const {
  Statement statement(*this, sql);
  return statement.step() ? statement.number(0).value_or(0) : 0;
}

Statement::Statement(const Database& database, const std::string& sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.handle_.get(), sql.c_str(), -1, &handle, nullptr));
  handle_.reset(handle);
}

void Statement::bind(int index, std::optional<std::int64_t> number) {
  database_.check(number ? sqlite3_bind_int64(handle_.get(), index + 1, *number)
                         : sqlite3_bind_null(handle_.get(), index + 1));
}

void Statement::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(handle_.get(), index + 1, text.empty() ? "" : text.data(),
                                      text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

bool Statement::step() {
  if (sqlite3_step(handle_.get()) == SQLITE_ROW) return true;
  database_.check(sqlite3_reset(handle_.get()));
  return false;
}

int Statement::columns() const { return sqlite3_column_count(handle_.get()); }

std::optional<std::int64_t> Statement::number(int column) const {
  sqlite3_value* value = sqlite3_column_value(handle_.get(), column);
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER) return sqlite3_value_int64(value);
  if (type == SQLITE_NULL) return std::nullopt;
  throw Error("{} is damaged: its column {} holds something other than a whole number",
              database_.name(), sqlite3_column_name(handle_.get(), column));
}

std::string_view Statement::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  if (text == nullptr) return {};
  return {text, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

bool has_sqlite_magic(const File& file) {
  constexpr std::array magic = std::to_array("SQLite format 3");
  std::array<std::byte, magic.size()> start{};
  return std::ranges::equal(file.read_at(0, start), std::as_bytes(std::span(magic)));
}

}  // namespace warpmeter::report
