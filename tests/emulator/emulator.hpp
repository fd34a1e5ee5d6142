// Stands in for the CUDA runtime, so that StarPU's real CUDA driver and the real kernels' source
// run without a GPU. It is for tests alone, and its times mean nothing.
#pragma once

#include <cstddef>
#include <mutex>
#include <random>
#include <stdexcept>
#include <string>

namespace emulator {

inline constexpr int device_count = 2;
inline constexpr std::size_t device_bytes = std::size_t{4} << 30U;
inline constexpr int multiprocessors = 4;
/// Reads as NaN, and as -1.
inline constexpr int poison = 0xff;

/// What a GPU would crash or hang on. It stops the work, and makes every later query fail.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Returns the first fault's message, or nothing, and lets the devices work again.
std::string take_fault();
void note_fault(const Fault& fault);
bool has_fault();

/// Held by every CUDA call, and so while a kernel runs.
std::unique_lock<std::recursive_mutex> lock();
/// Seeded by CONVOY_EMULATOR_SEED. Needs the lock.
std::mt19937& random();
int& current_device();

}  // namespace emulator
