// Text input as people save it: gzipped or plain, any line ending, with or without a byte-order
// mark or a final newline.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "byte_reader.hpp"

namespace convoy::io {

class LineReader {
 public:
  explicit LineReader(ByteReader& file);

  /// The next line without its ending, valid until the next call.
  std::optional<std::string_view> next();

  /// "path:line: message"
  std::string at_line(std::string_view message) const;
  [[noreturn]] void fail(std::string_view message) const;

 private:
  bool fill();
  void check_encoding();

  ByteReader& file_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::int64_t line_ = 0;
  bool after_carriage_return_ = false;
};

/// Splits a line at spaces and tabs, and reads numbers from it.
class Fields {
 public:
  Fields(std::string_view line, const LineReader& reader) : rest_(line), reader_(reader) {}

  /// Empty at the end of the line.
  std::string_view next();
  std::int64_t integer(const char* what);
  std::int64_t within(const char* what, std::int64_t low, std::int64_t high);
  /// A matrix's entry, counted from 0. It must be finite. Fortran's D exponent is accepted.
  double value_at(std::int64_t row, std::int64_t col);
  void expect_end(const char* after);

 private:
  std::string_view required(const char* what);

  std::string_view rest_;
  const LineReader& reader_;
};

std::string lower_case(std::string_view word);

/// A piece of the input, made short and printable for a message.
std::string quoted(std::string_view text);

}  // namespace convoy::io
