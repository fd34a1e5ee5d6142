#include "steps.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "sddmm/kinds.hpp"

namespace convoy::sddmm {
namespace {

/// Tiles take floats as sums of two parts, whose error a shorter sum's bound would not cover.
constexpr int min_depth_for_tiles = 16;

/// An operation's heads share their tasks if they share the pieces of all its arrays.
template <class T>
int heads_in_task(int heads, std::initializer_list<const Operand<T>*> arrays) {
  const auto holds_all = [](const Operand<T>* array) { return !array || array->holds_all_heads(); };
  return std::ranges::all_of(arrays, holds_all) ? heads : 1;
}

template <class T>
bool suit_tiles(const Side& side, const Operand<T>& first, const Operand<T>& second) {
  return sizeof(T) < 8 && side.runtime().has_gpu() && side.is_planned() && first.is_aligned() &&
         second.is_aligned() && first.shape().depth >= min_depth_for_tiles;
}

/// Cuts a section's lists into tasks.
template <class T>
struct Cutter {
  const Side& side;
  const Section& section;
  bool is_on_gpu;
  int heads;
  int depth;

  /// Its entries and its rows of the output or of A. It gets a like part of B's.
  Share share_of(Part part, double entries, double rows) const {
    const auto all = static_cast<double>(std::max<std::size_t>(side.pattern().columns.size(), 1));
    const double rows_of_b = entries * std::min(side.pattern().cols / all, 1.0);
    const auto count = static_cast<int>(part.size());
    return {static_cast<int>(part.begin), count, count, heads, depth, entries, rows + rows_of_b};
  }
  Partition cut(const Units& units) const {
    // On a core, a task starts with cold caches and with nothing fetched ahead.
    const Cost start{side.runtime().has_gpu() ? 0 : 2e5, 0};
    return Partition::for_tasks(
        side.runtime(), units,
        {.grain = is_on_gpu ? Grain::coarsest : Grain::fine, .overhead = start});
  }
  Load load_of(double entries, double rows) const {
    return {.cost = SampleSegments<T>::core_cost(share_of({}, entries, rows))};
  }

  double rows_per_entry() const {
    const Index rows = section.rows.end - section.rows.begin;
    return std::min(rows / static_cast<double>(section.entries), 1.0);
  }

  /// Of segments or tiles, which count as alike, with so many for a thread block.
  std::vector<Share> alike(std::int64_t units, std::int64_t entries, double per_block) const {
    const double each = static_cast<double>(entries) / static_cast<double>(units);
    const double rows = each * rows_per_entry();
    const Partition parts = cut(Units(units, load_of(each, rows)));
    std::vector<Share> shares;
    for (std::int64_t at = 0; at < parts.size(); ++at) {
      const auto count = static_cast<double>(parts[at].size());
      Share& share = shares.emplace_back(share_of(parts[at], count * each, count * rows));
      share.blocks = static_cast<int>(std::ceil(count / std::max(per_block, 1.0)));
    }
    return shares;
  }

  std::vector<Share> on_cores(const SampleSchedule& schedule) const {
    const Offsets& before = schedule.entries_before;
    // A segment costs about as much as an entry.
    const Load each = load_of(1, rows_per_entry());
    const Partition parts = cut(Units(before, each, load_of(segments_in_run, 0)));
    std::vector<Share> shares;
    for (std::int64_t at = 0; at < parts.size(); ++at) {
      const Part runs = parts[at];
      const Part segments{at, runs.begin * segments_in_run,
                          std::min(runs.end * segments_in_run, schedule.segments.size())};
      const auto entries = static_cast<double>(before[runs.end] - before[runs.begin]);
      shares.push_back(share_of(segments, entries, entries * rows_per_entry()));
    }
    return shares;
  }

  std::vector<Share> of(const Bundles& bundles) const {
    if (bundles.size() == 0) return {};
    const auto between = [](const Offsets& sums, std::int64_t begin, std::int64_t end) {
      return static_cast<double>(sums[end] - sums[begin]);
    };
    // A row costs about as much as two entries.
    Offsets work = bundles.entries;
    for (std::size_t at = 0; at < work.size(); ++at) work[at] += 2 * bundles.rows[at];
    const Partition parts = cut(Units(work, load_of(1, 0)));
    std::vector<Share> shares;
    for (std::int64_t at = 0; at < parts.size(); ++at) {
      const Part part = parts[at];
      shares.push_back(share_of(part, between(bundles.entries, part.begin, part.end),
                                between(bundles.rows, part.begin, part.end)));
    }
    return shares;
  }
};

/// The segments or tiles for a thread block of so many teams. Blocks are long, since each starts by
/// finding its arrays, and they come in whole waves.
double units_per_block(std::int64_t units, int heads, double bytes_each, int threads, int teams) {
  constexpr double longest = 0x1p28;  // The bytes that a wave loads.
  const auto all = static_cast<double>(units * heads);
  const double waves = std::ceil(all * std::max(bytes_each, 1.0) / longest);
  const double blocks = std::max(waves, 1.0) * busy_threads / threads;
  return std::ceil(all / blocks / teams) * teams;
}

/// To a power of two, so that few schedules are made.
int bytes_in_key(const Runtime& runtime, std::int64_t row_bytes) {
  if (runtime.has_gpu()) return 0;
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(row_bytes, 32, 2048))));
}

