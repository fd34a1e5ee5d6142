#include <zlib.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "convoy/io/matrix_files.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

/// With every optional field in its header.
std::string member_of(std::string text, int level = 6) {
  std::string field = "field";
  gz_header header{};
  header.extra = header.name = header.comment = reinterpret_cast<Bytef*>(field.data());
  header.extra_len = field.size();
  header.hcrc = 1;
  z_stream stream{};
  deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, text.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string unpacked(const std::string& bytes) {
  const ScratchFolder folder;
  return io::read_text(folder.write("a.gz", bytes));
}

TEST_CASE("gzip's members are joined wherever the reader's buffers end", "[io]") {
  const std::string second(300, 'b');
  const std::string rest = member_of(second) + member_of("") + member_of("c") + '\0' + '\0';
  for (std::size_t step = 0; step < 400; ++step) {
    const std::size_t size = 3900 + step % 200 + (step / 200 << 18U);
    CAPTURE(size);
    const std::string first(size, 'a');
    CHECK((unpacked(member_of(first, 0) + rest) == first + second + "c"));
  }
}

TEST_CASE("gzip that is cut anywhere or changed is refused", "[io]") {
  const std::string text = "Some words, and some words more.\n";
  const std::string whole = member_of(text);
  for (std::size_t at = 2; at < whole.size(); ++at) {
    CAPTURE(at);
    CHECK_REFUSED(InputError, "cut short", unpacked(whole.substr(0, at)));
    CHECK_REFUSED(InputError, "cut short", unpacked(whole + whole.substr(0, at - 1)));
    std::string changed = whole;
    changed[at] ^= 1;
    CHECK_REFUSED(InputError, "damaged", unpacked(changed));
  }
  CHECK_REFUSED(InputError, "damaged", unpacked(whole + text));
}

TEST_CASE("gzip is read however well it packs", "[io]") {
  const std::string text(std::size_t{4} << 20U, 'a');
  const std::string member = member_of(text);
  REQUIRE(member.size() * 500 < text.size());
  std::string packed;
  for (int count = 0; count < 10; ++count) packed += member;
  const std::string whole = unpacked(packed);
  CHECK(whole.size() == 10 * text.size());
  CHECK(whole.find_first_not_of('a') == std::string::npos);
}

#ifdef __x86_64__
TEST_CASE("gzip leaves the vector registers as SSE code needs them", "[io]") {
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(0xd, 1, &features, &unused, &unused, &unused);
  if ((features & 4U) == 0) return;  // This processor does not say which are in use.
  const ScratchFolder folder;
  const std::string path = folder.write("a.gz", member_of(std::string(100000, 'a')));
  io::read_text(path);
  unsigned in_use = 0;
  asm volatile("xgetbv" : "=a"(in_use), "=d"(unused) : "c"(1));
  constexpr unsigned upper_halves = 0x44;
  CHECK((in_use & upper_halves) == 0);
}
#endif

}  // namespace
}  // namespace convoy::testing
