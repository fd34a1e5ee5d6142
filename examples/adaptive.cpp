// A graph that depends on its data: adaptive quadrature, which splits an interval only if it must.
#include <cmath>
#include <convoy/runtime.hpp>
#include <cstdio>

struct Interval {
  double low;
  double high;
  double area = 0;
  double error = 0;
};

struct Estimate {
  static constexpr const char* name = "estimate";
  static void cpu(convoy::Write<Interval> result, Interval part) {
    const double middle = (part.high - part.low) * std::sqrt((part.low + part.high) / 2);
    const double ends = (part.high - part.low) * (std::sqrt(part.low) + std::sqrt(part.high)) / 2;
    result[0] = {part.low, part.high, (2 * middle + ends) / 3, std::abs(middle - ends)};
  }
};

int main() {
  convoy::Runtime runtime;
  std::vector<convoy::Piece<Interval>> pending;
  const auto estimate = [&](double low, double high) {
    pending.push_back(runtime.temporary<Interval>({1}));
    runtime.submit<Estimate>(pending.back(), Interval{low, high});
  };

  double area = 0;
  estimate(0, 1);
  while (!pending.empty()) {
    // A whole level is read before the next is submitted, so that its tasks can share batches.
    std::vector<Interval> level;
    for (const auto piece : std::exchange(pending, {})) {
      level.push_back(runtime.value(piece));
      runtime.discard(piece);
    }
    for (const Interval& part : level) {
      if (part.error < 1e-12) {
        area += part.area;
      } else {
        estimate(part.low, (part.low + part.high) / 2);
        estimate((part.low + part.high) / 2, part.high);
      }
    }
  }
  std::printf("%.12f from %lu intervals\n", area, runtime.statistics().tasks);
  return std::abs(area - 2.0 / 3) < 1e-10 ? 0 : 1;
}
