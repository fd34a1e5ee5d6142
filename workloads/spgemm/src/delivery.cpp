#include "delivery.hpp"

#include <numeric>

#include "named_rows.hpp"
#include "number_types.hpp"
#include "result_memory.hpp"

namespace convoy::spgemm {

template <class T>
Delivery<T>::Delivery(Runtime& runtime, CsrMatrix<T>& made, Index first_made,
                      const Offsets& first_rows, CsrMatrix<T>& block)
    : runtime_(runtime) {
  for (const std::int64_t row : first_rows)
    sent_bounds_.push_back(
        made.row_starts[std::clamp<std::int64_t>(row - first_made, 0, made.rows)]);
  for (Index row = 0; row < made.rows; ++row) {
    const auto length = static_cast<Index>(made.row_starts[row + 1] - made.row_starts[row]);
    if (length > 0) fragments_.push_back({first_made + row, length});
  }
  fragments_ =
      all_to_all(runtime, by_owner(std::move(fragments_), first_rows, &Fragment::row)).items;

  const RowRange own = range_at(first_rows, runtime.rank());
  block = {own.end - own.begin, made.cols, Offsets(own.end - own.begin + 1UL), {}, {}};
  for (Fragment& fragment : fragments_) {
    fragment.row -= own.begin;
    block.row_starts[fragment.row + 1] += fragment.length;
  }
  std::partial_sum(block.row_starts.begin(), block.row_starts.end(), block.row_starts.begin());
  if (std::ranges::is_sorted(fragments_, {}, &Fragment::row)) fragments_ = std::vector<Fragment>();
  runtime.together(
      [&] { require_memory(block.row_starts.back(), sizeof(Index) + sizeof(T), true); });
  // The values go first, so that their memory is free when the columns come.
  refresh(made, block);
  place(send(made.columns), block.row_starts, block.columns);
}

template <class T>
void Delivery<T>::refresh(CsrMatrix<T>& made, CsrMatrix<T>& block) const {
  std::vector<T> arrived = send(made.values);
  made.values = std::vector<T>();
  place(std::move(arrived), block.row_starts, block.values);
}

template <class T>
template <class E>
std::vector<E> Delivery<T>::send(std::vector<E>& elements) const {
  ByRank<E> outgoing{sent_bounds_, std::move(elements)};
  ByRank<E> arrived = all_to_all(runtime_, outgoing);
  elements = std::move(outgoing.items);
  return std::move(arrived.items);
}

template <class T>
template <class E>
void Delivery<T>::place(std::vector<E> arrived, const Offsets& starts,
                        std::vector<E>& elements) const {
  runtime_.together([&] {
    if (fragments_.empty() && elements.empty()) return elements.swap(arrived);
    resize_in_huge_pages(elements, arrived.size());
    if (fragments_.empty()) std::ranges::copy(arrived, elements.begin());
    Offsets next = starts;
    const E* from = arrived.data();
    for (const auto [row, length] : fragments_) {
      std::copy_n(from, length, elements.data() + next[row]);
      from += length;
      next[row] += length;
    }
  });
}

#define CONVOY_INSTANTIATE(T) template class Delivery<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
