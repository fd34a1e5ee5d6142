#include "csr_stage.hpp"

#include <algorithm>

#include "result_memory.hpp"

namespace convoy::spgemm {

template <class T>
CsrStage<T>::CsrStage(Runtime& runtime, const Csr<T>& a, OwnPattern a_pattern, const Csr<T>& b,
                      Offsets b_starts, std::optional<OwnPattern> mask, Rules rules)
    : runtime_(runtime),
      a_(std::move(a_pattern)),
      b_starts_(std::move(b_starts)),
      mask_(std::move(mask)),
      segments_(segment_bounds(a.values().spread())),
      plan_(runtime, pattern_of(a_), b_starts_, segment_bounds(b.values().spread()),
            {rules, segments_}, starts_),
      tasks_(runtime, plan_, pattern_of(a_)),
      b_start_pieces_(wrap_starts(runtime, b_starts_, segment_bounds(b.values().spread()))) {
  if (mask_) mask_pieces_ = {runtime, pattern_of(*mask_), plan_.cuts};
  const Panels<Stored<T>> panels = panels_of(b);
  tasks_.count(panels, mask_ ? &mask_pieces_ : nullptr, starts_);
  runtime.together([&] { require_memory(starts_.back(), sizeof(Index) + sizeof(T), true); });
  start_pieces_ = wrap_starts(runtime, starts_, plan_.cuts);
  result_ = std::make_unique<Csr<T>>(
      Edges(Ragged<int>(runtime, "product", a.rows(), lengths_of(starts_)), b.cols()));

  const PatternPieces& rows = tasks_.a();
  const PatternPieces& allowed = mask_ ? mask_pieces_ : rows;
  tasks_.submit_blocks(panels, [&](TaskGroup& group, Index block, const Panels<Stored<T>>& named) {
    const int segment = segment_with(block);
    group.submit<FillInSegment<Stored<T>>>(
        rows.starts[block], rows.columns[block], stored(a.values().items(segment)),
        tasks_.first_rows(block), named.starts, named.columns, named.values, allowed.starts[block],
        allowed.columns[block], start_pieces_[block], result_->pattern().lists().items(segment),
        stored(result_->values().items(segment)), place_of(block));
  });
}

template <class T>
void CsrStage<T>::refill(const Csr<T>& a, const Csr<T>& b) const {
  const PatternPieces& rows = tasks_.a();
  tasks_.submit_blocks(
      panels_of(b), [&](TaskGroup& group, Index block, const Panels<Stored<T>>& named) {
        const int segment = segment_with(block);
        group.submit<RefillInSegment<Stored<T>>>(
            rows.starts[block], rows.columns[block], stored(a.values().items(segment)),
            tasks_.first_rows(block), named.starts, named.columns, named.values,
            start_pieces_[block], result_->pattern().lists().items(segment),
            stored(result_->values().items(segment)), place_of(block));
      });
}

template <class T>
Panels<Stored<T>> CsrStage<T>::panels_of(const Csr<T>& b) const {
  Panels<Stored<T>> panels;
  for (int segment = 0; segment < plan_.own_panels; ++segment)
    panels.add(b_start_pieces_[segment], b.pattern().lists().items(segment),
               stored(b.values().items(segment)));
  return panels;
}

template <class T>
int CsrStage<T>::segment_with(Index block) const {
  return static_cast<int>(std::ranges::upper_bound(segments_, plan_.cuts[block]) -
                          segments_.begin() - 1);
}

template <class T>
BlockInSegment CsrStage<T>::place_of(Index block) const {
  const std::int64_t origin = segments_[segment_with(block)];
  const std::int64_t first = plan_.cuts[block];
  return {plan_.work[block], static_cast<int>(a_.row_starts[first] - a_.row_starts[origin]),
          static_cast<int>(starts_[first] - starts_[origin]),
          static_cast<int>(starts_[plan_.cuts[block + 1]] - starts_[first])};
}

#define CONVOY_INSTANTIATE(T) template class CsrStage<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
