#include "prediction.hpp"

#include <fmt/core.h>

#include "available_memory.hpp"
#include "convoy/gbdt_arrays.hpp"
#include "core_forest.hpp"
#include "dense_table.hpp"
#include "explainer.hpp"
#include "rank_pieces.hpp"
#include "row_parts.hpp"
#include "targets.hpp"

namespace convoy {
namespace gbdt {
namespace {

template <class E>
Collection<E> as_one_piece(Runtime& runtime, const char* name, const std::vector<E>& elements) {
  return own_pieces<E>(runtime, name, elements, Offsets{0, std::ssize(elements)});
}

/// Where only errors count, the base is added last, in double precision.
std::vector<float> first_scores(const BoostedModel& model) {
  if (is_of_errors(loss_of(model.objective))) return std::vector<float>(model.outputs());
  return {model.base.begin(), model.base.end()};
}

Load load_of_row(const Forest& forest) {
  const double bytes = sizeof(float) * static_cast<double>(forest.width() + forest.outputs);
  return {{Predict::flops_per_row(static_cast<int>(forest.trees.size()), forest.outputs), 0},
          bytes,
          bytes};
}

struct ForestPieces {
  ForestPieces(Runtime& runtime, const Forest& forest)
      : trees(as_one_piece(runtime, "trees", forest.trees)),
        nodes(as_one_piece(runtime, "nodes", forest.nodes)),
        sets(as_one_piece(runtime, "categories", forest.sets)),
        leaves(as_one_piece(runtime, "leaves", forest.leaves)) {}

  void submit(Runtime& runtime, Piece<float> features, Piece<float> scores, int outputs) const {
    runtime.submit<Predict>(trees[0], nodes[0], sets[0], leaves[0], features, scores, outputs);
  }

  Collection<ForestTree> trees;
  Collection<ForestNode> nodes;
  Collection<std::uint32_t> sets;
  Collection<float> leaves;
};

/// What `Forest::lay_out` does, as tables for PrepareRows.
struct ForestColumns {
  explicit ForestColumns(const Forest& forest) : columns(forest.places.size()) {
    for (const auto& [used, place] : forest.places) {
      const auto first = static_cast<std::int32_t>(thresholds.size());
      if (used.is_precise)
        std::ranges::copy(forest.precise_thresholds.at(used.feature),
                          std::back_inserter(thresholds));
      columns[place] = {used.feature, first, static_cast<std::int32_t>(thresholds.size()) - first,
                        forest.are_categorical[used.feature]};
    }
  }

