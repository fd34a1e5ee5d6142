// Stands in for the sources of runtime/src/mpi that call MPI or look at the hardware.
#include "mpi/world.hpp"

#include <bit>
#include <cstring>

#include "mpi/binding.hpp"
#include "mpi/mpi_lifetime.hpp"
#include "simulate/ranks/rank.hpp"

namespace convoy::detail {
namespace {

using simulation::Entry;
using simulation::FewWords;
using Texts = std::vector<std::string>;

const MpiUse* use = nullptr;

template <class T>
std::string text_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
T word_in(const std::string& text, std::size_t place) {
  T word{};
  std::memcpy(&word, &text[place * sizeof word], sizeof word);
  return word;
}

/// It takes a logarithm of rounds, as MPI's collectives do.
void plan_meeting(const Entry& rank, std::size_t bytes) {
  const simulation::Cluster& cluster = rank->setup().cluster;
  const double round = cluster.latency() + static_cast<double>(bytes) / cluster.link_bytes;
  const auto rounds = std::bit_width(static_cast<unsigned>(rank->setup().ranks - 1));
  rank->plan().add({.action = simulation::Action::meeting, .seconds = rounds * round});
}

/// Rank 0 turns all ranks' texts into an answer for each.
std::string ask_rank_0(const std::string& own, const std::function<void(Texts&)>& answer) {
  static std::uint64_t meetings = 0;
  const std::uint64_t tag = tag_of(simulation::Channel::meetings, meetings++);
  const Entry rank;
  const int ranks = rank->setup().ranks;
  plan_meeting(rank, own.size());
  simulation::Post& post = rank->post();
  const auto receive = [&](int from) {
    rank->executor().run_until([&] { return post.has({from, tag}); });
    return post.take_text({from, tag});
  };
  if (rank->number() != 0) {
    post.send(0, tag, std::as_bytes(std::span(own)));
    return receive(0);
  }
  Texts all{own};
  for (int from = 1; from < ranks; ++from) all.push_back(receive(from));
  answer(all);
  for (int to = 1; to < ranks; ++to) post.send(to, tag, std::as_bytes(std::span(all[to])));
  return all[0];
}

void fold_over_ranks(std::span<std::int64_t> values, void (*fold)(FewWords&, const FewWords&)) {
  const Entry rank;
  plan_meeting(rank, values.size_bytes());
  simulation::Post& post = rank->post();
  for (FewWords words{}; !values.empty();) {
    const std::span part = values.first(std::min(values.size(), words.size()));
    std::ranges::copy(part, words.begin());
    const std::uint64_t meeting = post.arrive(words, fold);
    rank->executor().run_until([&] { return post.has_met(meeting); });
    std::copy_n(post.folded().begin(), part.size(), part.begin());
    values = values.subspan(part.size());
  }
}

/// Runs after the destructors of the program's globals, one of which may end the Runtime.
[[gnu::destructor]] void leave_at_last() {
  simulation::Rank* rank = simulation::Rank::if_entered();
  if (rank == nullptr) return;
  if (use != nullptr) use->leave();
  rank->exit();
}

}  // namespace

World::World(std::optional<int> communicator, bool is_alone) {
  if (communicator) throw UsageError("a program that starts MPI itself cannot be simulated");
  const Entry rank;
  if (is_alone) return;
  rank_ = rank->number();
  size_ = rank->setup().ranks;
}

World::~World() {}  // NOLINT(modernize-use-equals-default): the real one is not trivial

void World::minimum(std::span<std::int64_t> values) const {
  fold_over_ranks(values, [](FewWords& into, const FewWords& from) {
    for (std::size_t at = 0; at < into.size(); ++at) into[at] = std::min(into[at], from[at]);
  });
}

World::Meeting World::meet(Meeting own) const {
  struct Padded {
    Meeting meeting;
    std::int64_t unused;
  };
  auto words = std::bit_cast<FewWords>(Padded{own, 0});
  fold_over_ranks(words, [](FewWords& into, const FewWords& from) {
    auto folded = std::bit_cast<Padded>(into);
    folded.meeting.fold(std::bit_cast<Padded>(from).meeting);
    into = std::bit_cast<FewWords>(folded);
  });
  return std::bit_cast<Padded>(words).meeting;
}

void World::transpose(std::span<std::int64_t> values) const {
  const std::string result = ask_rank_0(text_of(values), [](Texts& all) {
    constexpr std::size_t word = sizeof(std::int64_t);
    for (std::size_t from = 0; from < all.size(); ++from) {
      for (std::size_t to = 0; to < from; ++to)
        std::swap_ranges(&all[from][to * word], &all[from][(to + 1) * word], &all[to][from * word]);
    }
  });
  for (int from = 0; from < size_; ++from) values[from] = word_in<std::int64_t>(result, from);
}

std::string World::broadcast(std::string text, int root) const {
  if (rank_ != root) text.clear();
  return ask_rank_0(text, [&](Texts& all) { std::ranges::fill(all, std::string(all[root])); });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::vector<std::string> World::gather(std::string text) const {
  Texts gathered;
  ask_rank_0(text, [&](Texts& all) { gathered = std::exchange(all, Texts(all.size())); });
  return gathered;
}

std::int64_t World::clock_lead(std::int64_t (*)()) const { return 0; }

std::vector<std::vector<std::uint64_t>> World::exchange(
    const std::vector<std::vector<std::uint64_t>>& lists) const {
  std::vector<std::int64_t> counts(size_);
  for (int peer = 0; peer < size_; ++peer) counts[peer] = std::ssize(lists[peer]);
  transpose(counts);
  std::vector<std::vector<std::uint64_t>> sent = lists;
  std::vector<std::vector<std::uint64_t>> received(size_);
  std::vector<HostMessage> messages;
  for (int step = 1; step < size_; ++step) {
    const int peer = (rank_ + step) % size_;
    received[peer].resize(counts[peer]);
    for (const bool sends : {true, false}) {
      const std::span list((sends ? sent : received)[peer]);
      if (!list.empty()) messages.push_back({peer, sends, std::as_writable_bytes(list)});
    }
  }
  Entry()->carry(messages, false);
  received[rank_] = std::move(sent[rank_]);
  return received;
}

Binding::Binding(const World& world) {
  if (world.size() > 1) gpus_.emplace();
}

Binding::~Binding() = default;

MpiUse::MpiUse(std::function<bool()> leave) : leave_(std::move(leave)) { use = this; }
MpiUse::~MpiUse() { use = nullptr; }

}  // namespace convoy::detail
