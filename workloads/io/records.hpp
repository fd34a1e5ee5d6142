// Cuts delimited text into records of cells.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::io {

/// The file's bytes as UTF-8. UTF-16 has a byte-order mark; anything else that is not UTF-8 is
/// taken as Latin-1.
std::string as_utf8(std::string bytes, const std::string& path);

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
  std::int64_t line = 0;
  std::string_view start;  // The text from this record on.
  bool has_bad_quote = false;

 private:
  std::string_view take_quoted();
  std::string_view take_plain();
  void skip_blanks();

  std::string_view rest_;
  char delimiter_;
  std::int64_t next_line_;
  std::deque<std::string> unquoted_;
};

}  // namespace convoy::io
