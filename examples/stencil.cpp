// Heat on a ring, over any number of ranks: mpirun -np 4 stencil. Nothing here names a message.
#include <cmath>
#include <convoy/runtime.hpp>
#include <cstdio>
#include <numbers>

using namespace convoy;

constexpr int blocks = 64;
constexpr int cells = 32;
constexpr int steps = 100;
constexpr double angle = 16 * std::numbers::pi / (blocks * cells);

struct Start {
  static constexpr const char* name = "start";
  static void cpu(Write<double> heat, int block) {
    for (int i = 0; i < cells; ++i) heat[i] = std::cos(angle * (block * cells + i));
  }
};

struct Diffuse {
  static constexpr const char* name = "diffuse";
  static void cpu(Read<double> left, Read<double> own, Read<double> right, Write<double> next) {
    for (int i = 0; i < cells; ++i)
      next[i] =
          ((i > 0 ? own[i - 1] : left[cells - 1]) + (i + 1 < cells ? own[i + 1] : right[0])) / 2;
  }
};

int main() {
  Runtime runtime;
  const Layout layout = Layout(blocks, {cells}).in_blocks(runtime.ranks());
  auto heat = runtime.collection<double>("heat", layout);
  auto next = runtime.collection<double>("next", layout);
  for (int b = 0; b < blocks; ++b) runtime.submit<Start>(heat[b], b);
  for (int step = 0; step < steps; ++step) {
    for (int b = 0; b < blocks; ++b)
      runtime.submit<Diffuse>(heat[(b + blocks - 1) % blocks], heat[b], heat[(b + 1) % blocks],
                              next[b]);
    std::swap(heat, next);
  }

  // A wave keeps its shape, and shrinks by cos(angle) in each step.
  const std::vector<double> all = runtime.gather(heat);
  double error = 0;
  for (int i = 0; i < blocks * cells; ++i)
    error =
        std::fmax(error, std::abs(all[i] - std::pow(std::cos(angle), steps) * std::cos(angle * i)));
  std::printf("rank %d sent %lu messages; error %.1e\n", runtime.rank(),
              runtime.statistics().messages, error);
  return error < 1e-12 ? 0 : 1;
}
