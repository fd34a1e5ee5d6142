#include "emulator.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace emulator {
namespace {

std::string& first_fault() {
  static std::string message;
  return message;
}

__attribute__((constructor)) void set_starpu_defaults() {
  // StarPU files its calibration by host name, and these timings must never pass for a GPU's.
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string name = std::string("emulated-") + host.data();
  setenv("STARPU_HOSTNAME", name.c_str(), 1);
  // Each GPU takes a core, which on a small machine leaves none for CPU workers.
  setenv("STARPU_NCPU", "2", 0);
  setenv("STARPU_WORKERS_NOBIND", "1", 0);
  // Buffers cut from a shared chunk would be neither poisoned nor bounded.
  setenv("STARPU_SUBALLOCATOR", "0", 0);
}

}  // namespace

std::string take_fault() {
  const auto held = lock();
  return std::exchange(first_fault(), {});
}

void note_fault(const Fault& fault) {
  if (has_fault()) return;
  first_fault() = fault.what();
  std::fprintf(stderr, "emulated GPU fault: %s\n", fault.what());
}

bool has_fault() { return !first_fault().empty(); }

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

std::mt19937& random() {
  static std::mt19937 generator([] {
    const char* seed = std::getenv("CONVOY_EMULATOR_SEED");
    return seed != nullptr ? std::strtoul(seed, nullptr, 10) : 1;
  }());
  return generator;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

}  // namespace emulator
