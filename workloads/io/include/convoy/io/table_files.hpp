// Reading tables. Errors are InputErrors that name the file and the line.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "convoy/io/matrix_files.hpp"

namespace convoy::io {

struct ColumnRequest {
  std::int32_t column;
  enum class Kind : std::uint8_t { automatic, numbers, text } kind = Kind::automatic;
  bool is_precise = false;  // In doubles.
};

/// NaN is a missing value.
struct TableColumn {
  std::vector<float> values;
  std::vector<double> precise;  // Instead, where it was asked for.
  /// If it is sparse, the rows of its values. The others are zero.
  std::optional<std::vector<std::int32_t>> rows = {};
  /// If it is text: its distinct cells, sorted, of which the values are the numbers.
  std::optional<std::vector<std::string>> texts = {};
};

struct TableOptions {
  std::optional<bool> has_header = {};
  /// Where that is not given, a first row that has all of these is a header.
  std::vector<std::string> expected_names = {};
  /// And so is none if it stays unclear, rather than an error.
  bool may_assume_no_header = false;
};

class TableFile {
 public:
  /// CSV, TSV, LIBSVM or .npy, gzipped or not. The format is told from the content. A runtime
  /// must outlive `read`.
  static std::unique_ptr<TableFile> open(const std::string& path, const Warn& warn,
                                         const TableOptions& options = {},
                                         Runtime* runtime = nullptr);
  virtual ~TableFile() = default;

  /// Each column at most once. This also counts the rows.
  virtual std::vector<TableColumn> read(const std::vector<ColumnRequest>& requests) = 0;

  /// Without a header, the columns' numbers from 1; in LIBSVM, their indices as written.
  std::vector<std::string> names;
  bool has_header = false;
  std::int32_t rows = 0;
  /// LIBSVM alone has these: each row's first field, cut at its commas.
  std::optional<std::vector<std::vector<double>>> labels;
};

/// A header, and then `fill(row, values)` for each row. A name that a spreadsheet would take for a
/// formula starts with an apostrophe. For .npy and .mtx, which have no header, see `write_rows`.
void write_table(const std::string& path, const std::vector<std::string>& names, std::int32_t rows,
                 const std::function<void(std::int32_t, std::span<double>)>& fill);

}  // namespace convoy::io
