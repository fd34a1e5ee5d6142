// Learns a point on a circle, which is two outputs, from its angle.
#include <cmath>
#include <convoy/gbdt.hpp>
#include <cstdio>

int main() {
  constexpr int rows = 1000;
  std::vector<float> angles;
  std::vector<double> points;
  for (int row = 0; row < rows; ++row) {
    angles.push_back(0.006F * static_cast<float>(row));
    points.insert(points.end(), {std::cos(angles.back()), std::sin(angles.back())});
  }

  convoy::Runtime runtime;
  const convoy::Examples training{convoy::Features::of_rows(angles.data(), rows, 1), points};
  const convoy::BoostedModel model = convoy::train_trees(runtime, training, {.outputs = 2});
  const std::vector<double> predicted = convoy::predict(runtime, model, training.features);

  double error = 0;
  for (std::size_t at = 0; at < points.size(); ++at)
    error = std::fmax(error, std::abs(predicted[at] - points[at]));
  std::printf("%zu trees, largest error %.3f\n", model.trees.size(), error);
  return error < 0.05 ? 0 : 1;
}
