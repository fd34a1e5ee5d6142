#include "atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>

#include "convoy/error.hpp"
#include "shared_draft.hpp"
#include "simulation.hpp"

namespace convoy {
namespace {

namespace fs = std::filesystem;

/// Gives the draft the older file's owner and permissions, if a rename would then change nothing
/// but the contents.
bool can_stand_for(int draft, const std::string& path, const struct stat& old) {
  return old.st_nlink == 1 && getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) <= 0 &&
         fchown(draft, old.st_uid, old.st_gid) == 0 &&
         fchmod(draft, old.st_mode & ACCESSPERMS) == 0;
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat old{};
  has_older_file_ = stat(path_.c_str(), &old) == 0;
  if (!has_older_file_) {
    if (errno != ENOENT || !fs::path(path_).has_filename()) refuse(std::strerror(errno));
    if (lstat(path_.c_str(), &old) == 0) refuse("it is a link to a file that does not exist");
    target_ = fs::absolute(path_);
    if (!open_draft(fs::path(target_).parent_path())) refuse(std::strerror(errno));
    return;
  }
  if (S_ISDIR(old.st_mode)) refuse("it is a folder");
  if (S_ISSOCK(old.st_mode)) refuse("it is a socket");
  // Root may write any file, and is held to its mode all the same.
  if ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) refuse("it is read-only");
  if (faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) refuse(std::strerror(errno));
  if (!S_ISREG(old.st_mode)) return;

  std::error_code error;
  target_ = fs::canonical(path_, error);
  if (error) target_ = fs::absolute(path_);  // A file with no name, under /dev/fd.
  if (!error && open_draft(fs::path(target_).parent_path())) {
    can_rename_ = can_stand_for(fileno(file_), target_, old);
    return;
  }
  can_rename_ = false;
  if (!open_draft(fs::temp_directory_path(error))) refuse(std::strerror(errno));
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (draft_is_named_) unlink(draft_path_.c_str());
}

void AtomicFile::refuse(const char* why) const {
  throw InputError(fmt::format("cannot write {}: {}", path_, why));
}

void AtomicFile::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

bool AtomicFile::open_draft(const std::string& folder) {
  // The output's own name may leave no room for an ending.
  draft_path_ = fmt::format("{}/convoy-{}-{:x}.part", folder, getpid(), std::random_device()());
  const mode_t mode = has_older_file_ ? 0600 : 0666;
  // A file with no name vanishes with the process, however that ends. Not every file system has
  // them.
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (descriptor < 0 && !folder.empty()) {
    descriptor = open(draft_path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    draft_is_named_ = descriptor >= 0;
  }
  if (descriptor >= 0) file_ = fdopen(descriptor, "wb");
  return file_ != nullptr;
}

/// A pipe is opened late: its reader would take the end of a trial for that of the data.
std::FILE* AtomicFile::stream() {
  if (file_ == nullptr) file_ = std::fopen(is_simulated() ? "/dev/null" : path_.c_str(), "wbe");
  if (file_ == nullptr) fail();
  return file_;
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream()) != bytes.size()) fail();
}

void AtomicFile::commit() {
  if (std::fflush(stream()) != 0) fail();
  if (draft_path_.empty() || is_simulated()) return;
  // A rename also fails on a mount point, as a file that a container is given is.
  if (can_rename_ && rename_draft()) return;
  if (!has_older_file_) fail();
  copy_draft();
}

std::string AtomicFile::draft_address() const {
  if (draft_path_.empty()) return "";
  return SharedDraft::address_of(fileno(file_), draft_is_named_ ? draft_path_ : "");
}

/// What this host remembers of the draft's size and pages may be out of date.
void AtomicFile::take_shared_draft(std::int64_t bytes) {
  if (ftruncate(fileno(file_), bytes) != 0 || fseeko(file_, bytes, SEEK_SET) != 0) fail();
  if (draft_is_named_) posix_fadvise(fileno(file_), 0, 0, POSIX_FADV_DONTNEED);
}

bool AtomicFile::rename_draft() {
  if (fsync(fileno(file_)) != 0) fail();
  if (!draft_is_named_) {
    const std::string open_file = fmt::format("/proc/self/fd/{}", fileno(file_));
    if (linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, draft_path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  draft_is_named_ = std::rename(draft_path_.c_str(), target_.c_str()) != 0;
  return !draft_is_named_;
}

void AtomicFile::copy_draft() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> older(std::fopen(target_.c_str(), "r+be"),
                                                              std::fclose);
  if (!older) fail();
  const int target = fileno(older.get());
  const off_t size = ftello(file_);
  // A full disk shows here, while the older contents are whole.
  if (size > 0 && fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
    fail();
  for (off_t done = 0; done < size;) {
    if (sendfile(target, fileno(file_), &done, size - done) <= 0) fail();
  }
  if (ftruncate(target, size) != 0 || fsync(target) != 0) fail();
}

}  // namespace convoy
