// What the emulator sees the products do to memory, on whole patterns and through their plans.
#include "convoy/sparse_plan.hpp"
#include "emulator/kind_counts.hpp"
#include "problems/graphs.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

constexpr int depth = 128;

template <class T>
emulator::CountsByKind count_products(const SparsePlan& plan) {
  const std::vector<T> a(std::size_t{depth} * plan.rows());
  const std::vector<T> b(std::size_t{depth} * plan.cols());
  std::vector<T> c(a.size());
  std::vector<float> p(plan.entries());
  const DenseInput right{b.data(), plan.cols(), depth};
  emulator::start_counting();
  plan.run(Sample{{a.data(), plan.rows(), depth}, right, {p.data(), plan.entries()}});
  plan.run(Multiply{EntryInput{p.data(), plan.entries()}, right, {c.data(), plan.rows(), depth}});
  return emulator::stop_counting();
}

/// Returns the sectors of all the kinds.
double check_sectors(const emulator::CountsByKind& counts) {
  double sectors = 0;
  for (const auto& [kind, seen] : counts) {
    CAPTURE(kind);
    CHECK(seen.traffic.sector_use() >= 0.9);
    sectors += static_cast<double>(seen.traffic.sectors);
  }
  return sectors;
}

TEST_CASE("the products use 90% of their sectors, and fp16 about half as many", "[traffic]") {
  const Variables variables{{"STARPU_NCUDA", "1"}};
  Runtime runtime(on_gpu());
  const bool has_blocks = GENERATE(true, false);
  const SparsePlan plan(
      runtime, has_blocks ? problems::shuffled_blocks(192, 32, 5, 0.7) : problems::rmat(8));
  REQUIRE(plan.facts().tiles > 0);
  const double of_floats = check_sectors(count_products<float>(plan));
  CHECK(check_sectors(count_products<Fp16>(plan)) < 0.6 * of_floats);
}

}  // namespace
}  // namespace convoy::testing
