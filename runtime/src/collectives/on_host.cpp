// Runs schedules on values in main memory, while the caller waits.
#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#include "collectives/schedule.hpp"
#include "convoy/detail/internals.hpp"
#include "convoy/over_ranks.hpp"
#include "core/error_of.hpp"
#include "graph/reduction_kinds.hpp"
#include "pipeline/engine.hpp"

namespace convoy {
namespace detail {
namespace {

/// Below this, a rank's lack of memory is no more expected than for any small vector.
constexpr std::uint64_t bytes_worth_agreeing_on = std::uint64_t{1} << 20U;

class HostCollective {
 public:
  /// `terms` are what all ranks must give alike.
  HostCollective(Runtime& runtime, const char* call, std::uint32_t element_bytes,
                 std::initializer_list<std::int64_t> terms = {})
      : engine_(*Internals::engine(runtime)), call_(call), element_bytes_(element_bytes) {
    engine_.check_collective(call);
    if (ranks() == 1) return;
    engine_.agreement().digest(element_bytes);
    for (const std::int64_t term : terms) engine_.agreement().digest(term);
  }

  /// It must precede any message. If a rank brings an error, all throw.
  Tally meet(Tally own = {}, const std::exception_ptr& error = nullptr) {
    return engine_.agreement().agree_or_throw(call_, error, own);
  }

  int rank() const { return engine_.world().rank(); }
  int ranks() const { return engine_.world().size(); }
  Operands operands(std::int64_t elements) const {
    return {elements, element_bytes_, rank(), ranks()};
  }

  void check_root(int root) const {
    if (root >= 0 && root < ranks()) return;
    throw UsageError(std::string(call_) + " names rank " + std::to_string(root) +
                     ", but the ranks are 0 to " + std::to_string(ranks() - 1));
  }

  /// If a rank has no memory for it, all throw. All know `bound`, which no rank's count exceeds.
  std::byte* make_room(const Resize& resize, std::int64_t elements, std::uint64_t bound) {
    if (bound * element_bytes_ < bytes_worth_agreeing_on) return resize(elements);
    std::byte* memory = nullptr;
    meet({}, error_of([&] { memory = resize(elements); }));
    return memory;
  }

  /// Every rank's number.
  std::vector<std::int64_t> gather(std::int64_t own) {
    std::vector<std::int64_t> numbers(ranks(), own);
    std::vector<std::int64_t> bounds(numbers.size() + 1);
    std::iota(bounds.begin(), bounds.end(), 0);
    auto* memory = reinterpret_cast<std::byte*>(numbers.data());
    for (const Round& round : allgather_schedule(rank(), bounds))
      carry(round, memory, memory, sizeof own);
    return numbers;
  }

  void copy(const void* from, ElementRange range, std::byte* to, std::int64_t place) const {
    std::copy_n(static_cast<const std::byte*>(from) + bytes(range.begin), bytes(range.size()),
                to + bytes(place));
  }

  /// Nothing that it receives overlaps what it sends.
  void run(const Round& round, const void* from, std::byte* to) {
    carry(round, static_cast<std::byte*>(const_cast<void*>(from)), to, element_bytes_);
  }

  void run(const Schedule& schedule, std::byte* values) {
    for (const Round& round : schedule) run(round, values, values);
  }

  /// What arrives waits in `inbox` until the round is over.
  void run_folding(const Schedule& schedule, std::span<std::byte> values, Fold fold) {
    if (ranks() == 1) return;
    std::vector<std::byte> inbox;
    meet({}, error_of([&] { inbox.resize(values.size()); }));
    for (const Round& round : schedule) {
      run(round, values.data(), inbox.data());
      for (const Move& move : round.moves) {
        if (move.sends) continue;
        for (const ElementRange range : move.ranges) {
          if (!round.folds) {
            copy(inbox.data(), range, values.data(), range.begin);
            continue;
          }
          with_arithmetic(fold.number, [&](auto arithmetic) {
            for (std::int64_t at = range.begin; at < range.end; ++at)
              arithmetic.fold(&inbox[bytes(at)], &values[bytes(at)], fold.reduction);
          });
        }
      }
    }
  }

 private:
  void carry(const Round& round, std::byte* from, std::byte* to, std::size_t width) {
    std::vector<HostMessage> messages;
    for (const auto& [peer, sends, ranges] : round.moves) {
      for (const ElementRange range : ranges) {
        messages.push_back(
            {peer, sends, {(sends ? from : to) + range.begin * width, range.size() * width}});
      }
    }
    engine_.carry(messages);
  }

  std::size_t bytes(std::int64_t elements) const {
    return static_cast<std::size_t>(elements) * element_bytes_;
  }

