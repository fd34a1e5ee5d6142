#include "delimited_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cell_values.hpp"
#include "convoy/io/labels.hpp"
#include "delimited_text.hpp"
#include "record_shares.hpp"

namespace convoy::io {
namespace {

using DateOrder = TableOptions::DateOrder;

constexpr std::int64_t sampled_bytes = 1 << 16;

std::size_t filled_cells(const Row& row) {
  return row.size() - std::ranges::count(row, std::string());
}

bool is_gap(std::string_view cell) { return cell.empty() || is_usual_missing_mark(cell); }

bool is_number(std::string_view cell) {
  return !is_gap(cell) && (number_in(cell, '.') || number_in(cell, ','));
}

/// What no column is named.
bool is_value(std::string_view cell) {
  return is_number(cell) || truth_in(cell, false) || time_in(cell, DateOrder::day_first) ||
         time_in(cell, DateOrder::month_first);
}

/// The first of 0, 1, 2 and so on, as pandas names columns, or of years. Its index has no name.
std::optional<long> counts_from(std::span<const std::string> row) {
  if (row.size() > 1 && row[0].empty()) row = row.subspan(1);
  const long first = std::strtol(row[0].substr(0, 9).c_str(), nullptr, 10);
  for (long at = 0; at < std::ssize(row); ++at) {
    if (row[at] != std::to_string(first + at)) return std::nullopt;
  }
  return first;
}

/// Where the last of the comments that lead a text starts, since it may be a header. `npos` if
/// nothing else follows them.
std::size_t last_leading_comment(std::string_view text, std::size_t from) {
  for (std::size_t last = from, line = text.find_first_not_of("\r\n", from); line < text.size();
       line = text.find_first_not_of("\r\n", text.find_first_of("\r\n", line))) {
    if (text[line] != '#') return last;
    last = line;
  }
  return std::string::npos;
}

}  // namespace

DelimitedLayout::DelimitedLayout(std::string name, std::string text, const Team& team,
                                 const TableOptions& options, const Warn& warn)
    : path(std::move(name)), team_(team), text_(std::move(text)) {
  const std::size_t start = choose_delimiter(options);
  tidy_text();
  find_header(read_head(start), options, warn);
  keep_own_body();
  drop_last_empty_rows(options);
  drop_stray_columns(options);
}

std::string DelimitedLayout::place_of(const char* at) const {
  const char* const first = head_.empty() ? text_.data() : head_.data();
  return fmt::format("{}:{}", path, first_line_ + count_lines({first, at}));
}

/// The head becomes the whole lines within so many bytes.
void DelimitedLayout::fetch_head(std::int64_t bytes) {
  head_ = text_;
  if (team_.is_alone()) return;
  const std::int64_t own = std::max<std::int64_t>(bytes - team_.before(std::ssize(text_)), 0);
  const std::vector<char> joined = team_.join<char>(head_.substr(0, own));
  head_ = fetched_head_.assign(joined.begin(), joined.end());
  is_head_whole_ = std::ssize(head_) < bytes;
  // A last carriage return may be half of a line end.
  if (!is_head_whole_) head_ = head_.substr(0, head_.find_last_of("\r\n", head_.size() - 2) + 1);
}

void DelimitedLayout::tidy_text() {
  const bool has_padding = team_.any(is_padded(text_, delimiter));
  keep_records_whole(team_, text_, delimiter, has_padding);
  if (has_padding) text_ = without_padding(text_, delimiter);
}

/// Makes `body` the head from `start` on, and long enough for the first records.
std::vector<DelimitedLayout::Record> DelimitedLayout::read_head(std::size_t start) {
  for (std::int64_t bytes = sampled_bytes;; bytes *= 4) {
    fetch_head(bytes);
    body = head_.substr(start > 0 ? head_.find_first_of("\r\n") : 0);
    FirstRecords first = first_records(body, delimiter);
    if (first.are_enough || is_head_whole_) return std::move(first.records);
  }
}

void DelimitedLayout::keep_own_body() {
  place_of_body_ = place_of(body.begin());
  const std::int64_t start = body.begin() - head_.begin() - team_.before(std::ssize(text_));
  body = std::string_view(text_).substr(std::clamp<std::int64_t>(start, 0, std::ssize(text_)));
  head_ = {};
  fetched_head_ = std::string();
  if (!team_.is_alone()) first_line_ += team_.before(count_lines(text_));
}

DelimitedLayout::FirstRecords DelimitedLayout::first_records(std::string_view text,
                                                             char delimiter) {
  constexpr std::size_t fewest = 12;
  constexpr std::size_t most = 100;
  constexpr std::size_t enough_cells = 1000;
  std::vector<Record> found;
  std::size_t rows = 0;
  std::size_t cells = 0;
  const auto are_enough = [&] { return rows >= most || (rows >= fewest && cells >= enough_cells); };
  for (Records records(text, delimiter); !are_enough() && records.next();) {
    // Comments may be any number, and empty lines too.
    const bool counts = !records.is_blank() && !records.cells[0].starts_with('#');
    if (!counts && found.size() > 10 * most && !found.back().cells.empty()) found.pop_back();
    rows += counts ? 1 : 0;
    cells += records.cells.size();
    found.push_back({records.cells, records.text.begin()});
  }
  return {std::move(found), are_enough()};
}

/// The one that gives the most records one width. Commas must clearly win, since they may be
/// decimal, and blanks count only where nothing else does.
std::size_t DelimitedLayout::choose_delimiter(const TableOptions& options) {
  const auto end_of_sample = [&](std::size_t from) {
    const std::size_t first_line = std::min(head_.find('\n', from + 2), head_.size()) - from;
    return std::min(head_.find_first_of("\r\n", from + 4 * first_line + sampled_bytes),
                    head_.size());
  };
  // Where carriage returns alone end the lines, a first line feed may never come.
  constexpr std::int64_t longest_sample = 1 << 22;
  for (std::int64_t bytes = 2 * sampled_bytes;; bytes *= 2) {
    fetch_head(bytes);
    if (is_head_whole_) break;
    const std::size_t from = last_leading_comment(head_, head_.starts_with("sep=") ? 5 : 0);
    if (from == std::string::npos) continue;
    if (end_of_sample(from) < head_.size() ||
        (bytes >= static_cast<std::int64_t>(from) + longest_sample &&
         count_lines(head_.substr(from)) > 100))
      break;
  }
  std::string candidates = options.delimiter ? std::string(1, *options.delimiter) : "\t;|, ";
  std::size_t skipped = 0;
  if (head_.starts_with("sep=") && head_.find_first_of("\r\n") == 5) {
    candidates = std::string(1, head_[4]);
    skipped = 5;
  }
  std::size_t from = last_leading_comment(head_, skipped);
  if (from == std::string::npos) from = skipped;
  const std::string_view start = head_.substr(0, end_of_sample(from) + 1).substr(from);
  if (candidates.size() == 1) delimiter = candidates[0];
  int best = 0;
  for (const char candidate : candidates) {
    if ((candidate == ' ' && best > 0) || start.find(candidate) == std::string::npos) continue;
    const std::string tidy = is_padded(start, candidate) ? without_padding(start, candidate) : "";
    std::map<std::size_t, int> counts;
    std::size_t commonest = 0;
    int records = 0;
    for (const Record& record : first_records(tidy.empty() ? start : tidy, candidate).records) {
      if (filled_cells(record.cells) == 0 && record.cells.size() == 1) continue;
      // Blanks also stand between a date and its time, or between thousands.
      const bool is_one = record.cells.size() == 1 ||
                          (candidate == ' ' && record.cells.size() == 2 &&
                           time_in(record.cells[0] + ' ' + record.cells[1], DateOrder::day_first));
      records += record.cells[0].starts_with('#') ? 0 : 1;
      if (!is_one && ++counts[record.cells.size()] > counts[commonest])
        commonest = record.cells.size();
    }
    if (counts[commonest] <= (best > 0 ? best + 1 : 0)) continue;
    if (candidate != ',' && 2 * counts[commonest] < std::min(records, 6)) continue;
    best = counts[commonest];
    delimiter = candidate;
    width = commonest;
  }
  return skipped;
}

/// A line that can be neither a row nor the header.
bool DelimitedLayout::is_remark(const Row& row) const {
  if (filled_cells(row) == 0) return row.size() != width || width == 1;
  if (width == 1 ? row[0] == "#" || row[0].starts_with("# ")
                 : row[0].starts_with('#') && row.size() != width)
    return true;
  return row.size() < width && 2 * row.size() <= width + 1 && !is_number(row[0]);
}

void DelimitedLayout::find_header(std::vector<Record> records, const TableOptions& options,
                                  const Warn& warn) {
  const auto first = std::ranges::find_if_not(records, [&](const Record& record) {
    return (width > 1 || !options.delimiter || filled_cells(record.cells) == 0) &&
           is_remark(record.cells);
  });
  const auto refuse = [&](const std::string& message) {
    Records all(body, delimiter);
    while (all.next()) {
    }
    throw InputError(all.rest.empty() || !is_head_whole_
                         ? message
                         : place_of(all.rest.begin()) + ": a quote is not closed");
  };
  if (first == records.end()) refuse(path + ": the table has no rows");
  // A spreadsheet pads its title to the table's width, so a sparse row may be a title or data.
  auto top = std::find_if(first, records.end(), [&](const Record& record) {
    return width == 1 || filled_cells(record.cells) > std::max<std::size_t>(width / 2, 1);
  });
  std::optional<bool> is_named = options.has_header;
  const bool is_titled =
      top != records.end() && top != first && is_named != false &&
      (is_header({top, records.end()}, options).value_or(false) ||
       (is_named && filled_cells(first->cells) <= 1 && !first->cells[0].empty()));
  if (is_titled) {
    is_named = true;
  } else if (top != records.end() && top != first && !is_named && filled_cells(first->cells) == 1 &&
             !first->cells[0].empty() && is_header({first, records.end()}, options) == true) {
    is_named =
        is_header({top, records.end()}, options);  // One name is no header of several columns.
  } else {
    top = first;
    while (is_named != false && top + 1 != records.end() && filled_cells(top->cells) == 0) ++top;
    if (!is_named) is_named = is_header({top, records.end()}, options);
    if (is_named == false) top = first;
  }
  if (!is_named)
    refuse(place_of(top->start) +
           ": it is unclear whether this row is a header; give --header or --no-header");
  const auto title = std::find_if(
      records.begin(), top, [](const Record& record) { return filled_cells(record.cells) > 0; });
  if (title != top && warn)
    warn(fmt::format("{}: the text above this line is taken as a title", place_of(top->start)));
  body = {top->start, body.end()};
  if (is_named == true) {
    Records rest(body, delimiter);
    rest.next();
    header = top->cells;
    if (top->cells[0].starts_with("# ")) (*header)[0].erase(0, 2);  // As NumPy writes it.
    if (header->size() > width && filled_cells(*header) > width) width = header->size();
    body = rest.rest;
    ++top;
  }
  for (Record& record : std::span(top, records.end())) {
    if (record.cells.size() == width) sample.push_back(std::move(record.cells));
  }
}

std::optional<bool> DelimitedLayout::is_header(std::span<const Record> rows,
                                               const TableOptions& options) const {
  const Row& first = rows[0].cells;
  if (!options.expected_names.empty()) {
    const LabelIndex expected(options.expected_names);
    const auto known = std::ranges::count_if(
        first, [&](const std::string& cell) { return !is_number(cell) && expected.find(cell); });
    if (2UL * known > std::min(options.expected_names.size(), first.size())) return true;
    const auto is_there = [&](const std::string& name) {
      return std::ranges::count(first, name) > 0;
    };
    if (std::ranges::all_of(options.expected_names, is_there)) return true;
  }
  bool has_value = false;
  bool recurs = false;
  bool has_repeats = false;
  std::size_t columns_unlike_counts = 0;
  std::size_t like_names = 0;
  std::size_t like_data = 0;
  for (std::size_t column = 0; column < std::min(width, first.size()); ++column) {
    std::set<std::string_view> below;
    std::size_t present = 0;
    std::size_t values = 0;
    std::size_t wholes = 0;
    for (const Record& row : rows.subspan(1)) {
      if (row.cells.size() != width || is_gap(row.cells[column])) continue;
      const std::string& cell = row.cells[column];
      below.insert(cell);
      ++present;
      values += is_value(cell) || unit_in(cell) ? 1 : 0;
      wholes += cell.find_first_not_of("-0123456789") == std::string::npos ? 1 : 0;
    }
    const bool is_own_value = is_value(first[column]);
    if (!is_own_value && !is_gap(first[column]) && !unit_in(first[column]) &&
        2 * values > present && !below.contains(first[column]))
      ++like_names;
    const bool is_whole = first[column].find_first_not_of("0123456789") == std::string::npos;
    like_data += !is_whole && (is_own_value || below.contains(first[column])) ? 1 : 0;
    has_value |= is_own_value || (column > 0 && first[column].empty() && values > 0);
    recurs |= below.contains(first[column]);
    has_repeats |= 4 * below.size() < present;
    columns_unlike_counts += wholes == 0 && present > 0 ? 1 : 0;
  }
  // A word above numbers may also be a spoilt cell, such as #DIV/0!, in a row of data.
  const bool has_error = std::ranges::any_of(
      first, [](const std::string& cell) { return cell.starts_with('#') && cell.ends_with('!'); });
  if (like_names > 0)
    return like_names > like_data && !has_error ? std::optional(true) : std::nullopt;
  if (const auto start = counts_from(first); start && rows.size() > 1) {
    const bool stands_out = 2 * columns_unlike_counts >= filled_cells(first);
    if (*start == 0 && (first[0].empty() || (width > 2 && stands_out))) return true;
    if (*start == 0 && (width > 2 || options.keeps_empty_rows)) return std::nullopt;
    if (width > 2 && (stands_out || *start > 1800)) return std::nullopt;
  }
  if (has_value || recurs) return false;
  if (has_repeats) return true;
  return options.may_assume_no_header ? std::optional(false) : std::nullopt;
}

void DelimitedLayout::drop_last_empty_rows(const TableOptions& options) {
  using enum TableOptions::DoubtfulRows;
  const std::size_t last = body.find_last_not_of(std::string("\r\n \t") + delimiter);
  const std::int64_t last_rank = team_.max(last == std::string::npos ? -1 : team_.rank());
  if (last_rank < 0) return;
  std::size_t end = team_.rank() < last_rank ? body.size() : 0;
  if (team_.rank() == last_rank) end = body.find_first_of("\r\n", last) + 1;
  const std::string_view rest = body.substr(end);
  if (options.keeps_empty_rows && options.last_empty_rows == ask && width > 1) {
    const std::size_t rows = team_.sum(std::ranges::count(rest, delimiter)) / (width - 1);
    if (const std::size_t first = rest.find(delimiter); rows > 1 && first != std::string::npos) {
      throw InputError(fmt::format(
          "{}: the last {} rows are empty, as a spreadsheet may leave them; give --last-empty-rows "
          "skip or --last-empty-rows keep",
          place_of(&rest[first]), rows));
    }
  }
  // With one column an empty line is a row, but not here.
  if (width == 1 || options.last_empty_rows == skip) body = body.substr(0, end);
}

void DelimitedLayout::drop_stray_columns(const TableOptions& options) {
  const auto is_stray = [&] {
    if (header && header->size() >= columns && !(*header)[columns - 1].empty()) return false;
    if (std::ranges::any_of(sample, [&](const Row& row) { return !row[columns - 1].empty(); }))
      return false;
    const std::string ending(width - columns + 1, delimiter);
    for (std::string_view rest = body; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
      if (!trimmed(line).empty() && !trimmed(line).ends_with(ending) && !line.ends_with(ending))
        return false;
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    return true;
  };
  columns = width;
  while (columns > options.min_columns && team_.all(is_stray())) --columns;
  if (!header) return;
  if (header->size() < columns)
    throw InputError(fmt::format("{}: the row has {} cells, and the header above it {}",
                                 place_of_body_, width, header->size()));
  header->resize(columns);
}

}  // namespace convoy::io
