// Which columns of a table are a corpus: some that hold texts, or many that count words.
#include "corpus_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cell_values.hpp"
#include "convoy/io/labels.hpp"
#include "line_reader.hpp"
#include "text_corpus.hpp"

namespace convoy::io {
namespace {

using Columns = std::vector<std::int32_t>;

enum class Content : std::uint8_t { nothing, numbers, labels, prose };

/// A column's distinct cells over all the ranks, since one of counts may be nearly all gaps.
struct DistinctCells {
  std::int64_t all;
  std::int64_t filled;
  std::int64_t numbers;
  std::int64_t prose;

  Content content() const {
    if (filled == 0) return Content::nothing;
    if (2 * numbers < filled && 2 * prose >= filled) return Content::prose;
    return 3 * numbers >= filled ? Content::numbers : Content::labels;
  }
};

std::vector<DistinctCells> count_distinct(const Team& team, std::span<const TableColumn> columns) {
  const auto is_filled = [](const std::string& cell) {
    return !cell.empty() && !is_usual_missing_mark(cell);
  };
  const auto is_number = [&](const std::string& cell) {
    return is_filled(cell) &&
           (number_in(cell, '.') || number_in(cell, ',') || truth_in(cell, false));
  };
  std::vector<const std::vector<std::string>*> texts;
  for (const TableColumn& column : columns) texts.push_back(&column.texts.value());
  const std::vector<std::vector<char>> are_new = team.are_new(texts);
  std::vector<std::int64_t> counts;
  for (std::size_t column = 0; column < texts.size(); ++column) {
    const auto count = [&](auto test) {
      std::int64_t found = 0;
      for (std::size_t at = 0; at < texts[column]->size(); ++at)
        found += are_new[column][at] != 0 && test((*texts[column])[at]) ? 1 : 0;
      return found;
    };
    counts.insert(counts.end(), {std::ranges::count(are_new[column], 1), count(is_filled),
                                 count(is_number), count(is_prose)});
  }
  counts = team.sums(std::move(counts));
  std::vector<DistinctCells> distinct;
  for (std::size_t at = 0; at < counts.size(); at += 4)
    distinct.push_back({counts[at], counts[at + 1], counts[at + 2], counts[at + 3]});
  return distinct;
}

class CorpusTable {
 public:
  CorpusTable(ByteReader& file, const Warn& warn, const TableOptions& table_options,
              const CorpusOptions& options)
      : table_(open_table(file, warn, table_options)), options_(options) {
    table_->own_text_columns = all_columns(*table_);
  }

  Corpus read() {
    if (!options_.text_columns.empty()) return read_texts(columns_named(options_.text_columns));
    survey();
    const Columns prose = with(Content::prose);
    const Columns counts = counting_columns();
    if (options_.format == CorpusFormat::counts) return read_counts(counts);
    Columns headed;
    for (const auto& [column, content] : contents_) {
      const bool may_be_word = content == Content::nothing && counts.size() > 2;
      if (content != Content::numbers && !may_be_word && is_heading_of_texts(name(column)))
        headed.push_back(column);
    }
    if (headed.size() == 1) return read_texts(headed);
    if (prose.size() == 1 && counts.size() < 2) return read_texts(prose);
    if (table_->names.size() == 1 && counts.empty()) return read_texts({0});
    if (!prose.empty() || counts.size() < 2) {
      const Columns texts = prose.empty() ? with(Content::labels) : prose;
      refuse_words_by_row();
      fail(
          fmt::format("it is unclear where the documents are; give --text-column with the "
                      "columns of texts{}, or --format counts if the columns count words",
                      texts.empty() ? "" : ", such as " + listed(texts)));
    }
    refuse_words_by_row();
    return read_counts(counts);
  }

 private:
  const std::string& name(std::int32_t column) const { return table_->names[column]; }

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(table_->path + ": " + message);
  }

  std::string listed(const Columns& columns) const {
    constexpr std::size_t most = 4;
    std::vector<std::string> names;
    for (const std::int32_t column : std::span(columns).first(std::min(columns.size(), most)))
      names.push_back(name(column).empty() ? std::to_string(column + 1) : quoted(name(column)));
    return fmt::format("{}{}", fmt::join(names, ", "), columns.size() > most ? ", ..." : "");
  }

