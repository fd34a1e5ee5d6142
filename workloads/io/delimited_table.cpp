// CSV and its relatives, as people save them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "formats.hpp"
#include "line_reader.hpp"
#include "records.hpp"
#include "table_formats.hpp"

namespace convoy::io {
namespace {

using Kind = ColumnRequest::Kind;
using Row = std::vector<std::string>;

constexpr int sampled_rows = 200;

bool is_missing(std::string_view cell) {
  if (cell.size() > 4) return false;
  for (const std::string_view mark : {"", "?", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan",
                                      "NAN", "-nan", "NULL", "null", "<NA>"}) {
    if (cell == mark) return true;
  }
  return false;
}

class DelimitedTable : public TableFile {
 public:
  DelimitedTable(ByteReader& file, const Warn& warn, const TableOptions& options)
      : path_(file.path()), text_(as_utf8(file.read_rest(), path_)), body_(text_), warn_(warn) {
    choose_delimiter();
    skip_title();
    Records records = body();
    std::vector<Row> sample;
    while (std::ssize(sample) < sampled_rows && next(records))
      sample.emplace_back(records.cells.begin(), records.cells.end());
    has_header = options.has_header ? *options.has_header : looks_like_header(sample, options);
    for (std::size_t column = 0; column < width_; ++column)
      names.push_back(has_header ? sample[0][column] : std::to_string(column + 1));
  }

  std::vector<TableColumn> read(const std::vector<ColumnRequest>& requests) override {
    std::vector<TableColumn> columns(requests.size());
    std::vector<Survey> surveys(requests.size());
    for_each_row([&](const Records& records) {
      for (std::size_t at = 0; at < requests.size(); ++at) {
        if (requests[at].kind != Kind::text)
          append(columns[at], requests[at], number(records, requests[at], surveys[at]));
      }
    });
    std::map<std::size_t, std::unordered_map<std::string, int>> numbers;
    for (std::size_t at = 0; at < requests.size(); ++at) {
      if (!is_text(requests[at], surveys[at])) continue;
      columns[at] = {{}, {}, {}, Row()};
      numbers[at];
    }
    if (numbers.empty()) return columns;
    for_each_row([&](const Records& records) {
      for (auto& [at, known] : numbers) {
        const std::string_view cell = records.cells[requests[at].column];
        const auto [entry, is_new] = is_missing(cell)
                                         ? std::pair{known.end(), false}
                                         : known.try_emplace(std::string(cell), known.size());
        if (is_new)
          columns[at].texts->emplace_back(
              cell);  // NOLINT(bugprone-unchecked-optional-access): set above
        append(columns[at], requests[at],
               entry == known.end() ? NAN : static_cast<double>(entry->second));
      }
    });
    for (const auto& [at, known] : numbers) sort_texts(columns[at]);
    return columns;
  }

 private:
  struct Survey {
    std::int64_t numbers = 0;
    std::int64_t texts = 0;
    std::string first_text = {};  // As an error.
    std::int64_t line_with_comma = 0;
    std::int64_t line_with_point = 0;
  };

  Records body() const { return {body_, delimiter_, first_line_}; }
  std::string at_line(std::int64_t line, std::string_view message) const {
    return fmt::format("{}:{}: {}", path_, line, message);
  }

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
      std::size_t width = 0;
      for (int row = 0; row < sampled_rows && records.next(); ++row) {
        if (records.cells.size() > 1 && ++counts[records.cells.size()] > counts[width])
          width = records.cells.size();
        if (records.has_bad_quote) break;
      }
      if (counts[width] <= (best > 0 ? best + 1 : 0)) continue;
      best = counts[width];
      delimiter_ = candidate;
      width_ = width;
    }
  }

