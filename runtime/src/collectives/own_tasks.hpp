// What a rank submits and sends for its own share of a loop or a collective. No other rank sees
// these tasks.
#pragma once

#include <functional>
#include <vector>

#include "pipeline/engine.hpp"

namespace convoy::detail {

using Bytes = Piece<std::byte>;

/// The state of `repeat_until`.
struct Repetition {
  Piece<int> guard;
  /// The pieces that its loops read, which on several ranks must be fetched beforehand.
  std::vector<PieceId> needs = {};
  bool is_in_local_part = false;
  /// They end with it, since those of a skipped pass have no value.
  std::vector<PieceId> futures = {};
};

/// Its temporaries and messages end with it.
class OwnTasks {
 public:
  /// Calls `work` in a local part, once the ranks have agreed on `subject`. `needs` are the pieces
  /// of collections that it reads.
  static void run(Engine& engine, std::string_view subject, std::span<const PieceId> needs,
                  const std::function<void(OwnTasks&)>& work);
  /// The same for ranks that have just agreed, outside `repeat_until`.
  static void run_as_agreed(Engine& engine, const std::function<void(OwnTasks&)>& work);
  ~OwnTasks();
  OwnTasks(const OwnTasks&) = delete;
  OwnTasks& operator=(const OwnTasks&) = delete;

  Engine& engine() const { return engine_; }
  /// For a kind's Guard.
  std::span<const Piece<int>> guard() const;

  template <class Kind, class... Given>
  void submit(const Given&... given) {
    submit_with<Kind>(1, given...);
  }

  /// Pieces of bytes stand for pieces whose elements have `element_bytes`.
  template <class Kind, class... Given>
  void submit_with(std::uint32_t element_bytes, const Given&... given) {
    UntypedTask<Kind> task(given...);
    for (Argument& argument : task.argument_storage) {
      if (argument.element_bytes == 1) argument.element_bytes = element_bytes;
    }
    engine_.submit_own(task.call());
  }

  /// Later accesses to these pieces wait for the Disjoint ones so far, through one empty task.
  void end_runs(std::span<const Argument> pieces);

  PieceId temporary(std::int64_t elements, std::uint32_t element_bytes);

  /// The piece of a message, which a task must Write before `post`.
  PieceId send(int peer, std::int64_t elements, std::uint32_t element_bytes);
  /// The piece of a message, which tasks may read after `post`.
  PieceId receive(int peer, std::int64_t elements, std::uint32_t element_bytes);
  /// As those two, for a message of ints of which the first says how many travel, itself included.
  PieceId counted(int peer, bool sends, std::int64_t max_ints);
  /// The pieces of one message, to be written or read likewise.
  std::vector<PieceId> marked(Transfer transfer, std::vector<Store::Part> parts);
  /// The piece of a large message, whose other end may be in place.
  PieceId bare(Transfer transfer, std::int64_t elements, std::uint32_t element_bytes);
  /// A large message straight from or into those bytes of a piece.
  void in_place(Transfer transfer, PieceId piece, std::size_t offset, std::size_t bytes);
  /// Plans the messages so far. Two ranks must name those between them in the same order.
  void post();

 private:
  struct Message {
    Transfer transfer;
    std::vector<PieceId> pieces;
  };

  explicit OwnTasks(Engine& engine) : engine_(engine) {}
  std::span<const PieceId> add_message(Transfer transfer, std::span<const Store::Part> parts);

  Engine& engine_;
  std::vector<PieceId> temporaries_;
  std::vector<Message> messages_;
};

/// Lists of ints that tasks read, as pieces of this rank's own.
class IndexLists {
 public:
  IndexLists(const std::shared_ptr<Engine>& engine, std::string_view name,
             const std::vector<std::vector<int>>& lists);

  Piece<int> operator[](std::size_t list) const { return Piece<int>(pieces_.at(list)); }

 private:
  std::vector<int> items_;
  CollectionHandle pieces_;  // It ends first, and waits for its tasks.
};

/// A collection that no other rank knows of.
CollectionHandle own_collection(const std::shared_ptr<Engine>& engine, std::string_view name,
                                Layout layout, std::size_t element_bytes,
                                std::optional<std::span<std::byte>> memory = {});

/// Throws UsageError once the Runtime has ended.
std::shared_ptr<Engine> living(const std::weak_ptr<Engine>& engine);

}  // namespace convoy::detail
