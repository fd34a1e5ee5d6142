// Reading and writing tables on several ranks, each its own rows.
//
// All ranks make each call. Results and messages are those of table_files.hpp; as in
// `Runtime::together`, one rank throws an error and the others a RankError. Rank 0 is warned.
#pragma once

#include "convoy/io/table_files.hpp"

namespace convoy::io {

/// A run of a table's rows, which may be empty; the ranks' runs are in order. `rows`, `labels`,
/// `place_of` and the columns' values are about that run. The names, and each column's type, texts
/// and precision, are those of the whole table, so all ranks call `read` with the same requests.
class TablePart : public TableFile {
 public:
  static std::unique_ptr<TablePart> open(Runtime& runtime, const std::string& path,
                                         const Warn& warn, const TableOptions& options = {});
  /// As `TableFile::of_columns`. Each rank gives its own rows, in columns of the same types.
  static std::unique_ptr<TablePart> of_columns(Runtime& runtime, const std::string& name,
                                               std::vector<std::string> names,
                                               std::vector<TableColumn> columns,
                                               const TableOptions& options = {});

  std::string place_of(std::int32_t row) const override;

  /// Like `rows`, these are known after `read`.
  std::int32_t first_row = 0;
  std::int32_t whole_rows = 0;
  /// Where these columns are read as text, a rank gets only the texts of its own rows. That is for
  /// ids and documents, whose distinct texts are as large as the column.
  std::vector<std::int32_t> own_text_columns;
};

/// Each rank gives its own rows, and may fill one twice. The file is written as by `JointFile`.
void write_table(Runtime& runtime, const std::string& path, const std::vector<std::string>& names,
                 std::int32_t rows,
                 const std::function<void(std::int32_t, std::span<double>)>& fill,
                 std::span<const TableColumn> leading = {});

}  // namespace convoy::io