  std::vector<ForestColumn> columns;
  std::vector<double> thresholds;
};

/// Of rows in main memory.
void add_trees_by_tasks(Runtime& runtime, const Forest& forest, const Features& features,
                        std::span<float> scores) {
  const ForestPieces pieces(runtime, forest);
  // Rows are laid out 64 MiB at a time, so that a sparse table never stands whole as a dense one.
  const std::int64_t width = forest.width();
  const std::int64_t outputs = forest.outputs;
  const double row_bytes = sizeof(float) * static_cast<double>(width);
  const Partition steps(Units(features.rows, {.bytes = row_bytes}),
                        {.grain = Grain::coarsest, .max_bytes = 0x1p26});
  std::vector<float> values;
  for (std::int64_t step = 0; step < steps.size(); ++step) {
    const auto begin = static_cast<std::int32_t>(steps[step].begin);
    const auto count = static_cast<std::int32_t>(steps[step].size());
    values.assign(count * width, 0);
    const auto copies = Partition::for_host(
        &runtime, Units(count, {.cost = {0, 10 * row_bytes}, .cached_bytes = row_bytes}),
        {.overhead = {0, 50 * row_bytes}});
    parallel(&runtime, "gbdt_lay_out_rows", copies, [&](Part part) {
      const RowRange range{static_cast<std::int32_t>(begin + part.begin),
                           static_cast<std::int32_t>(begin + part.end)};
      forest.lay_out(features, range, &values[part.begin * width]);
    });
    const RowParts parts(runtime, {0, count}, load_of_row(forest));
    const auto rows = own_pieces<float>(runtime, "features", values, parts.bounds(width));
    const auto sums = own_pieces<float>(
        runtime, "scores", scores.subspan(begin * outputs, count * outputs), parts.bounds(outputs));
    for (std::int64_t at = 0; at < parts.size(); ++at)
      pieces.submit(runtime, rows[at], sums[at], forest.outputs);
    runtime.inspect(sums, [](std::size_t, View<const float>) {});
  }
}

/// Of rows that lie on a GPU.
void add_trees_in_place(Runtime& runtime, const Forest& forest, const Features& features,
                        std::span<float> scores) {
  const ForestPieces pieces(runtime, forest);
  const ForestColumns used(forest);
  const auto columns = as_one_piece(runtime, "columns", used.columns);
  const auto thresholds = as_one_piece(runtime, "thresholds", used.thresholds);
  const DenseTable table(runtime, features);
  ByRank<std::int32_t> places;  // By slice.
  auto next = forest.places.begin();
  for (const DenseTable::Slice& slice : table.slices) {
    const std::int32_t end = slice.shape.first_column + slice.shape.columns;
    for (; next != forest.places.end() && next->first.feature < end; ++next)
      places.items.push_back(next->second);
    places.end_list();
  }
  const auto places_pieces =
      own_pieces<std::int32_t>(runtime, "places", places.items, places.bounds);
  const RowParts parts(runtime, {0, features.rows}, load_of_row(forest), Grain::coarsest);
  const auto sums = own_pieces<float>(runtime, "scores", scores, parts.bounds(forest.outputs));
  for (std::int64_t at = 0; at < parts.size(); ++at) {
    const auto rows =
        own_pieces<float>(runtime, "features", Offsets{0, parts[at].count * forest.width()});
    for (int slice = 0; slice < std::ssize(table.slices); ++slice) {
      if (!places[slice].empty())
        runtime.submit<LayOutRows>(table.slices[slice].chunks, columns[0], thresholds[0],
                                   places_pieces[slice], rows[0], table.slices[slice].shape,
                                   parts[at]);
    }
    pieces.submit(runtime, rows[0], sums[at], forest.outputs);
  }
  runtime.inspect(sums, [](std::size_t, View<const float>) {});
}

void require_main_memory(const Runtime& runtime, const Features& features) {
  if (lies_on_gpu(runtime, features))
    throw InputError("a CompiledForest takes features in main memory");
}

}  // namespace

std::vector<float> raw_scores(Runtime& runtime, const BoostedModel& model,
                              const Features& features) {
  std::vector<float> scores(1UL * features.rows * model.outputs());
  const std::vector<float> first = first_scores(model);
  for (std::size_t at = 0; at < scores.size(); at += first.size())
    std::ranges::copy(first, &scores[at]);
  if (model.trees.empty()) return scores;
  const Forest forest(model);
  runtime.locally([&] {
    forest.check_columns(features);
    if (lies_on_gpu(runtime, features))
      return add_trees_in_place(runtime, forest, features, scores);
    if (runtime.has_gpu()) return add_trees_by_tasks(runtime, forest, features, scores);
    CoreForest(forest).add_trees(&runtime, features, scores);
  });
  return scores;
}

std::vector<double> finished_scores(Runtime* runtime, Objective objective,
                                    std::span<const double> base, std::span<const float> scores) {
  std::vector<double> results(scores.size());
  const auto outputs = static_cast<int>(base.size());
  const Units rows(std::ssize(scores) / outputs,
                   {.cost = {0, FinishScores::bytes_per_score * outputs}});
  parallel(runtime, "gbdt_finish_scores", rows, [&](Part part) {
    for (auto at = part.begin * outputs; at < part.end * outputs; at += outputs)
      FinishScores::finish_row(&scores[at], {base.data(), outputs}, loss_of(objective),
                               &results[at]);
  });
  return results;
}

void check_shape(const Features& features, std::size_t width, double bytes_per_row) {
  if (features.rows < 0 || features.columns.size() != width)
    throw InputError(fmt::format("there are {} rows of {} features, and the model has {} features",
                                 features.rows, features.columns.size(), width));
  if (const double bytes = bytes_per_row * features.rows; bytes >= surely_available)
    require_available(bytes);
}

}  // namespace gbdt

std::vector<double> predict(Runtime& runtime, const BoostedModel& model, const Features& features) {
  const Phase phase = runtime.phase("predict");
  runtime.together([&] {
    gbdt::check_model(model, "the model");
    gbdt::check_shape(features, model.features.size(),
                      1.0 * (sizeof(float) + sizeof(double)) * model.outputs());
  });
  return gbdt::finished_scores(&runtime, model.objective, model.base,
                               gbdt::raw_scores(runtime, model, features));
}

struct CompiledForest::State {
  explicit State(const BoostedModel& model)
      : objective(model.objective),
        base(model.base),
        first(gbdt::first_scores(model)),
        forest(model),
        on_cores(forest),
        explainer(model, forest) {}

