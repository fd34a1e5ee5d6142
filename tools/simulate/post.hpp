// Carries bytes between the processes that stand for ranks, through one file in memory.
//
// Unlike MPI, it lets a rank that waits sleep, and lets only as many run as there are cores. So
// hundreds of ranks can share two.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "simulate/cluster.hpp"

namespace convoy::simulation {

/// Holds a rank's number, once the first process has become many.
inline constexpr const char* rank_variable = "CONVOY_SIMULATED_RANK";

struct Setup {
  Cluster cluster;
  int ranks = 1;
  bool shapes_only = false;
  bool wants_kinds = false;
  std::array<char, 256> last_phase{};
};

/// The top byte of a tag. The rest counts the letters.
enum class Channel : std::uint8_t { tasks, host, meetings, first_plan_part };

constexpr std::uint64_t tag_of(Channel channel, std::uint64_t number, int part = 0) {
  return static_cast<std::uint64_t>(static_cast<int>(channel) + part) << 56U | number;
}

struct Address {
  int from;
  std::uint64_t tag;
  auto operator<=>(const Address&) const = default;
};

enum class Contents : std::uint8_t { values, skipped, failure };

using FewWords = std::array<std::int64_t, 8>;

class Post {
 public:
  /// Makes the file, for the reader of the plans. Its mailbox follows the ranks'.
  Post(const Setup& setup, int cores);
  /// Opens an inherited file.
  Post(int descriptor, int mailbox);
  ~Post();
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;

  int descriptor() const { return descriptor_; }
  const Setup& setup() const;

  /// It never waits for the receiver.
  void send(int to, std::uint64_t tag, std::span<const std::byte> bytes,
            Contents contents = Contents::values);
  /// Returns the addresses of the letters that have come since the last call.
  std::vector<Address> collect();
  bool has(Address address) const { return letters_.contains(address); }
  std::size_t size_of(Address address) const { return letters_.at(address).bytes; }
  /// Copies a collected letter, which must fit, and frees it.
  Contents take(Address address, std::span<std::byte> memory);
  std::string take_text(Address address);

  /// Ranks agree on a few words so often that those need no letters. All ranks call this, and the
  /// last one folds. Returns a number for `has_met`.
  std::uint64_t arrive(const FewWords& own, void (*fold)(FewWords& into, const FewWords& from));
  bool has_met(std::uint64_t meeting) const;
  const FewWords& folded() const;

  /// False if another process has been this rank. Otherwise it waits for a core.
  bool enter();
  /// Gives up the core until there is something to collect, or a meeting ends.
  void sleep();
  /// Gives up that rank's core for good.
  void leave(int rank);
  /// Whether all these ranks sleep, and nothing can wake them.
  bool are_stuck(std::span<const int> ranks) const;

 private:
  struct Shared;
  struct Mailbox;
  struct Letter {
    std::uint64_t place;
    std::uint64_t bytes;
    Contents contents;
  };

  void map(int ranks);
  Mailbox& mailbox(int number) const;
  void take_core();

  int descriptor_;
  int own_;
  Shared* shared_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::map<Address, Letter> letters_;
};

}  // namespace convoy::simulation
