#include "api/input.hpp"

namespace convoy::solver {
namespace {

void check_distinct(const std::vector<Index>& list, Index unknowns, const char* name) {
  std::vector<bool> is_listed(unknowns);
  for (const Index unknown : list) {
    if (unknown < 0 || unknown >= unknowns) {
      throw InputError(
          fmt::format("{} names unknown {}, outside 0 to {}", name, unknown, unknowns - 1));
    }
    if (is_listed[unknown])
      throw InputError(fmt::format("{} names unknown {} twice", name, unknown));
    is_listed[unknown] = true;
  }
}

}  // namespace

void check_size(std::int64_t rows, std::int64_t cols, std::size_t entries) {
  if (rows != cols)
    throw InputError(fmt::format("the matrix is {} x {}; solving needs a square one", rows, cols));
  if (rows >= std::numeric_limits<Index>::max() ||
      entries > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(
        fmt::format("{} rows and {} entries are too many; the solver takes under 2^31 and 2^32",
                    rows, entries));
  }
}

void throw_other_size() {
  throw InputError("the matrix's size is not the analyzed one; call analyze again");
}

void check_vector_sizes(std::size_t b, std::size_t x, Index rows, bool may_be_many) {
  const auto size = static_cast<std::size_t>(rows);
  if (x != b || (may_be_many && rows > 0 ? b % size != 0 : b != size))
    throw InputError(fmt::format("the matrix has {} rows, but b has {} and x has {}", rows, b, x));
}

void check_options(const SolverOptions& options, Index unknowns) {
  if (options.ordering != Ordering::given && !options.order.empty())
    throw UsageError("an order is used only with Ordering::given");
  if (options.ordering == Ordering::given && std::ssize(options.order) != unknowns) {
    throw InputError(fmt::format("the order has {} unknowns, and the matrix {}",
                                 options.order.size(), unknowns));
  }
  check_distinct(options.order, unknowns, "the order");
  check_distinct(options.schur_unknowns, unknowns, "schur_unknowns");
  if (!(options.max_backward_error.value_or(0) >= 0 &&
        options.max_relative_residual.value_or(0) >= 0))
    throw UsageError("max_backward_error and max_relative_residual must not be negative");
}

}  // namespace convoy::solver
