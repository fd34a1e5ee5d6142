// Cholesky on tiles of 8 x 8, which are far too small to be StarPU tasks of their own.
#include <algorithm>
#include <cmath>
#include <convoy/runtime.hpp>
#include <cstdio>

using namespace convoy;

constexpr int width = 8;
constexpr int tiles = 40;

/// Column `j` of x, less what the columns before it account for.
void eliminate(View<double> x, View<const double> l, int j) {
  for (int k = 0; k < j; ++k) {
    for (int i = 0; i < width; ++i) x(i, j) -= x(i, k) * l(j, k);
  }
}

struct Factor {
  static constexpr const char* name = "factor";
  static void cpu(ReadWrite<double> a) {
    for (int j = 0; j < width; ++j) {
      eliminate(a, a, j);
      if (a(j, j) <= 0) throw std::domain_error("the matrix is not positive definite");
      const double root = std::sqrt(a(j, j));
      for (int i = 0; i < width; ++i) a(i, j) = i < j ? 0 : a(i, j) / root;
    }
  }
};

struct Divide {
  static constexpr const char* name = "divide";
  static void cpu(Read<double> l, ReadWrite<double> a) {
    for (int j = 0; j < width; ++j) {
      eliminate(a, l, j);
      for (int i = 0; i < width; ++i) a(i, j) /= l(j, j);
    }
  }
};

/// c -= a·bᵀ. Updates of one tile may come in any order.
struct Update {
  static constexpr const char* name = "update";
  static Cost cost(Read<double>, Read<double>, Commute<double>) {
    return {.flops = 2.0 * width * width * width};
  }
  static void cpu(Read<double> a, Read<double> b, Commute<double> c) {
    for (int j = 0; j < width; ++j) {
      for (int k = 0; k < width; ++k) {
        for (int i = 0; i < width; ++i) c(i, j) -= a(i, k) * b(j, k);
      }
    }
  }
};

int main() {
  Runtime runtime;
  const auto all = runtime.collection<double>("a", Layout(tiles * (tiles + 1) / 2, {width, width}));
  const auto a = [&](int i, int j) { return all[i * (i + 1) / 2 + j]; };
  // The factor of min(row, column), counted from 1, is all ones below the diagonal.
  for (int i = 0; i < tiles; ++i) {
    for (int j = 0; j <= i; ++j) {
      runtime.modify(a(i, j), [&](View<double> tile) {
        for (int at = 0; at < tile.size(); ++at)
          tile[at] = 1 + std::min(i * width + at % width, j * width + at / width);
      });
    }
  }

  for (int k = 0; k < tiles; ++k) {
    runtime.submit<Factor>(Priority{1}, a(k, k));
    for (int i = k + 1; i < tiles; ++i) {
      runtime.submit<Divide>(a(k, k), a(i, k));
      for (int j = k + 1; j <= i; ++j) runtime.submit<Update>(a(i, k), a(j, k), a(i, j));
    }
  }

  const std::vector<double> factor = runtime.gather(all);
  const Statistics counts = runtime.statistics();
  std::printf("%lu tasks in %lu batches\n", counts.tasks, counts.batches);
  return std::ranges::count(factor, 1) == tiles * width * (tiles * width + 1) / 2 ? 0 : 1;
}
