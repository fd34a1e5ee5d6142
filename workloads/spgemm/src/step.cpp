#include "step.hpp"

#include <array>

#include "huge_pages.hpp"
#include "named_rows.hpp"
#include "overflow.hpp"

namespace convoy::spgemm {

template <class T>
void Step<T>::run(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next) {
  if (!plan_) plan_in_place(a, b, panel_cuts(runtime_, b.row_starts), mask);
  if (!bands_) return run_in_place(a, b, mask, next);
  if (!operands_) plan_tiles(a, b, *bands_);
  run_tiles(a, b, mask, next);
}

template <class T>
bool Step<T>::run_behind(CsrView<T> a, CsrView<T> b, const RowPieces<T>& b_pieces,
                         const Offsets& b_cuts) {
  if (!plan_) plan_in_place(a, b, b_cuts, nullptr);
  if (!bands_) multiply(a, b_pieces, nullptr, {});
  return !bands_;
}

/// This plan also counts the products, which decide whether it stands.
template <class T>
void Step<T>::plan_in_place(CsrView<T> a, CsrView<T> b, const Offsets& b_cuts,
                            const RowPattern* mask) {
  b_cuts_ = b_cuts;
  const RowPattern* kept = rules_.masking == Masking::keep ? mask : nullptr;
  // Ranks share the products of whole rows, and their blocks of the mask may not be A's.
  const BlockRules rules{.rules = rules_, .kept = runtime_.ranks() == 1 ? kept : nullptr};
  const RowPlan& plan =
      plan_.emplace(runtime_, pattern_of(a), b.row_starts, b_cuts_, rules, result_.row_starts);
  products_ = plan.products;
  result_.rows = a.rows;
  result_.cols = b.cols;
  if (!plan.halo) return;
  const Packets& received = plan.halo->received;
  bands_ = choose_bands(runtime_, {products_, received.row_bounds.back() + received.starts.back(),
                                   pattern_of(a), pattern_of(b), kept, b.cols});
}

template <class T>
void Step<T>::plan_tiles(CsrView<T> a, CsrView<T> b, int bands) {
  plan_.reset();
  sharing_ = share_products(runtime_, pattern_of(a), pattern_of(b), b.cols,
                            std::exchange(result_.row_starts, {}), bands);
  needs_delivery_ = sharing_.splits_rows || result_rows_ == ResultRows::as_given;
  if (result_rows_ == ResultRows::as_given)
    sharing_.first_rows = offsets_over_ranks(runtime_, a.rows);
  const TileOperands& own = operands_.emplace(runtime_, pattern_of(a), pattern_of(b), sharing_);
  b_cuts_ = panel_cuts(runtime_, own.b.row_starts);
  made() = {sharing_.rows.end - sharing_.rows.begin, b.cols, {}, {}, {}};
  products_ = plan_
                  .emplace(runtime_, pattern_of(own.a), own.b.row_starts, b_cuts_,
                           BlockRules{.rules = rules_, .is_b_local = true}, made().row_starts)
                  .products;
}

template <class T>
void Step<T>::run_in_place(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next) {
  std::optional<FetchedRows> fetched;
  RowPattern own_mask;
  if (mask != nullptr && is_so_on_any_rank(runtime_, mask->rows() != a.rows)) {
    const Tile rows{range_at(offsets_over_ranks(runtime_, a.rows), runtime_.rank()), 0, b.cols};
    own_mask = pattern_of(fetched.emplace(fetch_tiles(runtime_, *mask, std::array{rows})));
    mask = &own_mask;
  }
  multiply(a, {runtime_, pattern_of(b), b.values, b_cuts_}, mask, next);
}

template <class T>
void Step<T>::run_tiles(CsrView<T> a, CsrView<T> b, const RowPattern* mask, const Next& next) {
  {
    const TileOperands& own = operands_.value();
    std::optional<FetchedRows> fetched;
    RowPattern own_mask;
    if (mask != nullptr) {
      own_mask = pattern_of(fetched.emplace(fetch_tiles(runtime_, *mask, sharing_.tiles)));
      mask = &own_mask;
    }
    const std::vector<T> a_values = own.a.fetch(a.values);
    const std::vector<T> b_values = own.b.fetch(b.values);
    if (delivery_)
      runtime_.together([&] { resize_in_huge_pages(made_.values, made_.columns.size()); });
    multiply({made().rows, pattern_of(own.b).rows(), own.a.row_starts, own.a.columns, a_values},
             {runtime_, pattern_of(own.b), b_values, b_cuts_}, mask,
             needs_delivery_ ? Next() : next);
  }
  if (delivery_) return delivery_->refresh(made_, result_);
  if (needs_delivery_)
    delivery_.emplace(runtime_, made_, sharing_.rows.begin, sharing_.first_rows, result_);
}

template <class T>
void Step<T>::multiply(CsrView<T> a, const RowPieces<T>& b, const RowPattern* mask,
                       const Next& next) {
  RowPlan& plan = plan_.value();
  const auto panels = b.panels();
  Stage<T> stage(runtime_, plan, a, panels, made());
  const RowPieces<T>& c =
      std::exchange(is_counted_, true) ? stage.refill() : stage.count_and_fill(mask);
  if (next) runtime_.flush();  // The tasks run while the next product is planned.
  if (!next || !next(c, plan.cuts)) runtime_.wait();
}

#define CONVOY_INSTANTIATE(T) template class Step<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
