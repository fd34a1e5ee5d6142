// A file or a pipe, gzipped or not, read once from start to end.
#pragma once

#include <string>
#include <string_view>

struct gzFile_s;

namespace convoy::io {

class ByteReader {
 public:
  explicit ByteReader(std::string path);
  ~ByteReader();
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  const std::string& path() const { return path_; }
  /// The first few thousand bytes, by which to tell the format. They are still to be read.
  std::string_view start() const { return start_; }
  /// Returns how many bytes there were: zero only at the end.
  std::size_t read(char* to, std::size_t most);
  std::string read_rest();

 private:
  std::size_t read_file(char* to, std::size_t most);

  std::string path_;
  gzFile_s* file_;
  std::string start_;
  std::size_t start_read_ = 0;
};

}  // namespace convoy::io
