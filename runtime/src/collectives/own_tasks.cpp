#include "collectives/own_tasks.hpp"

#include <array>
#include <string>

#include "graph/end_run.hpp"
#include "pipeline/transfer_kinds.hpp"

namespace convoy::detail {

void OwnTasks::run(Engine& engine, std::string_view subject, std::span<const PieceId> needs,
                   const std::function<void(OwnTasks&)>& work) {
  const auto part = [&] {
    OwnTasks tasks(engine);
    work(tasks);
  };
  Repetition* repetition = engine.repetition();
  if (repetition != nullptr && repetition->is_in_local_part) return part();
  if (repetition != nullptr)
    repetition->needs.insert(repetition->needs.end(), needs.begin(), needs.end());
  if (engine.world().size() > 1) engine.agreement().digest_text(std::string(subject).c_str());
  engine.locally(needs, part);
}

void OwnTasks::run_as_agreed(Engine& engine, const std::function<void(OwnTasks&)>& work) {
  engine.locally_as_agreed([&] {
    OwnTasks tasks(engine);
    work(tasks);
  });
}

OwnTasks::~OwnTasks() {
  for (const PieceId piece : temporaries_) engine_.store().discard(piece);
}

std::span<const Piece<int>> OwnTasks::guard() const {
  if (engine_.repetition() == nullptr) return {};
  return {&engine_.repetition()->guard, 1};
}

void OwnTasks::end_runs(std::span<const Argument> pieces) {
  if (pieces.empty()) return;
  const std::byte no_values{};
  engine_.submit_own({&kind_info<EndRun>, &no_values, pieces, {}});
}

PieceId OwnTasks::temporary(std::int64_t elements, std::uint32_t element_bytes) {
  return temporaries_.emplace_back(engine_.store().add_temporary(
      {elements}, element_bytes, engine_.world().rank(), engine_.is_recording()));
}

std::span<const PieceId> OwnTasks::add_message(Transfer transfer,
                                               std::span<const Store::Part> parts) {
  if (transfer.bare_bytes == 0 &&
      parts[0].shape.rows * parts[0].element_bytes >= max_slab_bytes - 64)
    throw UsageError("a loop's message to one rank must stay under 2 GiB");
  const std::vector<PieceId>& pieces =
      messages_
          .emplace_back(
              Message{transfer, engine_.store().add_message(parts, engine_.is_recording())})
          .pieces;
  temporaries_.insert(temporaries_.end(), pieces.begin(), pieces.end());
  return pieces;
}

std::vector<PieceId> OwnTasks::marked(Transfer transfer, std::vector<Store::Part> parts) {
  parts.push_back({{1}, 1});
  const std::span<const PieceId> pieces = add_message(transfer, parts);
  if (transfer.sends) submit<MarkSound>(Bytes(pieces.back()));
  return {pieces.begin(), pieces.end() - 1};
}

PieceId OwnTasks::send(int peer, std::int64_t elements, std::uint32_t element_bytes) {
  return marked({peer, true}, {{{elements}, element_bytes}}).front();
}

PieceId OwnTasks::receive(int peer, std::int64_t elements, std::uint32_t element_bytes) {
  return marked({peer, false}, {{{elements}, element_bytes}}).front();
}

PieceId OwnTasks::bare(Transfer transfer, std::int64_t elements, std::uint32_t element_bytes) {
  transfer.bare_bytes = static_cast<std::size_t>(elements) * element_bytes;
  return add_message(transfer, std::array{Store::Part{{elements}, element_bytes}})[0];
}

void OwnTasks::in_place(Transfer transfer, PieceId piece, std::size_t offset, std::size_t bytes) {
  transfer.bare_bytes = bytes;
  transfer.offset = engine_.store().at(piece).where.offset + offset;
  messages_.push_back({transfer, {piece}});
}

PieceId OwnTasks::counted(int peer, bool sends, std::int64_t max_ints) {
  return add_message({peer, sends, true}, std::array{Store::Part{{max_ints}, sizeof(int)}})[0];
}

void OwnTasks::post() {
  if (messages_.empty()) return;
  std::vector<Planner::Message> planned;
  planned.reserve(messages_.size());
  for (const Message& message : messages_) planned.push_back({message.transfer, message.pieces});
  engine_.transfer(planned);
  messages_.clear();
}

IndexLists::IndexLists(const std::shared_ptr<Engine>& engine, std::string_view name,
                       const std::vector<std::vector<int>>& lists) {
  std::vector<Shape> shapes;
  shapes.reserve(lists.size());
  for (const std::vector<int>& list : lists) {
    shapes.push_back({std::ssize(list)});
    items_.insert(items_.end(), list.begin(), list.end());
  }
  pieces_ = own_collection(engine, name, Layout(std::move(shapes)), sizeof(int),
                           std::as_writable_bytes(std::span(items_)));
}

CollectionHandle own_collection(const std::shared_ptr<Engine>& engine, std::string_view name,
                                Layout layout, std::size_t element_bytes,
                                std::optional<std::span<std::byte>> memory) {
  layout.owned_by([rank = engine->world().rank()](std::size_t) { return rank; });
  return {engine, engine->add_own_collection(name, layout, element_bytes, memory), layout.size()};
}

std::shared_ptr<Engine> living(const std::weak_ptr<Engine>& engine) {
  if (std::shared_ptr<Engine> alive = engine.lock()) return alive;
  throw UsageError("an array or a value was used after its Runtime had ended");
}

}  // namespace convoy::detail
