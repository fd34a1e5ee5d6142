#include "byte_reader.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "available_memory.hpp"
#include "convoy/error.hpp"
#include "huge_pages.hpp"

namespace convoy::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t start_bytes = 4096;
constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
/// The first that fits counts. iconv takes the byte order from the mark.
constexpr std::pair<std::string_view, const char*> wide_marks[] = {{"\xff\xfe\0\0"sv, "UTF-32"},
                                                                   {"\0\0\xfe\xff"sv, "UTF-32"},
                                                                   {"\xff\xfe", "UTF-16"},
                                                                   {"\xfe\xff", "UTF-16"}};
constexpr std::string_view binary_starts[] = {"\x93NUMPY", "PK\x03\x04", "PAR1\x15", "ARROW1\0"sv,
                                              "\xff\xff\xff\xff"};

[[noreturn]] void refuse_byte(const std::string& path, std::int64_t line, unsigned char byte,
                              std::string_view encoding) {
  throw InputError(fmt::format(
      "{}:{}: the byte 0x{:02X} is not {} text; name the file's encoding, as in --encoding {}",
      path, line, byte, encoding, byte == 0 ? "utf-16le" : "windows-1252"));
}

/// Keeps the last `rest` bytes, and reads more behind them.
template <class Read>
void top_up(std::string& buffer, std::size_t rest, Read read) {
  constexpr std::size_t bytes = chunk_bytes / 4;
  buffer.erase(0, buffer.size() - rest);
  buffer.resize(rest + bytes);
  buffer.resize(rest + read(buffer.data() + rest, bytes));
}

bool is_ascii_without_nul(std::string_view text) {
  char any = 0;
  for (const char byte : text) any = static_cast<char>(any | byte | (byte - 1));
  return (any & 0x80) == 0;
}

}  // namespace

void MemoryWatch::count(std::size_t bytes, const std::string& name) {
  unchecked_ += bytes;
  if (unchecked_ < 16 * chunk_bytes) return;
  unchecked_ = 0;
  const double held = own_memory("RssAnon:");
  if (held_at_first_ < 0) held_at_first_ = held;
  // An array that grows needs twice its size beside it.
  if (2 * (held - held_at_first_) <= available_memory()) return;
  throw InputError(
      fmt::format("{}: it is too large for the memory: {:.1f} GiB are held, and there is more",
                  name, (held - held_at_first_) / 0x1p30));
}

/// Through ISA-L, since with zlib unpacking takes several times as long as parsing.
class ByteReader::Gzip {
 public:
  explicit Gzip(ByteReader& file) : file_(file), input_(file.start_) {
    isal_inflate_init(&stream_);
    take_input();
    stream_.block_state = ISAL_BLOCK_FINISH;
  }

  std::size_t read(char* to, std::size_t most) {
    most = std::min(most, chunk_bytes);
    stream_.next_out = reinterpret_cast<std::uint8_t*>(to);
    stream_.avail_out = most;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in < longest_header && std::feof(file_.file_.get()) == 0) {
        top_up(input_, stream_.avail_in, std::bind_front(&ByteReader::read_stored, &file_));
        take_input();
      }
      if (stream_.block_state == ISAL_BLOCK_FINISH) {
        if (stream_.avail_in == 0) break;
        if (skip_padding()) continue;
        isal_inflate_reset(&stream_);
        stream_.crc_flag = ISAL_GZIP;
      }
      const std::size_t before = stream_.avail_in + stream_.avail_out;
      if (inflate() != ISAL_DECOMP_OK || (stream_.avail_in + stream_.avail_out == before &&
                                          stream_.block_state != ISAL_BLOCK_FINISH))
        throw InputError(file_.path_ + ": the gzip data is damaged or cut short");
    }
    return most - stream_.avail_out;
  }

 private:
  /// ISA-L loses its place in a header that it gets in two pieces.
  static constexpr std::size_t longest_header = 70'000;

  /// ISA-L leaves the upper halves of the vector registers in use, which slows all of this thread's
  /// later SSE arithmetic up to three times.
  int inflate() {
    const int status = isal_inflate(&stream_);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
    return status;
  }

  void take_input() {
    stream_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
    stream_.avail_in = input_.size();
  }

  /// Tapes and some tools pad the end with zeros.
  bool skip_padding() {
    const std::uint32_t before = stream_.avail_in;
    for (; stream_.avail_in > 0 && *stream_.next_in == 0; --stream_.avail_in) ++stream_.next_in;
    return stream_.avail_in < before;
  }

  ByteReader& file_;
  std::string input_;
  inflate_state stream_{};
};

