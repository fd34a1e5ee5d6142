#include "histogram_exchange.hpp"

#include "convoy/collectives.hpp"

namespace convoy::gbdt {

HistogramExchange::HistogramExchange(Runtime& runtime, const BinnedFeatures& binned, int width)
    : runtime_(runtime), binned_(binned), width_(width) {
  std::vector<double> cells;
  cells.reserve(binned.features.items.size());
  for (const Feature& feature : binned.features.items) cells.push_back(feature.cells());
  const std::vector<std::int64_t> bounds = deal(cells, runtime.ranks());
  std::int64_t at = 0;
  int rank = 0;
  for (int group = 0; group < std::ssize(binned.groups); ++group) {
    for (std::int32_t place = 0; place < binned.groups[group].features; ++place, ++at) {
      while (at >= bounds[rank + 1]) ++rank;
      if (place == 0 || portions_.back().rank != rank) portions_.push_back({group, rank, place});
      ++portions_.back().features;
      portions_.back().cells += static_cast<std::int32_t>(cells[at]);
    }
  }
  std::vector<std::size_t> counts(runtime.ranks());
  for (Portion& portion : portions_) portion.slot = counts[portion.rank]++;
  const std::size_t per_rank = std::ranges::max(counts);
  Offsets own_bounds{0};
  for (Portion& portion : portions_) {
    portion.slot += portion.rank * per_rank;
    if (portion.rank == runtime.rank()) own_bounds.push_back(own_bounds.back() + portion.features);
  }
  packed_.resize(per_rank * runtime.ranks());
  own_features_ = own_pieces<Feature>(runtime, "searched features", own_bounds);
  empty_ = own_pieces<Sum>(runtime, "no cells", Offsets(packed_.size() + 1));
}

std::span<const Feature> HistogramExchange::features_of(const Portion& portion) const {
  return binned_.features[portion.group].subspan(portion.first_place, portion.features);
}

std::vector<SearchedFeatures> HistogramExchange::use_features(const UsedFeatures& used) {
  const auto is_used = [&](std::int32_t binning) { return used.has(binning); };
  std::vector<SearchedFeatures> searched;
  own_used_.clear();
  std::size_t next_own = 0;
  for (Portion& portion : portions_) {
    const std::span<const Feature> all = features_of(portion);
    portion.is_used = std::ranges::any_of(all, is_used, &Feature::id);
    if (portion.rank != runtime_.rank()) continue;
    const Piece<Feature> piece = own_features_[next_own++];
    if (!portion.is_used) continue;
    runtime_.modify(piece, [&](View<Feature> features) {
      std::ranges::copy(all, features.begin());
      for (Feature& feature : features) {
        feature.first_cell -= all.front().first_cell;
        feature.is_used = is_used(feature.id);
      }
    });
    own_used_.push_back(&portion);
    searched.push_back({piece, portion.features, portion.cells});
  }
  return searched;
}

void HistogramExchange::submit_packing(int group, std::span<const Piece<Sum>> histograms) {
  for (const Portion& portion : std::ranges::equal_range(portions_, group, {}, &Portion::group)) {
    if (!portion.is_used) continue;
    const CellRange range{features_of(portion).front().first_cell * width_, portion.cells * width_,
                          binned_.groups[group].cells * width_, width_};
    const Piece<Sum> packed = runtime_.temporary<Sum>({std::ssize(histograms) * range.size()});
    runtime_.submit<TakeCells>(histograms, packed, range);
    packed_[portion.slot] = packed;
  }
}

void HistogramExchange::submit_sums() {
  std::vector<Piece<Sum>> pieces(packed_.size());
  for (std::size_t slot = 0; slot < pieces.size(); ++slot)
    pieces[slot] = packed_[slot].value_or(empty_[slot]);
  reduce_scatter(runtime_, pieces);
}

Piece<Sum> HistogramExchange::submit_unpacking(std::size_t portion, std::size_t node) {
  const Portion& own = *own_used_[portion];
  const std::int32_t count = own.cells * width_;
  const std::int32_t first = static_cast<std::int32_t>(node) * (count + width_);
  const Piece<Sum> histogram = runtime_.temporary<Sum>({count + width_ + lanes});
  runtime_.submit<TakeCells>(std::array{packed_[own.slot].value()}, histogram,
                             CellRange{first, count, first + count, width_});
  return histogram;
}

void HistogramExchange::end() {
  for (std::optional<Piece<Sum>>& packed : packed_) {
    if (packed) runtime_.discard(*packed);
    packed.reset();
  }
}

}  // namespace convoy::gbdt
