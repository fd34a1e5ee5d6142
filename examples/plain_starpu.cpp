// A plain StarPU codelet between two of Convoy's tasks, on the same piece.
#include <starpu.h>

#include <convoy/runtime.hpp>
#include <cstdio>

struct Increase {
  static constexpr const char* name = "increase";
  static void cpu(convoy::ReadWrite<double> x) {
    for (double& element : x) ++element;
  }
};

void times_ten(void** buffers, void*) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps addresses as integers
  auto* x = reinterpret_cast<double*>(STARPU_MATRIX_GET_PTR(buffers[0]));
  for (unsigned i = 0; i < STARPU_MATRIX_GET_NX(buffers[0]); ++i) x[i] *= 10;
}

int main() {
  static starpu_codelet codelet{};
  codelet.cpu_funcs[0] = times_ten;
  codelet.nbuffers = 1;
  codelet.modes[0] = STARPU_RW;

  convoy::Runtime runtime;
  const auto x = runtime.collection<double>("x", convoy::Layout(1, {100}));
  runtime.submit<Increase>(x[0]);
  runtime.lend({x[0]}, [&](std::span<const starpu_data_handle_t> handles) {
    starpu_task_insert(&codelet, STARPU_RW, handles[0], 0);
  });
  runtime.submit<Increase>(x[0]);
  const std::vector<double> result = runtime.gather(x);
  std::printf("%.0f\n", result[0]);
  return result == std::vector<double>(100, 11) ? 0 : 1;
}
