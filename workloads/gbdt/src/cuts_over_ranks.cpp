#include "cuts_over_ranks.hpp"

#include <functional>

#include "categories.hpp"
#include "convoy/partition.hpp"

namespace convoy::gbdt {
namespace {

/// A rank works on the samples of so many bytes of runs at a time.
constexpr double max_sample_bytes = 0x1p24;

void visit_categorical(std::span<const FeatureColumn> columns, std::span<const std::int32_t> chosen,
                       const ActiveRows& active, const VisitDistribution& visit) {
  constexpr std::size_t width = max_plain_category + 1;  // The gaps take the place of the zeros.
  Runtime& runtime = active.shares.runtime();
  std::vector<std::int32_t> counts(chosen.size() * width);
  runtime.parallel("gbdt_count_categories", static_cast<int>(chosen.size()), [&](int at) {
    const OwnValues values(columns[chosen[at]], active);
    counts[at * width] = static_cast<std::int32_t>(values.missing);
    for (const float category : values.nonzeros) ++counts[at * width + static_cast<int>(category)];
  });
  counts = active.shares.sum(std::move(counts));
  for (std::size_t at = runtime.rank(); at < chosen.size(); at += runtime.ranks()) {
    std::vector<Run> runs;
    std::size_t nonzeros = 0;
    for (int category = 1; category <= max_plain_category; ++category) {
      const std::int32_t rows = counts[at * width + category];
      if (rows > 0) runs.push_back({1.0 * category, 1.0 * rows});
      nonzeros += rows;
    }
    visit(chosen[at], Distribution(std::move(runs), nonzeros, counts[at * width], active.total));
  }
}

/// The columns go in turns. In each, a rank is sent the samples of a run of them.
class NumericColumns {
 public:
  NumericColumns(std::span<const FeatureColumn> columns, std::span<const std::int32_t> chosen,
                 const ActiveRows& active, int bins)
      : runtime_(active.shares.runtime()),
        columns_(columns),
        chosen_(chosen),
        active_(active),
        bins_(bins),
        nonzeros_(chosen.size()),
        missing_(chosen.size()),
        are_rounded_(chosen.size()) {
    for_each({0, static_cast<std::int32_t>(chosen.size())}, [&](int at) {
      const OwnValues values(column(at), active);
      nonzeros_[at] = std::ssize(values.nonzeros);
      missing_[at] = static_cast<std::int64_t>(values.missing);
      are_rounded_[at] = values.is_rounded ? 1 : 0;
    });
    nonzeros_before_ = sum_over_earlier_ranks(runtime_, nonzeros_);
    nonzeros_ = active.shares.sum(std::move(nonzeros_));
    missing_ = active.shares.sum(std::move(missing_));
    are_rounded_ = active.shares.max(std::move(are_rounded_));
  }

  void visit_all(const VisitDistribution& visit) {
    const Units samples(std::ssize(chosen_), [&](std::int64_t at) {
      return Load{.bytes = sizeof(Run) * (1 + std::fmin(nonzeros_[at], Sample::max_size))};
    });
    const double even_bytes = samples.load(0, samples.size()).bytes / runtime_.ranks();
    const convoy::Partition parts(
        samples, {.grain = Grain::coarsest, .max_bytes = std::min(max_sample_bytes, even_bytes)});
    for (std::int64_t first = 0; first < parts.size(); first += runtime_.ranks()) {
      turn_.clear();
      for (int rank = 0; rank <= runtime_.ranks(); ++rank)
        turn_.push_back(
            static_cast<std::int32_t>(parts.bounds()[std::min(first + rank, parts.size())]));
      std::vector<Distribution> own = own_distributions();
      std::vector<std::vector<Crowd>> crowds = own_filled_crowds(mixed_crowds(own));
      for_each(own_run(), [&](int at) {
        const int place = at - own_run().begin;
        own[place].refine(crowds[place], bins_);
        visit(chosen_[at], own[place]);
      });
    }
  }

 private:
  const FeatureColumn& column(int at) const { return columns_[chosen_[at]]; }
  RowRange whole_turn() const { return {turn_.front(), turn_.back()}; }
  RowRange own_run() const { return {turn_[runtime_.rank()], turn_[runtime_.rank() + 1]}; }

  void for_each(RowRange some, const std::function<void(int)>& work) const {
    runtime_.parallel("gbdt_find_bins", some.end - some.begin,
                      [&](int at) { work(some.begin + at); });
  }

  /// Takes a list for each column of the turn, and returns all ranks' for each of this rank's.
  template <class T>
  std::vector<std::vector<T>> collected(std::vector<std::vector<T>> lists) const {
    ByRank<std::int64_t> lengths;
    ByRank<T> values;
    for (int rank = 0; rank < runtime_.ranks(); ++rank) {
      for (int at = turn_[rank]; at < turn_[rank + 1]; ++at) {
        const std::vector<T> list = std::move(lists[at - turn_.front()]);
        lengths.items.push_back(std::ssize(list));
        values.items.insert(values.items.end(), list.begin(), list.end());
      }
      lengths.end_list();
      values.end_list();
    }
    lengths = all_to_all(runtime_, lengths);
    values = all_to_all(runtime_, values);
    std::vector<std::vector<T>> own(own_run().end - own_run().begin);
    auto next = values.items.begin();
    for (std::size_t at = 0; at < lengths.items.size(); next += lengths.items[at++]) {
      std::vector<T>& list = own[at % own.size()];
      list.insert(list.end(), next, next + lengths.items[at]);
    }
    return own;
  }

