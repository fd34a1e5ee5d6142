// Factorises a sparse ratings matrix as U·Vᵀ by gradient descent. Each step replays one graph: the
// sampled product, and tasks of the program's own.
#include <cmath>
#include <cstdio>
#include <random>

#include "convoy/sddmm.hpp"

using namespace convoy;

constexpr int users = 1500;
constexpr int items = 1000;
constexpr int rank = 8;

struct Rating {
  int own;  // The user or the item whose factor is being moved.
  int other;
  int place;  // Among the predictions.
  float value;
};

/// Moves some rows of `factor` against the gradient of the squared error.
struct Descend {
  static constexpr const char* name = "descend";
  static void cpu(Read<Rating> ratings, Read<float> predictions, Read<float> other,
                  Disjoint<float> factor) {
    constexpr float rate = 0.01F;
    for (const Rating& rating : ratings) {
      const float step = rate * (rating.value - predictions[rating.place]);
      for (int k = 0; k < rank; ++k)
        factor[rating.own * rank + k] += step * other[rating.other * rank + k];
    }
  }
};

/// A piece for each user, or for each item.
Collection<Rating> as_pieces(Runtime& runtime, const std::vector<std::vector<Rating>>& lists) {
  std::vector<Shape> shapes;
  std::vector<Rating> all;
  for (const auto& list : lists) {
    shapes.push_back({std::ssize(list)});
    all.insert(all.end(), list.begin(), list.end());
  }
  Collection<Rating> pieces = runtime.collection<Rating>("ratings", Layout(shapes));
  runtime.scatter(all, pieces, 0);
  return pieces;
}

int main() {
  std::mt19937 random(1);
  const auto noise = [&](int count, float size) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>(0, size)(random);
    return values;
  };
  const std::vector<float> tastes = noise(users * rank, 0.6F);
  const std::vector<float> traits = noise(items * rank, 0.6F);
  CsrMatrix<float> ratings{users, items, {0}, {}, {}};
  std::vector<std::vector<Rating>> by_user(users);
  std::vector<std::vector<Rating>> by_item(items);
  for (int user = 0; user < users; ++user) {
    for (int item = 0; item < items; ++item) {
      if (random() % 16 != 0) continue;
      float value = 0;
      for (int k = 0; k < rank; ++k) value += tastes[user * rank + k] * traits[item * rank + k];
      const auto place = static_cast<int>(ratings.values.size());
      by_user[user].push_back({user, item, place, value});
      by_item[item].push_back({item, user, place, value});
      ratings.columns.push_back(item);
      ratings.values.push_back(value);
    }
    ratings.row_starts.push_back(std::ssize(ratings.columns));
  }

  Runtime runtime;
  std::vector<float> u = noise(users * rank, 0.1F);
  std::vector<float> v = noise(items * rank, 0.1F);
  std::vector<float> predictions(ratings.values.size());
  const SampledProduct product(runtime, ratings, {.sections = 1});
  const auto bound =
      product.bind<float>({u.data(), users, rank}, {v.data(), items, rank}, predictions);
  const auto of_users = as_pieces(runtime, by_user);
  const auto of_items = as_pieces(runtime, by_item);
  const auto descend = [&](const Collection<Rating>& lists, Piece<float> other,
                           Piece<float> factor) {
    bound.submit();
    runtime.end_run(factor);
    for (std::size_t at = 0; at < lists.size(); ++at)
      runtime.submit<Descend>(lists[at], bound.p()[0], other, factor);
    runtime.end_run(factor);
    runtime.end_run(bound.p()[0]);
  };
  const Graph step = runtime.record([&] {
    descend(of_users, bound.b()[0], bound.a()[0]);
    descend(of_items, bound.a()[0], bound.b()[0]);
  });

  double error = 0;
  for (int steps = 1; steps <= 200; ++steps) {
    runtime.run(step);
    if (steps % 25 != 0) continue;
    runtime.inspect(bound.p()[0], [&](View<const float> predicted) {
      double squares = 0;
      for (int at = 0; at < predicted.size(); ++at)
        squares += std::pow(predicted[at] - ratings.values[at], 2);
      error = std::sqrt(squares / predicted.size());
    });
    std::printf("step %3d: the root mean square error is %.4f\n", steps, error);
  }
  return error < 0.02 ? 0 : 1;
}
