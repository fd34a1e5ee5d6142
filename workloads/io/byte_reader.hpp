// A file or a pipe, gzipped or not, read once from start to end.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "convoy/io/matrix_files.hpp"

namespace convoy::io {

/// Throws InputError once data has unpacked to more than real files do.
void check_expansion(const std::string& name, std::size_t packed, std::size_t unpacked);

class ByteReader {
 public:
  explicit ByteReader(std::string path, Runtime* runtime = nullptr);
  ~ByteReader();
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  const std::string& path() const { return path_; }
  /// Whose cores may share the parsing, or null.
  Runtime* runtime() const { return runtime_; }
  /// The first few thousand bytes, by which to tell the format. They are still to be read.
  std::string_view start() const { return start_; }
  /// Of a plain file, and otherwise zero.
  std::size_t known_size() const { return known_size_; }
  /// Returns how many bytes there were: zero only at the end.
  std::size_t read(char* to, std::size_t most);
  std::string read_rest();
  /// From a plain file, on any thread, and with no effect on `read`. False unless it got them all.
  bool read_at(std::size_t offset, char* to, std::size_t count) const;

 private:
  struct Gzip;

  std::size_t read_stored(char* to, std::size_t most);
  std::size_t unpack(char* to, std::size_t most);

  std::string path_;
  Runtime* runtime_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<Gzip> gzip_;
  std::size_t known_size_ = 0;
  std::string start_;
  std::size_t start_read_ = 0;
};

}  // namespace convoy::io
