// These hold on any number of ranks. The oracle is a formula for what each rank gives.
#include "convoy/collectives.hpp"

#include <bit>
#include <numeric>

#include "convoy/over_ranks.hpp"
#include "convoy/own_pieces.hpp"
#include "runtime/kinds.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using Sizes = std::vector<std::int64_t>;
using Words = std::vector<Word>;

constexpr std::int64_t large = 20'001;  // Words enough to travel alone.

Word given(int rank, std::size_t index) { return (rank * 7919ULL + index * 31) % 1009 + rank; }

template <class Formula>
Words words(std::size_t count, Formula formula) {
  Words all(count);
  for (std::size_t index = 0; index < count; ++index) all[index] = formula(index);
  return all;
}

Words given_by(int rank, std::size_t count) {
  return words(count, [=](std::size_t index) { return given(rank, index); });
}

Words folded(const RankGroup& ranks, std::size_t count, Reduction how = Reduction::sum) {
  return words(count, [&](std::size_t index) {
    Word result = given(ranks.front(), index);
    for (const int rank : std::span(ranks).subspan(1)) {
      const Word next = given(rank, index);
      result = how == Reduction::sum ? result + next : std::max(result, next);
    }
    return result;
  });
}

RankGroup first_ranks(int count) {
  RankGroup ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

int rounds_for(int ranks) { return static_cast<int>(std::bit_width(ranks - 1U)); }

/// A rank's own pieces, which hold what it gives.
class Given {
 public:
  Given(Runtime& runtime, const Sizes& sizes)
      : runtime_(runtime),
        values_(given_by(runtime.rank(), std::reduce(sizes.begin(), sizes.end()))) {
    std::vector<Shape> shapes;
    shapes.reserve(sizes.size());
    for (const std::int64_t size : sizes) shapes.push_back({size});
    collection_ = wrap_own(runtime, "given", std::span(values_), Layout(shapes));
    for (std::size_t index = 0; index < sizes.size(); ++index) pieces.push_back(collection_[index]);
  }

  std::size_t count() const { return values_.size(); }
  Words now() {
    Words all;
    runtime_.inspect(collection_, [&](std::size_t, View<const Word> piece) {
      all.insert(all.end(), piece.begin(), piece.end());
    });
    return all;
  }

  std::vector<Piece<Word>> pieces;

 private:
  Runtime& runtime_;
  Words values_;
  Collection<Word> collection_;
};

/// So that a failure does not print thousands of words.
#define CHECK_SAME(left, right) CHECK(bool((left) == (right)))

void whole_operands_travel(Runtime& runtime) {
  const RankGroup all = first_ranks(runtime.ranks());
  const int root = runtime.ranks() * 2 / 3;
  for (const Sizes& sizes :
       {Sizes{1}, Sizes{3, 0, 50}, Sizes{5, large * runtime.ranks(), 0, 9000}}) {
    Given copied(runtime, sizes);
    Given reduced(runtime, sizes);
    Given summed(runtime, sizes);
    broadcast(runtime, copied.pieces, root);
    reduce(runtime, reduced.pieces, Reduction::max, root);
    allreduce(runtime, summed.pieces);
    CHECK_SAME(copied.now(), given_by(root, copied.count()));
    const Words greatest = reduced.now();
    if (runtime.rank() == root) CHECK_SAME(greatest, folded(all, reduced.count(), Reduction::max));
    CHECK_SAME(summed.now(), folded(all, summed.count()));
  }
}

void blocks_travel(Runtime& runtime) {
  Sizes sizes;
  std::vector<int> owner_of_word;
  for (int rank = 0; rank < runtime.ranks(); ++rank) {
    for (const std::int64_t size : {rank % 3 * large / 2, std::int64_t{rank % 2}}) {
      sizes.push_back(size);
      owner_of_word.insert(owner_of_word.end(), size, rank);
    }
  }
  Given gathered(runtime, sizes);
  allgather(runtime, gathered.pieces);
  CHECK_SAME(gathered.now(), words(gathered.count(), [&](std::size_t index) {
               return given(owner_of_word[index], index);
             }));
  Given summed(runtime, sizes);
  reduce_scatter(runtime, summed.pieces);
  const Words sums = folded(first_ranks(runtime.ranks()), summed.count());
  const Words found = summed.now();
  CHECK_SAME(found, words(found.size(), [&](std::size_t index) {
               return (owner_of_word[index] == runtime.rank() ? sums : found)[index];
             }));
}

void a_ring_is_replayed(Runtime& runtime) {
  const int ranks = runtime.ranks();
  Given ring(runtime, {2, large});
  const int next = (runtime.rank() + 1) % ranks;
  const int previous = (runtime.rank() + ranks - 1) % ranks;
  const Graph shift = runtime.record([&] {
    exchange<Word, Word>(runtime, {{next, ring.pieces[0]}, {next, ring.pieces[1]}},
                         {{previous, ring.pieces[0]}, {previous, ring.pieces[1]}});
    runtime.locally([&] { runtime.submit<Increment>(ring.pieces[1], 0); });
  });
  for (int run = 0; run < 3; ++run) runtime.run(shift);
  Words expected = given_by((runtime.rank() + 3 * (ranks - 1)) % ranks, ring.count());
  expected[2] += 3;
  CHECK_SAME(ring.now(), expected);
}

/// A body that ran on a failed rank's data would count here.
struct NoteRun {
  static constexpr const char* name = "note_run";
  static inline int runs = 0;
  static void cpu(ReadWrite<Word>) { ++runs; }
};

void a_failure_travels(Runtime& runtime) {
  for (const std::int64_t size : {std::int64_t{1}, large * runtime.ranks()}) {
    Given values(runtime, {size});
    const int code = runtime.rank() == runtime.ranks() - 1 ? 9 : 0;
    runtime.locally([&] { runtime.submit<Increment>(values.pieces[0], code); });
    allreduce(runtime, values.pieces);
    runtime.locally([&] { runtime.submit<NoteRun>(values.pieces[0]); });
    CHECK_REFUSED(TaskError, "test_increment", runtime.wait());
    CHECK(NoteRun::runs == 0);
  }
}

/// Every rank reads a piece that rank 0 changes between the reads.
void a_piece_is_forwarded(Runtime& runtime) {
  const auto source = runtime.collection<Word>("source", Layout(1, {large}));
  const auto sinks = runtime.collection<Word>(
      "sinks", Layout(runtime.ranks(), {large}).in_blocks(runtime.ranks()));
  const Statistics before = runtime.statistics();
  for (int version = 1; version <= 2; ++version) {
    runtime.submit<Increment>(source[0], 0);
    for (int rank = runtime.ranks() - 1; rank >= 0; --rank) {
      runtime.submit<Add>(sinks[rank], source[0]);
      if (version == 2 && rank % 3 == 0) runtime.flush();
    }
  }
  runtime.wait();
  const std::uint64_t copies =
      (runtime.statistics().bytes_sent - before.bytes_sent) / (large * sizeof(Word));
  CHECK(copies <= (runtime.rank() == 0 ? 2U + runtime.ranks() : 4U));
  CHECK(reduce_over_ranks(runtime, copies) == 2U * (runtime.ranks() - 1));
  runtime.inspect(sinks, [](std::size_t, View<const Word> sink) { CHECK(sink[0] == 1 + 2); });
}

void all_patterns_work(const Options& options) {
  Runtime runtime(options);
  whole_operands_travel(runtime);
  blocks_travel(runtime);
  a_ring_is_replayed(runtime);
  a_piece_is_forwarded(runtime);
  a_failure_travels(runtime);
}

TEST_CASE("collectives move and fold pieces", "[collectives]") { all_patterns_work(on_cpu()); }
TEST_CASE("collectives move and fold pieces on GPUs", "[collectives][gpu]") {
  all_patterns_work(on_gpu());
}

TEST_CASE("a large temporary is received and passed on with no copy", "[collectives][gpu]") {
  Runtime runtime(on_gpu());
  Given values(runtime, {large});
  const int rank = runtime.rank();
  Piece<Word> travelling;
  runtime.locally([&] {
    travelling = runtime.temporary<Word>({large});
    if (rank == 0) runtime.copy(values.pieces[0], travelling);
  });
  const std::uint64_t tasks_before = runtime.statistics().tasks;
  for (int from = 0; from + 1 < runtime.ranks(); ++from) {
    using Parcels = std::vector<Parcel<Word>>;
    exchange<Word, Word>(runtime, rank == from ? Parcels{{from + 1, travelling}} : Parcels(),
                         rank == from + 1 ? Parcels{{from, travelling}} : Parcels());
  }
  runtime.wait();
  if (rank > 0) CHECK(runtime.statistics().tasks == tasks_before);
  CHECK_SAME(contents(runtime, travelling), given_by(0, large));
}

TEST_CASE("large pieces go from GPU to GPU where MPI can", "[gpu][gpu-aware]") {
  all_patterns_work(on_gpu());
  Runtime runtime(on_gpu());
  Given values(runtime, {8 * large});
  allreduce(runtime, values.pieces, Reduction::max);
  runtime.wait();
  const GpuCounts before = runtime.statistics().gpu;
  allreduce(runtime, values.pieces, Reduction::max);
  runtime.wait();
  const GpuCounts after = runtime.statistics().gpu;
  CHECK(after.bytes_to_device - before.bytes_to_device < large);
  CHECK(after.bytes_from_device - before.bytes_from_device < large);
  CHECK_SAME(values.now(), folded(first_ranks(runtime.ranks()), values.count(), Reduction::max));
}

TEST_CASE("groups of ranks share a call, and fill temporaries", "[collectives]") {
  Runtime runtime(on_cpu());
  RankGroup group;
  for (int rank = runtime.ranks() - 1; rank >= 0; --rank) {
    if (rank % 2 == runtime.rank() % 2) group.push_back(rank);
  }
  Given values(runtime, {4 * large});
  allreduce(runtime, values.pieces, Reduction::sum, group);
  CHECK_SAME(values.now(), folded(group, values.count()));

  Piece<Word> copy;
  runtime.locally([&] {
    copy = runtime.temporary<Word>({4 * large});
    if (runtime.rank() == group[0]) runtime.copy(values.pieces[0], copy);
  });
  broadcast(runtime, std::vector{copy}, group[0], group);
  CHECK_SAME(contents(runtime, copy), folded(group, values.count()));
}

TEST_CASE("no rank sends more than its share", "[collectives]") {
  Runtime runtime(on_cpu());
  const auto sent_by = [&](const auto& call) {
    const Statistics before = runtime.statistics();
    call();
    runtime.wait();
    const Statistics after = runtime.statistics();
    return std::pair(after.messages - before.messages, after.bytes_sent - before.bytes_sent);
  };
  const std::uint64_t rounds = rounds_for(runtime.ranks());
  Given few(runtime, {10});
  Given many(runtime, {large * runtime.ranks()});
  const std::uint64_t twice = 2 * many.count() * sizeof(Word);
  CHECK(sent_by([&] { allreduce(runtime, few.pieces); }).first <= 2 * rounds);
  CHECK(sent_by([&] { broadcast(runtime, few.pieces, 0); }).first <= rounds);
  const auto [messages, bytes] = sent_by([&] { allreduce(runtime, many.pieces); });
  CHECK(messages <= 4 * rounds);  // A run of blocks may wrap around the end.
  CHECK(bytes <= twice);
  CHECK(sent_by([&] { broadcast(runtime, many.pieces, 0); }).second <= twice);
  CHECK(sent_by([&] { reduce_over_ranks(runtime, Words(many.count())); }).second <= twice);
  CHECK(sent_by([&] { of_each_rank(runtime, 1); }).first <= 2 * rounds);

  const auto source = runtime.collection<Word>("source", Layout(1, {large}));
  const auto parts = runtime.collection<Word>(
      "parts", Layout(runtime.ranks(), {large}).in_blocks(runtime.ranks()));
  const auto read_on_all_ranks = [&] {
    for (int rank = 0; rank < runtime.ranks(); ++rank) {
      runtime.submit<Add>(parts[rank], source[0]);
      runtime.submit<Increment>(parts[rank], 0);
    }
  };
  CHECK(sent_by(read_on_all_ranks).first <= 2);
  for (int rank = 0; rank < runtime.ranks(); ++rank)
    runtime.submit<SumInto>(source[0], parts[rank]);
  CHECK(contents(runtime, source[0]).front() == static_cast<Word>(runtime.ranks()));
}

TEST_CASE("values in main memory are joined, folded and exchanged", "[collectives]") {
  Runtime runtime(on_cpu());
  const int rank = runtime.rank();
  const int last = runtime.ranks() - 1;
  const auto length_of = [](int from, int to) { return (from + to) % 3 * 5000; };
  Words joined;
  ByRank<Word> outgoing;
  ByRank<Word> incoming;
  const auto append = [](Words& all, const Words& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (int peer = 0; peer <= last; ++peer) {
    append(joined, given_by(peer, length_of(peer, 1)));
    append(outgoing.items, given_by(100 * rank + peer, length_of(rank, peer)));
    append(incoming.items, given_by(100 * peer + rank, length_of(peer, rank)));
    outgoing.end_list();
    incoming.end_list();
  }
  const Words own = given_by(rank, length_of(rank, 1));
  CHECK_SAME(join_over_ranks<Word>(runtime, own), joined);
  CHECK_SAME(join_over_ranks<Word>(runtime, own, last), rank == last ? joined : Words());
  CHECK_SAME(from_rank(runtime, last / 2, own), given_by(last / 2, length_of(last / 2, 1)));
  const ByRank<Word> arrived = all_to_all(runtime, outgoing);
  CHECK(arrived.bounds == incoming.bounds);
  CHECK_SAME(arrived.items, incoming.items);
  CHECK(of_each_rank(runtime, rank * 3L).at(last) == last * 3);
  CHECK(reduce_over_ranks(runtime, rank - 0.5, Reduction::min) == -0.5);
  for (const std::size_t count : {0, 3, 30'000}) {
    CHECK_SAME(reduce_over_ranks(runtime, given_by(rank, count)),
               folded(first_ranks(last + 1), count));
    CHECK_SAME(sum_over_earlier_ranks(runtime, given_by(rank, count)),
               rank == 0 ? Words(count) : folded(first_ranks(rank), count));
  }
}

/// The ranks' numbers lie on both sides of zero, or of the top bit.
template <class T>
void one_integer_is_folded(Runtime& runtime) {
  const auto number_of = [](int rank) {
    return rank % 2 == 0 ? static_cast<T>(rank + 5) : static_cast<T>(-3 * rank);
  };
  std::vector<T> all(runtime.ranks());
  for (int rank = 0; rank < runtime.ranks(); ++rank) all[rank] = number_of(rank);
  const T own = all[runtime.rank()];
  CHECK(reduce_over_ranks(runtime, own) == std::accumulate(all.begin(), all.end(), T{0}));
  CHECK(reduce_over_ranks(runtime, own, Reduction::min) == std::ranges::min(all));
  CHECK(reduce_over_ranks(runtime, own, Reduction::max) == std::ranges::max(all));
}

TEST_CASE("the ranks' meeting folds an integer, and finds lists to be equally long",
          "[collectives]") {
  Runtime runtime(on_cpu());
  one_integer_is_folded<std::int32_t>(runtime);
  one_integer_is_folded<std::uint32_t>(runtime);
  one_integer_is_folded<std::int64_t>(runtime);
  one_integer_is_folded<std::uint64_t>(runtime);
  CHECK(runtime.statistics().messages == 0);

  Words joined;
  for (int rank = 0; rank < runtime.ranks(); ++rank)
    std::ranges::copy(given_by(rank, 3), std::back_inserter(joined));
  CHECK_SAME(join_over_ranks<Word>(runtime, given_by(runtime.rank(), 3)), joined);
  CHECK(runtime.statistics().bytes_sent == 3 * sizeof(Word) * (runtime.ranks() - 1));
}

TEST_CASE("a collective whose parts do not fit is refused on all ranks", "[collectives]") {
  Runtime runtime(on_cpu());
  const bool is_last = runtime.rank() == runtime.ranks() - 1;
  Given uneven(runtime, {is_last ? 4 : 3});
  Given even(runtime, {3});
  const char* mismatch = "is not what they receive";
  if (runtime.ranks() > 1) {
    CHECK_REFUSED(UsageError, mismatch, allreduce(runtime, uneven.pieces));
    CHECK_REFUSED(UsageError, mismatch, broadcast(runtime, even.pieces, is_last ? 1 : 0));
    CHECK_REFUSED(UsageError, mismatch,
                  allreduce(runtime, even.pieces, is_last ? Reduction::max : Reduction::sum));
    const auto of_first = runtime.collection<Word>("of rank 0", Layout(1));
    CHECK_REFUSED(Error, "each must give its own", broadcast(runtime, std::vector{of_first[0]}, 0));
  }
  CHECK_REFUSED(UsageError, mismatch, exchange<Word, Word>(runtime, {{0, even.pieces[0]}}, {}));
  CHECK_REFUSED(Error, "is not in its group", broadcast(runtime, even.pieces, is_last ? -1 : 0));
  CHECK_REFUSED(Error, "one list for each rank", all_to_all(runtime, ByRank<Word>()));
  CHECK_REFUSED(Error, "cannot be called in a local part",
                runtime.locally([&] { allreduce(runtime, even.pieces); }));
  allreduce(runtime, even.pieces);
  CHECK(even.now() == folded(first_ranks(runtime.ranks()), 3));
}

TEST_CASE("a rank makes and ends its own collections alone", "[collectives]") {
  Runtime runtime(on_cpu());
  const auto shared = runtime.collection<Word>("shared", Layout(1));
  runtime.submit<Increment>(shared[0], 0);
  for (int made = 0; made < runtime.rank(); ++made)
    CHECK(own_collection<Word>(runtime, "own", Layout(made)).size() == static_cast<Word>(made));
  runtime.submit<Increment>(shared[0], 0);
  CHECK(runtime.value(shared[0]) == 2);
}

}  // namespace
}  // namespace convoy::testing
