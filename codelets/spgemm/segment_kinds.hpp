// The tasks of a product whose operands and result are segments of matrices in the runtime.
#pragma once

#include "spgemm/kinds.hpp"

namespace convoy::spgemm {

/// A block of rows, and where its entries lie in the segments of A and of the result.
struct BlockInSegment {
  Work work;
  int first_factor;
  int first_result;
  int results;

  template <class T>
  CONVOY_HOST_DEVICE Read<T> factors_in(Read<T> segment, Columns a_columns) const {
    return {segment.part(first_factor, 0, a_columns.size(), 1)};
  }
  template <class T>
  CONVOY_HOST_DEVICE View<T> results_in(View<T> segment) const {
    return segment.part(first_result, 0, results, 1);
  }
};

/// FillRows, for a block that shares its segments with other blocks.
template <class T>
struct FillInSegment : SummingKind<T> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("fill_in_segment");

  static void cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                  Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                  Starts mask_starts, Columns mask_columns, Starts starts,
                  Disjoint<std::int32_t> columns, Disjoint<T> values, BlockInSegment rows) {
    FillRows<T>::cpu(a_starts, a_columns, rows.factors_in(a_values, a_columns), first_rows,
                     b_starts, b_columns, b_values, mask_starts, mask_columns, starts,
                     {rows.results_in(columns)}, {rows.results_in(values)}, rows.work);
  }
  CONVOY_DEVICE static void cuda(Block block, Starts a_starts, Columns a_columns, Read<T> a_values,
                                 Columns first_rows, Many<Starts> b_starts, Many<Columns> b_columns,
                                 Many<Read<T>> b_values, Starts mask_starts, Columns mask_columns,
                                 Starts starts, Disjoint<std::int32_t> columns, Disjoint<T> values,
                                 BlockInSegment rows) {
    FillRows<T>::cuda(block, a_starts, a_columns, rows.factors_in(a_values, a_columns), first_rows,
                      b_starts, b_columns, b_values, mask_starts, mask_columns, starts,
                      {rows.results_in(columns)}, {rows.results_in(values)}, rows.work);
  }

  static Cost cost(Starts a, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>, Many<Read<T>>,
                   Starts, Columns, Starts, Disjoint<std::int32_t>, Disjoint<T>,
                   BlockInSegment rows) {
    return {2 * RowKind::cost_of(rows.work, a.size()).flops, 0};
  }
  static CudaCost cuda_cost(Starts a, Columns named_rows, Read<T>, Columns, Many<Starts>,
                            Many<Columns>, Many<Read<T>>, Starts, Columns, Starts,
                            Disjoint<std::int32_t>, Disjoint<T>, BlockInSegment rows) {
    return SummingKind<T>::cuda_cost_to_fill(rows.work, a.size(), named_rows.size(), rows.results);
  }
  static int blocks(Starts a, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>, Many<Read<T>>,
                    Starts, Columns, Starts, Disjoint<std::int32_t>, Disjoint<T>,
                    BlockInSegment rows) {
    return RowKind::strips_of(rows.work, a.size());
  }
};

/// RefillRows, likewise.
template <class T>
struct RefillInSegment : SummingKind<T> {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("refill_in_segment");

  static void cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                  Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                  Starts starts, Columns columns, Disjoint<T> values, BlockInSegment rows) {
    RefillRows<T>::cpu(a_starts, a_columns, rows.factors_in(a_values, a_columns), first_rows,
                       b_starts, b_columns, b_values, starts, {rows.results_in(columns)},
                       {rows.results_in(values)}, rows.work);
  }
  CONVOY_DEVICE static void cuda(Block block, Starts a_starts, Columns a_columns, Read<T> a_values,
                                 Columns first_rows, Many<Starts> b_starts, Many<Columns> b_columns,
                                 Many<Read<T>> b_values, Starts starts, Columns columns,
                                 Disjoint<T> values, BlockInSegment rows) {
    RefillRows<T>::cuda(block, a_starts, a_columns, rows.factors_in(a_values, a_columns),
                        first_rows, b_starts, b_columns, b_values, starts,
                        {rows.results_in(columns)}, {rows.results_in(values)}, rows.work);
  }

  static Cost cost(Starts a, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>, Many<Read<T>>,
                   Starts, Columns, Disjoint<T>, BlockInSegment rows) {
    return RowKind::cost_of(rows.work, a.size());
  }
  static CudaCost cuda_cost(Starts a, Columns named_rows, Read<T>, Columns, Many<Starts>,
                            Many<Columns>, Many<Read<T>>, Starts, Columns, Disjoint<T>,
                            BlockInSegment rows) {
    return RowKind::cuda_cost_of(rows.work, a.size(), named_rows.size(), 4 + sizeof(T),
                                 (4.0 + sizeof(T)) * rows.results);
  }
  static int blocks(Starts a, Columns, Read<T>, Columns, Many<Starts>, Many<Columns>, Many<Read<T>>,
                    Starts, Columns, Disjoint<T>, BlockInSegment rows) {
    return RowKind::strips_of(rows.work, a.size());
  }
};

/// An element of one of a task's pieces.
struct alignas(8) Source {
  std::int32_t piece;
  std::int32_t offset;
};

/// Value i is the sum of the sources from `starts[i]` up to `starts[i + 1]`. With no starts, it is
/// source i.
template <class T>
struct GatherValues {
  static constexpr const char* name = CONVOY_SPGEMM_NAME("gather_values");
  static constexpr int max_registers = 64;
  static constexpr int values_per_block = 2048;

  CONVOY_HOST_DEVICE static T value(Read<Source> sources, Read<std::int32_t> starts,
                                    Many<Read<T>> from, int index) {
    const Extent terms =
        starts.size() > 0 ? Extent{starts[index], starts[index + 1]} : Extent{index, index + 1};
    const Source first = sources[terms.begin];
    T sum = from[first.piece][first.offset];
    for (int at = terms.begin + 1; at < terms.end; ++at)
      sum += from[sources[at].piece][sources[at].offset];
    return sum;
  }

  static void cpu(Read<Source> sources, Read<std::int32_t> starts, Many<Read<T>> from,
                  Write<T> values) {
    for (int at = 0; at < values.size(); ++at) values[at] = value(sources, starts, from, at);
  }
  CONVOY_DEVICE static void cuda(Block block, Read<Source> sources, Read<std::int32_t> starts,
                                 Many<Read<T>> from, Write<T> values) {
    const int first = block.index() * values_per_block;
    const int left = values.size() - first;
    for (const int at : block.split(left < values_per_block ? left : values_per_block))
      values[first + at] = value(sources, starts, from, first + at);
  }

  static Cost cost(Read<Source> sources, Read<std::int32_t>, Many<Read<T>>, Write<T> values) {
    return {0,
            1.0 * (sizeof(Source) + sizeof(T)) * sources.size() + 1.0 * sizeof(T) * values.size()};
  }
  static int blocks(Read<Source>, Read<std::int32_t>, Many<Read<T>>, Write<T> values) {
    return (values.size() - 1) / values_per_block + 1;
  }
};

}  // namespace convoy::spgemm
