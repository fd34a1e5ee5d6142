#include "graph/reductions.hpp"

#include <algorithm>
#include <ranges>
#include <string>

namespace convoy::detail {
namespace {

constexpr std::size_t fan_in = 16;
/// A partial takes this many times the work of starting it.
constexpr double work_per_partial = 32;

std::span<const PieceId> pieces_of(const Argument& argument) {
  if (argument.is_list) return argument.list();
  return {&argument.piece, argument.mode == Mode::scratch ? 0U : 1U};
}

}  // namespace

void Reductions::check(const KindInfo& kind, std::span<const Argument> arguments, bool recording) {
  const auto refuse = [&](const std::string& why) {
    throw UsageError(std::string("task '") + kind.name + "': " + why);
  };
  for (const Argument& argument : arguments) {
    if (argument.mode != Mode::reduce) continue;
    for (const PieceId piece : pieces_of(argument)) {
      const PieceEntry* entry = store_.find(piece);
      if (entry == nullptr)
        refuse("it reduces into a piece that does not exist, or no longer does");
      if (entry->unwritten) refuse("a temporary's first task must Write it");
      if (entry->temporary && entry->recorded != recording) {
        refuse("a recorded graph can use only the temporaries made while recording it");
      }
      for (const Argument& other : arguments) {
        if (other.mode == Mode::reduce && other.reduction == argument.reduction) continue;
        if (std::ranges::count(pieces_of(other), piece.row, &PieceId::row) > 0) {
          refuse("it reduces into a piece that it also uses in another way");
        }
      }
    }
  }
}

void Reductions::submit(const KindInfo& kind, const std::byte* values,
                        std::span<const Argument> arguments, Priority priority, bool recording) {
  check(kind, arguments, recording);
  std::size_t reduced_count = 0;
  for (const Argument& argument : arguments) {
    for (const PieceId piece : pieces_of(argument)) {
      if (argument.mode != Mode::reduce) {
        close(piece);
        continue;
      }
      ++reduced_count;
      if (Open& reduction = open(piece, argument); reduction.seconds_left <= 0) {
        start_partial(reduction, recording);
      }
    }
  }
  if (reduced_count == 0) {
    append_(kind, values, arguments, priority);
    return;
  }

  std::vector<Argument> rewritten(arguments.begin(), arguments.end());
  std::vector<PieceId> partials;
  partials.reserve(reduced_count);
  for (Argument& argument : rewritten) {
    if (argument.mode != Mode::reduce) continue;
    const PieceId* first = partials.data() + partials.size();
    for (const PieceId piece : pieces_of(argument)) {
      partials.push_back(open_.at(piece.row).levels[0].back());
    }
    argument.mode = Mode::read_write;
    argument.pieces = first;
    if (!argument.is_list) argument.piece = *first;
  }
  const double seconds = append_(kind, values, rewritten, priority);
  for (const Argument& argument : arguments) {
    if (argument.mode != Mode::reduce) continue;
    for (const PieceId piece : pieces_of(argument)) open_.at(piece.row).seconds_left -= seconds;
  }
}

Reductions::Open& Reductions::open(PieceId piece, const Argument& argument) {
  if (const auto found = open_.find(piece.row); found != open_.end()) {
    if (found->second.fold.reduction == argument.reduction) return found->second;
    close(piece);
  }
  store_.at(piece).reducing = true;
  const Open fresh{piece, {argument.number, argument.reduction}, argument.element_bytes};
  return open_.emplace(piece.row, fresh).first->second;
}

void Reductions::start_partial(Open& reduction, bool recording) {
  auto& levels = reduction.levels;
  for (std::size_t level = 0; levels[level].size() == fan_in; ++level) {
    if (level + 1 == levels.size()) levels.emplace_back();
    combine(reduction, std::span(levels[level]).subspan(1), levels[level].front());
    levels[level + 1].push_back(levels[level].front());
    levels[level].clear();
  }

  const Operand target = store_.at(reduction.target).where;
  const PieceId partial = store_.add_temporary({target.rows, target.cols}, reduction.element_bytes,
                                               store_.slab(target.slab)->owner, recording);
  Encoded<SignatureOf<StartPartial>> task(Piece<std::byte>(partial), reduction.fold);
  task.argument_storage[0].element_bytes = reduction.element_bytes;
  reduction.seconds_left =
      work_per_partial * append_(kind_info<StartPartial>, task.value_storage, task.arguments(), {});
  levels[0].push_back(partial);
}

void Reductions::combine(const Open& reduction, std::span<const PieceId> partials, PieceId into) {
  const std::vector<Piece<std::byte>> pieces(partials.begin(), partials.end());
  Encoded<SignatureOf<CombinePartials>> task(pieces, Piece<std::byte>(into), reduction.fold);
  for (Argument& argument : task.argument_storage) argument.element_bytes = reduction.element_bytes;
  append_(kind_info<CombinePartials>, task.value_storage, task.arguments(), {});
  for (const PieceId partial : partials) store_.discard(partial);
}

void Reductions::close(PieceId piece) {
  PieceEntry* entry = store_.find(piece);
  if (entry == nullptr || !entry->reducing) return;
  entry->reducing = false;
  const Open reduction = std::move(open_.extract(piece.row).mapped());
  for (const std::vector<PieceId>& level : std::views::reverse(reduction.levels)) {
    if (!level.empty()) combine(reduction, level, piece);
  }
}

void Reductions::close_within(PieceId first) {
  for (auto at = open_.lower_bound(first.row);
       at != open_.end() && at->second.target.generation == first.generation;) {
    close((at++)->second.target);
  }
}

void Reductions::close_all() {
  while (any_open()) close(open_.begin()->second.target);
}

void Reductions::abandon_all() {
  for (const auto& [row, reduction] : open_) store_.entries()[row].reducing = false;
  open_.clear();
}

}  // namespace convoy::detail
