#include "cuts.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "gbdt/table_kinds.hpp"

namespace convoy::gbdt {
namespace {

/// Calls `visit(crowd's index, value)`.
template <class Visit>
void for_each_crowded(std::span<const Crowd> crowds, const FeatureColumn& column,
                      const ActiveRows& active, Visit visit) {
  if (crowds.empty()) return;
  for_each_stored(column, active.range(), [&](std::int32_t row, double value) {
    const auto crowd = std::ranges::lower_bound(crowds, rounded(value), {}, &Crowd::rounded);
    if (crowd != crowds.end() && crowd->rounded == rounded(value) && value != 0 && active.has(row))
      visit(crowd - crowds.begin(), std::clamp(value, -DBL_MAX, DBL_MAX));
  });
}

/// None if fewer than `min_others` of its rows differ from the commonest value.
std::vector<Run> parts_of(const Run& run, Crowd& crowd, double min_others) {
  double rows = 0;
  for (const Run& value : crowd.values) rows += value.rows;
  if (run.value == 0 && run.rows > rows) {
    crowd.values.push_back({0, run.rows - rows});
    rows = run.rows;
  }
  std::ranges::sort(crowd.values, {}, &Run::value);
  std::vector<Run> parts;
  for (const Run& value : crowd.values) {
    if (parts.empty() || !crowd.are_alike(parts.back().value, value.value))
      parts.push_back({value.value, 0});
    parts.back().rows += value.rows;
  }
  const double others = rows - std::ranges::max(parts, {}, &Run::rows).rows;
  return others >= min_others ? parts : std::vector<Run>();
}

template <class Real>
Real above_and_up_to(Real low, Real high) {
  const Real middle = std::midpoint(low, high);
  return middle > low ? middle : high;
}

struct ListedRuns {
  bool next(Run& run) {
    if (rest.empty()) return false;
    run = rest.front();
    rest = rest.subspan(1);
    return true;
  }

