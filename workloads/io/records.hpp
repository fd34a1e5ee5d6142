// Cuts delimited text into records of cells.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::io {

class Records {
 public:
  /// A space for a delimiter stands for any run of blanks.
  Records(std::string_view text, char delimiter, std::int64_t first_line = 1)
      : rest_(text), delimiter_(delimiter), next_line_(first_line) {}

  /// Skips records with nothing in them. False at the end.
  bool next();
  std::string_view rest() const { return rest_; }
  std::int64_t next_line() const { return next_line_; }

  /// Without their quotes or the blanks around them.
  std::vector<std::string_view> cells;
  /// Of the cells that were read as bare numbers on the way. The others have NaN.
  std::vector<double> numbers;
  std::int64_t line = 0;
  std::string_view start;  // The text from this record on.
  bool has_bad_quote = false;

 private:
  bool take_numbers();
  std::string_view take_quoted();
  std::string_view take_plain();
  void skip_blanks();

  std::string_view rest_;
  char delimiter_;
  std::int64_t next_line_;
  std::deque<std::string> unquoted_;
};

}  // namespace convoy::io
