#include "atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "convoy/error.hpp"

namespace convoy {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode))
    throw InputError("cannot write " + path_ + ": it is a folder");
  if (exists && !S_ISREG(old.st_mode)) return;
  std::error_code error;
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
  if (descriptor >= 0 && exists) fchmod(descriptor, old.st_mode & ACCESSPERMS);
  if (descriptor >= 0) file_ = fdopen(descriptor, "wb");
  if (file_ == nullptr) {
    throw InputError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (draft_is_named_) unlink(draft_path_.c_str());
}

void AtomicFile::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

/// A pipe is opened late: its reader would take the end of a trial for that of the data.
std::FILE* AtomicFile::stream() {
  if (file_ == nullptr) file_ = std::fopen(path_.c_str(), "wbe");
  if (file_ == nullptr) fail();
  return file_;
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream()) != bytes.size()) fail();
}

void AtomicFile::commit() {
  if (std::fflush(stream()) != 0) fail();
  if (draft_path_.empty()) return;
  if (fsync(fileno(file_)) != 0) fail();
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