  Columns columns_named(const std::vector<std::string>& wanted) const {
    const std::vector<std::string>& names = table_->names;
    Columns columns;
    for (const std::string& one : wanted) {
      auto place = std::ranges::find(names, one) - names.begin();
      if (place == std::ssize(names))
        place = std::ranges::find(names, lower_case(one), lower_case) - names.begin();
      const double number =
          place < std::ssize(names) ? static_cast<double>(place + 1) : parse_real(one).value_or(0);
      if (!(number >= 1 && number <= static_cast<double>(names.size())) ||
          number != std::trunc(number)) {
        fail(fmt::format("there is no column {}; the table has {}", quoted(one),
                         listed(all_columns(*table_))));
      }
      if (std::ranges::count(columns, number - 1) == 0)
        columns.push_back(static_cast<std::int32_t>(number) - 1);
    }
    return columns;
  }

  void survey() {
    const Columns ignored = columns_named(options_.ignored_columns);
    Columns columns = all_columns(*table_);
    std::erase_if(columns,
                  [&](std::int32_t column) { return std::ranges::count(ignored, column) > 0; });
    const std::vector<TableColumn> cells = read_as_text(*table_, columns);
    if (table_->whole_rows == 0) fail("the table has no documents");
    const std::vector<DistinctCells> distinct = count_distinct(table_->team, cells);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const Content content = distinct[at].content();
      const bool is_outermost = at == 0 || at + 1 == columns.size();
      if (content == Content::nothing && name(columns[at]).empty()) continue;
      if (content == Content::numbers && is_outermost &&
          is_id(name(columns[at]), cells[at], distinct[at].all)) {
        left_out_.push_back(columns[at]);
        continue;
      }
      contents_.emplace_back(columns[at], content);
      if (content == Content::labels || content == Content::prose) left_out_.push_back(columns[at]);
    }
  }

  /// Most names of ids are words too.
  bool is_id(const std::string& name, const TableColumn& cells, std::int64_t distinct) const {
    if (!is_heading_of_ids(name)) return false;
    if (name.empty() || name.find_first_of("_:") != std::string::npos) return true;
    std::int64_t filled = 0;
    for (std::int32_t row = 0; row < table_->rows; ++row)
      filled += cell_of(cells, row).empty() ? 0 : 1;
    return options_.format != CorpusFormat::counts && table_->team.sum(filled) <= distinct &&
           (table_->whole_rows > 3 || lower_case(name) == "id");
  }

  Columns with(Content wanted) const {
    Columns columns;
    for (const auto& [column, content] : contents_) {
      if (content == wanted) columns.push_back(column);
    }
    return columns;
  }

  Columns counting_columns() const {
    Columns columns;
    for (const auto& [column, content] : contents_) {
      if (content == Content::numbers || content == Content::nothing) columns.push_back(column);
    }
    return columns;
  }

  void refuse_words_by_row() const {
    const bool is_narrow = table_->names.size() <= 4;
    for (const auto& [column, content] : contents_) {
      const std::string heading = lower_case(name(column));
      if ((content == Content::labels && is_heading_of_words(heading)) ||
          (is_narrow && (heading == "wordid" || heading == "word_id")))
        fail(
            fmt::format("column {} has a word in each row; a table of counts needs a row for each "
                        "document, and a column for each word",
                        quoted(name(column))));
    }
    if (!table_->has_header && table_->names.size() == 3 && with(Content::numbers).size() == 3)
      fail(
          "it is unclear whether a row is a document; give --format counts if so, and write a "
          "list of document, word and count as UCI bag-of-words");
  }

  Corpus read_texts(const Columns& columns) {
    const std::vector<TableColumn> cells = read_as_text(*table_, columns);
    TextCorpus documents(options_);
    for (std::int32_t row = 0; row < table_->rows; ++row) {
      for (const TableColumn& column : cells) documents.add_text(cell_of(column, row));
      documents.end_document();
    }
    Corpus corpus = documents.finish(table_->team);
    corpus.read_as = "the texts of column " + listed(columns);
    return corpus;
  }