class ByteReader::Decoder {
 public:
  Decoder(ByteReader& file, std::string encoding)
      : file_(file),
        encoding_(std::move(encoding)),
        input_(file.start_),
        input_left_(input_.size()),
        converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw InputError(fmt::format("no encoding is named '{}'; `iconv -l` lists them", encoding_));
  }
  ~Decoder() { iconv_close(converter_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  std::size_t read(char* to, std::size_t most) {
    while (text_read_ == text_.size() && !is_at_end_) decode_more();
    const std::size_t count = text_.copy(to, most, text_read_);
    text_read_ += count;
    return count;
  }

 private:
  void decode_more() {
    top_up(input_, input_left_, std::bind_front(&ByteReader::read_unpacked, &file_));
    is_at_end_ = input_.empty();
    const bool has_grown = input_.size() > std::exchange(input_left_, input_.size());
    text_.resize(4 * input_.size() + 16);
    char* from = input_.data();
    char* to = text_.data();
    std::size_t room = text_.size();
    // With no input, iconv gives up a letter that it held back for an accent.
    const bool has_stopped =
        iconv(converter_, is_at_end_ ? nullptr : &from, &input_left_, &to, &room) == SIZE_MAX;
    const bool is_wrong = has_stopped && (errno == EILSEQ || (errno == EINVAL && !has_grown));
    text_.resize(text_.size() - room);
    text_read_ = 0;
    line_ += std::ranges::count(text_, '\n');
    if (is_wrong) refuse_byte(file_.path_, line_, *from, encoding_);
  }

  ByteReader& file_;
  std::string encoding_;
  std::string input_;
  std::size_t input_left_;
  iconv_t converter_;
  std::string text_;
  std::size_t text_read_ = 0;
  std::int64_t line_ = 1;
  bool is_at_end_ = false;
};

ByteReader::ByteReader(std::string path, Runtime* runtime, std::string encoding, const Team& team)
    : path_(std::move(path)),
      runtime_(runtime),
      encoding_(std::move(encoding)),
      team_(team),
      file_(nullptr, std::fclose) {
  struct stat facts{};
  const bool is_there = stat(path_.c_str(), &facts) == 0;
  is_regular_file_ = is_there && S_ISREG(facts.st_mode);
  if (is_there && !team.is_alone() && !is_regular_file_ && !S_ISDIR(facts.st_mode)) {
    throw InputError(fmt::format(
        "{} is a pipe or a device, which {} ranks cannot all read; save it to a file, or run on "
        "one rank",
        path_, team.size()));
  }
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!file_) throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  read_start();
  if (is_regular_file_ && !gzip_ && !decoder_)
    known_size_ = std::max<std::size_t>(facts.st_size, mark_bytes_) - mark_bytes_;
}

void ByteReader::read_start() {
  gzip_.reset();
  decoder_.reset();
  position_ = 0;
  start_.resize(start_bytes);
  start_.resize(read_stored(start_.data(), start_.size()));
  if (start_.starts_with("\x1f\x8b")) {
    gzip_ = std::make_unique<Gzip>(*this);
    start_.resize(start_bytes);
    start_.resize(gzip_->read(start_.data(), start_.size()));
  }
  choose_encoding();
  if (!decoder_) return;
  start_.resize(start_bytes);
  start_.resize(decoder_->read(start_.data(), start_.size()));
}

ByteReader::~ByteReader() = default;

void ByteReader::choose_encoding() {
  const auto starts = [&](std::string_view bytes) { return start_.starts_with(bytes); };
  const auto* wide = std::ranges::find_if(wide_marks, starts, [](auto mark) { return mark.first; });
  if (starts(utf8_mark)) {
    start_.erase(0, mark_bytes_ = utf8_mark.size());
  } else if (wide != std::end(wide_marks)) {
    decoder_ = std::make_unique<Decoder>(*this, wide->second);
  } else if (!encoding_.empty() && std::ranges::none_of(binary_starts, starts)) {
    decoder_ = std::make_unique<Decoder>(*this, encoding_);
  }
}

std::size_t ByteReader::read_stored(char* to, std::size_t most) {
  if (std::feof(file_.get()) != 0) return 0;
  const std::size_t count = std::fread(to, 1, most, file_.get());
  if (std::ferror(file_.get()) != 0)
    throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  return count;
}

