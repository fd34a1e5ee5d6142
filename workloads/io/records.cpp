#include "records.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "convoy/sparse.hpp"

namespace convoy::io {
namespace {

void append_point(std::string& text, std::int32_t point) {
  utf8proc_uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(point, bytes));
}

bool is_utf8(std::string_view text) {
  char any = 0;
  for (const char byte : text) any = static_cast<char>(any | byte);
  if ((any & 0x80) == 0) return true;
  for (std::size_t at = 0; at < text.size();) {
    std::int32_t point = 0;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(&text[at]);
    const auto length =
        *bytes < 0x80
            ? 1
            : utf8proc_iterate(bytes, static_cast<utf8proc_ssize_t>(text.size() - at), &point);
    if (length < 0) return false;
    at += length;
  }
  return true;
}

std::string from_utf16(std::string_view bytes) {
  const std::size_t high = bytes[0] == '\xfe' ? 0 : 1;
  const auto unit = [&](std::size_t at) {
    return static_cast<unsigned char>(bytes[at + high]) * 256 +
           static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    std::int32_t point = unit(at);
    if (point / 1024 == 0x36 && at + 3 < bytes.size() && unit(at + 2) / 1024 == 0x37)
      point = 0x10000 + point % 1024 * 1024 + unit(at += 2) % 1024;
    append_point(text, point / 2048 == 0x1b ? 0xfffd : point);
  }
  return text;
}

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

std::string as_utf8(std::string bytes, const std::string& path) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return from_utf16(bytes);
  if (bytes.starts_with("PK\x03\x04"))
    throw InputError(path + ": this is a workbook or an archive; save the table as CSV");
  if (bytes.find('\0') != std::string::npos)
    throw InputError(path + ": this is not a table in CSV, TSV, LIBSVM or .npy");
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (bytes.ends_with('\x1a')) bytes.pop_back();
  if (is_utf8(bytes)) return bytes;
  std::string text;
  for (const unsigned char byte : bytes) append_point(text, byte);
  return text;
}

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
    if (!unquoted_.empty()) unquoted_.clear();
    start = rest_;
    line = next_line_++;
    const auto is_at_end = [&] { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; };
    for (;; rest_.remove_prefix(delimiter_ == ' ' ? 0 : 1)) {
      skip_blanks();
      if (delimiter_ == ' ' && is_at_end()) break;
      cells.push_back(rest_.starts_with('"') ? take_quoted() : take_plain());
      if (is_at_end()) break;
    }
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    if (!std::ranges::all_of(cells, &std::string_view::empty)) return true;
  }
  return false;
}

}  // namespace convoy::io
