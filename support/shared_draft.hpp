#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace convoy {

/// One process's way into the draft of an AtomicFile, in which several write at once.
class SharedDraft {
 public:
  /// What other processes need to find a draft that is open here. `name` is empty if it has none.
  static std::string address_of(int descriptor, const std::string& name);
  /// Null if this process cannot reach the draft, or if its writes might spoil another's there.
  /// Errors name `output`.
  static std::unique_ptr<SharedDraft> open(const std::string& address, std::string output);

  SharedDraft(int descriptor, std::string output);
  ~SharedDraft();
  SharedDraft(const SharedDraft&) = delete;
  SharedDraft& operator=(const SharedDraft&) = delete;

  std::int64_t position() const { return start_ + std::ssize(buffer_); }
  void move_to(std::int64_t position);
  void write(std::string_view bytes);
  /// All that was written is then in the file system, where the draft's owner sees it.
  void finish();

 private:
  void flush();
  [[noreturn]] void fail() const;

  int descriptor_;
  std::string output_;
  std::string buffer_;
  std::int64_t start_ = 0;  // Of the buffer.
};

}  // namespace convoy
