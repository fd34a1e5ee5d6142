#include "codelets/kind_cases.hpp"
#include "spgemm/segment_kinds.hpp"
#include "spgemm/whole_kinds.hpp"

namespace convoy::testing {
namespace {

using namespace spgemm;

/// Rows of the given lengths, whose columns are 0, `gap`, 2·`gap`, ...
template <class T>
struct Rows {
  Rows(Bench& bench, const std::vector<int>& lengths, int gap) {
    std::vector<std::int64_t> firsts;
    std::vector<int> indices;
    for (const int length : lengths) {
      firsts.push_back(7 + std::ssize(indices));
      for (int at = 0; at < length; ++at) indices.push_back(at * gap);
    }
    starts = bench.piece<std::int64_t>({std::ssize(firsts)}, firsts);
    columns = bench.piece<int>({std::ssize(indices)}, indices);
    values = bench.matrix<T>(static_cast<int>(indices.size()), 1);
  }

  Piece<std::int64_t> starts;
  Piece<int> columns;
  Piece<T> values;
};

/// Row i of A names the first i rows of B, which grow, so that C has a row of each class.
template <class T>
void add_cases(Bench& bench) {
  const std::vector sizes{0, 5, 40, 600, 4500};
  const Rows<T> a(bench, {0, 1, 2, 3, 4}, 1);
  const Rows<T> first(bench, {5, 40}, 11);
  const Rows<T> second(bench, {600, 4500}, 11);
  const std::vector starts{first.starts, second.starts};
  const std::vector columns{first.columns, second.columns};
  const std::vector values{first.values, second.values};
  const Piece<int> first_rows = bench.piece<int>({2}, {0, 2});
  const Work work{5840, 2, {}};
  bench.submit<CountRows>(a.starts, a.columns, first_rows, starts, columns, a.starts, a.columns,
                          bench.piece<std::int64_t>({5}, {0, 5, 45, 645, 5145}), work);
  const Rows<T> filled(bench, sizes, 0);
  bench.submit<FillRows<T>>(a.starts, a.columns, a.values, first_rows, starts, columns, values,
                            a.starts, a.columns, filled.starts, filled.columns, filled.values,
                            work);
  const Rows<T> known(bench, sizes, 11);
  bench.submit<RefillRows<T>>(a.starts, a.columns, a.values, first_rows, starts, columns, values,
                              known.starts, known.columns, known.values, work);
  const Piece<int> wanted = bench.piece<int>({2}, {1, 2});
  const Rows<T> packed(bench, {40, 600}, 0);
  bench.submit<PackRows<int>>(wanted, packed.starts, first_rows, starts, columns, packed.columns);
  bench.submit<PackRows<T>>(wanted, packed.starts, first_rows, starts, values, packed.values);
  // The block's entries come after 3 others of A, and 2 of the result.
  const BlockInSegment place{work, 3, 2, 5145};
  const Piece<T> factors = bench.matrix<T>(14, 1);
  bench.submit<FillInSegment<T>>(a.starts, a.columns, factors, first_rows, starts, columns, values,
                                 a.starts, a.columns, filled.starts, bench.piece<int>({5150}, {}),
                                 bench.matrix<T>(5150, 1), place);
  bench.submit<RefillInSegment<T>>(a.starts, a.columns, factors, first_rows, starts, columns,
                                   values, known.starts, known.columns, bench.matrix<T>(5150, 1),
                                   BlockInSegment{work, 3, 0, 5145});
  std::vector<Source> sources(3000);
  for (int at = 0; at < 3000; ++at) sources[at] = {at % 7 == 0 ? 0 : 1, at % 7 == 0 ? at % 45 : at};
  const Piece<Source> gathered = bench.piece<Source>({3000}, sources);
  bench.submit<GatherValues<T>>(gathered, bench.piece<int>({0}, {}), values,
                                bench.matrix<T>(3000, 1));
  bench.submit<GatherValues<T>>(gathered, bench.piece<int>({4}, {0, 1, 9, 11}), values,
                                bench.matrix<T>(3, 1));
}

/// A whole matrix, as `Rows`.
struct Whole {
  Whole(Bench& bench, const std::vector<int>& lengths, int gap) {
    std::vector<std::int64_t> bounds{0};
    std::vector<int> indices;
    for (const int length : lengths) {
      for (int at = 0; at < length; ++at) indices.push_back(at * gap);
      bounds.push_back(std::ssize(indices));
    }
    entries = static_cast<int>(indices.size());
    starts = bench.piece<std::int64_t>({std::ssize(bounds)}, bounds);
    columns = bench.piece<int>({entries}, indices);
  }

