#include "atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "convoy/error.hpp"

namespace convoy {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  if (fs::is_directory(path_, error))
    throw InputError("cannot write " + path_ + ": it is a folder");
  // Replace what a link points to, and keep the link.
  if (const fs::path target = fs::canonical(path_, error); !error) path_ = target;
  draft_path_ = fmt::format("{}.{}.part", path_, getpid());

  // A file with no name vanishes with the process, however that ends. Not every file system has
  // them.
  const fs::path folder = fs::absolute(path_).parent_path();
  int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    descriptor = open(draft_path_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
    draft_is_named_ = descriptor >= 0;
  }
  if (descriptor >= 0) file_ = fdopen(descriptor, "wb");
  if (file_ == nullptr) {
    throw InputError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }
}

AtomicFile::~AtomicFile() {
  std::fclose(file_);
  if (draft_is_named_) unlink(draft_path_.c_str());
}

void AtomicFile::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0) fail();
  if (!draft_is_named_) {
    const std::string open_file = fmt::format("/proc/self/fd/{}", fileno(file_));
    unlink(draft_path_.c_str());
    if (linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, draft_path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
    draft_is_named_ = true;
  }
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail();
  draft_is_named_ = false;
}

}  // namespace convoy
