#include "byte_reader.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "convoy/sparse.hpp"

namespace convoy::io {

ByteReader::ByteReader(std::string path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rb")), start_(4096, '\0') {
  if (file_ == nullptr) throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  gzbuffer(file_, 1U << 17U);
  try {
    start_.resize(read_file(start_.data(), start_.size()));
  } catch (...) {
    gzclose(file_);
    throw;
  }
}

ByteReader::~ByteReader() { gzclose(file_); }

std::size_t ByteReader::read_file(char* to, std::size_t most) {
  const int count = gzread(file_, to, std::min<std::size_t>(most, 1U << 30U));
  int status = Z_OK;
  gzerror(file_, &status);
  if (status == Z_ERRNO) throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  if (status != Z_OK) throw InputError(path_ + ": the gzip data is damaged or cut short");
  return count;
}

std::size_t ByteReader::read(char* to, std::size_t most) {
  if (start_read_ == start_.size()) return read_file(to, most);
  const std::size_t count = start_.copy(to, most, start_read_);
  start_read_ += count;
  return count;
}

std::string ByteReader::read_rest() {
  std::string bytes;
  for (std::size_t size = 0;;) {
    bytes.resize(size + (std::size_t{1} << 20U));
    const std::size_t count = read(bytes.data() + size, bytes.size() - size);
    bytes.resize(size += count);
    if (count == 0) return bytes;
  }
}

}  // namespace convoy::io
