#include "bench/child_process.hpp"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "available_memory.hpp"
#include "convoy/error.hpp"

namespace convoy::bench {
namespace {

double status_mib(const char* key) { return own_memory(key) / 0x1p20; }

[[noreturn]] void be_child(int pipe_end, std::span<std::byte> result,
                           const std::function<void()>& work) {
  try {
    work();
    _exit(write(pipe_end, result.data(), result.size()) == std::ssize(result) ? 0 : 2);
  } catch (const std::exception& error) {
    const std::string_view why = error.what();
    _exit(write(pipe_end, why.data(), why.size()) > 0 ? 1 : 2);
  }
}

}  // namespace

std::string run_in_child(std::span<std::byte> result, const std::function<void()>& work) {
  int ends[2];
  std::fflush(nullptr);
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) throw Error("cannot start a process");
  if (child == 0) be_child(ends[1], result, work);
  close(ends[1]);
  std::string answer(4096, '\0');
  answer.resize(std::max<ssize_t>(read(ends[0], answer.data(), answer.size()), 0));
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) answer.copy(reinterpret_cast<char*>(result.data()), result.size());
  if (WIFEXITED(status) && !answer.empty()) return status == 0 ? "" : answer;
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "stopped as too slow" : "crashed";
}

MemoryWatch::MemoryWatch() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  before_ = status_mib("VmRSS:");
}

double MemoryWatch::peak_mib() const { return status_mib("VmHWM:") - before_; }

}  // namespace convoy::bench
