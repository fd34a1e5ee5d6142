#include "team.hpp"

#include <algorithm>
#include <numeric>

#include "deal.hpp"
#include "inlined_xxhash.hpp"

namespace convoy::io {
namespace {

/// The latest error of which all ranks know, and which must not be told to them again.
thread_local std::exception_ptr shared_error;

template <class Call>
void noting_errors(Call call) {
  try {
    call();
  } catch (...) {
    shared_error = std::current_exception();
    throw;
  }
}

/// It stands for a text, which need not travel then. 128 bits do not collide by chance.
using Fingerprint = std::array<std::uint64_t, 2>;

std::vector<char> first_occurrences(std::span<const Fingerprint> prints) {
  std::vector<std::size_t> order(prints.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return prints[at]; });
  std::vector<char> is_first(prints.size());
  for (std::size_t at = 0; at < order.size(); ++at)
    is_first[order[at]] = at == 0 || prints[order[at]] != prints[order[at - 1]] ? 1 : 0;
  return is_first;
}

}  // namespace

Team::Team(Runtime* runtime) {
  if (runtime == nullptr || runtime->ranks() == 1) return;
  runtime_ = runtime;
  rank_ = runtime->rank();
  size_ = runtime->ranks();
}

Share Team::share_of(std::int64_t count) const {
  const auto start = [&](std::int64_t of) {
    return count / size_ * of + std::min(of, count % size_);
  };
  return {start(rank_), start(rank_ + 1)};
}

void Team::run(const std::function<void()>& work) const {
  if (is_alone()) return work();
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
    if (error == shared_error) throw;
  }
  // To the other ranks, this is the `meet` at which they wait.
  noting_errors([&] {
    runtime_->together([&] {
      if (error) std::rethrow_exception(error);
    });
  });
}

void Team::meet() const {
  run([] {});
}

void Team::call(const std::function<void(Runtime&)>& collective) const {
  meet();
  noting_errors([&] { collective(*runtime_); });
}

void Team::in_order(std::size_t steps, const std::function<void(std::size_t)>& step) const {
  if (steps == 0) return;
  std::int64_t done = 0;
  std::exception_ptr error;
  try {
    for (; std::cmp_less(done, steps); ++done) step(done);
  } catch (...) {
    error = std::current_exception();
  }
  if (min(done) == done && error) std::rethrow_exception(error);
  meet();
}

template <class T>
std::vector<T> Team::sums(std::vector<T> own) const {
  if (!is_alone()) call([&](Runtime& all) { own = reduce_over_ranks(all, std::move(own)); });
  return own;
}

template <class T>
std::vector<T> Team::maxima(std::vector<T> own) const {
  if (!is_alone())
    call([&](Runtime& all) { own = reduce_over_ranks(all, std::move(own), Reduction::max); });
  return own;
}

std::vector<std::int64_t> Team::sums_before(std::vector<std::int64_t> own) const {
  if (is_alone()) return std::vector<std::int64_t>(own.size());
  call([&](Runtime& all) { own = sum_over_earlier_ranks(all, std::move(own)); });
  return own;
}

template <class T>
std::vector<T> Team::join(std::span<const T> own, std::optional<int> root) const {
  if (is_alone()) return {own.begin(), own.end()};
  std::vector<T> joined;
  call([&](Runtime& all) { joined = join_over_ranks(all, own, root); });
  return joined;
}

std::vector<std::string> Team::join_texts(std::span<const std::string> own) const {
  if (is_alone()) return {own.begin(), own.end()};
  std::string bytes;
  std::vector<std::int64_t> lengths;
  for (const std::string& text : own) {
    bytes += text;
    lengths.push_back(std::ssize(text));
  }
  const std::vector<char> all = join<char>(bytes);
  std::vector<std::string> texts;
  auto next = all.begin();
  for (const std::int64_t length : join<std::int64_t>(lengths)) {
    texts.emplace_back(next, next + length);
    next += length;
  }
  return texts;
}

std::string Team::first(std::string own) const {
  if (is_alone()) return own;
  const std::int64_t source = min(own.empty() ? size_ : rank_);
  if (source == size_) return {};
  if (source != rank_) own.clear();
  const std::vector<char> text = join<char>(own);
  return {text.begin(), text.end()};
}

std::vector<std::vector<char>> Team::are_new(
    std::span<const std::vector<std::string>* const> lists) const {
  std::vector<std::vector<char>> answers;
  for (const auto* list : lists) answers.emplace_back(list->size(), 1);
  if (is_alone()) return answers;
  std::vector<Fingerprint> prints;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (const std::string& text : *lists[list]) {
      const XXH128_hash_t hash = XXH3_128bits_withSeed(text.data(), text.size(), list);
      prints.push_back({hash.low64, hash.high64});
    }
  }
  const std::vector<char> all = judge_by_key(
      *this, std::move(prints), [](const Fingerprint& print) { return print[0]; },
      first_occurrences);
  auto next = all.begin();
  for (std::vector<char>& list : answers) {
    std::copy_n(next, list.size(), list.begin());
    next += std::ssize(list);
  }
  return answers;
}

std::vector<char> Team::are_new(const std::vector<std::string>& texts) const {
  const std::array lists{&texts};
  return std::move(are_new(lists)[0]);
}

std::vector<std::string> Team::distinct(const std::vector<std::string>& own) const {
  const std::vector<char> is_new = are_new(own);
  std::vector<std::string> fresh;
  for (std::size_t at = 0; at < own.size(); ++at) {
    if (is_new[at] != 0) fresh.push_back(own[at]);
  }
  return join_texts(fresh);
}

void Team::hand_back(std::string& text, std::size_t bytes, int to) const {
  if (is_alone()) return;
  ByRank<char> starts{.items = {text.data(), text.data() + bytes}};
  for (int peer = 0; peer < size_; ++peer)
    starts.bounds.push_back(peer < to ? 0 : std::ssize(starts.items));
  text.erase(0, bytes);
  call([&](Runtime& all) { starts = all_to_all(all, starts); });
  text.append(starts.items.begin(), starts.items.end());
}

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
template Integers Team::sums(Integers) const;
template Reals Team::sums(Reals) const;
template Integers Team::maxima(Integers) const;
template Reals Team::maxima(Reals) const;
template Integers Team::join(std::span<const std::int64_t>, std::optional<int>) const;
template Reals Team::join(std::span<const double>, std::optional<int>) const;
template std::vector<char> Team::join(std::span<const char>, std::optional<int>) const;

}  // namespace convoy::io