  std::vector<Distribution> own_distributions() const {
    std::vector<std::vector<float>> samples(turn_.back() - turn_.front());
    for_each(whole_turn(), [&](int at) {
      OwnValues values(column(at), active_);
      values.keep_sample(nonzeros_before_[at], nonzeros_[at]);
      samples[at - turn_.front()].assign(values.nonzeros.begin(), values.nonzeros.end());
    });
    samples = collected(std::move(samples));
    std::vector<Distribution> own(samples.size(), Distribution({}, 0, 0, 0));
    for_each(own_run(), [&](int at) {
      const int place = at - own_run().begin;
      own[place] = Distribution(runs_of(std::move(samples[place]), nonzeros_[at]), nonzeros_[at],
                                missing_[at], active_.total);
    });
    return own;
  }

  /// For each column of the turn, the crowds that have different values.
  std::vector<std::vector<Crowd>> mixed_crowds(std::span<const Distribution> own) const {
    struct Named {
      std::int32_t column;
      float rounded;
      double range;
    };
    std::vector<Named> named;
    for (int at = own_run().begin; at < own_run().end; ++at) {
      if (are_rounded_[at] == 0) continue;
      for (const Crowd& crowd : own[at - own_run().begin].crowds(bins_))
        named.push_back({at, crowd.rounded, crowd.range});
    }
    std::vector<std::vector<Crowd>> crowds(turn_.back() - turn_.front());
    for (const Named& crowd : active_.shares.join(std::move(named)))
      crowds[crowd.column - turn_.front()].push_back({crowd.rounded, crowd.range});
    for_each(whole_turn(),
             [&](int at) { measure_crowds(crowds[at - turn_.front()], column(at), active_); });
    std::vector<double> ends;
    for (const std::vector<Crowd>& of_column : crowds) {
      for (const Crowd& crowd : of_column) ends.insert(ends.end(), {-crowd.low, crowd.high});
    }
    ends = active_.shares.max(std::move(ends));
    auto next = ends.begin();
    for (std::vector<Crowd>& of_column : crowds) {
      for (Crowd& crowd : of_column) {
        crowd.low = -*next++;
        crowd.high = *next++;
      }
      std::erase_if(of_column, std::mem_fn(&Crowd::is_of_one_value));
    }
    return crowds;
  }

  /// Those of this rank's columns, with the values of all ranks.
  std::vector<std::vector<Crowd>> own_filled_crowds(std::vector<std::vector<Crowd>> crowds) const {
    std::vector<std::vector<Run>> values(crowds.size());
    for_each(whole_turn(), [&](int at) {
      const int place = at - turn_.front();
      fill_crowds(crowds[place], column(at), active_);
      for (Crowd& crowd : crowds[place])
        std::ranges::copy(std::exchange(crowd.values, {}), std::back_inserter(values[place]));
    });
    values = collected(std::move(values));
    std::vector<std::vector<Crowd>> own(values.size());
    for (std::size_t at = 0; at < own.size(); ++at) {
      own[at] = std::move(crowds[own_run().begin - turn_.front() + at]);
      for (const Run& run : std::exchange(values[at], {}))
        std::ranges::lower_bound(own[at], rounded(run.value), {}, &Crowd::rounded)
            ->values.push_back(run);
    }
    return own;
  }

  Runtime& runtime_;
  std::span<const FeatureColumn> columns_;
  std::span<const std::int32_t> chosen_;
  const ActiveRows& active_;
  int bins_;
  // For each chosen column.
  std::vector<std::int64_t> nonzeros_;
  std::vector<std::int64_t> missing_;
  std::vector<std::int32_t> are_rounded_;
  std::vector<std::int64_t> nonzeros_before_;  // On earlier ranks.
  std::vector<std::int32_t> turn_;             // The bounds of each rank's run.
};

}  // namespace

void visit_distributions_over_ranks(std::span<const FeatureColumn> columns,
                                    const ActiveRows& active, int bins,
                                    const VisitDistribution& visit) {
  std::vector<std::int32_t> categorical;
  std::vector<std::int32_t> numeric;
  for (std::int32_t at = 0; at < std::ssize(columns); ++at)
    (columns[at].is_categorical ? categorical : numeric).push_back(at);
  if (!categorical.empty()) visit_categorical(columns, categorical, active, visit);
  if (!numeric.empty()) NumericColumns(columns, numeric, active, bins).visit_all(visit);
}

}  // namespace convoy::gbdt
