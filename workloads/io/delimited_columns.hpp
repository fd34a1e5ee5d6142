// The cells of delimited text, as columns of numbers or of categories.
#pragma once

#include "convoy/io/table_files.hpp"
#include "records.hpp"

namespace convoy::io {

bool is_missing(std::string_view cell);

/// How a table's rows are written.
struct Dialect {
  std::string path;
  char delimiter = ',';
  std::size_t width = 1;

  std::string at_line(std::int64_t line, std::string_view message) const;
  std::optional<double> parse(std::string_view cell) const;
  /// Refuses a record that is no row of this table.
  bool next(Records& records) const;
};

/// Reads the rows that `body` has yet to give, and counts them in `table`.
std::vector<TableColumn> read_columns(const Dialect& dialect, const Records& body,
                                      const std::vector<ColumnRequest>& requests, const Warn& warn,
                                      TableFile& table, Runtime* runtime);

}  // namespace convoy::io
