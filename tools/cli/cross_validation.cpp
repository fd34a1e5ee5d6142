#include "cli/cross_validation.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "cli/progress.hpp"
#include "convoy/over_ranks.hpp"

namespace convoy::cli {
namespace {

/// Each run of as many rows as there are folds gives one to each, from a random fold on. So a table
/// that is sorted by its target is stratified, and a period in its rows does no harm.
std::vector<int> folds_of_rows(std::int64_t first_row, std::int32_t rows, int folds,
                               std::uint64_t seed) {
  std::mt19937_64 random(seed);
  random.discard(first_row / folds);
  std::uint64_t start = 0;
  std::vector<int> of_rows(rows);
  for (std::int64_t row = first_row; row < first_row + rows; ++row) {
    if (row == first_row || row % folds == 0) start = random() % folds;
    of_rows[row - first_row] = static_cast<int>((start + row) % folds);
  }
  return of_rows;
}

/// A row without weight has no part in the bins or the trees, so the table need not be copied.
Booster booster_for(Runtime& runtime, const Dataset& data, std::span<const int> of_rows, int fold,
                    const BoostOptions& options) {
  std::vector<float> inside(of_rows.size());
  std::vector<float> outside(of_rows.size());
  for (std::size_t row = 0; row < of_rows.size(); ++row)
    (of_rows[row] == fold ? inside : outside)[row] = data.weights.empty() ? 1 : data.weights[row];
  Examples training = data.examples();
  Examples held_out = training;
  training.weights = outside;
  held_out.weights = inside;
  return {runtime, training, options, &held_out};
}

struct Spread {
  double mean;
  double deviation;
};

Spread spread_of(std::span<const double> losses) {
  const auto count = static_cast<double>(losses.size());
  const double mean = std::accumulate(losses.begin(), losses.end(), 0.0) / count;
  double squares = 0;
  for (const double loss : losses) squares += (loss - mean) * (loss - mean);
  return {mean, std::sqrt(squares / (count - 1))};
}

}  // namespace

void cross_validate(Runtime& runtime, const Dataset& data, BoostOptions options, int folds,
                    const char* metric, Report& report) {
  if (folds > data.whole_rows)
    throw InputError(fmt::format("{} rows are too few for {} folds", data.whole_rows, folds));
  const Stopwatch clock;
  const int patience = std::exchange(options.patience, 0);
  if (patience < 0) throw InputError("--early-stopping must not be negative");
  const std::int64_t first_row =
      sum_over_earlier_ranks(runtime, std::vector<std::int64_t>{data.table.rows})[0];
  const std::vector<int> of_rows = folds_of_rows(first_row, data.table.rows, folds, options.seed);
  std::vector<Booster> boosters;
  boosters.reserve(folds);
  for (int fold = 0; fold < folds; ++fold)
    boosters.push_back(booster_for(runtime, data, of_rows, fold, options));

  const auto losses_after = [&](int rounds) {
    std::vector<double> losses;
    losses.reserve(folds);
    for (const Booster& booster : boosters) losses.push_back(booster.validation_losses()[rounds]);
    return losses;
  };
  ProgressLines progress(runtime, report);
  std::vector<double> means;
  std::vector<double> deviations;
  int best = 0;
  for (int done = 0;; ++done) {
    const Spread now = spread_of(losses_after(done));
    means.push_back(now.mean);
    deviations.push_back(now.deviation);
    if (now.mean < means[best]) best = done;
    if (done == options.rounds || (patience > 0 && done - best >= patience)) break;
    if (progress.is_due())
      report.note(fmt::format("round {} of {}: {} {:.5g}", done, options.rounds, metric, now.mean));
    for (Booster& booster : boosters) booster.add_tree();
  }
  report.line(fmt::format("train      {:.3f} s   {} folds of {} rounds", clock.seconds(), folds,
                          means.size() - 1));
  report.line(fmt::format("{:<10} {:.6g} at best, after {} rounds; the folds deviate by {:.3g}",
                          metric, means[best], best, deviations[best]));
  report.set("seconds/train", clock.seconds());
  report.set("best_rounds", std::int64_t{best});
  report.set("validation_loss", means[best]);
  report.set("fold_losses", losses_after(best));
  report.set("validation_losses", means);
  report.set("deviations", deviations);
}

}  // namespace convoy::cli
