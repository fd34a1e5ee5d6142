#include "tune/trial.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <future>
#include <nlohmann/json.hpp>

#include "cli/stopwatch.hpp"
#include "convoy/error.hpp"

namespace convoy::tune {
namespace {

std::atomic<pid_t> running_group{0};

/// The command has a process group of its own, so the terminal's signals do not reach it.
extern "C" void pass_on(int number) {
  if (running_group > 0) kill(-running_group, SIGTERM);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

class Capture {
 public:
  Capture() {
    if (file_ == nullptr)
      throw Error(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
  }
  int descriptor() const { return fileno(file_.get()); }

  std::string last_bytes(off_t most) const {
    const off_t size = lseek(descriptor(), 0, SEEK_END);
    std::string text(std::clamp<off_t>(size, 0, most), '\0');
    text.resize(std::max<ssize_t>(
        pread(descriptor(), text.data(), text.size(), size - std::ssize(text)), 0));
    return text;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

pid_t start(std::vector<std::string> command, const Variables& variables, const Capture& out,
            const Capture& errors) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains({*entry, std::strcspn(*entry, "=")})) environment.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables)
    environment.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.descriptor(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &files, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw UsageError(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
  return child;
}

std::optional<double> number_in(const std::string& output, const std::string& key) try {
  const double value = nlohmann::json::parse(output).at(nlohmann::json::json_pointer("/" + key));
  return value > 0 ? std::optional(value) : std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

}  // namespace

Trial run_trial(const std::vector<std::string>& command, const Variables& variables,
                const std::string& key, double limit_seconds) {
  using namespace std::chrono_literals;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, pass_on) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  const Capture out;
  const Capture errors;
  const cli::Stopwatch clock;
  const pid_t child = running_group = start(command, variables, out, errors);
  int status = 0;
  std::future<double> end = std::async(std::launch::async, [&] {
    waitpid(child, &status, 0);
    return clock.seconds();
  });
  const bool is_late = end.wait_for(limit_seconds * 1s) == std::future_status::timeout;
  if (is_late) {
    kill(-child, SIGTERM);  // A launcher needs this, to stop its ranks.
    end.wait_for(2s);
    kill(-child, SIGKILL);
  }
  const double seconds = end.get();
  running_group = 0;
  if (is_late) return {seconds, {}, true, "stopped"};
  if (status != 0) {
    std::string said = errors.last_bytes(300);
    said.erase(said.find_last_not_of("\r\n ") + 1);
    return {seconds,
            {},
            false,
            fmt::format("it ended with {} {}{}{}", WIFEXITED(status) ? "status" : "signal",
                        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                        said.empty() ? "" : ": ", said.substr(said.rfind('\n') + 1))};
  }
  if (key.empty()) return {seconds, seconds};
  const std::optional<double> score = number_in(out.last_bytes(1 << 26), key);
  return {
      seconds, score, false,
      score ? ""
            : fmt::format("it printed no JSON with a positive number at {} (has it --json?)", key)};
}

}  // namespace convoy::tune