  int entries;
  Piece<std::int64_t> starts;
  Piece<int> columns;
};

/// All the steps of a product with a row of each class, and of the same under a mask.
class WholeProduct {
 public:
  explicit WholeProduct(Bench& bench)
      : bench_(bench),
        a_(bench, terms(), 1),
        b_(bench, {7, 100, 600, 1500}, 11),
        mask_(bench, mask(), 22) {
    const Piece<std::int64_t> faults = counts(faults_size);
    bench.submit<CheckPattern>(job, b_.starts, b_.columns, 1500 * 11, faults);
    bench.submit<CheckPattern>(job, b_.starts, b_.columns, 9, counts(faults_size));
    const Piece<int> unmerged = list();
    const Piece<int> unhashed = list();
    const Piece<std::int64_t> tally = counts(tally_size);
    on_patterns<CountByMerging>(std::tuple(faults), sizes_, unmerged, tally);
    on_patterns<CountByHashing>(std::tuple(), unmerged, sizes_, unhashed, tally);
    on_patterns<CountLongRows>(std::tuple(), unhashed, sizes_, tally);
    scan(sizes_, starts_, tally);
    bench.submit<ListSlices>(job, faults, starts_, sizes_, slices_, long_rows_, listed_);
    bench.submit<ListSlices>(job, faults, mask_.starts, zeros(rows), mask_slices_, list(),
                             of_mask_);
  }

  template <class T>
  void fill() {
    const Piece<T> a = bench_.matrix<T>(a_.entries, 1);
    const Piece<T> b = bench_.matrix<T>(b_.entries, 1);
    const int entries = 2 * (30 * 7 + 100) + 600 + 1500;
    const Piece<int> columns = zeros(entries);
    const Piece<T> values = bench_.matrix<T>(entries, 1);
    on_patterns<FindLongRows>(std::tuple(), long_rows_, listed_, starts_, columns);
    on_patterns<FillByHashing<T>>(std::tuple(), a, b, slices_, listed_, starts_, columns, values);
    on_patterns<FillByMerging<T>>(std::tuple(), a, b, sizes_, starts_, columns, values);
    bench_.submit<SumSlices<T>>(job, a_.starts, a_.columns, b_.starts, b_.columns, a, b, slices_,
                                listed_, false, starts_, columns, values);

    const Piece<T> sums = bench_.matrix<T>(mask_.entries, 1);
    const Piece<std::uint8_t> is_found = bench_.piece<std::uint8_t>({mask_.entries}, {});
    const Piece<int> sizes = zeros(rows);
    bench_.submit<SumUnderMask<T>>(job, a_.starts, a_.columns, b_.starts, b_.columns, a, b,
                                   mask_slices_, of_mask_, mask_.starts, mask_.columns, sums,
                                   is_found, sizes);
    const Piece<std::int64_t> starts = counts(rows + 1);
    scan(sizes, starts, counts(tally_size));
    const int kept = 4 + 50 + 300 + 9;
    bench_.submit<KeepFound<T>>(job, mask_.starts, mask_.columns, sums, is_found, starts,
                                zeros(kept), bench_.matrix<T>(kept, 1));
  }

 private:
  static constexpr int rows = 65;
  static constexpr Job job{{1e5, 0}, 2};

  static std::vector<int> terms() {
    std::vector<int> lengths{0, 2, 2, 3, 4};
    lengths.resize(rows, 1);
    return lengths;
  }
  static std::vector<int> mask() {
    std::vector<int> lengths{5, 0, 64, 400, 9, 8};
    lengths.resize(rows);
    return lengths;
  }

  Piece<int> zeros(int size) { return bench_.piece<int>({size}, {}); }
  Piece<std::int64_t> counts(int size) { return bench_.piece<std::int64_t>({size}, {}); }
  /// A list's order is the GPU's choice.
  Piece<int> list() {
    const Piece<int> piece = zeros(rows);
    bench_.ignore(piece.id(), [](int) { return true; });
    return piece;
  }

  template <class Kind, class... First, class... Rest>
  void on_patterns([[maybe_unused]] std::tuple<First...> first, Rest... rest) {
    bench_.submit<Kind>(job, std::get<First>(first)..., a_.starts, a_.columns, b_.starts,
                        b_.columns, a_.starts, a_.columns, rest...);
  }

  void scan(Piece<int> sizes, Piece<std::int64_t> starts, Piece<std::int64_t> tally) {
    const Piece<std::int64_t> of_tiles = counts(job.blocks);
    bench_.submit<SumSizes>(job, sizes, of_tiles, tally);
    bench_.submit<ScanSizes>(job, sizes, of_tiles, starts);
  }

  Bench& bench_;
  Whole a_;
  Whole b_;
  Whole mask_;
  Piece<int> sizes_ = zeros(rows);
  Piece<std::int64_t> starts_ = counts(rows + 1);
  Piece<Slice> slices_ = bench_.piece<Slice>({rows}, {});
  Piece<int> long_rows_ = list();
  Piece<std::int64_t> listed_ = counts(tally_size);
  Piece<Slice> mask_slices_ = bench_.piece<Slice>({rows}, {});
  Piece<std::int64_t> of_mask_ = counts(tally_size);
};

}  // namespace

void add_spgemm_cases(Bench& bench) {
  WholeProduct whole(bench);
#define CONVOY_ADD_CASES(T) add_cases<T>(bench), whole.fill<T>()
  CONVOY_FOR_EACH_SCALAR(CONVOY_ADD_CASES);
}

}  // namespace convoy::testing
