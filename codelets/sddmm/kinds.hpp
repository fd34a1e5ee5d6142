// The tasks of the operations on a sparse pattern. Each takes some of a section's units.
#pragma once

#include "convoy/block.hpp"
#include "sddmm/operands.hpp"
#include "sddmm/units.hpp"

namespace convoy::sddmm {

/// What a task takes of its list of units, and the size of that.
struct Share {
  int first = 0;
  int count = 0;
  int blocks = 0;  // For each head, and each slice of the depth.
  int heads = 1;
  int depth = 0;
  double entries = 0;
  double dense_rows = 0;  // Its part of those that the operation reads and writes.
};

/// A kind whose first parameter has a Share. A slice is `Slice` numbers of the depth, or all.
template <class T, int Slice, bool IsOnTensorCores, class Terms, class... Operands>
struct SharedOutKind {
  CONVOY_HOST_DEVICE static int slices(int depth) {
    return Slice > 0 ? (depth + Slice - 1) / (Slice > 0 ? Slice : 1) : 1;
  }
  static Cost core_cost(const Share& share) {
    const double entries = share.entries * share.heads;
    return {entries * (24 + share.depth * sizeof(Sum<T>) / 4.0),
            0.5 * sizeof(T) * share.dense_rows * share.heads * share.depth};
  }

  static int blocks(Terms terms, Operands...) {
    return terms.share.blocks * terms.share.heads * slices(terms.share.depth);
  }
  static Cost cost(Terms terms, Operands...) { return core_cost(terms.share); }
  static CudaCost cuda_cost(Terms terms, Operands...) {
    const Share& share = terms.share;
    const double numbers = share.heads * (share.entries + share.dense_rows * share.depth);
    if (share.depth == 0) return {0, 2 * sizeof(T) * numbers};
    if (IsOnTensorCores) return {0, sizeof(T) * numbers};
    return {2 * share.entries * share.heads * share.depth, sizeof(T) * numbers + 4 * share.entries};
  }
};

using PlaceList = Many<Read<std::int32_t>>;

/// p = alpha·scale·(a·b) + beta·p
struct SampleTerms {
  Share share;
  double alpha = 1;
  double beta = 0;
  bool may_round = false;  // Floats, to tf32.
  Strides a = {};
  Strides b = {};
  Strides scale = {};
  Strides p = {};
};

template <class T, class Unit>
struct SamplingKind : SharedOutKind<T, 0, std::is_same_v<Unit, Tile>, SampleTerms, Read<Unit>,
                                    Read<std::int32_t>, PlaceList, ExtentTable, Many<Read<T>>,
                                    Many<Read<T>>, Many<Read<T>>, Many<Disjoint<T>>> {
  static constexpr int threads = 256;
  static constexpr int max_registers = 128;
  static constexpr int warps = threads / Block::warp_size;
};

/// A group of lanes takes a segment.
template <class T>
struct SampleSegments : SamplingKind<T, Span> {
  static constexpr const char* name = by_type<T>("sddmm_segments_f32", "sddmm_segments_f64",
                                                 "sddmm_segments_f16", "sddmm_segments_bf16");

  static void cpu(SampleTerms terms, Read<Span> segments, Read<std::int32_t> columns,
                  PlaceList places, ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                  Many<Read<T>> scale, Many<Disjoint<T>> p);
  CONVOY_DEVICE static void cuda(Block block, SampleTerms terms, Read<Span> segments,
                                 Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                                 Many<Read<T>> a, Many<Read<T>> b, Many<Read<T>> scale,
                                 Many<Disjoint<T>> p);
};

/// A warp takes a tile, on the tensor cores. Not for doubles.
template <class T>
struct SampleTiles : SamplingKind<T, Tile> {
  static constexpr const char* name =
      by_type<T>("sddmm_tiles_f32", "", "sddmm_tiles_f16", "sddmm_tiles_bf16");
  /// Each warp's results, with room between the rows to spread the banks.
  using Results = float[SamplingKind<T, Tile>::warps][panel_height][tile_width + 8];
  static constexpr std::size_t shared_bytes = sizeof(Results);

