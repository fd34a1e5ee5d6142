// Inputs for every kind that has a CUDA body, for the one test that holds its bodies together.
#pragma once

#include <array>
#include <bit>
#include <complex>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "convoy/runtime.hpp"
#include "dense/scalar.hpp"

namespace convoy::testing {

struct Result {
  std::string kind;
  std::vector<std::complex<double>> numbers;
  double tolerance = 0;
};

/// Makes seeded pieces, submits tasks on them, and at the end returns all that the pieces hold.
class Bench {
 public:
  static constexpr unsigned seed = 7;

  Bench(Runtime& runtime, bool alone) : runtime_(runtime), alone_(alone) {}

  Runtime& runtime() { return runtime_; }
  std::mt19937& random() { return random_; }

  template <class T>
  Piece<T> piece(Shape shape, const std::vector<T>& values) {
    // A second piece, which no task writes, makes the first one's values go to the GPU even for a
    // Write, so that the gaps that it leaves compare equal.
    const auto collection =
        std::make_shared<Collection<T>>(runtime_.collection<T>("case", Layout({shape, Shape{}})));
    runtime_.modify((*collection)[0],
                    [&](View<T> view) { std::ranges::copy(values, view.begin()); });
    rows_.push_back((*collection)[0].id().row);
    readers_.emplace_back([&, collection] {
      Result result;
      if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, dense::Complex<float>> ||
                    std::is_same_v<T, dense::Complex<double>>) {
        result.tolerance = sizeof(dense::Real<T>) == 4 ? 2e-4 : 1e-11;
        if (std::is_integral_v<T>) result.tolerance = 0;
        runtime_.inspect((*collection)[0], [&](View<const T> view) {
          for (const T value : view) {
            result.numbers.emplace_back(static_cast<double>(dense::real_part(value)));
            if constexpr (dense::is_complex<T>) result.numbers.back().imag(value.im);
          }
        });
      } else if constexpr (requires { widen(T{}); }) {
        result.tolerance = 0x1p-7;  // The last place of a bfloat16.
        runtime_.inspect((*collection)[0], [&](View<const T> view) {
          for (const T value : view) result.numbers.emplace_back(widen(value));
        });
      } else if constexpr (requires { T::is_doubles; }) {
        result.tolerance = 1e-11;
        runtime_.inspect((*collection)[0], [&](View<const T> view) {
          for (const T& value : view) {
            for (const double part : std::bit_cast<std::array<double, sizeof(T) / 8>>(value))
              result.numbers.emplace_back(part);
          }
        });
      }
      return result;
    });
    return (*collection)[0];
  }

  /// From -`scale` to `scale`.
  template <class T>
  std::vector<T> numbers(int count, double scale) {
    std::uniform_real_distribution<double> number(-scale, scale);
    std::vector<T> values(count);
    for (T& value : values) {
      value = static_cast<dense::Real<T>>(number(random_));
      if constexpr (dense::is_complex<T>) value.im = static_cast<dense::Real<T>>(number(random_));
    }
    return values;
  }

  /// Entries from -1 to 1, with `boost` added at (`first` + j, j).
  template <class T = double>
  Piece<T> matrix(int rows, int cols, double boost = 0, int first = 0) {
    std::vector<T> values = numbers<T>(rows * cols, 1);
    for (int j = 0; j < cols && boost != 0; ++j)
      values.at(first + j + j * rows) += static_cast<dense::Real<T>>(boost);
    return piece({rows, cols}, values);
  }

  /// For elements that a task leaves unspecified.
  void ignore(detail::PieceId piece, std::function<bool(int)> is_ignored) {
    ignored_[piece.row] = std::move(is_ignored);
  }

  /// Tasks wait until all pieces are made, since making one would close the window.
  template <class Kind, class... Arguments>
  void submit(const Arguments&... arguments) {
    submit_by(Kind::name, [this, arguments...] { runtime_.submit<Kind>(arguments...); });
  }

  /// For tasks of that kind that `submit_tasks` submits in another way.
  void submit_by(const char* kind, std::function<void()> submit_tasks) {
    kinds_.insert(kind);
    owners_.resize(readers_.size(), kind);
    tasks_.push_back(std::move(submit_tasks));
  }

  template <class T>
  void copy(Piece<T> from, Piece<T> to) {
    owners_.resize(readers_.size(), "copy");
    tasks_.emplace_back([this, from, to] { runtime_.copy(from, to); });
  }

  std::vector<Result> run();
  const std::set<std::string>& kinds() const { return kinds_; }

 private:
  Runtime& runtime_;
  bool alone_;
  std::mt19937 random_{seed};
  std::vector<std::function<Result()>> readers_;
  std::vector<std::uint32_t> rows_;
  std::map<std::uint32_t, std::function<bool(int)>> ignored_;
  std::vector<std::string> owners_;
  std::vector<std::function<void()>> tasks_;
  std::set<std::string> kinds_;
};

void add_gbdt_cases(Bench& bench);
void add_lda_cases(Bench& bench);
void add_refinement_cases(Bench& bench);
void add_sddmm_cases(Bench& bench);
void add_spgemm_cases(Bench& bench);
void add_frontal_cases(Bench& bench);
/// All of the above.
void add_workload_cases(Bench& bench);
/// Panels with more rows than a block has threads.
void add_large_frontal_cases(Bench& bench);

}  // namespace convoy::testing
