// Preloaded on one rank, it brings about the fault that RANK_FAULT names: "kill" or "fail", and
// then "reading", "collective" or "writing".
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::size_t chunk_bytes = 1 << 20;

bool fails_in(std::string_view stage) {
  const char* const named = std::getenv("RANK_FAULT");
  const std::string_view fault = named != nullptr ? named : "";
  if (!fault.ends_with(stage)) return false;
  if (fault.starts_with("kill")) std::raise(SIGKILL);
  return true;
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

/// A rank goes to its share of an input.
int fseeko(std::FILE* file, off_t offset, int whence) {
  if (!fails_in("reading"))
    return original<int(std::FILE*, off_t, int)>("fseeko")(file, offset, whence);
  errno = EIO;
  return -1;
}

/// A rank has begun its part of the draft.
ssize_t pwrite(int descriptor, const void* data, std::size_t bytes, off_t offset) {
  static std::atomic<std::size_t> written = 0;
  if (written.fetch_add(bytes) < chunk_bytes || !fails_in("writing"))
    return original<ssize_t(int, const void*, std::size_t, off_t)>("pwrite")(descriptor, data,
                                                                             bytes, offset);
  errno = ENOSPC;
  return -1;
}

/// Reading takes fewer messages than that.
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  static std::atomic<int> calls = 0;
  if (++calls == 2000 && fails_in("collective"))
    return PMPI_Comm_call_errhandler(ranks, MPI_ERR_TRUNCATE);
  return PMPI_Isend(data, count, type, to, tag, ranks, request);
}
