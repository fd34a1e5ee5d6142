#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <set>

#include "convoy/io/matrix_files.hpp"
#include "line_reader.hpp"

namespace convoy::io {
namespace {

enum class Symmetry : std::uint8_t { general, symmetric, skew };

std::string lower_case(std::string_view word) {
  std::string lower(word);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

class Parser {
 public:
  Parser(const std::string& path, const Warn& warn) : path_(path), reader_(path), warn_(warn) {}

  Triplets parse() {
    read_banner();
    const std::int64_t count = read_sizes();
    // The header is not trusted with memory: a short file may claim anything.
    matrix_.entries.reserve(std::min<std::int64_t>(count, 1 << 22));
    if (is_array_) {
      read_array(count);
    } else {
      read_coordinates(count);
    }
    if (next_data_line()) {
      reader_.fail(
          fmt::format("the file goes on after the {} entries that its header gives", count));
    }
    if (symmetry_ != Symmetry::general) mirror();
    return std::move(matrix_);
  }

 private:
  std::optional<std::string_view> next_line_not_starting(std::string_view with) {
    while (const auto line = reader_.next()) {
      const std::size_t first = line->find_first_not_of(" \t");
      if (first != std::string_view::npos && with.find((*line)[first]) == std::string_view::npos) {
        return line;
      }
    }
    return std::nullopt;
  }

  // Ctrl-Z ends some DOS files.
  std::optional<std::string_view> next_data_line() { return next_line_not_starting("%\x1a"); }

  void read_banner() {
    const auto line = next_line_not_starting("");
    if (!line) reader_.fail("the file is empty");
    Fields words(*line, reader_);
    if (const auto mark = lower_case(words.next());
        mark != "%%matrixmarket" && mark != "%matrixmarket") {
      reader_.fail("this is not a Matrix Market file: it starts with " + quoted(*line) +
                   " and not with %%MatrixMarket");
    }
    choose(lower_case(words.next()), "object", {"matrix"});
    is_array_ = choose(lower_case(words.next()), "format", {"coordinate", "array"}) == 1;

    std::string word = lower_case(words.next());
    if (word == "complex")
      reader_.fail("the entries are complex; only real matrices are supported");
    if (word == "general" || word == "symmetric" || word == "skew-symmetric") {
      warn_(reader_.at_line("the banner does not say what the entries are; reading them as real"));
    } else {
      is_pattern_ = choose(word, "field", {"pattern", "real", "integer", "double"}) == 0;
      word = lower_case(words.next());
    }
    if (word == "hermitian") word = "symmetric";  // The same thing, for real entries.
    symmetry_ = Symmetry(choose(word, "symmetry", {"general", "symmetric", "skew-symmetric"}));
    if (is_pattern_ && is_array_) reader_.fail("an array cannot be a pattern");
  }

  int choose(const std::string& word, const char* what,
             std::initializer_list<std::string_view> choices) const {
    const auto* found = std::ranges::find(choices, word);
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
    std::string known;
    for (const std::string_view choice : choices)
      known += (known.empty() ? "" : " or ") + std::string(choice);
    reader_.fail(fmt::format("the banner's {} is {}; it must be {}", what,
                             word.empty() ? "missing" : quoted(word), known));
  }

  std::int64_t within(Fields& fields, const char* what, std::int64_t low, std::int64_t high) const {
    const std::int64_t value = fields.integer(what);
    if (value < low || value > high) {
      reader_.fail(fmt::format("{} is {}, outside {} to {}", what, value, low, high));
    }
    return value;
  }

  /// Returns the number of entries that follow.
  std::int64_t read_sizes() {
    const auto line = next_data_line();
    if (!line) reader_.fail("the file ends before the line with the matrix's size");
    Fields fields(*line, reader_);
    constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max() - 1;
    const std::int64_t rows = within(fields, "the number of rows", 0, largest);
    const std::int64_t cols = within(fields, "the number of columns", 0, largest);
    matrix_.rows = static_cast<std::int32_t>(rows);
    matrix_.cols = static_cast<std::int32_t>(cols);
    if (symmetry_ != Symmetry::general && rows != cols) {
      reader_.fail(fmt::format("a matrix of {} x {} cannot have a symmetry", rows, cols));
    }
    std::int64_t count = rows * cols;
    if (!is_array_) {
      count = within(fields, "the number of entries", 0, std::numeric_limits<std::int64_t>::max());
    } else if (symmetry_ != Symmetry::general) {
      count = rows * (symmetry_ == Symmetry::skew ? rows - 1 : rows + 1) / 2;
    }
    fields.expect_end("the matrix's size");
    return count;
  }

  Fields entry_line(std::int64_t count) {
    const auto line = next_data_line();
    if (!line) {
      reader_.fail(fmt::format("the file ends after {} of the {} entries that its header gives",
                               matrix_.entries.size(), count));
    }
    return {*line, reader_};
  }

  void read_coordinates(std::int64_t count) {
    for (std::int64_t index = 0; index < count; ++index) {
      Fields fields = entry_line(count);
      const auto row = static_cast<std::int32_t>(within(fields, "the row", 1, matrix_.rows) - 1);
      const auto col = static_cast<std::int32_t>(within(fields, "the column", 1, matrix_.cols) - 1);
      const double value = is_pattern_ ? 1 : fields.real("the entry's value");
      fields.expect_end("the entry");
      if (symmetry_ == Symmetry::skew && row == col && value != 0) {
        reader_.fail("a skew-symmetric matrix has an entry on its diagonal");
      }
      matrix_.entries.push_back({row, col, value});
    }
  }

  void read_array(std::int64_t count) {
    for (std::int32_t col = 0; std::ssize(matrix_.entries) < count; ++col) {
      std::int32_t row = symmetry_ == Symmetry::general ? 0 : col;
      if (symmetry_ == Symmetry::skew) ++row;
      for (; row < matrix_.rows; ++row) {
        Fields fields = entry_line(count);
        matrix_.entries.push_back({row, col, fields.real("the entry's value")});
        fields.expect_end("the entry");
      }
    }
  }

  /// Mirroring an entry that is stored on both sides would double it.
  void refuse_both_triangles() const {
    const auto is_above = [](const Triplets::Entry& entry) { return entry.row < entry.col; };
    const auto is_below = [](const Triplets::Entry& entry) { return entry.row > entry.col; };
    if (std::ranges::none_of(matrix_.entries, is_below)) return;
    std::set<std::pair<std::int32_t, std::int32_t>> above;
    for (const auto& entry : matrix_.entries) {
      if (is_above(entry)) above.emplace(entry.row, entry.col);
    }
    for (const auto& entry : matrix_.entries) {
      if (!above.contains({entry.col, entry.row})) continue;
      throw InputError(fmt::format(
          "{0}: the banner gives a symmetry, but both ({1}, {2}) and ({2}, {1}) are stored; keep "
          "one triangle, or change the banner to general",
          path_, entry.row + 1, entry.col + 1));
    }
  }

  void mirror() {
    refuse_both_triangles();
    const std::size_t stored = matrix_.entries.size();
    matrix_.entries.reserve(2 * stored);
    for (std::size_t index = 0; index < stored; ++index) {
      const auto [row, col, value] = matrix_.entries[index];
      if (row != col)
        matrix_.entries.push_back({col, row, symmetry_ == Symmetry::skew ? -value : value});
    }
  }

  const std::string& path_;
  LineReader reader_;
  const Warn& warn_;
  bool is_array_ = false;
  bool is_pattern_ = false;
  Symmetry symmetry_ = Symmetry::general;
  Triplets matrix_;
};

}  // namespace

Triplets read_matrix_market(const std::string& path, const Warn& warn) {
  return Parser(path, warn).parse();
}

}  // namespace convoy::io