std::size_t ByteReader::read_unpacked(char* to, std::size_t most) {
  return gzip_ ? gzip_->read(to, most) : read_stored(to, most);
}

std::size_t ByteReader::read(char* to, std::size_t most) {
  most = std::min(most, end_ - position_);
  std::size_t count = 0;
  if (position_ < start_.size()) {
    count = start_.copy(to, most, position_);
  } else if (most > 0) {
    count = decoder_ ? decoder_->read(to, most) : read_unpacked(to, most);
    if (known_size_ == 0) watch_.count(count, path_);
  }
  position_ += count;
  return count;
}

std::string_view ByteReader::peek(std::size_t bytes) {
  for (std::size_t count = 1; count > 0 && start_.size() < bytes;) {
    const std::size_t size = start_.size();
    start_.resize(std::min(bytes, 2 * size + start_bytes));
    const std::size_t room = start_.size() - size;
    count = decoder_ ? decoder_->read(&start_[size], room) : read_unpacked(&start_[size], room);
    start_.resize(size + count);
  }
  return start_;
}

void ByteReader::seek(std::size_t offset) {
  end_ = SIZE_MAX;
  if (offset == position_) return;
  const auto go_to = [&](std::size_t stored) {
    if (fseeko(file_.get(), static_cast<off_t>(stored), SEEK_SET) != 0)
      throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  };
  if (!gzip_ && !decoder_) {
    position_ = offset;
    return go_to(mark_bytes_ + std::max(offset, start_.size()));
  }
  if (offset < position_ && position_ > start_.size()) {
    go_to(0);
    read_start();
  }
  position_ = std::min(position_, offset);
  std::vector<char> dropped(std::min(offset - position_, chunk_bytes / 4));
  while (position_ < offset &&
         read(dropped.data(), std::min(dropped.size(), offset - position_)) > 0) {
  }
}

void ByteReader::keep_only(std::size_t begin, std::size_t end) {
  seek(begin);
  end_ = end;
}

void ByteReader::read_at(std::size_t offset, std::span<char> to) {
  seek(offset);
  while (!to.empty()) {
    const std::size_t count = read(to.data(), to.size());
    if (count == 0) throw InputError(path_ + ": the file was cut short while it was read");
    to = to.subspan(count);
  }
}

std::size_t ByteReader::whole_size() const {
  std::size_t size = known_size_;
  if ((gzip_ || decoder_) && team_.is_first()) {
    ByteReader whole(path_, nullptr, encoding_);
    whole.seek(SIZE_MAX);
    size = whole.position();
  }
  size = team_.max(static_cast<std::int64_t>(size));
  if (known_size_ > 0 && known_size_ != size)
    throw InputError(path_ + ": the ranks find files of different sizes under this name");
  return size;
}

ByteSource ByteReader::source() const {
  return {whole_size(), std::bind_front(&ByteReader::read_at,
                                        std::make_shared<ByteReader>(path_, nullptr, encoding_))};
}

std::string ByteReader::read_rest() {
  std::string bytes;
  // Untouched room costs nothing, and spares the copies of growing.
  const std::size_t known = end_ < SIZE_MAX ? end_ - position_ : known_size_;
  reserve_in_huge_pages(bytes, known > 0 ? known + chunk_bytes : 8 * chunk_bytes);
  for (std::size_t size = 0;;) {
    bytes.resize(size + std::clamp(size, start_bytes, chunk_bytes));
    const std::size_t count = read(bytes.data() + size, bytes.size() - size);
    bytes.resize(size += count);
    if (count == 0) return bytes;
  }
}

void require_utf8(std::string_view text, const std::string& path, std::int64_t first_line) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(at + start_bytes, text.size());
    if (is_ascii_without_nul(text.substr(at, end - at))) at = end;
    while (at < end) {
      std::int32_t point = bytes[at];
      const auto left = static_cast<utf8proc_ssize_t>(text.size() - at);
      const auto length = point < 0x80 ? 1 : utf8proc_iterate(bytes + at, left, &point);
      if (length < 0 || point == 0) {
        const std::string_view before = text.substr(0, at);
        const char ending = before.find('\n') == std::string_view::npos ? '\r' : '\n';
        refuse_byte(path, first_line + std::ranges::count(before, ending), bytes[at], "UTF-8");
      }
      at += length;
    }
  }
}

}  // namespace convoy::io
