// Holds each kind's CPU body, its CUDA body alone, and its CUDA body in a mixed batch together.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/tiny_kinds.hpp"
#include "codelets/kind_cases.hpp"
#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {

std::vector<Result> Bench::run() {
  for (const auto& submit : tasks_) {
    submit();
    if (alone_) runtime_.wait();
  }
  runtime_.wait();
  std::vector<Result> results;
  results.reserve(readers_.size());
  for (std::size_t index = 0; index < readers_.size(); ++index) {
    Result& result = results.emplace_back(readers_[index]());
    result.kind = owners_.at(index);
    const auto ignored = ignored_.find(rows_[index]);
    for (int at = 0; ignored != ignored_.end() && at < std::ssize(result.numbers); ++at) {
      if (ignored->second(at)) result.numbers[at] = 0;
    }
  }
  return results;
}

void add_workload_cases(Bench& bench) {
  for (const auto add : {
           add_frontal_cases,
           add_gbdt_cases,
           add_lda_cases,
           add_refinement_cases,
           add_sddmm_cases,
           add_spgemm_cases,
       }) {
    add(bench);
    bench.random().seed(Bench::seed);  // So that one workload's new case changes no other's.
  }
}

namespace {

void add_word_cases(Bench& bench) {
  const auto words = [&](int count) {
    std::vector<Word> values(count);
    std::ranges::generate(values, std::ref(bench.random()));
    return bench.piece<Word>({count}, values);
  };
  bench.submit<bench::Advance>(words(1));
  bench.submit<bench::Combine>(words(1), words(1), words(1));
  bench.submit<bench::Accumulate>(words(1), words(1), words(1));
  bench.submit<bench::Smooth>(words(1), words(1), words(1), words(1));
  bench.submit<ReverseInShared>(words(ReverseInShared::capacity));
  std::vector<unsigned> values(32);
  std::ranges::generate(values, [&] { return bench.random()() % 1000; });
  bench.submit<WarpFacts>(bench.piece<unsigned>({32}, values), bench.piece<unsigned>({3}, {}));
  // These bring in the runtime's own kinds, over several blocks.
  for (const int count : {3, 5000}) bench.copy(words(count), words(count));
  bench.copy(bench.piece<unsigned>({32}, values), bench.piece<unsigned>({32}, {}));
  bench.copy(bench.piece<char>({3}, {1, 2, 3}), bench.piece<char>({3}, {}));
  bench.submit<SumInto>(words(2500), words(7));
  bench.submit<FoldValue<double, Reduction::sum>>(bench.matrix(33, 2), 0.25);
}

struct Outcome {
  std::vector<Result> results;
  std::set<std::string> kinds;
  Statistics statistics;
};

Outcome outcome_of(void (*add_cases)(Bench&), const Options& options, bool alone) {
  Runtime runtime(options);
  Bench bench(runtime, alone);
  add_cases(bench);
  return {bench.run(), bench.kinds(), runtime.statistics()};
}

/// As a share of the largest number; infinite if either side has a NaN.
double difference(const std::vector<std::complex<double>>& a,
                  const std::vector<std::complex<double>>& b) {
  double largest = 1;
  double worst = 0;
  for (std::size_t index = 0; index < a.size(); ++index) {
    if (std::isnan(std::abs(a[index] - b[index]))) return INFINITY;
    largest = std::max(largest, std::abs(a[index]));
    worst = std::max(worst, std::abs(a[index] - b[index]));
  }
  return worst / largest;
}

Outcome check_bodies_agree(void (*add_cases)(Bench&)) {
  const Outcome cpu = outcome_of(add_cases, on_cpu(), false);
  const Outcome alone = outcome_of(add_cases, on_gpu(), true);
  Outcome mixed = outcome_of(add_cases, on_gpu(), false);
  CHECK(alone.statistics.cuda_tasks == cpu.statistics.tasks);
  CHECK(mixed.statistics.cuda_tasks == cpu.statistics.tasks);
  for (std::size_t index = 0; index < cpu.results.size(); ++index) {
    CAPTURE(index, cpu.results[index].kind);
    CHECK(difference(cpu.results[index].numbers, alone.results[index].numbers) <=
          cpu.results[index].tolerance);
    CHECK(difference(alone.results[index].numbers, mixed.results[index].numbers) == 0);
  }
  return mixed;
}

TEST_CASE("every kind's bodies agree alone and in a mixed batch", "[kinds][gpu][sanitize]") {
  const Outcome mixed = check_bodies_agree([](Bench& bench) {
    add_workload_cases(bench);
    add_word_cases(bench);
  });
  CHECK(mixed.statistics.launches < mixed.statistics.tasks / 8);
  for (const auto* body = detail::cuda_bodies; body != nullptr; body = body->next) {
    const std::string name = body->name;
    INFO("the kind " << name << " needs a case");
    CHECK(
        (mixed.kinds.contains(name) || name.starts_with("test_") || name.starts_with("runtime_")));
  }
}

TEST_CASE("the bodies agree on panels that are taller than a block", "[kinds][gpu]") {
  check_bodies_agree(add_large_frontal_cases);
}

}  // namespace
}  // namespace convoy::testing
