// Finds the delimiter, the title and the header of CSV and its relatives, as people save them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "delimited_columns.hpp"
#include "table_formats.hpp"
#include "table_text.hpp"

namespace convoy::io {
namespace {

using Row = std::vector<std::string>;

constexpr int sampled_rows = 200;

class DelimitedTable : public TableFile, Dialect {
 public:
  DelimitedTable(ByteReader& file, const Warn& warn, const TableOptions& options)
      : Dialect{file.path()},
        text_(file),
        body_(text_.view()),
        warn_(warn),
        runtime_(file.runtime()) {
    choose_delimiter();
    skip_title();
    Records records = body();
    std::vector<Row> sample;
    while (std::ssize(sample) < sampled_rows && next(records))
      sample.emplace_back(records.cells.begin(), records.cells.end());
    has_header = options.has_header ? *options.has_header : looks_like_header(sample, options);
    for (std::size_t column = 0; column < width; ++column)
      names.push_back(has_header ? sample[0][column] : std::to_string(column + 1));
  }

  std::vector<TableColumn> read(const std::vector<ColumnRequest>& requests) override {
    Records records = body();
    if (has_header) next(records);
    return read_columns(*this, records, requests, warn_, *this, runtime_);
  }

 private:
  Records body() const { return {body_, delimiter, first_line_}; }

  /// The one that gives the most records one width. Commas must clearly win, since they may be
  /// decimal.
  void choose_delimiter() {
    std::string_view candidates = "\t;|, ";
    if (body_.starts_with("sep=") && body_.size() > 5 && (body_[5] == '\r' || body_[5] == '\n')) {
      candidates = body_.substr(4, 1);
      body_.remove_prefix(5);
    }
    int best = 0;
    for (const char candidate : candidates) {
      if (candidate == ' ' && best > 0) break;
      Records records(body_, candidate);
      std::map<std::size_t, int> counts;
      std::size_t commonest = 0;
      for (int row = 0; row < sampled_rows && records.next(); ++row) {
        if (records.cells.size() > 1 && ++counts[records.cells.size()] > counts[commonest])
          commonest = records.cells.size();
        if (records.has_bad_quote) break;
      }
      if (counts[commonest] <= (best > 0 ? best + 1 : 0)) continue;
      best = counts[commonest];
      delimiter = candidate;
      width = commonest;
    }
  }

  /// Lines with nothing but a first cell of text, much narrower ones, and comments.
  void skip_title() {
    Records records = body();
    for (std::int64_t first = 0; records.next();) {
      const auto filled =
          std::ranges::count_if(records.cells, [](std::string_view cell) { return !cell.empty(); });
      const bool is_lone = width > 1 && filled == 1 && !records.cells[0].empty();
      const bool has_number = std::ranges::any_of(
          records.cells, [&](std::string_view cell) { return parse(cell).has_value(); });
      const bool is_narrow = records.cells.size() < width && 2 * records.cells.size() <= width + 1;
      if ((is_lone && !has_number) || (is_narrow && !parse(records.cells[0])) ||
          (records.cells[0].starts_with('#') && records.cells.size() != width)) {
        first = first > 0 ? first : records.line;
        continue;
      }
      if (first > 0 && warn_)
        warn_(at_line(first,
                      fmt::format("the text above line {} is taken as a title", records.line)));
      body_ = records.start;
      first_line_ = records.line;
      return;
    }
    throw InputError(path + ": the table has no rows");
  }

  bool looks_like_header(const std::vector<Row>& sample, const TableOptions& options) const {
    const Row& first = sample[0];
    const auto is_expected = [&](const std::string& name) {
      return std::ranges::count(first, name) > 0;
    };
    if (!options.expected_names.empty() && std::ranges::all_of(options.expected_names, is_expected))
      return true;
    bool has_number = false;
    bool recurs = false;
    bool is_counting = width > 2 && sample.size() > 1;
    bool has_repeats = false;
    for (std::size_t column = 0; column < width; ++column) {
      std::set<std::string_view> below;
      std::size_t numbers = 0;
      std::size_t present = 0;
      for (const Row& row : std::span(sample).subspan(1)) {
        if (is_missing(row[column])) continue;
        below.insert(row[column]);
        numbers += parse(row[column]) ? 1 : 0;
        ++present;
      }
      const bool is_number = parse(first[column]).has_value();
      if (!is_number && !is_missing(first[column]) && 2 * numbers > present &&
          !below.contains(first[column]))
        return true;
      has_number |= is_number;
      recurs |= below.contains(first[column]);
      has_repeats |= 4 * below.size() < present;
      is_counting &= first[column] == std::to_string(column);
    }
    if ((has_number && !is_counting) || (recurs && !has_number)) return false;
    if (!has_number && has_repeats) return true;
    if (options.may_assume_no_header) return false;
    throw InputError(at_line(
        first_line_, "it is unclear whether this row is a header; give --header or --no-header"));
  }

  TableText text_;
  std::string_view body_;  // From the header or the first row.
  Warn warn_;
  Runtime* runtime_;
  std::int64_t first_line_ = 1;
};

}  // namespace

std::unique_ptr<TableFile> open_delimited(ByteReader& file, const Warn& warn,
                                          const TableOptions& options) {
  return std::make_unique<DelimitedTable>(file, warn, options);
}

}  // namespace convoy::io