  bool counts_up(const std::vector<float>& values) const {
    const auto is_no_step = [](float one, float next) { return next != one + 1; };
    if (!table_->team.all(std::ranges::adjacent_find(values, is_no_step) == values.end()))
      return false;
    std::vector<double> starts;
    if (!values.empty()) starts.push_back(double{values[0]} - table_->first_row);
    starts = table_->team.join<double>(starts);
    return std::ranges::adjacent_find(starts, std::not_equal_to()) == starts.end();
  }

  /// What a column at the table's edge seems to hold, if not counts.
  const char* other_meaning(std::int32_t column, const std::vector<float>& values) const {
    const std::string heading = lower_case(name(column));
    if (heading == "id" || (table_->whole_rows > 3 && counts_up(values)))
      return "the documents' numbers";
    for (const char* label : {"label", "class", "target", "category", "total", "sum"}) {
      if (heading == label && !std::ranges::is_sorted(table_->names))
        return "a fact about the documents";
    }
    return table_->team.all(std::ranges::all_of(values, [](float value) { return value >= 1000; }))
               ? "years or other large numbers"
               : nullptr;
  }

  void refuse_other_meanings(const Columns& columns, const std::vector<TableColumn>& cells) const {
    constexpr std::size_t leading = 3;
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (at >= leading && at + 1 < columns.size()) continue;
      if (const char* meaning = other_meaning(columns[at], cells[at].values))
        fail(
            fmt::format("column {} may hold {}; give --ignore with its name, or --format counts if "
                        "it counts a word",
                        quoted(name(columns[at])), meaning));
    }
  }

  Corpus read_counts(const Columns& columns) {
    std::vector<ColumnRequest> requests;
    for (const std::int32_t column : columns)
      requests.push_back({column, ColumnRequest::Kind::numbers});
    const std::vector<TableColumn> cells = table_->read(requests);
    if (options_.format != CorpusFormat::counts && table_->has_header)
      refuse_other_meanings(columns, cells);
    Corpus corpus{.counts = {}, .rules = options_.rules};
    auto& [rows, cols, starts, words, counts] = corpus.counts;
    cols = static_cast<std::int32_t>(columns.size());
    for (; rows < table_->rows; ++rows) {
      for (std::int32_t word = 0; word < cols; ++word) {
        const float count = cells[word].values[rows];
        if (count == 0 || std::isnan(count)) continue;
        if (count < 0 || count >= 0x1p24F || count != std::trunc(count))
          throw InputError(fmt::format(
              "{}: column {} has {}; a topic model needs whole counts under 2^24, not weights",
              table_->place_of(rows), quoted(name(columns[word])), count));
        words.push_back(word);
        counts.push_back(static_cast<std::int32_t>(count));
      }
      starts.push_back(std::ssize(words));
    }
    bool is_numbered = true;  // As pandas heads the columns of an array.
    for (const std::int32_t column : columns) {
      is_numbered &= name(column) == std::to_string(corpus.vocabulary.size());
      corpus.vocabulary.push_back(name(column));
    }
    if (is_numbered || !table_->has_header) corpus.vocabulary.clear();
    corpus.read_as =
        "a table of counts" + (left_out_.empty() ? "" : " without column " + listed(left_out_));
    return corpus;
  }

  std::unique_ptr<TeamTable> table_;
  const CorpusOptions& options_;
  std::vector<std::pair<std::int32_t, Content>> contents_;
  Columns left_out_;
};

}  // namespace

Columns all_columns(const TableFile& table) {
  Columns columns(table.names.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

std::vector<TableColumn> read_as_text(TableFile& table, std::span<const std::int32_t> columns) {
  std::vector<ColumnRequest> requests;
  for (const std::int32_t column : columns)
    requests.push_back({column, ColumnRequest::Kind::text, true, true});
  return table.read(requests);
}

std::string_view cell_of(const TableColumn& column, std::int32_t row) {
  const double number = value_at(column, row);
  return std::isnan(number) ? std::string_view()
                            : column.texts.value()[static_cast<std::size_t>(number)];
}

Corpus read_corpus_table(ByteReader& file, const Warn& warn, const TableOptions& table_options,
                         const CorpusOptions& options) {
  return CorpusTable(file, warn, table_options, options).read();
}

}  // namespace convoy::io
