// libFuzzer's entry. CONVOY_FUZZ_READER names the reader; tools/fuzz sets it.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace convoy::testing;
  static const Reader& reader = []() -> const Reader& {
    const char* name = std::getenv("CONVOY_FUZZ_READER");
    const auto found = std::ranges::find(readers(), name != nullptr ? name : "", &Reader::name);
    if (found == readers().end()) std::abort();
    return *found;
  }();
  accepts(reader, {bytes, bytes + size});
  return 0;
}
