// The commands of `convoy`, apart from the parsing of their arguments.
#pragma once

#include <cstdint>
#include <string>

#include "convoy/solver.hpp"

namespace convoy::cli {

struct CommonArguments {
  Options runtime;
  bool json = false;
};

struct SolveArguments {
  std::string matrix;
  std::string rhs;
  std::string output;
  std::string order;
  SolverOptions solver;
  Transpose transpose = Transpose::none;
  bool wants_determinant = false;
  bool wants_condition = false;
  int repeat = 1;
};

struct ProductArguments {
  std::string a;
  std::string b;
  std::string mask;
  std::string output;
  bool is_triple = false;
  bool transpose_a = false;
  bool transpose_b = false;
  int repeat = 1;
};

void demo(const CommonArguments& common);
void info(const CommonArguments& common);
void solve(const CommonArguments& common, const SolveArguments& arguments);
void multiply(const CommonArguments& common, const ProductArguments& arguments);
void bench_overhead(const CommonArguments& common, std::int64_t tasks);
void bench_ranks(const CommonArguments& common, int side);
void bench_exchange(const CommonArguments& common, int side);
void bench_stream(const CommonArguments& common, std::int64_t tasks);

}  // namespace convoy::cli