  /// Lines with nothing but a first cell of text, much narrower ones, and comments.
  void skip_title() {
    Records records = body();
    for (std::int64_t first = 0; records.next();) {
      const auto filled =
          std::ranges::count_if(records.cells, [](std::string_view cell) { return !cell.empty(); });
      const bool is_lone = width_ > 1 && filled == 1 && !records.cells[0].empty();
      const bool has_number = std::ranges::any_of(
          records.cells, [&](std::string_view cell) { return parse(cell).has_value(); });
      const bool is_narrow =
          records.cells.size() < width_ && 2 * records.cells.size() <= width_ + 1;
      if ((is_lone && !has_number) || (is_narrow && !parse(records.cells[0])) ||
          (records.cells[0].starts_with('#') && records.cells.size() != width_)) {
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
    throw InputError(path_ + ": the table has no rows");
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
    bool is_counting = width_ > 2 && sample.size() > 1;
    bool has_repeats = false;
    for (std::size_t column = 0; column < width_; ++column) {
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

  bool next(Records& records) const {
    if (!records.next()) return false;
    if (records.has_bad_quote)
      throw InputError(at_line(records.line, "a quote is not closed, or text follows it"));
    if (records.cells.size() == width_) return true;
    throw InputError(
        at_line(records.line, fmt::format("the row has {} cells, and the table {} columns",
                                          records.cells.size(), width_)));
  }

  template <class Visit>
  void for_each_row(Visit visit) {
    Records records = body();
    if (has_header) next(records);
    for (rows = 0; next(records); ++rows) {
      if (rows == most_rows) throw InputError(at_line(records.line, "there are too many rows"));
      visit(records);
    }
  }

  std::optional<double> parse(std::string_view cell) const {
    // Fortran's exponents would make numbers of names such as 3d1.
    if (cell.find_first_of("dD") != std::string_view::npos &&
        cell.find('.') == std::string_view::npos)
      return std::nullopt;
    if (const auto value = parse_real(cell);
        value || delimiter_ == ',' || std::ranges::count(cell, ',') != 1)
      return value;
    std::string with_point(cell);
    with_point[cell.find(',')] = '.';
    return parse_real(with_point);
  }

  double number(const Records& records, const ColumnRequest& request, Survey& survey) const {
    const std::string_view cell = records.cells[request.column];
    const auto complaint = [&](std::string_view what) {
      return at_line(records.line, fmt::format("column {} has {}, which {}",
                                               quoted(names[request.column]), quoted(cell), what));
    };
    const std::optional<double> value = parse(cell);
    if (!value) {
      if (is_missing(cell)) return NAN;
      if (survey.texts++ == 0) survey.first_text = complaint("is not a number");
      return NAN;
    }
    if (!fits_a_table(*value)) throw InputError(complaint("is too large"));
    ++survey.numbers;
    if (delimiter_ == ',') return *value;
    if (cell.find(',') != std::string_view::npos) survey.line_with_comma = records.line;
    if (cell.find('.') != std::string_view::npos) survey.line_with_point = records.line;
    if (survey.line_with_comma > 0 && survey.line_with_point > 0) {
      throw InputError(complaint(
          fmt::format("has another decimal mark than line {}; remove any thousands separators",
                      std::min(survey.line_with_comma, survey.line_with_point))));
    }
    return *value;
  }

  /// A few words among many numbers are more likely a mistake than categories.
  bool is_text(const ColumnRequest& request, const Survey& survey) const {
    if (request.kind == Kind::text || survey.texts == 0) return request.kind == Kind::text;
    if (request.kind == Kind::numbers) throw InputError(survey.first_text);
    if (survey.numbers >= 9 * survey.texts)
      throw InputError(survey.first_text + ", as most of it is; mend that, or see --categorical");
    if (survey.numbers > 0 && warn_)
      warn_(survey.first_text + ", so its numbers too are taken as categories");
    return true;
  }

  std::string path_;
  std::string text_;
  std::string_view body_;  // From the header or the first row.
  Warn warn_;
  std::int64_t first_line_ = 1;
  char delimiter_ = ',';
  std::size_t width_ = 1;
};

}  // namespace

std::unique_ptr<TableFile> open_delimited(ByteReader& file, const Warn& warn,
                                          const TableOptions& options) {
  return std::make_unique<DelimitedTable>(file, warn, options);
}

}  // namespace convoy::io
