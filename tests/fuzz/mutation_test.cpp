#include <random>

#include "fuzz/readers.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

std::string mutated(std::string bytes, std::mt19937& random) {
  constexpr std::array words{"-1", "0", "65536", "1e999",           "nan", "\n", "\"",
                             ",",  " ", "[",     "\xff\xff\xff\xff"};
  const std::size_t at = random() % bytes.size();
  const std::string word = words.at(random() % words.size());
  switch (random() % 5) {
    case 0: return bytes.substr(0, at);
    case 1: return bytes.erase(at, 1 + random() % 8);
    case 2: return bytes.replace(at, 1, word);
    case 3: return bytes.replace(at, word.size(), word);
    default: return bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1 << random() % 8));
  }
}

// The samples are also what earlier releases wrote, and must open for good.
TEST_CASE("stored samples open, and damaged ones are read or refused", "[.stored]") {
  const Reader& reader = readers()[GENERATE(range(std::size_t{0}, readers().size()))];
  int refused = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path("stored") / reader.name)) {
    CAPTURE(file.path());
    std::ostringstream sample;
    sample << std::ifstream(file.path(), std::ios::binary).rdbuf();
    REQUIRE_NOTHROW(reader.read(file.path()));
    std::mt19937 random(Catch::rngSeed());
    for (int turn = 0; turn < 200; ++turn) {
      CAPTURE(turn);
      REQUIRE_NOTHROW(refused += accepts(reader, mutated(sample.str(), random)) ? 0 : 1);
    }
  }
  CHECK(refused > 20);
}

}  // namespace
}  // namespace convoy::testing
