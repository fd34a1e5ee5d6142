// LIBSVM's own reader is part of its trainer, and takes neither lists of labels nor comments.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "cell_values.hpp"
#include "column_types.hpp"
#include "column_values.hpp"
#include "formats.hpp"
#include "line_reader.hpp"
#include "table_formats.hpp"

namespace convoy::io {
namespace {

/// Only the indices that occur become columns, so a few large ones cost nothing.
class LibsvmTable : public TeamTable {
 public:
  LibsvmTable(ByteReader& file, TableOptions options)
      : TeamTable(file.team()), options_(std::move(options)) {
    path = file.path();
    LineReader reader(file, LineReader::long_lines);
    reader.keep_own_lines();
    std::unordered_map<std::int64_t, TableColumn> found;
    auto& all_labels = labels.emplace();
    for (; const auto line = reader.next_filled("#"); ++rows) {
      Fields fields(line->substr(0, line->find('#')), reader);
      std::string_view field = fields.next();
      std::vector<double>& own = all_labels.emplace_back();
      if (field.find(':') == std::string_view::npos)
        own = read_labels(std::exchange(field, fields.next()), reader);
      for (; !field.empty(); field = fields.next()) {
        const std::size_t colon = field.find(':');
        if (colon == std::string_view::npos) reader.fail(quoted(field) + " is not index:value");
        if (field.starts_with("qid:")) continue;
        TableColumn& column =
            found[Fields(field.substr(0, colon), reader).within("the index", 0, max_rows)];
        std::vector<std::int32_t>& its_rows = column.rows ? *column.rows : column.rows.emplace();
        if (!its_rows.empty() && its_rows.back() == rows)
          reader.fail(fmt::format("the index of {} is there twice", quoted(field)));
        const double value = Fields(field.substr(colon + 1), reader).real("the value");
        if (std::isinf(value)) reader.fail(quoted(field) + " is too large");
        its_rows.push_back(rows);
        append_exactly(column, {&value, 1});
      }
    }
    count_rows(rows);
    std::map<std::int64_t, TableColumn> by_index(std::make_move_iterator(found.begin()),
                                                 std::make_move_iterator(found.end()));
    if (!team.is_alone()) add_other_ranks_indices(by_index);
    // Without large gaps, the features are numbered as other tools would.
    const std::int64_t last = by_index.empty() ? 0 : by_index.rbegin()->first;
    for (std::int64_t index = 1; index < last && last < 4096 + 2 * std::ssize(by_index); ++index)
      by_index.try_emplace(index, zeros());
    for (auto& [index, column] : by_index) {
      names.push_back(std::to_string(index));
      columns_.push_back(std::move(column));
    }
  }

 private:
  std::vector<TableColumn> read_own_rows(const std::vector<ColumnRequest>& requests) override {
    std::vector<TableColumn> columns;
    columns.reserve(requests.size());
    for (const ColumnRequest& request : requests) columns.push_back(columns_.at(request.column));
    settle_types(*this, options_, {}, requests, columns);
    return columns;
  }

  static TableColumn zeros() { return {.rows = std::vector<std::int32_t>()}; }

  void add_other_ranks_indices(std::map<std::int64_t, TableColumn>& by_index) const {
    std::vector<std::string> own;
    own.reserve(by_index.size());
    for (const auto& column : by_index) own.push_back(std::to_string(column.first));
    for (const std::string& index : team.distinct(own))
      by_index.try_emplace(std::stoll(index), zeros());
  }

  static std::vector<double> read_labels(std::string_view field, const LineReader& reader) {
    std::vector<double> own;
    for (; !field.empty(); field.remove_prefix(std::min(field.find(','), field.size() - 1) + 1))
      own.push_back(Fields(field.substr(0, field.find(',')), reader).real("a label"));
    return own;
  }

  TableOptions options_;
  std::vector<TableColumn> columns_;
};

/// Hours may pass 24, as in a duration.
bool is_clock(std::string_view field) {
  return field.size() >= 4 && field.size() <= 5 && field[field.size() - 3] == ':' &&
         field[field.size() - 2] < '6' &&
         field.find_first_not_of("0123456789:") == std::string::npos;
}

}  // namespace

/// A table with times of day looks much the same, so it takes a line with a pair that is no time.
bool looks_like_libsvm(std::string_view start, const std::string& path) {
  std::filesystem::path name = lower_case(path);
  if (name.extension() == ".gz") name = name.stem();
  const bool is_named_so = name.extension() == ".svm" || name.extension() == ".libsvm";
  bool has_times = false;
  bool has_only_comments = !start.empty();
  bool is_tabular = name.extension() == ".csv" || name.extension() == ".tsv";
  while (!start.empty()) {
    std::string_view line = start.substr(0, start.find_first_of("\r\n"));
    start.remove_prefix(std::min(line.size() + 1, start.size()));
    line = trimmed(line.substr(0, line.find('#')));
    has_only_comments &= line.empty();
    if (line.find_first_not_of("0123456789+-.,:eEqidna \t") != std::string_view::npos)
      return is_named_so;
    is_tabular |= line.find('\t') != std::string_view::npos;
    for (bool is_label = true; !line.empty(); is_label = false) {
      const std::string_view field = line.substr(0, line.find_first_of(" \t"));
      line = trimmed(line.substr(field.size()));
      const auto colons = std::ranges::count(field, ':');
      if (colons == 0 && is_label) continue;
      if (colons != 1 || field.find(',') != std::string_view::npos) return is_named_so;
      if (!is_clock(field)) return true;
      has_times = true;
      is_tabular |= field.size() == 5 && field[0] == '0';
    }
  }
  if (has_only_comments) return is_named_so;
  return has_times && (is_named_so || !is_tabular);
}

std::unique_ptr<TeamTable> open_libsvm(ByteReader& file, const TableOptions& options) {
  return std::make_unique<LibsvmTable>(file, options);
}

}  // namespace convoy::io
