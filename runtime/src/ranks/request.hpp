#pragma once

#include <mpi.h>

#include <chrono>
#include <thread>

namespace convoy::detail {

/// A blocking collective would spin on a core that a worker needs.
inline void finish(MPI_Request& request) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (std::chrono::steady_clock::now() - start < 500us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(200us);
    }
  }
}

}  // namespace convoy::detail