/// The blocks that a bundle gets on a GPU, to a power of two so that few schedules are made.
int blocks_per_bundle(const Runtime& runtime, std::int64_t blocks) {
  if (!runtime.has_gpu()) return 0;
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min<std::int64_t>(blocks, 64))));
}

}  // namespace

template <class T>
auto StepsOn<T>::add(const char* name, const void* data, const ArrayShape& shape, Axis axis,
                     Use use, bool parts_heads) -> const Array& {
  Wrapping wrapping{use, {}, axis == Axis::columns && plan_->runtime.ranks() > 1, parts_heads};
  if (axis == Axis::entries && !plan_->side().has_global_places()) {
    wrapping.cuts = plan_->side().section_entries();
  } else if (axis != Axis::entries && use != Use::read) {
    wrapping.cuts = plan_->side(axis == Axis::columns).section_rows();
  }
  return arrays_.emplace_back(*plan_, name, static_cast<const T*>(data), shape, wrapping, extents_);
}

template <class T>
auto StepsOn<T>::add(std::vector<Piece<T>> pieces, const Offsets& bounds, int depth, Axis axis)
    -> const Array& {
  const bool has_halo = axis == Axis::columns && plan_->runtime.ranks() > 1;
  return arrays_.emplace_back(*plan_, std::move(pieces), bounds, depth, has_halo, extents_);
}

template <class T>
auto StepsOn<T>::add_scratch(const char* name, int heads) -> const Array& {
  constexpr int width = sizeof(T) == 2 ? 2 : 1;
  ArrayShape shape{plan_->entries, width, heads, width, width * plan_->entries, width > 1};
  // A core goes through an entry's heads, and a GPU's warp through a head's entries.
  if (!is_on_gpu_ || plan_->side().sections().size() > 1) {
    shape.stride = width * heads;
    shape.head_stride = width;
  }
  return add(name, nullptr, shape, Axis::entries, Use::scratch);
}

template <class T>
void StepsOn<T>::wrap_table() {
  if (extents_.empty() || !table_.empty()) return;
  wrapped_extents_ =
      own_pieces<Extent>(plan_->runtime, "extents", extents_, Offsets{0, std::ssize(extents_)});
  table_.push_back(wrapped_extents_[0]);
}

template <class T>
void StepsOn<T>::add_step(Tasks tasks) {
  steps_.emplace_back([&runtime = plan_->runtime, all = std::move(tasks)] {
    runtime.locally([&] {
      submit_group(runtime, [&](TaskGroup& group) {
        for (const auto& submit_tasks : all) submit_tasks(group);
      });
    });
  });
}

template <class T>
Reach<T> StepsOn<T>::reach_entries(const Array* array, int head, const Side& side,
                                   const Section& section) const {
  if (array == nullptr) return {};
  if (side.has_global_places()) return array->whole(head);
  return array->reach(head, section.origin, section.origin + section.entries, section.origin);
}

template <class T>
void StepsOn<T>::sample(const Array& a, const Array& b, const Array* scale, const Array& p,
                        double alpha, double beta, Precision precision) {
  wrap_table();
  Side& side = plan_->side();
  const int heads = p.shape().heads;
  const int together = heads_in_task<T>(heads, {&a, &b, scale, &p});
  const auto depth = static_cast<int>(a.shape().depth);
  const std::int64_t row_bytes = depth * std::int64_t{sizeof(T)};
  const ScheduleKey key{suit_tiles(side, a, b), bytes_in_key(plan_->runtime, together * row_bytes)};
  Tasks tasks;
  for (Section& section : side.sections()) {
    const SampleSchedule& schedule = side.sample_schedule(section, key);
    const Cutter<T> cutter{side, section, is_on_gpu_, together, depth};
    const auto add_tasks = [&]<class Kind>(Kind, const auto& list, std::int64_t entries,
                                           int team_size, double rows_loaded) {
      constexpr int threads = Kind::threads;
      if (list.size() == 0) return;
      const double bytes_each = rows_loaded * static_cast<double>(row_bytes);
      const std::vector<Share> shares =
          plan_->runtime.has_gpu() ? cutter.alike(list.size(), entries,
                                                  units_per_block(list.size(), heads, bytes_each,
                                                                  threads, threads / team_size))
                                   : cutter.on_cores(schedule);
      for (int head = 0; head < heads; head += together) {
        const std::array arrays{a.reach(head, section.rows.begin, section.rows.end), b.whole(head),
                                reach_entries(scale, head, side, section),
                                reach_entries(&p, head, side, section)};
        const SampleTerms common{{},
                                 alpha,
                                 beta,
                                 precision != Precision::strict,
                                 arrays[0].strides,
                                 arrays[1].strides,
                                 arrays[2].strides,
                                 arrays[3].strides};
        tasks.emplace_back([=, this, &section, &list](TaskGroup& group) {
          SampleTerms terms = common;
          for (const Share& share : shares) {
            terms.share = share;
            group.submit<Kind>(terms, list.piece(), section.columns, section.places, table_,
                               arrays[0].pieces, arrays[1].pieces, arrays[2].pieces,
                               arrays[3].pieces);
          }
        });
      }
    };
    if constexpr (sizeof(T) < 8) {
      add_tasks(SampleTiles<T>{}, schedule.tiles, schedule.entries_in_tiles, Block::warp_size,
                panel_height + tile_width);
    }
    add_tasks(SampleSegments<T>{}, schedule.segments, section.entries - schedule.entries_in_tiles,
              group_size, group_size);
  }
  steps_.emplace_back([this, &b] { b.fetch_halo(table_); });
  add_step(std::move(tasks));
}

template <class T>
void StepsOn<T>::multiply(const Array* values, const Array& b, const Array& c, bool is_transposed,
                          double alpha, Precision precision) {
  wrap_table();
  const auto depth = static_cast<int>(c.shape().depth);
  if (depth == 0) return;
  Side& side = plan_->side(is_transposed);
  const int heads = c.shape().heads;
  const int together = heads_in_task<T>(heads, {values, &b, &c});
  const bool finds_values_at_once = !values || values->is_one_piece() || !side.has_global_places();
  const ScheduleKey key{
      suit_tiles(side, b, c) && finds_values_at_once,
      blocks_per_bundle(plan_->runtime, std::int64_t{heads} * MultiplyRows<T>::slices(depth))};
  Tasks tasks;
  for (Section& section : side.sections()) {
    const RowSchedule& schedule = side.row_schedule(section, key);
    const Cutter<T> cutter{side, section, is_on_gpu_, together, depth};
    const std::vector<Share> of_rows = cutter.of(schedule.row_bundles);
    const std::vector<Share> of_panels = cutter.of(schedule.panel_bundles);
    for (int head = 0; head < heads; head += together) {
      const std::array arrays{reach_entries(values, head, side, section), b.whole(head),
                              c.reach(head, section.rows.begin, section.rows.end)};
      const MultiplyTerms common{{},
                                 alpha,
                                 precision != Precision::strict,
                                 arrays[0].strides,
                                 arrays[1].strides,
                                 arrays[2].strides};
      tasks.emplace_back([=, this, &section, &schedule](TaskGroup& group) {
        MultiplyTerms terms = common;
        if constexpr (sizeof(T) < 8) {
          for (const Share& share : of_panels) {
            terms.share = share;
            group.submit<MultiplyPanels<T>>(terms, schedule.panel_bundles.piece(),
                                            schedule.panels.piece(), schedule.tiles.piece(),
                                            section.columns, section.places, table_,
                                            arrays[0].pieces, arrays[1].pieces, arrays[2].pieces);
          }
        }
        for (const Share& share : of_rows) {
          terms.share = share;
          group.submit<MultiplyRows<T>>(terms, schedule.row_bundles.piece(), schedule.rows.piece(),
                                        section.columns, section.places, table_, arrays[0].pieces,
                                        arrays[1].pieces, arrays[2].pieces);
        }
      });
    }
  }
  if (!is_transposed) steps_.emplace_back([this, &b] { b.fetch_halo(table_); });
  add_step(std::move(tasks));
  if (is_transposed) steps_.emplace_back([this, &c] { c.add_halo_to_owners(table_); });
}

template <class T>
void StepsOn<T>::softmax(const Array* weights, const Array* input, const Array& output,
                         double scale) {
  wrap_table();
  Side& side = plan_->side();
  const int heads = output.shape().heads;
  const int together = heads_in_task<T>(heads, {weights, input, &output});
  Tasks tasks;
  for (Section& section : side.sections()) {
    if (section.entries == 0) continue;
    const RowSchedule& schedule =
        side.row_schedule(section, {false, blocks_per_bundle(plan_->runtime, heads)});
    const std::vector<Share> shares =
        Cutter<T>{side, section, is_on_gpu_, together, 0}.of(schedule.row_bundles);
    for (int head = 0; head < heads; head += together) {
      const std::array arrays{reach_entries(weights, head, side, section),
                              reach_entries(input, head, side, section),
                              reach_entries(&output, head, side, section)};
      tasks.emplace_back([=, this, &section, &schedule](TaskGroup& group) {
        for (const Share& share : shares) {
          group.submit<SoftmaxRows<T>>(
              SoftmaxTerms{share, scale, arrays[0].strides, arrays[1].strides, arrays[2].strides},
              schedule.row_bundles.piece(), schedule.rows.piece(), section.places, table_,
              arrays[0].pieces, arrays[1].pieces, arrays[2].pieces);
        }
      });
    }
  }
  add_step(std::move(tasks));
}

template class StepsOn<float>;
template class StepsOn<double>;
template class StepsOn<Half>;
template class StepsOn<Brain>;

}  // namespace convoy::sddmm
