// The ranks of a program. Plain MPI serves set-up and errors here; data goes through StarPU-MPI.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace convoy::detail {

/// A process that no MPI launcher started, and that has not initialised MPI, never touches it.
/// Every call but the first three is collective, and is only for more than one rank.
class World {
 public:
  World(std::optional<int> communicator, bool is_alone);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// The Fortran handle of a communicator that is StarPU-MPI's alone.
  int data_communicator() const { return data_; }

  void minimum(std::span<std::int64_t> values) const;
  /// Each word's minimum over the ranks, and a sum that wraps around.
  struct Meeting {
    std::array<std::int64_t, 6> least;
    std::uint64_t sum;

    void fold(const Meeting& other) {
      for (std::size_t at = 0; at < least.size(); ++at)
        least[at] = std::min(least[at], other.least[at]);
      sum += other.sum;
    }
  };
  Meeting meet(Meeting own) const;
  /// `values[r]` goes to rank r, and is replaced by what rank r has for this one.
  void transpose(std::span<std::int64_t> values) const;
  std::string broadcast(std::string text, int root) const;
  /// Every rank's text on rank 0, and nothing on the others. Each is under 2 GiB.
  std::vector<std::string> gather(std::string text) const;
  /// How far this rank's clock is ahead of rank 0's; zero where messages are too slow to tell.
  std::int64_t clock_lead(std::int64_t (*clock)()) const;
  /// `lists[r]` goes to rank r. Returns what each rank sent here.
  std::vector<std::vector<std::uint64_t>> exchange(
      const std::vector<std::vector<std::uint64_t>>& lists) const;

  struct Share {
    int index;
    int parts;
  };
  /// This rank's place among those of its host that give the same key, by `order`.
  Share share_on_host(const std::string& key, unsigned order) const;
  /// The texts of this host's ranks, one after another.
  std::string join_on_host(const std::string& text) const;

 private:
  int rank_ = 0;
  int size_ = 1;
  int control_ = 0;
  int data_ = 0;
  int meeting_type_ = 0;
  int meeting_fold_ = 0;
};

}  // namespace convoy::detail
