#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace convoy {

/// Writes a draft, which takes the place of `path` only on `commit`. Otherwise nothing is left
/// behind. The result is that of `cp`: links, owners and permissions stay, and a pipe or a device,
/// such as /dev/null, is written as it is.
class AtomicFile {
 public:
  /// Throws InputError if the file cannot be written, or is read-only, or is a dangling link.
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

  /// For SharedDraft::open. Empty for a pipe or a device, which has no draft.
  std::string draft_address() const;
  /// In place of `write`: SharedDrafts have written that many bytes, and are finished.
  void take_shared_draft(std::int64_t bytes);

 private:
  [[noreturn]] void refuse(const char* why) const;
  [[noreturn]] void fail() const;
  bool open_draft(const std::string& folder);
  std::FILE* stream();
  bool rename_draft();
  void copy_draft();

  std::string path_;
  std::string target_;      // The absolute path, with links followed.
  std::string draft_path_;  // Empty for a pipe or a device.
  std::FILE* file_ = nullptr;
  bool draft_is_named_ = false;
  bool has_older_file_ = false;
  bool can_rename_ = true;
};

}  // namespace convoy
