// Every reader of users' files, for libFuzzer and for the seeded test.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace convoy::testing {

struct Reader {
  /// Also the folder of tests/stored that has its samples.
  std::string_view name;
  void (*read)(const std::string& path);
};

std::span<const Reader> readers();

/// Mends the bytes' checksums, so that damage gets past them, and reads them. Returns false for an
/// InputError. Any other exception is a fault.
bool accepts(const Reader& reader, std::string bytes);

}  // namespace convoy::testing
