// Many tasks fold into one result, side by side, and give the same bits on any number of workers.
#include <cmath>
#include <convoy/runtime.hpp>
#include <cstdio>
#include <numbers>

using convoy::Reduce;
using convoy::Reduction;

constexpr int strips = 100'000;

struct Integrate {
  static constexpr const char* name = "integrate";
  static void cpu(Reduce<double> area, Reduce<double, Reduction::max> peak, int strip) {
    const double x = (strip + 0.5) / strips;
    area[0] += 4 / (1 + x * x) / strips;
    peak[0] = std::fmax(peak[0], 4 / (1 + x * x));
  }
};

int main() {
  convoy::Runtime runtime;
  const auto results = runtime.collection<double>("results", convoy::Layout(2));
  for (int strip = 0; strip < strips; ++strip)
    runtime.submit<Integrate>(results[0], results[1], strip);
  const double area = runtime.value(results[0]);
  const double peak = runtime.value(results[1]);
  std::printf("area %.10f, peak %.6f\n", area, peak);
  return std::abs(area - std::numbers::pi) < 1e-9 && std::abs(peak - 4) < 1e-6 ? 0 : 1;
}
