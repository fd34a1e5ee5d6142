#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace convoy {

/// Writes beside `path`, and takes its place only on `commit`. Otherwise nothing is left behind.
/// A pipe or a device, such as /dev/null, is written as it is.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;
  std::FILE* stream();

  std::string path_;
  std::string draft_path_;  // Empty for a pipe or a device.
  std::FILE* file_ = nullptr;
  bool draft_is_named_ = false;
};

}  // namespace convoy
