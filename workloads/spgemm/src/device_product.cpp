#include "convoy/device_product.hpp"

#include "convoy/capacity.hpp"
#include "convoy/partition.hpp"
#include "convoy/wrap_output.hpp"
#include "device_pattern.hpp"
#include "number_types.hpp"
#include "operand_checks.hpp"

namespace convoy {

using namespace spgemm;

namespace {

void check_length(const char* what, std::size_t given, const char* of, std::int64_t wanted) {
  if (std::cmp_equal(given, wanted)) return;
  throw InputError(fmt::format("there are {} {}, and {} needs {}", given, what, of, wanted));
}

template <class T>
PatternView pattern_view(CsrView<T> matrix) {
  return {matrix.rows, matrix.cols, matrix.row_starts, matrix.columns};
}

template <class T>
std::span<const Stored<T>> aligned(std::span<const T> values) {
  if (is_aligned(values)) return stored(values);
  throw InputError(fmt::format("complex values must start at a multiple of {} bytes", sizeof(T)));
}

template <class T>
bool overlap(std::span<const T> x, std::span<const T> y) {
  const std::less<> is_before;
  return is_before(x.data(), y.data() + y.size()) && is_before(y.data(), x.data() + x.size());
}

template <class E>
Collection<E> output_pieces(Runtime& runtime, const char* name, std::span<const E> array,
                            const Offsets& bounds) {
  // An output on the GPU is not moved anyway, and this way it is not cleared first.
  if (runtime.is_on_gpu(array.data())) return own_pieces(runtime, name, array, bounds);
  return wrap_own_output(runtime, name, std::span(const_cast<E*>(array.data()), array.size()),
                         layout_between(bounds));
}

/// The values of both operands, for one call.
template <class T>
class Values {
 public:
  Values(Runtime& runtime, const DevicePattern& pattern, std::span<const T> a,
         std::span<const T> b) {
    check_length("values", a.size(), "A", std::ssize(pattern.a().view.columns));
    check_length("values", b.size(), "B", std::ssize(pattern.b().view.columns));
    a_ = whole_piece(runtime, "values", aligned(a));
    if (a.data() != b.data() || a.size() != b.size())
      b_ = whole_piece(runtime, "values", aligned(b));
  }

  Piece<Stored<T>> a() const { return a_[0]; }
  Piece<Stored<T>> b() const { return b_.size() > 0 ? b_[0] : a_[0]; }

 private:
  Collection<Stored<T>> a_;
  Collection<Stored<T>> b_;
};

}  // namespace

template <class T>
struct DeviceProduct<T>::State {
  using S = Stored<T>;

  State(Runtime& its_runtime, CsrView<T> a, CsrView<T> b, const DeviceProductOptions& options)
      : runtime(its_runtime),
        rules(rules_of<T>(options)),
        pattern(runtime, pattern_view(a), pattern_view(b), options.mask, rules),
        first_values(std::make_unique<Values<T>>(runtime, pattern, a.values, b.values)) {}

  Runtime& runtime;
  Rules rules;
  DevicePattern pattern;
  std::unique_ptr<Values<T>> first_values;  // Until `fill`.
  std::span<std::int64_t> row_starts;
  std::span<const Index> result_columns;
  Collection<std::int64_t> starts;
  // A result that is too large for one piece is cut into bands of rows.
  Offsets band_rows;
  Offsets band_entries;
  std::optional<RowLists> lists;
  // Under a plain mask, for each of its entries, until `fill`.
  Collection<S> sums;
  Collection<std::uint8_t> is_found;

  std::int64_t entries() const { return pattern.tally(all_entries); }
  std::int64_t listed_rows() const { return pattern.tally(short_rows) + pattern.tally(long_rows); }

  void count() {
    const auto output =
        output_pieces<std::int64_t>(runtime, "row starts", row_starts, {0, std::ssize(row_starts)});
    std::optional<RowLists> of_mask;
    pattern.submit_checks();
    if (rules.masking == Masking::keep) {
      sum_under_mask(of_mask.emplace(pattern.list_mask()));
    } else {
      pattern.submit_count();
    }
    pattern.scan(output[0]);
  }

