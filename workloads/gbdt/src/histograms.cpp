#include "histograms.hpp"

#include <chrono>

namespace convoy::gbdt {

Histograms::Histograms(Runtime& runtime, const BinnedFeatures& binned, const UsedFeatures& features,
                       HistogramMethod method, Piece<Sum> placed)
    : runtime_(runtime),
      binned_(binned),
      features_(features),
      method_(method),
      placed_(placed),
      no_bins_(runtime, "no bins", 1),
      no_features_(runtime, "no features", 1) {}

/// Uncalibrated, a tile is worth clearing and flushing if each of its cells gets a few rows.
Method Histograms::method_for(float rows, const Group& group) const {
  if (method_ != HistogramMethod::automatic)
    return static_cast<Method>(static_cast<int>(method_) - 1);
  if (timings_.empty())
    return rows * group.entries_per_row > 4.F * static_cast<float>(group.cells) ? Method::shared
                                                                                : Method::global;
  const auto seconds = [&](const Timing& timing) { return timing.fixed + timing.per_row * rows; };
  return static_cast<Method>(std::ranges::min_element(timings_, {}, seconds) - timings_.begin());
}

/// Without a group, it adds up only their total.
void Histograms::submit_rows(Method method, const Gradients& gradients, Piece<std::int32_t> order,
                             NodeRows node, std::optional<int> group, Piece<Sum> sums) {
  const RowSpan rows = node.span;
  Histogramming work{.rows = rows,
                     .group = group ? binned_.groups[*group] : Group{},
                     .width = gradients.columns.width(),
                     .child = node.child};
  // Counts that are not read would only make later tasks wait.
  const Piece<Sum> placed = node.child.node != 0 ? placed_ : order;
  const Piece<std::uint32_t> bins = group ? binned_.bins[*group] : *no_bins_;
  const Piece<Feature> features = group ? features_[*group] : *no_features_;
  const int max_rows = Histogramming::max_rows(work.width);
  runtime_.submit<Clear>(sums);
  for (int block = 0; block < gradients.blocks.size(); ++block) {
    if (gradients.blocks.size() > 1) work.block = gradients.blocks.spans[block];
    const auto add = [&]<Method How>() {
      runtime_.submit<AddRows<How>>(order, placed, gradients.values[block], bins, features, sums,
                                    work);
    };
    for (int first = rows.first; first < rows.end(); first += max_rows) {
      work.rows = {first, std::min(max_rows, rows.end() - first)};
      if (method == Method::global) add.operator()<Method::global>();
      if (method == Method::shared) add.operator()<Method::shared>();
      if (method == Method::sorted) add.operator()<Method::sorted>();
    }
  }
}

Piece<Sum> Histograms::submit_by(Method method, const Gradients& gradients,
                                 Piece<std::int32_t> order, NodeRows rows, int group) {
  const Piece<Sum> histogram = runtime_.temporary<Sum>({elements(group, gradients.columns)});
  submit_rows(method, gradients, order, rows, group, histogram);
  return histogram;
}

Piece<Sum> Histograms::submit(const Gradients& gradients, Piece<std::int32_t> order, NodeRows rows,
                              int group) {
  const float expected = rows.child.share * static_cast<float>(rows.span.count);
  return submit_by(method_for(expected, binned_.groups[group]), gradients, order, rows, group);
}

Piece<Sum> Histograms::submit_total(const Gradients& gradients, Piece<std::int32_t> order,
                                    NodeRows rows) {
  const Piece<Sum> total = runtime_.temporary<Sum>({gradients.columns.width()});
  submit_rows(Method::global, gradients, order, rows, std::nullopt, total);
  return total;
}

void Histograms::calibrate(const Gradients& gradients, Piece<std::int32_t> order,
                           std::int32_t rows) {
  constexpr int few = 128;
  if (!runtime_.has_gpu() || method_ != HistogramMethod::automatic || binned_.groups.empty() ||
      rows < 16 * few)
    return;
  const int many = std::min(rows, 1 << 15);
  // A level has many nodes, so a method is timed on enough copies to fill the GPU.
  const auto copies = static_cast<int>(std::clamp<std::int64_t>(
      (1 << 24) / elements(0, gradients.columns), 1, std::min(rows / 1024, 32)));
  const auto seconds = [&](Method method, int count) {
    double fastest = INFINITY;
    for (int turn = 0; turn < 2; ++turn) {
      const auto start = std::chrono::steady_clock::now();
      std::vector<Piece<Sum>> made(copies);
      for (Piece<Sum>& histogram : made)
        histogram = submit_by(method, gradients, order, {{0, count}}, 0);
      // This waits for them all, since they read the features, and fetches none of them.
      runtime_.modify(features_[0], [](View<Feature>) {});
      fastest = std::min(
          fastest, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      for (const Piece<Sum> piece : made) runtime_.discard(piece);
    }
    return fastest;
  };
  for (const Method method : {Method::global, Method::shared, Method::sorted}) {
    const double small = seconds(method, few);
    const double per_row = std::max(seconds(method, many) - small, 0.0) / (many - few);
    timings_.push_back({small - per_row * few, per_row});
  }
}

}  // namespace convoy::gbdt
