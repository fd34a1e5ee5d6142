#include "table_text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <atomic>

#include "convoy/error.hpp"
#include "huge_pages.hpp"
#include "text_parts.hpp"

namespace convoy::io {
namespace {

bool is_ascii_without_nul(std::string_view text) {
  char any = 0;
  for (const char byte : text) any = static_cast<char>(any | byte | (byte - 1));
  return (any & 0x80) == 0;
}

void append_point(std::string& text, std::int32_t point) {
  utf8proc_uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(point, bytes));
}

bool is_utf8(std::string_view text) {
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

}  // namespace

TableText::TableText(ByteReader& file) {
  if (!read_in_parts(file)) {
    text_ = owned_ = file.read_rest();
    is_ascii_ = is_ascii_without_nul(text_);
  }
  decode(file.path());
}

/// Fetching the fresh pages costs more than filling them, so all the cores do it.
bool TableText::read_in_parts(const ByteReader& file) {
  constexpr std::size_t cached_bytes = std::size_t{1} << 18U;
  const std::size_t size = file.known_size();
  const std::size_t parts = std::min(reading_workers(file.runtime()), size / cached_bytes);
  if (parts == 0) return false;
  auto bytes = std::make_unique_for_overwrite<char[]>(size);
  prefer_huge_pages(bytes.get(), size);
  std::atomic<bool> is_whole = true;
  std::atomic<bool> is_ascii = true;
  side_by_side(file.runtime(), parts, [&](std::size_t part) {
    const std::size_t end = size * (part + 1) / parts;
    for (std::size_t at = size * part / parts; at < end && is_whole; at += cached_bytes) {
      const std::size_t count = std::min(cached_bytes, end - at);
      if (!file.read_at(at, &bytes[at], count)) {
        is_whole = false;
      } else if (!is_ascii_without_nul({&bytes[at], count})) {
        is_ascii = false;
      }
    }
  });
  if (!is_whole) return false;
  stored_ = std::move(bytes);
  text_ = {stored_.get(), size};
  is_ascii_ = is_ascii;
  return true;
}

void TableText::decode(const std::string& path) {
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff"))
    return replace(from_utf16(text_));
  if (text_.starts_with("PK\x03\x04"))
    throw InputError(path + ": this is a workbook or an archive; save the table as CSV");
  if (!is_ascii_ && text_.find('\0') != std::string_view::npos)
    throw InputError(path + ": this is not a table in CSV, TSV, LIBSVM or .npy");
  if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
  if (text_.ends_with('\x1a')) text_.remove_suffix(1);
  if (is_ascii_ || is_ascii_without_nul(text_) || is_utf8(text_)) return;
  std::string from_latin1;
  for (const unsigned char byte : text_) append_point(from_latin1, byte);
  replace(std::move(from_latin1));
}

void TableText::replace(std::string text) {
  text_ = owned_ = std::move(text);
  stored_.reset();
}

}  // namespace convoy::io
