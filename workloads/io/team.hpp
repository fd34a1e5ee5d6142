// The ranks that read or write one file. One process alone is a team too, whose calls cost nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace convoy {
class Runtime;
}

namespace convoy::io {

/// One rank's run of some bytes, entries or rows.
struct Share {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  bool contains(std::int64_t at) const { return at >= begin && at < end; }
};

/// All ranks make the calls that combine values, inside `run`. Each such call first waits for the
/// others to arrive or to fail. So a rank may throw anywhere, and of those that do so between the
/// same two calls the lowest is heard, which is the one nearest to the start of the file.
class Team {
 public:
  Team() = default;
  explicit Team(Runtime* runtime);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_alone() const { return size_ == 1; }
  bool is_first() const { return rank_ == 0; }
  bool is_last() const { return rank_ + 1 == size_; }
  /// Even runs of so many things. The first rank has the first.
  Share share_of(std::int64_t count) const;

  /// Ends on all ranks as `Runtime::together` does, and leaves the runtime usable. It may be
  /// nested.
  void run(const std::function<void()>& work) const;
  template <class Work>
  auto result_of(Work work) const {
    decltype(work()) result;
    run([&] { result = work(); });
    return result;
  }
  /// Errors so far go before any later ones.
  void meet() const;
  /// Does steps that make no call of the team. The error of the earliest step is heard.
  void in_order(std::size_t steps, const std::function<void(std::size_t)>& step) const;

  // T is std::int64_t or double.
  template <class T>
  std::vector<T> sums(std::vector<T> own) const;
  template <class T>
  std::vector<T> maxima(std::vector<T> own) const;
  std::int64_t sum(std::int64_t own) const { return sums(std::vector{own})[0]; }
  std::int64_t max(std::int64_t own) const { return maxima(std::vector{own})[0]; }
  std::int64_t min(std::int64_t own) const { return ~max(~own); }
  bool any(bool own) const { return max(own ? 1 : 0) != 0; }
  bool all(bool own) const { return !any(!own); }
  /// The sum over the earlier ranks.
  std::int64_t before(std::int64_t own) const { return sums_before({own})[0]; }
  std::vector<std::int64_t> sums_before(std::vector<std::int64_t> own) const;

  /// Every rank's, in order, on rank `root` or on all. T may also be char.
  template <class T>
  std::vector<T> join(std::span<const T> own, std::optional<int> root = {}) const;
  std::vector<std::int64_t> of_each(std::int64_t own) const {
    return join<std::int64_t>({&own, 1});
  }
  std::vector<std::string> join_texts(std::span<const std::string> own) const;
  /// That of the first rank whose text is not empty, if there is one.
  std::string first(std::string own) const;

  /// For each text of each list, whether no earlier rank has it in that list. A list has no
  /// repeats.
  std::vector<std::vector<char>> are_new(
      std::span<const std::vector<std::string>* const> lists) const;
  std::vector<char> are_new(const std::vector<std::string>& texts) const;
  /// All ranks' texts, in the order in which they first appear.
  std::vector<std::string> distinct(const std::vector<std::string>& own) const;
  /// Moves the start of `text` to the end of rank `to`'s.
  void hand_back(std::string& text, std::size_t bytes, int to) const;

  /// Makes one of the runtime's own collective calls.
  void call(const std::function<void(Runtime&)>& collective) const;

 private:
  Runtime* runtime_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace convoy::io
