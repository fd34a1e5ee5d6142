#include "records.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace convoy::io {
namespace {

/// Sixteen bytes at a time, with no branch on where among them the cell ends.
inline std::size_t length_before(std::string_view text, std::array<char, 4> stops) {
  using Bytes [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = char;
  std::size_t at = 0;
  for (; at + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
    const Bytes bytes = *reinterpret_cast<const Bytes*>(text.data() + at);
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(
        (bytes == stops[0]) | (bytes == stops[1]) | (bytes == stops[2]) | (bytes == stops[3]));
    if ((low | high) != 0)
      return at + (std::countr_zero(low) + (low == 0 ? std::countr_zero(high) : 0)) / 8;
  }
  return std::min(text.find_first_of({stops.begin(), stops.end()}, at), text.size());
}

}  // namespace

void Records::skip_blanks() {
  while (!rest_.empty() && (rest_[0] == ' ' || (rest_[0] == '\t' && delimiter_ != '\t')))
    rest_.remove_prefix(1);
}

inline std::string_view Records::take_plain() {
  const char other = delimiter_ == ' ' ? '\t' : delimiter_;
  const std::size_t length = length_before(rest_, {delimiter_, other, '\n', '\r'});
  std::string_view cell = rest_.substr(0, length);
  rest_.remove_prefix(cell.size());
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

/// A run of cells that are bare numbers, whose parsing finds their ends too. The sign takes no
/// branch, which would be a coin's toss.
bool Records::take_numbers() {
  constexpr int digits_of_an_int = 9;
  const char* const end = rest_.end();
  const char delimiter = delimiter_;
  const char* taken = rest_.begin();
  for (const char* cell = taken; end - cell > digits_of_an_int + 1; cell = taken + 1) {
    const int minus = *cell == '-' ? 1 : 0;
    const char* const digits = cell + minus;
    const char* at = digits;
    int whole = 0;
    for (; at != digits + digits_of_an_int && *at >= '0' && *at <= '9'; ++at)
      whole = 10 * whole + (*at - '0');
    if (at == digits) break;
    double value = whole;
    if (*at != delimiter && *at != '\n') at = fast_float::from_chars(digits, end, value).ptr;
    if (at == end || (*at != delimiter && *at != '\n' && *at != '\r')) break;
    numbers.push_back(value * (1 - 2 * minus));
    cells.emplace_back(cell, at);
    taken = at;
    if (*at != delimiter) break;
  }
  return std::exchange(rest_, {taken, end}).begin() != taken;
}

std::string_view Records::take_quoted() {
  std::string& cell = unquoted_.emplace_back();
  do {
    const std::size_t end = rest_.find('"', 1);
    has_bad_quote |= end == std::string_view::npos;
    cell.append(rest_.substr(1, end - 1)) += '"';
    rest_.remove_prefix(std::min(end, rest_.size() - 1) + 1);
  } while (rest_.starts_with('"'));
  cell.pop_back();
  next_line_ += std::ranges::count(cell, '\n');
  has_bad_quote |= !take_plain().empty();
  return cell;
}

bool Records::next() {
  while (!rest_.empty()) {
    cells.clear();
    numbers.clear();
    if (!unquoted_.empty()) unquoted_.clear();
    start = rest_;
    line = next_line_++;
    const auto is_at_end = [&] { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; };
    for (;; rest_.remove_prefix(delimiter_ == ' ' ? 0 : 1)) {
      skip_blanks();
      if (delimiter_ == ' ' && is_at_end()) break;
      if (!take_numbers()) {
        cells.push_back(rest_.starts_with('"') ? take_quoted() : take_plain());
        numbers.push_back(NAN);
      }
      if (is_at_end()) break;
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    if (!std::ranges::all_of(cells, &std::string_view::empty)) return true;
  }
  return false;
}

}  // namespace convoy::io
