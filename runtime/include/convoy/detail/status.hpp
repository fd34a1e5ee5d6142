#pragma once

#include <string>

#include "convoy/error.hpp"

namespace convoy::detail {

/// For a library whose calls return zero when all is well.
inline void check_status(int status, const char* call) {
  if (status != 0) throw Error(std::string(call) + " failed with status " + std::to_string(status));
}

}  // namespace convoy::detail