  Objective objective;
  std::vector<double> base;
  std::vector<float> first;
  gbdt::Forest forest;
  gbdt::CoreForest on_cores;
  gbdt::Explainer explainer;
};

CompiledForest::CompiledForest(const BoostedModel& model) {
  gbdt::check_model(model, "the model");
  state_ = std::make_shared<State>(model);
}

std::vector<double> CompiledForest::predict(const Features& features, Runtime* runtime) const {
  const gbdt::Forest& forest = state_->forest;
  gbdt::check_shape(features, forest.are_categorical.size(),
                    1.0 * (sizeof(float) + sizeof(double)) * forest.outputs);
  forest.check_columns(features);
  if (runtime != nullptr) gbdt::require_main_memory(*runtime, features);
  std::vector<float> scores(1UL * features.rows * forest.outputs);
  for (std::size_t at = 0; at < scores.size(); at += forest.outputs)
    std::ranges::copy(state_->first, &scores[at]);
  state_->on_cores.add_trees(runtime, features, scores);
  return gbdt::finished_scores(runtime, state_->objective, state_->base, scores);
}

std::vector<double> CompiledForest::explain(const Features& features, Runtime* runtime) const {
  const gbdt::Forest& forest = state_->forest;
  const std::size_t width = forest.are_categorical.size();
  gbdt::check_shape(features, width,
                    sizeof(double) * static_cast<double>(width + 1) * forest.outputs);
  forest.check_columns(features);
  if (runtime != nullptr) gbdt::require_main_memory(*runtime, features);
  return state_->explainer.explain(runtime, features);
}

struct Predictor::State {
  State(Runtime& its_runtime, const BoostedModel& model)
      : runtime(its_runtime),
        loss(gbdt::loss_of(model.objective)),
        features(std::ssize(model.features)),
        forest(model),
        used(forest),
        first(gbdt::first_scores(model)),
        base(model.base),
        pieces(runtime, forest),
        columns(gbdt::as_one_piece(runtime, "columns", used.columns)),
        thresholds(gbdt::as_one_piece(runtime, "thresholds", used.thresholds)),
        first_piece(gbdt::as_one_piece(runtime, "first scores", first)),
        base_piece(gbdt::as_one_piece(runtime, "base scores", base)) {}

  void submit(const Ragged<float>& rows, const Ragged<double>& results, int segment) const {
    const std::int64_t count = rows.spread().segment_size(segment);
    if (const auto values = runtime.shape(rows.items(segment)).rows; values != count * features)
      throw InputError(fmt::format("{} rows have {} values in all, and the model has {} features",
                                   count, values, features));
    const auto laid_out = runtime.temporary<float>({count * std::ssize(used.columns)});
    const auto scores = runtime.temporary<float>({count * std::ssize(base)});
    runtime.submit<gbdt::PrepareRows>(rows.starts(segment), rows.items(segment), columns[0],
                                      thresholds[0], first_piece[0], laid_out, scores);
    pieces.submit(runtime, laid_out, scores, static_cast<int>(base.size()));
    runtime.submit<gbdt::FinishScores>(scores, base_piece[0], results.items(segment), loss);
    runtime.discard(laid_out);
    runtime.discard(scores);
  }

  Runtime& runtime;
  gbdt::Loss loss;
  std::int64_t features;
  gbdt::Forest forest;
  gbdt::ForestColumns used;
  std::vector<float> first;
  std::vector<double> base;
  // These wrap the vectors above.
  gbdt::ForestPieces pieces;
  Collection<gbdt::ForestColumn> columns;
  Collection<double> thresholds;
  Collection<float> first_piece;
  Collection<double> base_piece;
};

Predictor::Predictor(Runtime& runtime, const BoostedModel& model) {
  runtime.together([&] { gbdt::check_model(model, "the model"); });
  state_ = std::make_unique<State>(runtime, model);
}

Predictor::~Predictor() = default;
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;

Ragged<double> Predictor::predict(const Ragged<float>& rows) const {
  const std::vector<int> lengths(rows.spread().count(), static_cast<int>(state_->base.size()));
  Ragged<double> results(state_->runtime, "predictions", rows.size(), lengths);
  state_->runtime.locally([&] {
    for (int segment = 0; segment < rows.spread().segments(); ++segment)
      state_->submit(rows, results, segment);
  });
  return results;
}

}  // namespace convoy
