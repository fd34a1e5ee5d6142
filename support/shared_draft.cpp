#include "shared_draft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "convoy/error.hpp"

namespace convoy {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 20U;

/// NFS, Lustre, GPFS and BeeGFS. An object store behind FUSE would keep one host's bytes alone.
constexpr std::array<std::int64_t, 4> systems_for_many_hosts{NFS_SUPER_MAGIC, 0x0BD00BD0,
                                                             0x47504653, 0x19830326};

/// Equal for one file under one running kernel, and empty if there is no such file.
std::string identity_of(const std::string& path) {
  struct stat file{};
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  if (boot.empty() || stat(path.c_str(), &file) != 0) return "";
  return fmt::format("{} {} {}", boot, file.st_dev, file.st_ino);
}

}  // namespace

std::string SharedDraft::address_of(int descriptor, const std::string& name) {
  const std::string own = fmt::format("/proc/self/fd/{}", descriptor);
  std::string address =
      fmt::format("{}\n{}", identity_of(own),
                  name.empty() ? fmt::format("/proc/{}/fd/{}", getpid(), descriptor) : name);
  address.resize(address.size() / 256 * 256 + 256);  // So that a job's count of bytes repeats.
  return address;
}

std::unique_ptr<SharedDraft> SharedDraft::open(const std::string& address, std::string output) {
  if (address.empty()) return nullptr;
  const std::string identity = address.substr(0, address.find('\n'));
  const std::string path = address.substr(0, address.find('\0')).substr(address.find('\n') + 1);
  struct statfs system{};
  if (identity.empty() || statfs(path.c_str(), &system) != 0) return nullptr;
  // On another host, a path under /proc leads to some other process's file. A draft's name is
  // random.
  const bool is_named_alike =
      !path.starts_with("/proc/") && std::ranges::count(systems_for_many_hosts, system.f_type) > 0;
  if (!is_named_alike && identity_of(path) != identity) return nullptr;
  // NFS would otherwise write whole pages, with stale bytes where another host's belong.
  const int exact = system.f_type == NFS_SUPER_MAGIC ? O_DSYNC : 0;
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | exact);
  return descriptor < 0 ? nullptr : std::make_unique<SharedDraft>(descriptor, std::move(output));
}

SharedDraft::SharedDraft(int descriptor, std::string output)
    : descriptor_(descriptor), output_(std::move(output)) {}

SharedDraft::~SharedDraft() { close(descriptor_); }

void SharedDraft::fail() const {
  throw Error(fmt::format("cannot write {}: {}", output_, std::strerror(errno)));
}

void SharedDraft::move_to(std::int64_t position) {
  if (position == this->position()) return;
  flush();
  start_ = position;
}

void SharedDraft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view fitting = bytes.substr(0, buffer_bytes - buffer_.size());
    buffer_ += fitting;
    bytes.remove_prefix(fitting.size());
    if (buffer_.size() == buffer_bytes) flush();
  }
}

void SharedDraft::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = pwrite(descriptor_, rest.data(), rest.size(), start_);
    if (written < 0) fail();
    rest.remove_prefix(written);
    start_ += written;
  }
  buffer_.clear();
}

void SharedDraft::finish() {
  flush();
  if (start_ > 0 && fdatasync(descriptor_) != 0) fail();
}

}  // namespace convoy
