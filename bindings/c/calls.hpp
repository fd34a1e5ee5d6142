// What every call of the C interface does.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "convoy/convoy.h"
#include "convoy/runtime.hpp"

struct convoy_runtime {
  std::shared_ptr<convoy::Runtime> shared;
};

namespace convoy::c {

/// Turns an exception into a status and a message.
int status_of(const std::function<void()>& call) noexcept;

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(std::string(name) + " is null");
  return *pointer;
}

/// Throws UsageError unless the value is one of `count` constants from 0.
int constant(int value, int count, const char* name);

}  // namespace convoy::c