  std::span<const Run> rest;
};

}  // namespace

Threshold Threshold::between(double low, double high) {
  if (rounded(low) == rounded(high)) return {above_and_up_to(low, high), true};
  return {above_and_up_to(rounded(low), rounded(high)), false};
}

double Threshold::bound() const {
  if (is_precise) return value;
  const double tie = (value + std::nextafter(static_cast<float>(value), -FLT_MAX)) / 2;
  return rounded(tie) >= value ? tie : std::nextafter(tie, DBL_MAX);
}

OwnValues::OwnValues(const FeatureColumn& column, const ActiveRows& active) {
  nonzeros.reserve(column.rows ? column.rows->size() : active.rows.size());
  for_each_stored(column, active.range(), [&](std::int32_t row, double exact) {
    if (exact == 0 || !active.has(row)) return;
    if (std::isnan(exact)) return static_cast<void>(++missing);
    const float value = rounded(exact);
    is_rounded |= value != exact && column.precise != nullptr;
    if (value != 0) nonzeros.push_back(value);
  });
}

void OwnValues::keep_sample(std::size_t first, std::size_t all) {
  const Sample sample{static_cast<std::int64_t>(all)};
  if (sample.size() == sample.all || nonzeros.empty()) return;
  const auto begin = static_cast<std::int64_t>(first);
  std::size_t kept = 0;
  for (std::int64_t stretch = sample.stretch_of(begin);; ++stretch) {
    const std::int64_t place = sample.drawn_from(stretch) - begin;
    if (place >= std::ssize(nonzeros)) break;
    if (place >= 0) nonzeros[kept++] = nonzeros[place];
  }
  nonzeros.resize(kept);
}

std::vector<Run> runs_of(std::vector<float> sample, std::size_t all) {
  sort_values(sample.data(), std::vector<float>(sample.size()).data(), sample.size());
  const double each =
      static_cast<double>(all) / static_cast<double>(std::max<std::size_t>(sample.size(), 1));
  std::vector<Run> runs;
  runs.reserve(sample.size() + 1);
  for (const float value : sample) {
    if (runs.empty() || runs.back().value != value) runs.push_back({value, 0});
    ++runs.back().rows;
  }
  for (Run& run : runs) run.rows *= each;
  return runs;
}

bool Crowd::are_alike(double lower, double higher) const {
  if (lower == std::trunc(lower) && higher == std::trunc(higher)) return lower == higher;
  return higher - lower <= 1e-11 * std::min(range, std::abs(higher));
}

void measure_crowds(std::span<Crowd> crowds, const FeatureColumn& column,
                    const ActiveRows& active) {
  for_each_crowded(crowds, column, active, [&](std::size_t at, double value) {
    crowds[at].low = std::min(crowds[at].low, value);
    crowds[at].high = std::max(crowds[at].high, value);
  });
}

void fill_crowds(std::span<Crowd> crowds, const FeatureColumn& column, const ActiveRows& active) {
  std::vector<std::vector<double>> values(crowds.size());
  for_each_crowded(crowds, column, active,
                   [&](std::size_t at, double value) { values[at].push_back(value); });
  for (std::size_t at = 0; at < crowds.size(); ++at) {
    std::vector<Run>& runs = crowds[at].values;
    std::ranges::sort(values[at]);
    for (const double value : std::exchange(values[at], {})) {
      if (runs.empty() || runs.back().value != value) runs.push_back({value, 0});
      ++runs.back().rows;
    }
  }
}

Distribution::Distribution(const FeatureColumn& column, const ActiveRows& active, int bins) {
  OwnValues values(column, active);
  const std::size_t all = values.nonzeros.size();
  if (!column.is_categorical) values.keep_sample(0, all);
  *this = Distribution(runs_of(std::move(values.nonzeros), all), all, values.missing, active.total);
  if (!values.is_rounded) return;
  std::vector<Crowd> mixed = crowds(bins);
  measure_crowds(mixed, column, active);
  std::erase_if(mixed, std::mem_fn(&Crowd::is_of_one_value));
  fill_crowds(mixed, column, active);
  refine(mixed, bins);
}

Distribution::Distribution(std::vector<Run> of_nonzeros, std::size_t nonzeros, std::size_t gaps,
                           std::size_t rows)
    : runs(std::move(of_nonzeros)), present(rows - gaps), missing(gaps), zeros(present - nonzeros) {
  if (zeros > 0)
    runs.insert(std::ranges::lower_bound(runs, 0.0, {}, &Run::value),
                {0, static_cast<double>(zeros)});
}

/// Parting a few rows gains nothing, and XGBoost could not load the split.
double Distribution::min_crowd(int bins) const {
  const auto rows = static_cast<double>(present);
  return std::ssize(runs) < bins ? std::min(8.0, rows / 4) : std::max(8.0, 2 * rows / bins);
}

std::vector<Crowd> Distribution::crowds(int bins) const {
  const double min_rows = min_crowd(bins);
  std::vector<Crowd> found;
  for (const Run& run : runs) {
    if (run.rows > min_rows)
      found.push_back({static_cast<float>(run.value), runs.back().value - runs.front().value});
  }
  return found;
}

void Distribution::refine(std::span<Crowd> filled, int bins) {
  if (filled.empty()) return;
  const double min_rows = min_crowd(bins);
  auto crowd = filled.begin();
  for (const Run& run : std::exchange(runs, {})) {
    const bool is_crowd = crowd != filled.end() && crowd->rounded == run.value;
    const std::vector<Run> parts =
        is_crowd ? parts_of(run, *crowd++, min_rows) : std::vector<Run>();
    if (parts.empty()) runs.push_back(run);
    runs.insert(runs.end(), parts.begin(), parts.end());
  }
}

CommonestBin Distribution::cut(int bins, std::vector<Threshold>& cuts) const {
  return choose_cuts(
      ListedRuns{runs}, static_cast<double>(present), bins,
      [&](double low, double high) { cuts.push_back(Threshold::between(low, high)); });
}

}  // namespace convoy::gbdt
