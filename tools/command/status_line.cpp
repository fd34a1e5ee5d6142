#include "status_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace convoy::cli {
namespace {

std::mutex terminal;
bool is_shown = false;

void erase() {
  if (std::exchange(is_shown, false)) std::fputs("\r\033[K", stderr);
}

void tick(const std::stop_token& stop, const Runtime& runtime) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::condition_variable_any alarm;
  std::unique_lock lock(terminal);
  for (auto pause = 1000ms;
       !alarm.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }); pause = 250ms) {
    const auto [phase, share] = runtime.progress();
    erase();
    std::fputs(fmt::format("{} s  {:.40}{}", (std::chrono::steady_clock::now() - start) / 1s, phase,
                           share ? fmt::format("  {:.0f}%", 100 * *share) : "")
                   .c_str(),
               stderr);
    is_shown = true;
  }
  erase();
}

}  // namespace

StatusLine::StatusLine(const Runtime& runtime) {
  const char* kind = std::getenv("TERM");
  if (runtime.rank() == 0 && isatty(STDERR_FILENO) != 0 &&
      (kind == nullptr || kind != std::string_view("dumb")))
    ticker_ = std::jthread(tick, std::cref(runtime));
}

void StatusLine::print(std::FILE* stream, std::string_view text) {
  const std::scoped_lock lock(terminal);
  erase();
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace convoy::cli
