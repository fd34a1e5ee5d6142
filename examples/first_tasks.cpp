// A million small tasks, written as they are. Convoy infers their order and fuses them.
#include <convoy/runtime.hpp>
#include <cstdio>

struct Fill {
  static constexpr const char* name = "fill";
  static void cpu(convoy::Write<double> x, double value) {
    for (double& element : x) element = value;
  }
};

struct Dot {
  static constexpr const char* name = "dot";
  static void cpu(convoy::Read<double> x, convoy::Read<double> y, convoy::Reduce<double> sum) {
    for (int i = 0; i < x.size(); ++i) sum[0] += x[i] * y[i];
  }
};

int main() {
  convoy::Runtime runtime;
  const auto x = runtime.collection<double>("x", convoy::Layout(500'000, {16}));
  const auto sum = runtime.collection<double>("sum", convoy::Layout(1));
  for (std::size_t i = 0; i < x.size(); ++i) {
    runtime.submit<Fill>(x[i], 0.5);
    runtime.submit<Dot>(x[i], x[i], sum[0]);
  }
  std::printf("%.0f\n", runtime.value(sum[0]));  // 2000000
}
