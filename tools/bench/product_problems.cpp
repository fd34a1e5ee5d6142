// What the sparse products' benchmarks share.
#include <algorithm>
#include <filesystem>
#include <random>

#include "bench/product_peers.hpp"
#include "cli/stopwatch.hpp"
#include "convoy/io/matrix_files.hpp"
#include "problems/graphs.hpp"
#include "problems/grids.hpp"

namespace convoy::bench {
namespace {

using Matrix = CsrMatrix<double>;

/// Vertex 0 is linked to itself, and to all others both ways.
Matrix star(int size) {
  io::Triplets links{size, size, {{0, 0, 1}}};
  for (int leaf = 1; leaf < size; ++leaf) {
    links.entries.push_back({0, leaf, 1});
    links.entries.push_back({leaf, 0, 1});
  }
  return io::to_csr(links);
}

Matrix random_pairs(const Matrix& a) {
  std::mt19937 random(a.rows);
  io::Triplets pairs{a.rows, a.cols, {}};
  for (int pair = 0; pair < 2000; ++pair) {
    pairs.entries.push_back(
        {static_cast<int>(random() % a.rows), static_cast<int>(random() % a.cols), 1});
  }
  return io::to_csr(pairs);
}

Matrix lower_links(const Matrix& a) {
  io::Triplets links{a.rows, a.cols, {}};
  for (int row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at) {
      const int col = a.columns[at];
      if (col != row) links.entries.push_back({std::max(row, col), std::min(row, col), 1});
    }
  }
  return io::to_csr(links);
}

ProductProblem plain_product_named(const std::string& name) {
  const std::string kind = name.substr(0, name.find(':') + 1);
  const auto size = [&](int limit) {
    return std::clamp(std::stoi(name.substr(kind.size())), 2, limit);
  };
  if (kind == "27-point:") return {name, problems::box_stencil(size(1200))};
  if (kind == "5-point:") return {name, problems::convection_diffusion(2, size(40'000), 0)};
  if (kind == "rmat:") return {name, problems::rmat(size(26))};
  if (kind == "star:") return {name, star(size(1 << 28))};
  if (kind == "ptap:") {
    ProductProblem triple{name, problems::convection_diffusion(3, size(1200), 0)};
    triple.p = problems::smoothed_prolongator(triple.a, size(1200));
    return triple;
  }
  return {std::filesystem::path(name).filename(),
          io::to_csr(io::read_matrix(name, [](const std::string&) {}))};
}

}  // namespace

ProductProblem product_named(const std::string& name) {
  const std::size_t last = name.rfind('+');
  if (last == std::string::npos || std::filesystem::exists(name)) return plain_product_named(name);
  ProductProblem problem = product_named(name.substr(0, last));
  const std::string word = name.substr(last);
  if (problem.p || problem.a.rows != problem.a.cols || problem.a.rows == 0)
    throw UsageError(word + " is for the square of a matrix");
  problem.name += word;
  if (word == "+masked" || word == "+complement") {
    problem.mask = problem.a;
    problem.complement_mask = word == "+complement";
  } else if (word == "+pairs") {
    problem.mask = random_pairs(problem.a);
  } else if (word == "+triangles") {
    problem.mask = problem.a = lower_links(problem.a);
    problem.semiring = Semiring::plus_pair;
  } else if (word == "+min-plus") {
    problem.semiring = Semiring::min_plus;
  } else if (word == "+or-and") {
    problem.semiring = Semiring::or_and;
  } else if (word == "+plus-pair") {
    problem.semiring = Semiring::plus_pair;
  } else {
    throw UsageError("there is no product with " + word);
  }
  return problem;
}

std::vector<std::string> or_standard_products(const std::vector<std::string>& names) {
  if (!names.empty()) return names;
  return {"27-point:64", "5-point:1000", "rmat:15", "ptap:80"};
}

SparseProduct<> ProductProblem::multiply(Runtime& runtime) const {
  if (p) return SparseProduct<>::triple(runtime, a, *p);
  ProductOptions<double> options{.complement_mask = complement_mask, .semiring = semiring};
  if (mask) options.mask = *mask;
  return {runtime, a, a, options};
}

double fastest_run(const std::function<double()>& seconds_of_run) {
  constexpr double seconds_for_repeats = 0.6;
  const cli::Stopwatch clock;
  double best = INFINITY;
  for (int run = 0; run < 2 || (run < 20 && clock.seconds() < seconds_for_repeats); ++run)
    best = std::min(best, seconds_of_run());
  return best;
}

void add_row(const ProductProblem& problem,
             const std::vector<std::pair<const char*, double>>& figures, cli::Report& report) {
  std::string line = fmt::format("{:<28.27}", problem.name);
  for (const auto& [name, value] : figures) {
    line += fmt::format("  {} {:>7.2f}", name, value);
    keep(report, fmt::format("problems/{}/{}", problem.name, name), value);
  }
  report.line(fmt::format("{}", line));
}

}  // namespace convoy::bench
