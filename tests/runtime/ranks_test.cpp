// Tests tagged [ranks] hold on any number of ranks, and are run on 1 to 4.
#include <cstring>
#include <numeric>

#include "mpi/binding.hpp"
#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

Layout one_for_each_rank(const Runtime& runtime, Shape shape = {}) {
  return Layout(runtime.ranks(), shape).in_blocks(runtime.ranks());
}

TEST_CASE("collections are scattered and gathered and reduced", "[ranks]") {
  Runtime runtime(on_cpu());
  const int last = runtime.ranks() - 1;
  // Three pieces leave a fourth rank with none.
  const auto data = runtime.collection<Word>(
      "data", Layout({{2, 1}, {0, 1}, {3, 1}}).block_cyclic(runtime.ranks()));
  const auto total =
      runtime.collection<Word>("total", Layout(1).owned_by([=](auto) { return last; }));
  const std::vector<Word> values{1, 2, 30, 4, 5};
  runtime.scatter(runtime.rank() == last ? values : std::vector<Word>(), data, last);
  CHECK(runtime.owner(data[2]) == 2 % runtime.ranks());
  CHECK(runtime.gather(data) == values);
  CHECK(runtime.gather(data, 0).size() == (runtime.rank() == 0 ? 5 : 0));
  for (int round = 0; round < 1000; ++round) runtime.submit<SumInto>(total[0], data[round % 3]);
  CHECK(runtime.value(total[0]) == 334 + 333 * 30);
  CHECK(runtime.statistics().messages < 20);
}

TEST_CASE("what a rank needs at one time travels together and once", "[ranks]") {
  Runtime runtime(on_cpu());
  constexpr int each = 500;
  const int count = each * runtime.ranks();
  const auto from = runtime.collection<Word>("from", Layout(count, {4}).in_blocks(runtime.ranks()));
  const auto to = runtime.collection<Word>("to", Layout(count, {4}).in_blocks(runtime.ranks()));
  const Graph graph = runtime.record([&] {
    for (int index = 0; index < count; ++index) runtime.submit<Increment>(from[index], 0);
    // Three times over, every tenth piece of the next rank.
    for (int index = 0; index < 3 * count; index += 10)
      runtime.submit<Add>(to[index % count], from[(index + each) % count]);
  });
  runtime.run(graph);
  runtime.run(graph);
  runtime.wait();
  const std::uint64_t needed = runtime.ranks() == 1 ? 0 : 2UL * (each / 10) * 4 * sizeof(Word);
  CHECK(runtime.statistics().messages == (runtime.ranks() == 1 ? 0 : 2));
  CHECK(runtime.statistics().bytes_sent >= needed);
  CHECK(runtime.statistics().bytes_sent <= needed * 11 / 10);
  CHECK(contents(runtime, to[count - 10]).front() == 3 * (1 + 2));
}

/// A body that ran on a failed rank's data would find no 1 there.
struct ExpectOne {
  static constexpr const char* name = "expect_one";
  static inline int surprises = 0;
  static void cpu(ReadWrite<Word>, Read<Word> source) { surprises += source[0] == 1 ? 0 : 1; }
};

void failure_reaches_all_ranks(const Options& options) {
  Runtime runtime(options);
  const int last = runtime.ranks() - 1;
  const auto data = runtime.collection<Word>("data", one_for_each_rank(runtime));
  const auto sinks = runtime.collection<Word>("sinks", one_for_each_rank(runtime));
  for (const bool by_wait : {true, false}) {
    runtime.submit<Increment>(data[last], 9);
    for (int rank = 0; rank <= last; ++rank) runtime.submit<ExpectOne>(sinks[rank], data[last]);
    const std::string words = "'test_increment' on data[" + std::to_string(last) +
                              "] failed on rank " + std::to_string(last);
    CHECK_REFUSED(TaskError, words, by_wait ? runtime.wait() : void(runtime.value(sinks[0])));
  }
  CHECK(ExpectOne::surprises == 0);
  runtime.submit<Increment>(data[last], 0);
  CHECK(runtime.value(data[last]) == 1);
}

TEST_CASE("a task's failure reaches all ranks", "[ranks]") { failure_reaches_all_ranks(on_cpu()); }
TEST_CASE("a GPU task's failure reaches all ranks", "[ranks][gpu]") {
  failure_reaches_all_ranks(on_gpu());
}

TEST_CASE("one rank's cancellation reaches all", "[ranks]") {
  Runtime runtime(on_cpu());
  if (runtime.rank() == runtime.ranks() - 1) runtime.cancel();
  CHECK_THROWS_AS(runtime.wait(), Cancelled);
  CHECK_NOTHROW(runtime.wait());
}

TEST_CASE("an exception on one rank ends the call on all and is thrown once", "[ranks]") {
  Runtime runtime(on_cpu());
  const int last = runtime.ranks() - 1;
  const bool others_go_on = GENERATE(false, true);
  try {
    runtime.together([&] {
      const auto data = runtime.collection<Word>("data", one_for_each_rank(runtime));
      if (others_go_on) runtime.submit<Increment>(data[0], 0);
      if (runtime.rank() == last) throw std::bad_alloc();
      if (others_go_on) runtime.value(data[0]);
    });
    FAIL("nothing was thrown");
  } catch (const RankError& error) {
    CHECK(runtime.rank() != last);
    CHECK(error.rank() == last);
    CHECK(error.was<std::bad_alloc>());
  } catch (const std::bad_alloc&) {
    CHECK(runtime.rank() == last);
  }
  if (!others_go_on) CHECK_NOTHROW(runtime.wait());
}

