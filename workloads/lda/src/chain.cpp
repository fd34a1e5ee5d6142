#include "chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lda/draw.hpp"

namespace convoy::lda {
namespace {

/// Whether whole numbers of 53 bits leave a topic's weights 16.
bool has_small_weights(const CorpusTotals& corpus_totals, const ChainOptions& options) {
  Offsets totals = options.given() != nullptr ? options.given()->topic_totals() : Offsets();
  if (options.fixed == nullptr) totals.push_back(corpus_totals.tokens);
  const auto in_counts = static_cast<double>(std::reduce(totals.begin(), totals.end()));
  return std::ssize(options.alpha) <= 512 && corpus_totals.longest < 1 << 24 &&
         static_cast<double>(corpus_totals.longest) * in_counts <
             0x1p37 * static_cast<double>(options.alpha.size()) * std::min(1.0, 100 * options.beta);
}

/// It depends on the problem alone, and keeps a token's total weight below 2^62. The scale is
/// part of what a stored model infers from a seed, so it must not change.
Priors priors_for(const CorpusTotals& corpus_totals, int words, const ChainOptions& options) {
  const double alphas =
      std::max(std::reduce(options.alpha.begin(), options.alpha.end()), largest_learnt_alphas);
  const auto longest = static_cast<double>(corpus_totals.longest);
  double scale = 0x1p61 / (longest + alphas);
  if (has_small_weights(corpus_totals, options)) scale = std::min(scale, 0x1p52 / (longest + 1));
  return {options.beta, options.beta * words, scale, options.fixed != nullptr ? 0 : 1};
}

/// Collective: the ranks of a row share their batches, which are cut for one sampler.
bool samples_densely(Runtime& runtime, const CorpusTotals& corpus_totals,
                     const ChainOptions& options) {
  const std::int64_t topics = std::ssize(options.alpha);
  if (options.sampler == Sampler::dense && topics > SampleDense::max_topics)
    throw InputError(
        fmt::format("the dense sampler takes up to {} topics", SampleDense::max_topics));
  if (corpus_totals.longest > SampleDense::max_document_tokens) return false;
  if (options.sampler != Sampler::automatic) return options.sampler == Sampler::dense;
  // Its rows may take up to about as much memory as the tokens do.
  const std::int64_t mean_length =
      corpus_totals.tokens / std::max<std::int64_t>(corpus_totals.documents, 1);
  return reduce_over_ranks(runtime, runtime.has_gpu() ? 1 : 0) == 0 &&
         topics <= std::min<std::int64_t>(64 + 12 * mean_length, SampleDense::max_topics);
}

/// Collective. Ranks that drew with different options would go unnoticed, and make no model at all.
Runtime& with_one_set_of_options(Runtime& runtime, const ChainOptions& options) {
  std::vector<double> values = options.alpha;
  values.insert(values.end(), {options.beta, static_cast<double>(options.sampler)});
  const bool differs = from_rank(runtime, 0, values) != values;
  if (reduce_over_ranks(runtime, differs ? 1 : 0) > 0 ||
      !is_same_on_all_ranks(runtime, static_cast<std::int64_t>(options.seed)))
    throw InputError("the ranks differ in their seed, topics, alpha, beta or sampler");
  return runtime;
}

template <class T>
void fill(Runtime& runtime, Piece<T> piece, const std::vector<T>& values) {
  runtime.modify(piece, [&](View<T> all) { std::ranges::copy(values, all.begin()); });
}

}  // namespace

Chain::Chain(Runtime& runtime, DocumentsView documents, const ChainOptions& options)
    : runtime_(with_one_set_of_options(runtime, options)),
      corpus_totals_(runtime, documents),
      word_tokens_(tokens_of_each_word(runtime, documents)),
      topics_(static_cast<int>(options.alpha.size())),
      alpha_(options.alpha),
      seed_(options.seed),
      is_dense_(samples_densely(runtime, corpus_totals_, options)),
      priors_(priors_for(corpus_totals_, documents.cols, options)),
      warm_up_(options.given() != nullptr ? WarmUp()
                                          : WarmUp(corpus_totals_.tokens, documents.cols, topics_)),
      plan_(runtime, word_tokens_, topics_, options.fixed),
      layout_(runtime, documents, corpus_totals_, plan_, topics_, is_dense_),
      words_(runtime, plan_, layout_, word_tokens_, topics_, options.given()) {
  layout_.column_tokens = {};
  runtime.together([&] { make_pieces(); });
  count_ = runtime.record([&] { submit_step(false); });
  sweep_ = runtime.record([&] { submit_step(true); });
  weigh_ = runtime.record([&] { submit_weights(); });
  runtime.locally([&] {
    draw_first_topics();
    set_next_priors();
    fill(runtime, alpha_piece_[0], alpha_);
    if (options.fixed != nullptr) fill(runtime, totals_[0], options.fixed->topic_totals());
    if (options.earlier != nullptr && runtime.rank() == 0)
      fill(runtime, earlier_totals_[0], options.earlier->topic_totals());
  });
  runtime.run(count_);
  if (options.fixed != nullptr) runtime.run(weigh_);
}

void Chain::make_pieces() {
  const auto wrap = [&]<class T>(const char* name, const ByRank<T>& lists) {
    return own_pieces<T>(runtime_, name, lists.items, lists.bounds);
  };
  order_ = wrap("token order", layout_.order);
  token_rows_ = wrap("token documents", layout_.rows);
  places_ = wrap("document places", layout_.places);
  segments_ = wrap("segments", layout_.segments);
  slices_ = own_pieces<Topic>(runtime_, "topics", layout_.slice_bounds);
  if (plan_.grid().columns > 1)
    joined_ = own_pieces<Topic>(runtime_, "joined topics", layout_.order.bounds);
  document_rows_ = own_pieces<DocumentCell>(runtime_, "document counts", layout_.cell_bounds);
  Offsets dense_bounds = layout_.first_documents;
  for (std::int64_t& bound : dense_bounds) bound *= is_dense_ ? DenseOrder(topics_).size() : 0;
  dense_rows_ = own_pieces<DenseCount>(runtime_, "dense document counts", dense_bounds);
  word_sums_ = own_pieces<Weight>(runtime_, "word sums", words_.bounds());
  totals_ = own_pieces<std::int64_t>(runtime_, "topic totals", Offsets{0, topics_});
  if (words_.adds_to_model())
    earlier_totals_ = own_pieces<std::int64_t>(runtime_, "earlier totals", Offsets{0, topics_});
  sums_ = own_pieces<std::int64_t>(runtime_, "topic sums", Offsets{0, topics_});
  alpha_piece_ = own_pieces<double>(runtime_, "alpha", Offsets{0, topics_});
  priors_piece_ = own_pieces<Priors>(runtime_, "priors", Offsets{0, 1});
  weights_ = own_pieces<TopicWeights>(runtime_, "topic weights", Offsets{0, topics_ + 1});
  rough_weights_ = own_pieces<float>(runtime_, "rough topic weights", Offsets{0, 2L * topics_});
  clock_ = own_pieces<Clock>(runtime_, "clock", Offsets{0, 1});
}

void Chain::draw_first_topics() {
  std::size_t task = 0;
  for (int batch = 0; batch < layout_.batches(); ++batch) {
    runtime_.modify(own_slice(batch), [&](View<Topic> topics) {
      for (; task < layout_.sample_tasks.size() && layout_.sample_tasks[task].batch == batch;
           ++task) {
        for (const Segment& segment : layout_.segments[static_cast<int>(task)]) {
          philox4x32_ctr_t random{};
          for (int at = 0; at < segment.tokens; ++at) {
            const std::int64_t occurrence = segment.occurrence + at;
            if (at == 0 || occurrence % 4 == 0)
              random = random_words({seed_, 0}, segment.word_id, occurrence / 4);
            topics[segment.first_token + at] =
                static_cast<Topic>(share_of(topics_, random.v[occurrence % 4]));
          }
        }
      }
    });
  }
}

void Chain::set_next_priors() {
  fill(runtime_, priors_piece_[0], {warm_up_.priors_of(sweeps_done_ + 1, priors_)});
}

void Chain::submit_sampling(Frequency frequency, RowRange batches) {
  const auto submit = [&]<class Kind>(const auto& rows, const auto&... weights) {
    submit_group(runtime_, [&](TaskGroup& tasks) {
      for (std::size_t at = 0; at < layout_.sample_tasks.size(); ++at) {
        const auto [batch, group, long_segments, tokens] = layout_.sample_tasks[at];
        if (plan_.frequency_of(group) != frequency || batch < batches.begin || batch >= batches.end)
          continue;
        tasks.submit<Kind>(
            segments_[at], token_rows_[batch], rows[batch], words_[group], word_sums_[group],
            weights[0]..., clock_[0], own_slice(batch),
            Sampling{priors_.own_count, long_segments, tokens, layout_.topics_per_document});
      }
    });
  };
  if (is_dense_) {
    submit.operator()<SampleDense>(dense_rows_, weights_);
  } else if (topics_ <= Sample::topics_in_table) {
    submit.operator()<Sample>(document_rows_, weights_, rough_weights_);
  } else {
    submit.operator()<SampleManyTopics>(document_rows_, weights_, rough_weights_);
  }
}

/// Collective. Every rank of a row gets the others' slices.
void Chain::share_slices(RowRange batches) {
  const Grid& grid = plan_.grid();
  if (grid.columns == 1) return;
  std::vector<Piece<Topic>> slices;
  for (int column = 0; column < grid.columns; ++column) {
    for (int batch = batches.begin; batch < batches.end; ++batch)
      slices.push_back(slice(batch, column));
  }
  allgather(runtime_, slices, grid.ranks_of_row());
}

void Chain::submit_joins() {
  std::vector<Piece<Topic>> slices(plan_.grid().columns);
  for (int batch = 0; batch < static_cast<int>(joined_.size()); ++batch) {
    for (int column = 0; column < std::ssize(slices); ++column)
      slices[column] = slice(batch, column);
    runtime_.submit<JoinTopics>(slices, joined_[batch]);
  }
}

void Chain::submit_sparse_counts(TaskGroup& tasks, const TokenLayout::DocumentTask& task) {
  const auto& [batch, range] = task;
  tasks.submit<CountDocuments>(places_[batch], order_[batch], topics_of(batch),
                               document_rows_[batch],
                               range.tokens > static_cast<int>(fullest_cell) ? topics_ : 0, range);
}

void Chain::submit_document_counts() {
  submit_group(runtime_, [&](TaskGroup& tasks) {
    for (const TokenLayout::DocumentTask& task : layout_.document_tasks) {
      if (is_dense_) {
        tasks.submit<CountDocumentsDensely>(places_[task.batch], order_[task.batch],
                                            topics_of(task.batch), dense_rows_[task.batch],
                                            task.range);
      } else {
        submit_sparse_counts(tasks, task);
      }
    }
  });
}

/// The dense sampler has them only on request.
void Chain::submit_own_sparse_counts() {
  if (!is_dense_) return;
  submit_group(runtime_, [&](TaskGroup& tasks) {
    for (const TokenLayout::DocumentTask& task : layout_.document_tasks) {
      if (layout_.is_own(task.batch)) submit_sparse_counts(tasks, task);
    }
  });
}

/// Collective, as are the next two.
void Chain::submit_totals() {
  runtime_.locally([&] {
    if (words_.adds_to_model()) {
      runtime_.copy(earlier_totals_[0], totals_[0]);
    } else {
      runtime_.submit<ClearTotals>(totals_[0]);
    }
    for (int group = 0; group < plan_.groups(); ++group) {
      if (words_.speaks_for(group))
        runtime_.submit<SumTopics>(words_.counted(group), totals_[0], plan_.words_in(group));
    }
  });
  if (runtime_.ranks() > 1) allreduce(runtime_, std::vector{totals_[0]});
}

void Chain::submit_weights() {
  runtime_.locally([&] {
    runtime_.submit<WeighTopics>(totals_[0], alpha_piece_[0], weights_[0], rough_weights_[0],
                                 priors_piece_[0]);
    for (int group = 0; group < plan_.groups(); ++group)
      runtime_.submit<WeighWords>(words_[group], weights_[0], word_sums_[group],
                                  plan_.words_in(group));
  });
}

/// The counts and weights that follow from the slices' topics, after redrawing those if it
/// `samples`. Sampling goes in stages, and each stage's slices travel while the next is sampled.
/// The rare words' topics set out before the last frequent words are sampled.
void Chain::submit_step(bool samples) {
  std::vector<Piece<Topic>> own(layout_.batches());
  for (int batch = 0; batch < layout_.batches(); ++batch) own[batch] = own_slice(batch);
  const int stages = plan_.grid().columns;
  for (int stage = 0; stage < stages; ++stage) {
    const RowRange batches = even_share(layout_.batches(), stage, stages);
    for (const Frequency frequency : {Frequency::rare, Frequency::frequent}) {
      if (samples) runtime_.locally([&] { submit_sampling(frequency, batches); });
      if (stage == stages - 1) words_.share(frequency, own);
    }
    share_slices(batches);
  }
  words_.submit_counting(Frequency::rare, own);
  runtime_.locally([&] {
    submit_joins();
    submit_document_counts();
  });
  if (plan_.is_fixed()) return;
  words_.submit_counting(Frequency::frequent, own);
  submit_totals();
  submit_weights();
}

void Chain::submit_sweep() {
  const Clock now{seed_, static_cast<std::uint32_t>(++sweeps_done_)};
  runtime_.locally([&] {
    runtime_.modify(clock_[0], [&](View<Clock> clock) { clock[0] = now; });
    if (warm_up_.priors_of(sweeps_done_ + 1, priors_) != warm_up_.priors_of(sweeps_done_, priors_))
      set_next_priors();
  });
  runtime_.run(sweep_);
}

void Chain::set_alpha(std::vector<double> alpha) {
  alpha_ = std::move(alpha);
  runtime_.locally([&] { fill(runtime_, alpha_piece_[0], alpha_); });
  runtime_.run(weigh_);
}

std::vector<Topic> Chain::assignments() {
  std::vector<Topic> listed;
  runtime_.locally([&] {
    listed.reserve(corpus_totals_.own_tokens);
    for (int batch = layout_.first_own_batch; batch < layout_.end_own_batch; ++batch) {
      runtime_.inspect(topics_of(batch), [&](View<const Topic> topics) {
        for (const std::int32_t token : layout_.order[batch]) listed.push_back(topics[token]);
      });
    }
  });
  return listed;
}

void Chain::set_assignments(std::span<const Topic> listed, int sweeps_done) {
  sweeps_done_ = sweeps_done;
  const Grid& grid = plan_.grid();
  const std::int64_t first = layout_.order.bounds[layout_.first_own_batch];
  std::vector<Topic> placed(listed.size());
  auto given = listed.begin();
  for (int batch = layout_.first_own_batch; batch < layout_.end_own_batch; ++batch) {
    for (const std::int32_t token : layout_.order[batch])
      placed[layout_.order.bounds[batch] - first + token] = *given++;
  }
  const auto append_slices = [&](int column, std::vector<Topic>& items) {
    for (int batch = layout_.first_own_batch; batch < layout_.end_own_batch; ++batch) {
      const std::int64_t* ends = &layout_.slice_bounds[batch * grid.columns + column];
      items.insert(items.end(), placed.begin() + (ends[0] - first),
                   placed.begin() + (ends[1] - first));
    }
  };
  placed = exchange_within<Topic>(runtime_, grid.ranks_of_row(), append_slices).items;
  runtime_.locally([&] {
    set_next_priors();
    for (int batch = 0; batch < layout_.batches(); ++batch) {
      runtime_.modify(own_slice(batch), [&](View<Topic> topics) {
        std::copy_n(placed.begin() + layout_.rows.bounds[batch], topics.size(), topics.begin());
      });
    }
  });
  runtime_.run(count_);
}

/// This rank's sums, in the statistics' unit.
Offsets Chain::sum_by_topic(const std::function<void()>& submit) {
  Offsets sums;
  runtime_.locally([&] {
    runtime_.submit<ClearTotals>(sums_[0]);
    submit();
    runtime_.inspect(sums_[0],
                     [&](View<const std::int64_t> all) { sums.assign(all.begin(), all.end()); });
  });
  return sums;
}

namespace {

std::vector<double> from_fixed_point(const Offsets& sums) {
  std::vector<double> values(sums.size());
  std::ranges::transform(sums, values.begin(), [](std::int64_t sum) {
    return static_cast<double>(sum) * statistic_unit;
  });
  return values;
}

}  // namespace

std::vector<double> Chain::sum_documents(Statistic statistic) {
  const Offsets own = sum_by_topic([&] {
    submit_own_sparse_counts();
    for (const auto& [batch, range] : layout_.document_tasks) {
      if (!layout_.is_own(batch)) continue;
      runtime_.submit<SumDocuments>(places_[batch], document_rows_[batch], alpha_piece_[0],
                                    sums_[0], range, statistic);
    }
  });
  return from_fixed_point(reduce_over_ranks(runtime_, own));
}

std::vector<double> Chain::sum_words() {
  const auto sum_of = [&](Piece<WordCell> (WordCounts::*rows_of)(int) const) {
    return sum_by_topic([&] {
      for (int group = 0; group < plan_.groups(); ++group) {
        if (words_.speaks_for(group))
          runtime_.submit<SumWords>((words_.*rows_of)(group), sums_[0], plan_.words_in(group),
                                    priors_.beta);
      }
    });
  };
  Offsets own = sum_of(&WordCounts::operator[]);
  if (words_.adds_to_model())
    std::ranges::transform(own, sum_of(&WordCounts::given), own.begin(), std::minus());
  return from_fixed_point(reduce_over_ranks(runtime_, own));
}

Offsets Chain::totals() {
  return sum_by_topic([&] { runtime_.copy(totals_[0], sums_[0]); });
}

void Chain::submit_proportions(const Ragged<float>& proportions, int samples, bool is_first) {
  const Spread& spread = proportions.spread();
  const double all_alphas = std::reduce(alpha_.begin(), alpha_.end());
  const auto submit_tasks = [&](TaskGroup& tasks) {
    for (auto [batch, range] : layout_.document_tasks) {
      if (!layout_.is_own(batch)) continue;
      // A task's documents may lie in several segments.
      for (const int end = range.first + range.count; range.first < end;
           range.first += range.count) {
        const std::int64_t document = layout_.first_own_document(batch) + range.first;
        const auto segment = static_cast<int>(document >> spread.shift());
        const auto list =
            static_cast<int>(spread.first() + document - spread.segment_first(segment));
        range.count = std::min(end - range.first, spread.segment_size(segment) - list);
        tasks.submit<AddProportions>(places_[batch], document_rows_[batch], alpha_piece_[0],
                                     proportions.items(segment),
                                     Averaging{range, list, samples, is_first, all_alphas});
      }
    }
  };
  runtime_.locally([&] {
    submit_own_sparse_counts();
    submit_group(runtime_, submit_tasks);
  });
}

void Chain::for_each_document(
    const std::function<void(std::int64_t, std::span<const DocumentCell>)>& visit) {
  runtime_.locally([&] {
    submit_own_sparse_counts();
    for (int batch = layout_.first_own_batch; batch < layout_.end_own_batch; ++batch) {
      runtime_.inspect(document_rows_[batch], [&](View<const DocumentCell> rows) {
        const std::span<const DocumentPlace> places = layout_.places[batch];
        std::int64_t document = layout_.first_own_document(batch);
        for (const DocumentPlace& place : places.first(places.size() - 1)) {
          const DocumentCell* row = rows.data() + place.row;
          visit(document++, {row + 1, row[0]});
        }
      });
    }
  });
}

}  // namespace convoy::lda
