// Inputs for every kind that has a CUDA body, for the one test that holds its bodies together.
#pragma once

#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "convoy/runtime.hpp"

namespace convoy::testing {

/// Makes seeded pieces, submits tasks on them, and at the end returns all that the pieces hold.
class Bench {
 public:
  Bench(Runtime& runtime, bool alone) : runtime_(runtime), alone_(alone) {}

  std::mt19937& random() { return random_; }

  template <class T>
  Piece<T> piece(Shape shape, const std::vector<T>& values) {
    const auto collection =
        std::make_shared<Collection<T>>(runtime_.collection<T>("case", Layout(1, shape)));
    runtime_.modify((*collection)[0],
                    [&](View<T> view) { std::ranges::copy(values, view.begin()); });
    readers_.emplace_back([&, collection] {
      std::vector<double> numbers;
      if constexpr (std::is_arithmetic_v<T>) {
        runtime_.inspect((*collection)[0],
                         [&](View<const T> view) { numbers.assign(view.begin(), view.end()); });
      }
      return numbers;
    });
    return (*collection)[0];
  }

  /// Entries from -1 to 1, with `boost` added at (`first` + j, j).
  Piece<double> matrix(int rows, int cols, double boost = 0, int first = 0);

  /// Tasks wait until all pieces are made, since making one would close the window.
  template <class Kind, class... Arguments>
  void submit(const Arguments&... arguments) {
    kinds_.insert(Kind::name);
    owners_.resize(readers_.size(), Kind::name);
    tasks_.emplace_back([this, arguments...] { runtime_.submit<Kind>(arguments...); });
  }

  template <class T>
  void copy(Piece<T> from, Piece<T> to) {
    owners_.resize(readers_.size(), "copy");
    tasks_.emplace_back([this, from, to] { runtime_.copy(from, to); });
  }

  struct Result {
    std::string kind;
    std::vector<double> numbers;
  };
  std::vector<Result> run();
  const std::set<std::string>& kinds() const { return kinds_; }

 private:
  Runtime& runtime_;
  bool alone_;
  std::mt19937 random_{7};
  std::vector<std::function<std::vector<double>()>> readers_;
  std::vector<std::string> owners_;
  std::vector<std::function<void()>> tasks_;
  std::set<std::string> kinds_;
};

void add_frontal_cases(Bench& bench);
/// Sizes at which kinds call cuBLAS and cuSOLVER.
void add_large_frontal_cases(Bench& bench);

}  // namespace convoy::testing