TEST_CASE("a bad setting on one rank stops all", "[ranks]") {
  const bool is_odd_one = [] {
    const Runtime runtime(on_cpu());
    return runtime.rank() == runtime.ranks() - 1;
  }();
  const Variables variables{{"CONVOY_WINDOW", is_odd_one ? "wide" : "100"}};
  CHECK_REFUSED(Error, "CONVOY_WINDOW is 'wide'", const Runtime runtime(on_cpu()));
}

TEST_CASE("ranks whose programs disagree are told so", "[ranks]") {
  enum class Difference : std::uint8_t {
    operand,
    extra_task,
    shape,
    transpose,
    lifetime,
    early_end
  };
  const auto difference =
      GENERATE(Difference::operand, Difference::extra_task, Difference::shape,
               Difference::transpose, Difference::lifetime, Difference::early_end);
  Runtime runtime(on_cpu());
  if (runtime.ranks() == 1) return;
  const auto differs = [&](Difference in) {
    return in == difference && runtime.rank() == 1 ? 1 : 0;
  };
  const auto data = runtime.collection<Word>(
      "data", one_for_each_rank(runtime, {1 + differs(Difference::shape)}));
  const int turn = differs(Difference::transpose);
  auto spare = runtime.collection<Word>("spare", Layout(1, {2 + turn, 3 - turn}));
  if (differs(Difference::lifetime) != 0) spare = {};
  if (differs(Difference::early_end) != 0) return;
  runtime.submit<Add>(data[differs(Difference::operand)], data[1 - differs(Difference::operand)]);
  if (differs(Difference::extra_task) != 0) runtime.submit<Increment>(data[0], 0);
  CHECK_REFUSED(UsageError, "programs disagree", runtime.wait());
  CHECK_REFUSED(UsageError, "and rank 1 is at", runtime.wait());
}

struct Padded {
  char tag;
  double factor;
};

struct TakeValues {
  static constexpr const char* name = "take_values";
  static void cpu(ReadWrite<Word> target, int count, double scale, Padded padded) {
    target[0] = static_cast<Word>(count * scale * padded.factor);
  }
};

struct TakeOptional {
  static constexpr const char* name = "take_optional";
  static void cpu(ReadWrite<Word> target, std::optional<Word> more) {
    target[0] += more.value_or(1);
  }
};

#if __has_builtin(__builtin_clear_padding)  // Other compilers' padded structs are not compared.
TEST_CASE("ranks that submit different plain values are told so", "[ranks]") {
  const int odd_one = GENERATE(0, 1, 2);
  const bool is_recorded = GENERATE(false, true);
  Runtime runtime(on_cpu());
  if (runtime.ranks() == 1) return;
  const auto data = runtime.collection<Word>("data", one_for_each_rank(runtime));
  const auto one_or_two = [&](int place) {
    return place == odd_one && runtime.rank() == 1 ? 2 : 1;
  };
  const auto submit = [&] {
    runtime.submit<TakeValues>(data[0], one_or_two(0), one_or_two(1),
                               Padded{'a', 1.0 * one_or_two(2)});
  };
  if (!is_recorded) submit();
  CHECK_REFUSED(UsageError, "disagree in the plain values",
                is_recorded ? void(runtime.record(submit)) : runtime.wait());
}
#endif

TEST_CASE("bytes that are no part of a value may differ between ranks", "[ranks]") {
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", one_for_each_rank(runtime));
  Padded padded{};
  std::memset(&padded, runtime.rank(), sizeof padded);
  padded.tag = 'a';
  padded.factor = 5;
  std::optional<Word> emptied = runtime.rank();
  emptied.reset();
  runtime.submit<TakeValues>(data[0], 2, 3, padded);
  runtime.submit<TakeOptional>(data[0], emptied);
  CHECK(runtime.value(data[0]) == 31);
}

TEST_CASE("tasks are held to their ranks' pieces", "[ranks]") {
  Runtime runtime(on_cpu());
  const auto data = runtime.collection<Word>("data", one_for_each_rank(runtime));
  CHECK_REFUSED(Error, "needs all ranks", runtime.locally([&] { runtime.wait(); }));
  if (runtime.ranks() == 1) return;
  CHECK_REFUSED(UsageError, "writes pieces of rank 0 and of rank 1",
                runtime.submit<Spread<ReadWrite<Word>>>(std::array{data[0], data[1]}, 1));
  CHECK_REFUSED(Error, "writes a piece of rank 0",
                runtime.locally([&] { runtime.submit<Increment>(data[0], 0); }));
  CHECK_REFUSED(Error, "not among its needs", runtime.locally([&] { runtime.value(data[0]); }));
  CHECK(runtime.value(data[0]) == 1);
}

TEST_CASE("a host's cores and GPUs are shared out whole", "[api]") {
  using Items = std::vector<int>;
  const auto shares = [](const Items& items, int parts) {
    std::vector<Items> all;
    for (int index = 0; index < parts; ++index)
      all.push_back(detail::share_of(items, {index, parts}));
    return all;
  };
  CHECK(shares({4, 5, 6, 7, 9}, 2) == std::vector<Items>{{4, 5}, {6, 7, 9}});
  CHECK(shares({0, 1}, 4) == std::vector<Items>{{0}, {0}, {1}, {1}});
  CHECK(shares({}, 2) == std::vector<Items>{{}, {}});
}

}  // namespace
}  // namespace convoy::testing