  static void cpu(SampleTerms terms, Read<Tile> tiles, Read<std::int32_t> columns, PlaceList places,
                  ExtentTable table, Many<Read<T>> a, Many<Read<T>> b, Many<Read<T>> scale,
                  Many<Disjoint<T>> p);
  CONVOY_DEVICE static void cuda(Block block, SampleTerms terms, Read<Tile> tiles,
                                 Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                                 Many<Read<T>> a, Many<Read<T>> b, Many<Read<T>> scale,
                                 Many<Disjoint<T>> p);
};

/// c = alpha·values·b
struct MultiplyTerms {
  Share share;
  double alpha = 1;
  bool may_round = false;
  Strides values = {};
  Strides b = {};
  Strides c = {};
};

/// A block takes a bundle and 128 bytes of the depth, so that many rows of B fit its cache.
template <class T>
struct MultiplyRows : SharedOutKind<T, 128 / sizeof(T), false, MultiplyTerms, Read<Bundle>,
                                    Read<Span>, Read<std::int32_t>, PlaceList, ExtentTable,
                                    Many<Read<T>>, Many<Read<T>>, Many<Disjoint<T>>> {
  static constexpr const char* name =
      by_type<T>("spmm_rows_f32", "spmm_rows_f64", "spmm_rows_f16", "spmm_rows_bf16");
  static constexpr int threads = 512;
  static constexpr int max_registers = 128;
  using Partials = Sum<T>[threads / Block::warp_size][128 / sizeof(T)];
  static constexpr std::size_t shared_bytes = sizeof(Partials);

  static void cpu(MultiplyTerms terms, Read<Bundle> bundles, Read<Span> rows,
                  Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                  Many<Read<T>> values, Many<Read<T>> b, Many<Disjoint<T>> c);
  CONVOY_DEVICE static void cuda(Block block, MultiplyTerms terms, Read<Bundle> bundles,
                                 Read<Span> rows, Read<std::int32_t> columns, PlaceList places,
                                 ExtentTable table, Many<Read<T>> values, Many<Read<T>> b,
                                 Many<Disjoint<T>> c);
};

/// Warps take a panel and 64 numbers of the depth, on the tensor cores. A bundle has no more panels
/// than a block has teams. Not for doubles.
template <class T>
struct MultiplyPanels : SharedOutKind<T, 64, true, MultiplyTerms, Read<Bundle>, Read<Panel>,
                                      Read<Tile>, Read<std::int32_t>, PlaceList, ExtentTable,
                                      Many<Read<T>>, Many<Read<T>>, Many<Disjoint<T>>> {
  static constexpr const char* name =
      by_type<T>("spmm_panels_f32", "", "spmm_panels_f16", "spmm_panels_bf16");
  static constexpr int threads = 256;
  static constexpr int max_registers = 128;
  using Partials = float[threads / Block::warp_size][32][Block::warp_size];
  static constexpr std::size_t shared_bytes = sizeof(Partials);

  static void cpu(MultiplyTerms terms, Read<Bundle> bundles, Read<Panel> panels, Read<Tile> tiles,
                  Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                  Many<Read<T>> values, Many<Read<T>> b, Many<Disjoint<T>> c);
  CONVOY_DEVICE static void cuda(Block block, MultiplyTerms terms, Read<Bundle> bundles,
                                 Read<Panel> panels, Read<Tile> tiles, Read<std::int32_t> columns,
                                 PlaceList places, ExtentTable table, Many<Read<T>> values,
                                 Many<Read<T>> b, Many<Disjoint<T>> c);
};

/// output = softmax(scale·input). Given weights, it is the gradient: scale·weights·(input - the
/// row's sum of weights·input). Without an input, the output is changed in place.
struct SoftmaxTerms {
  Share share;
  double scale = 1;
  Strides weights = {};
  Strides input = {};
  Strides output = {};
};

/// On the bundles of MultiplyRows.
template <class T>
struct SoftmaxRows : SharedOutKind<T, 0, false, SoftmaxTerms, Read<Bundle>, Read<Span>, PlaceList,
                                   ExtentTable, Many<Read<T>>, Many<Read<T>>, Many<Disjoint<T>>> {
  static constexpr const char* name =
      by_type<T>("softmax_rows_f32", "softmax_rows_f64", "softmax_rows_f16", "softmax_rows_bf16");
  static constexpr int threads = MultiplyRows<T>::threads;
  static constexpr int max_registers = 128;
  using Partials = Sum<T>[threads / Block::warp_size];
  static constexpr std::size_t shared_bytes = sizeof(Partials);

  static void cpu(SoftmaxTerms terms, Read<Bundle> bundles, Read<Span> rows, PlaceList places,
                  ExtentTable table, Many<Read<T>> weights, Many<Read<T>> input,
                  Many<Disjoint<T>> output);
  CONVOY_DEVICE static void cuda(Block block, SoftmaxTerms terms, Read<Bundle> bundles,
                                 Read<Span> rows, PlaceList places, ExtentTable table,
                                 Many<Read<T>> weights, Many<Read<T>> input,
                                 Many<Disjoint<T>> output);
};

}  // namespace convoy::sddmm
