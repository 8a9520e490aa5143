// SQLite's handles, owned. Every failure is an Error that names the file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace warpmeter::report {

class Database {
 public:
  // For a file that anyone may have written: it is not changed, and its schema is not trusted.
  static Database open_to_read(const Path& path);
  // A file that is discarded if writing it fails, and so needs no journal.
  static Database create(const Path& path, std::string name);
  // Private to this process, and gone when closed.
  static Database temporary(std::string name);

  void execute(const std::string& sql) const;
  // The first column of the first row.
  [[nodiscard]] std::int64_t number(const std::string& sql) const;
  // From now on, statements can do nothing but read this database.
  void allow_queries_only() const;
  // Lets go of its memory, if need be by writing it out, so that hundreds can be open at once.
  void shrink() const;
  // What messages call it.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  friend class Statement;

  Database(const std::string& file, int flags, std::string name);
  void check(int result) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::string name_;
};

// Must not outlive its database, or see it moved. Parameters and columns count from 0.
class Statement {
 public:
  Statement(const Database& database, const std::string& sql);

  void bind(int index, std::optional<std::int64_t> number);
  void bind_real(int index, std::optional<double> number);
  // The text must stay until the statement has run.
  void bind(int index, std::string_view text);

  // False after the last row, when the statement is ready to run again.
  bool step();

  [[nodiscard]] int columns() const;
  // Inline, because returning an optional from a call costs as much as SQLite's own work.
  [[nodiscard]] std::optional<std::int64_t> number(int column) const {
    std::int64_t value = 0;
    return read_number(column, value) ? std::optional(value) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> real(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

  // For a query whose columns are not known beforehand.
  enum class Type : std::uint8_t { null, integer, real, text };
  [[nodiscard]] Type type(int column) const;
  [[nodiscard]] std::string_view column_name(int column) const;

 private:
  bool read_number(int column, std::int64_t& into) const;

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

// Selects `columns` in order, with NULL for those that the table lacks. None if there is no table.
// Only plain tables and stored columns are read: the others could run any SQL, for ever.
std::optional<std::string> select_sql(const Database& database, std::string_view table,
                                      std::span<const std::string_view> columns);

bool has_sqlite_magic(const File& file);

}  // namespace warpmeter::report