  Engine& engine_;
  const char* call_;
  std::uint32_t element_bytes_;
};

std::vector<std::int64_t> running_sums(std::vector<std::int64_t> counts) {
  counts.insert(counts.begin(), 0);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

/// Blocks that are all empty but for that of `rank`.
std::vector<std::int64_t> only_block(int rank, int ranks, std::int64_t count) {
  std::vector<std::int64_t> counts(ranks);
  counts[rank] = count;
  return running_sums(std::move(counts));
}

/// One integer is folded by the agreement itself.
template <std::integral T>
void fold_in_meeting(HostCollective& collective, T& value, Reduction how) {
  constexpr std::uint64_t sign = std::is_signed_v<T> ? 0 : std::uint64_t{1} << 63U;
  // With these bits flipped, the wanted value is the least as a signed number.
  const std::uint64_t flips = how == Reduction::max ? ~sign : sign;
  const auto word = static_cast<std::uint64_t>(value);
  const Tally all = collective.meet({static_cast<std::int64_t>(word ^ flips), word});
  value = static_cast<T>(how == Reduction::sum ? all.sum
                                               : static_cast<std::uint64_t>(all.least) ^ flips);
}

}  // namespace

void join_on_host(Runtime& runtime, Elements own, std::optional<int> root, const Resize& all) {
  HostCollective collective(runtime, "join_over_ranks", own.element_bytes, {root.value_or(-1)});
  const auto [fewest, total] = collective.meet({own.count, static_cast<std::uint64_t>(own.count)});
  collective.check_root(root.value_or(0));
  const int rank = collective.rank();
  const bool gets_all = root.value_or(rank) == rank;
  const bool are_equal = std::cmp_equal(total, fewest * collective.ranks());
  const std::vector<std::int64_t> bounds = running_sums(
      are_equal ? std::vector(collective.ranks(), fewest) : collective.gather(own.count));
  std::byte* joined = collective.make_room(all, gets_all ? bounds.back() : 0, total);
  if (gets_all) collective.copy(own.data, {0, own.count}, joined, bounds[rank]);
  if (!root) return collective.run(allgather_schedule(rank, bounds), joined);
  const std::vector<std::int64_t> nothing(bounds.size());
  collective.run(all_to_all_round(rank, only_block(*root, collective.ranks(), own.count),
                                  gets_all ? bounds : nothing),
                 own.data, joined);
}

void broadcast_on_host(Runtime& runtime, Elements given, int root, const Resize& copy) {
  HostCollective collective(runtime, "from_rank", given.element_bytes, {root});
  const std::int64_t count =
      collective.meet({.least = collective.rank() == root ? given.count : INT64_MAX}).least;
  collective.check_root(root);
  collective.run(broadcast_schedule(collective.operands(count), root),
                 collective.make_room(copy, count, count));
}

void reduce_on_host(Runtime& runtime, std::span<std::byte> values, std::uint32_t element_bytes,
                    Number number, Reduction how) {
  const std::int64_t count = std::ssize(values) / element_bytes;
  HostCollective collective(runtime, "reduce_over_ranks", element_bytes,
                            {count, static_cast<int>(number), static_cast<int>(how)});
  if (count == 1 && number != Number::float32 && number != Number::float64) {
    return with_arithmetic(number, [&]<class T>(Arithmetic<T>) {
      if constexpr (std::integral<T>)
        fold_in_meeting(collective, *reinterpret_cast<T*>(values.data()), how);
    });
  }
  collective.run_folding(allreduce_schedule(collective.operands(count)), values, {number, how});
}

void scan_on_host(Runtime& runtime, std::span<std::byte> values, std::uint32_t element_bytes,
                  Number number) {
  const std::int64_t count = std::ssize(values) / element_bytes;
  HostCollective collective(runtime, "sum_over_earlier_ranks", element_bytes,
                            {count, static_cast<int>(number)});
  collective.run_folding(exclusive_scan_schedule(collective.operands(count)), values,
                         {number, Reduction::sum});
  if (collective.rank() == 0) std::ranges::fill(values, std::byte{0});
}

std::vector<std::int64_t> all_to_all_on_host(Runtime& runtime, Elements outgoing,
                                             std::span<const std::int64_t> bounds,
                                             const Resize& incoming) {
  HostCollective collective(runtime, "all_to_all", outgoing.element_bytes);
  const int rank = collective.rank();
  const std::exception_ptr refusal = error_of([&] {
    if (std::ssize(bounds) != collective.ranks() + 1 || !std::ranges::is_sorted(bounds) ||
        bounds.front() < 0 || bounds.back() > outgoing.count)
      throw UsageError("all_to_all needs one list for each rank, each closed with end_list");
  });
  const std::uint64_t total =
      collective.meet({.sum = static_cast<std::uint64_t>(outgoing.count)}, refusal).sum;
  std::vector<std::int64_t> counts(collective.ranks());
  for (int peer = 0; peer < collective.ranks(); ++peer)
    counts[peer] = bounds[peer + 1] - bounds[peer];
  if (collective.ranks() > 1 && total > 0) Internals::engine(runtime)->world().transpose(counts);
  std::vector<std::int64_t> arrived = running_sums(std::move(counts));
  std::byte* lists = collective.make_room(incoming, arrived.back(), total);
  collective.copy(outgoing.data, {bounds[rank], bounds[rank + 1]}, lists, arrived[rank]);
  collective.run(all_to_all_round(rank, bounds, arrived), outgoing.data, lists);
  return arrived;
}

}  // namespace detail

std::vector<std::int64_t> of_each_rank(Runtime& runtime, std::int64_t own) {
  detail::HostCollective collective(runtime, "of_each_rank", sizeof own);
  collective.meet();
  return collective.gather(own);
}

}  // namespace convoy
