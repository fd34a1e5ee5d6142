// Tests tagged [gpu] run on a real GPU or on the emulator. All others keep to the cores.
#pragma once

#include <unistd.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "convoy/runtime.hpp"

namespace convoy::testing {

using Catch::Contains;

inline Options on_cpu(bool fuse = true) { return {.device = Device::cpu, .fuse = fuse}; }
inline Options on_gpu(bool fuse = true) { return {.device = Device::cuda, .fuse = fuse}; }

/// Sets environment variables until the end of the scope.
class Variables {
 public:
  Variables(std::initializer_list<std::pair<const char*, std::string>> values) {
    for (const auto& [name, value] : values) {
      const char* old = std::getenv(name);
      before_[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
      setenv(name, value.c_str(), 1);
    }
  }
  ~Variables() {
    for (const auto& [name, old] : before_)
      old ? setenv(name.c_str(), old->c_str(), 1) : unsetenv(name.c_str());
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "convoy-test-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

  std::string write(const std::string& name, const std::string& text) const {
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
  }
  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name), std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::string path_;
};

template <class T>
std::vector<T> contents(Runtime& runtime, Piece<T> piece) {
  std::vector<T> values;
  runtime.inspect(piece, [&](View<const T> view) { values.assign(view.begin(), view.end()); });
  return values;
}

/// The message of the `Wanted` that `action` throws.
template <class Wanted, class Action>
std::string thrown(Action action) {
  try {
    action();
  } catch (const Wanted& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace convoy::testing

#define CHECK_REFUSED(Wanted, words, ...) \
  CHECK_THAT(::convoy::testing::thrown<Wanted>([&] { __VA_ARGS__; }), Catch::Contains(words))