  void sum_under_mask(const RowLists& of_mask) {
    const WrappedPattern& mask = pattern.mask();
    sums = whole_piece<S>(runtime, "sums", std::ssize(mask.view.columns));
    is_found = whole_piece<std::uint8_t>(runtime, "found sums", std::ssize(mask.view.columns));
    Job job =
        job_for(runtime.shape(of_mask.slices[0]).rows, SumUnderMask<S>::warps, pattern.cost(1));
    job.rules = rules;
    submit_on_factors<SumUnderMask<S>>(job, first_values->a(), first_values->b(), of_mask.slices[0],
                                       of_mask.tally, mask.starts[0], mask.columns[0], sums[0],
                                       is_found[0], pattern.sizes());
  }

  template <class Kind, class... Rest>
  void submit_on_factors(Job job, const Rest&... rest) const {
    runtime.submit<Kind>(job, pattern.a().starts[0], pattern.a().columns[0], pattern.b().starts[0],
                         pattern.b().columns[0], rest...);
  }

  template <class Kind, class... Rest>
  void submit_on_patterns(Job job, const Rest&... rest) const {
    submit_on_factors<Kind>(job, pattern.mask().starts[0], pattern.mask().columns[0], rest...);
  }

  void cut_result() {
    starts = whole_piece<std::int64_t>(runtime, "row starts", row_starts);
    band_rows = {0, pattern.a().view.rows};
    band_entries = {0, entries()};
    constexpr double bytes = sizeof(Index) + sizeof(T);
    if (can_stay_resident(runtime, bytes * static_cast<double>(entries()))) return;
    runtime.inspect(starts[0], [&](View<const std::int64_t> view) {
      const std::span all(view.data(), view.size());
      const Partition bands =
          Partition::for_tasks(runtime, Units(all, {.bytes = bytes}), {.grain = Grain::coarsest});
      band_rows = bands.bounds();
      band_entries = bands.bounds(all);
    });
  }

  /// For a band's part of some items, in `rows` of all the rows.
  Job job_in(std::size_t band, std::int64_t items, int per_block, std::int64_t rows) const {
    const double share = static_cast<double>(rows) / static_cast<double>(band_rows.back());
    Job job = job_for(items, per_block, pattern.cost(2 * share / static_cast<double>(bands())));
    job.rules = rules;
    job.first_row = static_cast<int>(band_rows[band]);
    job.end_row = static_cast<int>(band_rows[band + 1]);
    return job;
  }
  std::size_t bands() const { return band_rows.size() - 1; }
  std::int64_t rows_in(std::size_t band) const { return band_rows[band + 1] - band_rows[band]; }

  const RowLists& result_lists() {
    return lists ? *lists : lists.emplace(pattern.list_result(starts[0]));
  }

  void merge_rows(std::size_t band, const Values<T>& factors, Piece<Index> columns,
                  Piece<S> values) const {
    const std::int64_t rows = band_rows.back() - listed_rows();
    if (rows == 0 || rules.masking == Masking::keep) return;
    submit_on_patterns<FillByMerging<S>>(
        job_in(band, rows_in(band), FillByMerging<S>::threads, rows), factors.a(), factors.b(),
        pattern.sizes(), starts[0], columns, values);
  }

  void sum_slices(std::size_t band, const Values<T>& factors, bool takes_short_rows,
                  Piece<Index> columns, Piece<S> values) {
    const std::int64_t shorts = takes_short_rows ? pattern.tally(short_rows) : 0;
    const std::int64_t slices = shorts + pattern.tally(long_slices);
    if (slices == 0) return;
    const RowLists& listed = result_lists();
    submit_on_factors<SumSlices<S>>(
        job_in(band, slices, SumSlices<S>::warps, shorts + pattern.tally(long_rows)), factors.a(),
        factors.b(), listed.slices[0], listed.tally, takes_short_rows, starts[0], columns, values);
  }

