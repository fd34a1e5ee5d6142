#include <fmt/core.h>

#include <array>

#include "calls.hpp"

namespace convoy::c {
namespace {

/// Of a fixed size, so that running out of memory can be told too.
thread_local std::array<char, 1024> last_error{};

int fail(int status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

int create(const Options& options, convoy_runtime** runtime) {
  return status_of([&] {
    required(runtime, "the place for the runtime") = nullptr;
    *runtime = new convoy_runtime{std::make_shared<Runtime>(options)};
  });
}

}  // namespace

int status_of(const std::function<void()>& call) noexcept try {
  call();
  return CONVOY_OK;
} catch (const RankError& error) {
  return fail(error.was<InputError>() || error.was<UsageError>() ? CONVOY_BAD_INPUT : CONVOY_FAILED,
              error.what());
} catch (const InputError& error) {
  return fail(CONVOY_BAD_INPUT, error.what());
} catch (const UsageError& error) {
  return fail(CONVOY_BAD_INPUT, error.what());
} catch (const NoAnswerError& error) {
  return fail(CONVOY_SINGULAR, error.what());
} catch (const std::bad_alloc&) {
  return fail(CONVOY_OUT_OF_MEMORY, "out of memory");
} catch (const std::exception& error) {
  return fail(CONVOY_FAILED, error.what());
}

int constant(int value, int count, const char* name) {
  if (value < 0 || value >= count)
    throw UsageError(fmt::format("{} is {}; it must be from 0 to {}", name, value, count - 1));
  return value;
}

}  // namespace convoy::c

const char* convoy_version() { return CONVOY_VERSION; }
const char* convoy_last_error() { return convoy::c::last_error.data(); }
int convoy_runtime_create(convoy_runtime** runtime) { return convoy::c::create({}, runtime); }

int convoy_runtime_create_on(int communicator, convoy_runtime** runtime) {
  return convoy::c::create({.communicator = communicator}, runtime);
}

void convoy_runtime_destroy(convoy_runtime* runtime) { delete runtime; }
