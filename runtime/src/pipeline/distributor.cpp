#include "pipeline/distributor.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace convoy::detail {
namespace {

template <class Visit>
void for_each_use(const Call& call, Visit visit) {
  for (const Argument& argument : call.arguments) {
    for (const PieceId piece : argument.all_pieces()) visit(piece, argument.mode != Mode::read);
  }
}

}  // namespace

Distributor::Distributor(const World& world, Agreement& agreement, Store& store, Planner& planner,
                         Failure& failure, const Settings& settings)
    : world_(world),
      agreement_(agreement),
      store_(store),
      planner_(planner),
      failure_(failure),
      exchange_(store, planner, world.rank()),
      probe_(store, no_gpus_, Device::cpu) {
  // Windows must close alike everywhere, though machines differ. Past a few dozen ranks, larger
  // ones would only delay the start.
  std::array<std::int64_t, 2> limits{settings.window_tasks,
                                     static_cast<std::int64_t>(settings.temporary_bytes() / 2)};
  world.minimum(limits);
  window_tasks_ = limits[0] * std::min(world.size(), 32);
  window_bytes_ = limits[1] * world.size();
}

void Distributor::name(PieceId first, std::size_t count, std::size_t element_bytes, bool is_own) {
  states_.resize(store_.entries().size());
  if (is_own && !store_.entries()[first.row].temporary) own_collections_.insert(first.row);
  if (!is_own && count > 0) first_by_number_.emplace(next_number_, first);
  for (std::uint32_t row = first.row; row < first.row + count; ++row) {
    states_[row] = {.number = is_own ? 0 : next_number_++,
                    .element_bytes = static_cast<std::uint32_t>(element_bytes)};
    if (is_own) continue;
    const PieceEntry& entry = store_.entries()[row];
    const auto bytes =
        static_cast<std::int64_t>(element_bytes) * entry.where.rows * entry.where.cols;
    agreement_.digest(bytes);
    agreement_.digest(entry.where.cols);
    agreement_.digest(store_.slab(entry.where.slab)->owner);
    if (entry.temporary) temporary_bytes_ += bytes;
  }
}

void Distributor::forget_collection(PieceId first) {
  if (own_collections_.erase(first.row) > 0) return;
  // Copies end here, so a rank that did this alone would wait for messages that are never sent.
  agreement_.digest_text("a collection ends");
  if (store_.find(first) != nullptr) first_by_number_.erase(states_[first.row].number);
  exchange_.forget_all();
}

void Distributor::discard(PieceId temporary) {
  const std::uint64_t number = states_[temporary.row].number;
  if (number == 0) return store_.discard(temporary);
  if (is_local_)
    throw UsageError("a local part can discard only the temporaries that local parts made");
  agreement_.digest(number);
  first_by_number_.erase(number);
  exchange_.forget(temporary);
  // The name goes stale for the user now, but staged tasks still need it.
  store_.at(temporary).generation = 0;
  discarded_.push_back(temporary);
}

Distributor::PieceState& Distributor::state_of(PieceId piece) {
  PieceState& state = states_[piece.row];
  if (std::exchange(state.window, window_) != window_)
    state.written_level = state.next_write_level = 0;
  return state;
}

/// The owner of what it writes; if it writes nothing, of what it first reads.
int Distributor::rank_of(const Call& call) {
  std::optional<int> writer;
  std::optional<int> reader;
  for_each_use(call, [&](PieceId piece, bool writes) {
    if (store_.find(piece) == nullptr) return;  // The probe says why.
    if (states_[piece.row].number == 0) {
      refuse_task(*call.kind,
                  "it uses a rank's own piece, or a local part's temporary, outside a local part");
    }
    const int owner = store_.owner(piece);
    if (writes && writer.value_or(owner) != owner) {
      refuse_task(*call.kind, "it writes pieces of rank " + std::to_string(writer.value_or(0)) +
                                  " and of rank " + std::to_string(owner) +
                                  ", and a task runs on one");
    }
    if (writes) writer = owner;
    if (!reader) reader = owner;
  });
  return writer.value_or(reader.value_or(0));
}

int Distributor::level_of(const Call& call, int rank) {
  int level = 0;
  for_each_use(call, [&](PieceId piece, bool writes) {
    const PieceState& state = state_of(piece);
    level = std::max(level, writes ? state.next_write_level
                                   : state.written_level + (store_.owner(piece) != rank ? 1 : 0));
  });
  return level;
}

double Distributor::submit(const Call& call) {
  if (is_local_) {
    std::vector<Argument> arguments(call.arguments.begin(), call.arguments.end());
    std::vector<PieceId> pieces;
    try {
      for_each_use(call,
                   [&](PieceId piece, bool writes) { pieces.push_back(reachable(piece, writes)); });
    } catch (const UsageError& error) {
      refuse_task(*call.kind, error.what());
    }
    return append(call, arguments, pieces);
  }

  const int rank = rank_of(call);
  probe_.clear();
  const double seconds = probe_.append(call, planner_.is_recording());
  const int level = level_of(call, rank);
  const bool runs_here = rank == world_.rank();
  if (runs_here) stage(call, level);
  ++task_count_;
  agreement_.count_task();
  agreement_.digest_text(call.kind->name);
  if (call.has_comparable_values()) agreement_.digest_values({call.values, call.kind->value_bytes});
  for (const Argument& argument : call.arguments) agreement_.digest(argument.count);

  for_each_use(call, [&](PieceId piece, bool writes) {
    PieceState& state = states_[piece.row];
    agreement_.digest(2 * state.number + (writes ? 1 : 0));
    const int owner = store_.owner(piece);
    if (owner == rank) {
      state.next_write_level = std::max(state.next_write_level, level);
    } else {
      // It is packed at the end of the level that wrote it, and must last until then.
      state.next_write_level = std::max(state.next_write_level, state.written_level + 1);
      piece = exchange_.provide(piece, rank, state.element_bytes, state.written_level,
                                Exchange::KnownTo::all_ranks);
    }
    if (runs_here) pieces_.push_back(piece);
    if (!writes) return;
    state.written_level = level;
    exchange_.forget(piece);
  });
  return seconds;
}

void Distributor::stage(const Call& call, int level) {
  staged_.push_back(
      {call, level, values_.size(), arguments_.size(), call.arguments.size(), pieces_.size()});
  values_.insert(values_.end(), call.values, call.values + call.kind->value_bytes);
  arguments_.insert(arguments_.end(), call.arguments.begin(), call.arguments.end());
}

/// Hands the planner a task whose arguments are to name `pieces`, in order.
double Distributor::append(Call call, std::span<Argument> arguments, std::span<PieceId> pieces) {
  for (Argument& argument : arguments) {
    const std::span<PieceId> own = pieces.first(argument.all_pieces().size());
    for (PieceId& piece : own) piece = exchange_.resolve(piece);
    argument.name_pieces(own);
    pieces = pieces.subspan(own.size());
  }
  call.arguments = arguments;
  return planner_.append(call);
}

bool Distributor::is_full() const {
  return task_count_ >= window_tasks_ * planner_.window_factor() ||
         temporary_bytes_ >= window_bytes_;
}

void Distributor::release() {
  if (has_tasks()) {
    if (const std::exception_ptr error = agreement_.agree("the end of a window")) {
      abandon();
      std::rethrow_exception(error);
    }
  }
  for (const PieceId piece : discarded_) store_.entries()[piece.row].generation = piece.generation;
  if (has_tasks()) plan_levels();
  end_window();
}

void Distributor::plan_levels() {
  std::ranges::stable_sort(staged_, {}, &Staged::level);
  auto next = staged_.begin();
  for (int level = 0; next != staged_.end() || level <= exchange_.last_level(); ++level) {
    for (; next != staged_.end() && next->level == level; ++next) {
      try {
        next->call.values = values_.data() + next->values;
        append(next->call, std::span(arguments_).subspan(next->arguments, next->argument_count),
               std::span(pieces_).subspan(next->pieces));
      } catch (const UsageError&) {
        // No worker of this rank can run it. The other ranks count on the messages all the same.
        failure_.note(std::current_exception());
      }
    }
    exchange_.pack(level);
    planner_.plan();
    exchange_.transfer(level);
  }
  exchange_.end_window();
}

void Distributor::end_window() {
  for (const PieceId piece : discarded_) store_.discard(piece);
  discarded_.clear();
  staged_.clear();
  values_.clear();
  arguments_.clear();
  pieces_.clear();
  task_count_ = temporary_bytes_ = 0;
  ++window_;
}

void Distributor::abandon() {
  exchange_.abandon();
  end_window();
}

void Distributor::forget_copies() {
  exchange_.forget_all();
  // A recording's temporaries end with it, unannounced.
  std::erase_if(first_by_number_,
                [&](const auto& entry) { return store_.find(entry.second) == nullptr; });
}

void Distributor::fetch(std::span<const PieceId> needs) {
  std::vector<std::vector<std::uint64_t>> wanted(world_.size());
  std::exception_ptr error;
  try {
    for (const PieceId piece : needs) {
      const PieceEntry& entry = store_.at(piece);
      if (store_.owner(piece) == world_.rank()) continue;
      if (entry.unwritten || (entry.temporary && entry.recorded != planner_.is_recording())) {
        throw UsageError(
            "a local part needs a temporary that is unwritten, or from outside the recording");
      }
      wanted[store_.owner(piece)].push_back(states_[piece.row].number);
    }
  } catch (const UsageError&) {
    error = std::current_exception();
  }
  const bool wants_none = std::ranges::all_of(wanted, &std::vector<std::uint64_t>::empty);
  if (agreement_.agree_or_throw("locally", error, {.sum = wants_none ? 0U : 1U}).sum == 0) return;

  const auto provide = [&](PieceId piece, int reader) {
    exchange_.provide(piece, reader, states_[piece.row].element_bytes, 0,
                      Exchange::KnownTo::both_ends);
  };
  for (const PieceId piece : needs) {
    if (store_.owner(piece) != world_.rank()) provide(piece, world_.rank());
  }
  const auto asked = world_.exchange(wanted);
  for (int reader = 0; reader < world_.size(); ++reader) {
    for (const std::uint64_t number : asked[reader]) {
      const auto [first_number, first] = *std::prev(first_by_number_.upper_bound(number));
      provide({first.row + static_cast<std::uint32_t>(number - first_number), first.generation},
              reader);
    }
  }
}

void Distributor::begin_local() {
  plan_levels();
  is_local_ = true;
}

void Distributor::end_local() {
  is_local_ = false;
  exchange_.forget_all();  // No rank knows what the others wrote.
}

PieceId Distributor::reachable(PieceId piece, bool writes) const {
  const PieceEntry& entry = store_.at(piece);
  const int owner = store_.owner(piece);
  if (owner == world_.rank()) {
    if (entry.unwritten && states_[piece.row].number != 0) {
      throw UsageError(
          "a temporary that all ranks made must first be written outside a local part");
    }
    return piece;
  }
  if (const PieceId* copy = writes ? nullptr : exchange_.copy_of(piece)) return *copy;
  throw UsageError(
      "rank " + std::to_string(world_.rank()) + "'s local part " +
      (writes ? "writes a piece of rank " + std::to_string(owner)
              : "reads a piece of rank " + std::to_string(owner) + " that is not among its needs"));
}

}  // namespace convoy::detail