  void fill_band(std::size_t band, const Values<T>& factors, Piece<Index> columns,
                 Piece<S> values) {
    if (rules.masking == Masking::keep) {
      Job job = job_in(band, rows_in(band), KeepFound<S>::threads / Block::warp_size, 0);
      job.cost.bytes = 2.0 * (sizeof(Index) + sizeof(S)) * runtime.shape(values).rows;
      return runtime.submit<KeepFound<S>>(job, pattern.mask().starts[0], pattern.mask().columns[0],
                                          sums[0], is_found[0], starts[0], columns, values);
    }
    if (const std::int64_t rows = pattern.tally(long_rows); rows > 0) {
      const RowLists& listed = result_lists();
      submit_on_patterns<FindLongRows>(job_in(band, rows, 1, rows), listed.long_rows[0],
                                       listed.tally, starts[0], columns);
    }
    if (const std::int64_t rows = pattern.tally(short_rows); rows > 0) {
      const RowLists& listed = result_lists();
      submit_on_patterns<FillByHashing<S>>(job_in(band, rows, FillByHashing<S>::warps, rows),
                                           factors.a(), factors.b(), listed.slices[0], listed.tally,
                                           starts[0], columns, values);
    }
    merge_rows(band, factors, columns, values);
    sum_slices(band, factors, false, columns, values);
  }
};

template <class T>
DeviceProduct<T>::DeviceProduct(Runtime& runtime, CsrView<T> a, CsrView<T> b,
                                std::span<std::int64_t> row_starts,
                                const DeviceProductOptions& options) {
  const Phase phase = runtime.phase("multiply");
  runtime.locally([&] {
    const Shape shape = check_factors({a.rows, a.cols}, false, {b.rows, b.cols}, false);
    if (options.mask) check_mask({options.mask->rows, options.mask->cols}, shape);
    state_ = std::make_unique<State>(runtime, a, b, options);
    check_length("row starts", row_starts.size(), "the result", a.rows + 1LL);
    state_->row_starts = row_starts;
    state_->count();
  });
}

template <class T>
DeviceProduct<T>::~DeviceProduct() = default;
template <class T>
DeviceProduct<T>::DeviceProduct(DeviceProduct&&) noexcept = default;
template <class T>
DeviceProduct<T>& DeviceProduct<T>::operator=(DeviceProduct&&) noexcept = default;

template <class T>
std::int64_t DeviceProduct<T>::entries() const {
  return state_->entries();
}

template <class T>
void DeviceProduct<T>::fill(std::span<std::int32_t> columns, std::span<T> values) {
  State& state = *state_;
  Runtime& runtime = state.runtime;
  const Phase phase = runtime.phase("multiply");
  Collection<Index> column_pieces;
  Collection<Stored<T>> value_pieces;
  runtime.locally([&] {
    if (!state.first_values) throw UsageError("a product is filled once, and then refilled");
    check_length("columns", columns.size(), "the result", entries());
    check_length("values", values.size(), "the result", entries());
    state.cut_result();
    column_pieces = output_pieces<Index>(runtime, "columns", columns, state.band_entries);
    value_pieces = output_pieces(runtime, "values", aligned<T>(values), state.band_entries);
    for (std::size_t band = 0; band < state.bands() && entries() > 0; ++band)
      state.fill_band(band, *state.first_values, column_pieces[band], value_pieces[band]);
  });
  runtime.wait();
  state.result_columns = columns;
  state.first_values.reset();
  state.sums = {};
  state.is_found = {};
}

template <class T>
void DeviceProduct<T>::refill(std::span<const T> a_values, std::span<const T> b_values,
                              std::span<T> values) {
  State& state = *state_;
  Runtime& runtime = state.runtime;
  const Phase phase = runtime.phase("refill");
  std::optional<Values<T>> factors;
  Collection<Index> columns;
  Collection<Index> no_columns;
  Collection<Stored<T>> value_pieces;
  runtime.locally([&] {
    if (state.first_values) throw UsageError("a product must be filled before it is refilled");
    check_length("values", values.size(), "the result", entries());
    if (overlap<T>(values, a_values) || overlap<T>(values, b_values))
      throw UsageError("a product cannot be refilled into its operands' values");
    factors.emplace(runtime, state.pattern, a_values, b_values);
    columns = own_pieces(runtime, "columns", state.result_columns, state.band_entries);
    no_columns = whole_piece<Index>(runtime, "no columns", 0);
    value_pieces = output_pieces(runtime, "values", aligned<T>(values), state.band_entries);
    for (std::size_t band = 0; band < state.bands() && entries() > 0; ++band) {
      state.sum_slices(band, *factors, true, columns[band], value_pieces[band]);
      state.merge_rows(band, *factors, no_columns[0], value_pieces[band]);
    }
  });
  runtime.wait();
}

#define CONVOY_INSTANTIATE(T) template class DeviceProduct<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy
