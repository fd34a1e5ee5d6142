// The factorization of a small front, by one block.
#pragma once

#include "frontal/assemble_cuda.cuh"
#include "frontal/eliminate_cuda.cuh"
#include "frontal/parked.cuh"

namespace convoy::frontal {
namespace on_block {

template <class T>
struct FrontFactorization {
  using Tile = typename SmallKind<T>::Tile;

  Parked<T> factors;
  Parked<int> swaps;
  Parked<T> d;
  Parked<T> schur;
  Parked<T> scratch;
  Rule rule;

  CONVOY_INLINED FrontParts<T> front() const {
    FrontParts<T> parts({d().cols(), schur().rows()}, rule.form, factors(), schur());
    parts.upper = in_global_memory(parts.upper);
    return parts;
  }

  CONVOY_ROUTINE void add(Team block, const Contribution<T, SmallRow>& tile) const {
    extend_add(block, front(), tile, {0, tile.rows.size()}, {0, tile.cols.size()});
  }

  CONVOY_ROUTINE void eliminate(Team block) const {
    const Form form = rule.form;
    const auto work = [&] {
      return View<T>(scratch().data(), front().lower().rows(), front().pivots());
    };
    using Pivots = Elimination<Tile, Eliminated::small_front>;
    if (d().cols() > Pivots::max_unsettled) return block.fail(1);
    Pivots(block, front().columns, d().cols(), form,
           {{front().upper}, swaps, d, scratch, rule.tiny})
        .run();
    if (has_d(form)) multiply<T>(block, front().lower(), {d(), is_hermitian(form)}, work());
    const View<T> right =
        form == Form::lu ? front().upper : (has_d(form) ? work() : front().lower());
    subtract_product<Tile, T>(block, front().lower(), {in_global_memory(right), mirror(form)},
                              front().schur, wanted_of(form));
  }
};

}  // namespace on_block

template <class T>
CONVOY_ROUTINE void FactorFront<T>::cuda(Block block, TreeTask<T> task, ChildMaps maps, Map places,
                                         Read<T> values, Write<T> factors, Write<int> swaps,
                                         Write<T> d, Scratch<T> scratch, Rule rule) {
  const auto& parked = on_block::park<on_block::FrontFactorization<T>>(
      block, {{factors}, {swaps}, {d}, {task.output}, {scratch}, rule});
  on_block::clear(block, factors);
  on_block::clear(block, task.output);
  block.sync();
  Team(block).for_each(places.size(), [&](int entry) { factors[places[entry]] = values[entry]; });
  block.sync();
  const SmallRow* next = maps.data();
  CONVOY_ROLLED
  for (int index = 0; index < task.inputs.size(); ++index) {
    const In<T> child = task.inputs[index];
    const View<const SmallRow> map = in_global_memory(next_map(next, child.rows()));
    parked.add(block, {child, map, map, parked.rule.form});
  }
  parked.eliminate(block);
}

}  // namespace convoy::frontal
