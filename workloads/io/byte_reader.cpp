#include "byte_reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "convoy/error.hpp"
#include "huge_pages.hpp"

namespace convoy::io {
namespace {

constexpr std::size_t start_bytes = 4096;
constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

}  // namespace

void check_expansion(const std::string& name, std::size_t packed, std::size_t unpacked) {
  constexpr std::size_t harmless = std::size_t{32} << 20U;
  constexpr std::size_t most_times = 200;
  if (unpacked > harmless && unpacked / most_times > packed)
    throw InputError(fmt::format(
        "{}: it unpacks to over {} times its size; if that is meant, give it uncompressed", name,
        most_times));
}

/// zlib's own gzread cannot say how much it has taken from a pipe.
struct ByteReader::Gzip {
  explicit Gzip(std::string first) : input(std::move(first)) {
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    take_input();
  }
  ~Gzip() { inflateEnd(&stream); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  void take_input() {
    stream.next_in = reinterpret_cast<Bytef*>(input.data());
    stream.avail_in = input.size();
    packed += input.size();
  }

  std::string input;
  z_stream stream{};
  std::size_t packed = 0;
  std::size_t unpacked = 0;
  bool is_between_members = false;
};

ByteReader::ByteReader(std::string path, Runtime* runtime)
    : path_(std::move(path)),
      runtime_(runtime),
      file_(std::fopen(path_.c_str(), "rbe"), std::fclose),
      start_(start_bytes, '\0') {
  if (!file_) throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  start_.resize(read_stored(start_.data(), start_.size()));
  if (start_.starts_with("\x1f\x8b")) {
    gzip_ = std::make_unique<Gzip>(start_);
    start_.resize(start_bytes);
    start_.resize(unpack(start_.data(), start_.size()));
  } else if (struct stat facts{};
             fstat(fileno(file_.get()), &facts) == 0 && S_ISREG(facts.st_mode)) {
    known_size_ = facts.st_size;
  }
}

ByteReader::~ByteReader() = default;

std::size_t ByteReader::read_stored(char* to, std::size_t most) {
  if (std::feof(file_.get()) != 0) return 0;
  const std::size_t count = std::fread(to, 1, most, file_.get());
  if (std::ferror(file_.get()) != 0)
    throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  return count;
}

std::size_t ByteReader::unpack(char* to, std::size_t most) {
  Gzip& gzip = *gzip_;
  z_stream& stream = gzip.stream;
  most = std::min(most, chunk_bytes);
  stream.next_out = reinterpret_cast<Bytef*>(to);
  stream.avail_out = most;
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      gzip.input.resize(chunk_bytes / 16);
      gzip.input.resize(read_stored(gzip.input.data(), gzip.input.size()));
      gzip.take_input();
      if (gzip.input.empty() && gzip.is_between_members) break;
    }
    if (gzip.is_between_members && *stream.next_in == 0) {  // Tapes and some tools pad the end.
      ++stream.next_in;
      --stream.avail_in;
      continue;
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END)
      throw InputError(path_ + ": the gzip data is damaged or cut short");
    gzip.is_between_members = status == Z_STREAM_END;
    if (gzip.is_between_members) inflateReset(&stream);
  }
  gzip.unpacked += most - stream.avail_out;
  check_expansion(path_, gzip.packed - stream.avail_in, gzip.unpacked);
  return most - stream.avail_out;
}

std::size_t ByteReader::read(char* to, std::size_t most) {
  if (start_read_ == start_.size()) return gzip_ ? unpack(to, most) : read_stored(to, most);
  const std::size_t count = start_.copy(to, most, start_read_);
  start_read_ += count;
  return count;
}

std::string ByteReader::read_rest() {
  std::string bytes;
  reserve_in_huge_pages(bytes, known_size_ + chunk_bytes);
  for (std::size_t size = 0;;) {
    bytes.resize(size + std::clamp(size, start_bytes, chunk_bytes));
    const std::size_t count = read(bytes.data() + size, bytes.size() - size);
    bytes.resize(size += count);
    if (count == 0) return bytes;
  }
}

}  // namespace convoy::io
