// One file of which several ranks each have a part.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace convoy {
class Runtime;
}

namespace convoy::io {

/// All ranks make each call, and an error on one ends it on all, as in `Runtime::together`. Where
/// all reach rank 0's file, each writes its own part of it. Otherwise, and for a pipe, the bytes
/// pass through rank 0 a mebibyte at a time. Until `commit`, an older file stays as it is.
class JointFile {
 public:
  using Write = std::function<void(std::string_view)>;

  /// Without a runtime, this process writes alone.
  JointFile(Runtime* runtime, const std::string& path);
  ~JointFile();

  /// Appends the bytes that rank 0 gives.
  void write_once(std::string_view bytes);
  /// Appends every rank's bytes, in the order of the ranks.
  void write_parts(std::string_view own);
  /// The same for what `produce` writes. It may run twice, to be measured first, and must make no
  /// call that involves other ranks.
  void write_parts(const std::function<void(const Write&)>& produce);
  /// The same for each of `count` stripes in turn, such as a matrix's columns. Small ones travel
  /// together: `stripe_bytes` is about the size of one, over all the ranks.
  void write_stripes(std::int64_t count, std::int64_t stripe_bytes,
                     const std::function<void(std::int64_t stripe, const Write&)>& produce);
  void commit();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace convoy::io
