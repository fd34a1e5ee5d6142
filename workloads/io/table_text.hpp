// The whole of a table's file, as UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "byte_reader.hpp"

namespace convoy::io {

/// UTF-16 has a byte-order mark; anything else that is not UTF-8 is taken as Latin-1.
class TableText {
 public:
  explicit TableText(ByteReader& file);
  TableText(const TableText&) = delete;
  TableText& operator=(const TableText&) = delete;

  std::string_view view() const { return text_; }

 private:
  bool read_in_parts(const ByteReader& file);
  void decode(const std::string& path);
  void replace(std::string text);

  std::string_view text_;  // In one of the next two.
  std::unique_ptr<char[]> stored_;
  std::string owned_;
  bool is_ascii_ = false;
};

}  // namespace convoy::io
