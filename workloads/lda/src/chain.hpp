// The state of a sampler, and the graphs that advance it. Every call is collective.
#pragma once

#include "convoy/arrays.hpp"
#include "warm_up.hpp"
#include "word_counts.hpp"

namespace convoy::lda {

struct ChainOptions {
  std::vector<double> alpha;
  double beta;
  std::uint64_t seed;
  Sampler sampler = Sampler::automatic;
  /// The word counts, where they are not learnt.
  const ModelRows* fixed = nullptr;
  /// Otherwise, any counts of one sample to which the tokens' are added.
  const ModelRows* earlier = nullptr;

  const ModelRows* given() const { return fixed != nullptr ? fixed : earlier; }
};

/// The weights' scale leaves room for a learnt α up to this sum, or that of the first.
inline constexpr double largest_learnt_alphas = 1024;

class Chain {
 public:
  /// Starts from random topics.
  Chain(Runtime& runtime, DocumentsView documents, const ChainOptions& options);

  void submit_sweep();
  int sweeps_done() const { return sweeps_done_; }

  const CorpusTotals& corpus_totals() const { return corpus_totals_; }
  /// Each word's, in the whole corpus.
  const Offsets& word_tokens() const { return word_tokens_; }
  const WordCounts& word_counts() const { return words_; }
  const std::vector<double>& alpha() const { return alpha_; }
  void set_alpha(std::vector<double> alpha);

  /// Of this rank's tokens, by document.
  std::vector<Topic> assignments();
  void set_assignments(std::span<const Topic> topics, int sweeps_done);

  /// For each topic: over all ranks' documents, over the words, and its tokens. The words' sum
  /// leaves out an earlier model's terms; the tokens include that model's.
  std::vector<double> sum_documents(Statistic statistic);
  std::vector<double> sum_words();
  Offsets totals();

  /// Calls `visit(document, cells)` for each of this rank's, in order.
  void for_each_document(
      const std::function<void(std::int64_t, std::span<const DocumentCell>)>& visit);
  /// Adds the present topics to the mean of `samples`. The lists are this rank's documents'.
  void submit_proportions(const Ragged<float>& proportions, int samples, bool is_first);

 private:
  Piece<Topic> slice(int batch, int column) const {
    return slices_[batch * plan_.grid().columns + column];
  }
  Piece<Topic> own_slice(int batch) const { return slice(batch, plan_.grid().column); }
  /// All of a batch's.
  Piece<Topic> topics_of(int batch) const {
    return plan_.grid().columns > 1 ? joined_[batch] : slices_[batch];
  }

  void make_pieces();
  void draw_first_topics();
  void set_next_priors();
  void submit_sampling(Frequency frequency, RowRange batches);
  void share_slices(RowRange batches);
  void submit_joins();
  void submit_document_counts();
  void submit_own_sparse_counts();
  void submit_sparse_counts(TaskGroup& tasks, const TokenLayout::DocumentTask& task);
  void submit_totals();
  void submit_weights();
  void submit_step(bool samples);
  Offsets sum_by_topic(const std::function<void()>& submit);

  Runtime& runtime_;
  CorpusTotals corpus_totals_;
  Offsets word_tokens_;
  int topics_;
  std::vector<double> alpha_;
  std::uint64_t seed_;
  bool is_dense_;
  Priors priors_;
  WarmUp warm_up_;
  int sweeps_done_ = 0;
  WordPlan plan_;
  TokenLayout layout_;
  WordCounts words_;

  Collection<std::int32_t> order_;
  Collection<std::uint32_t> token_rows_;
  Collection<DocumentPlace> places_;
  Collection<Segment> segments_;
  Collection<Topic> slices_;
  Collection<Topic> joined_;  // Only where a batch has several slices.
  Collection<DocumentCell> document_rows_;
  Collection<DenseCount> dense_rows_;
  Collection<Weight> word_sums_;
  Collection<std::int64_t> totals_;
  Collection<std::int64_t> earlier_totals_;  // Zeros, but on rank 0.
  Collection<std::int64_t> sums_;
  Collection<double> alpha_piece_;
  Collection<Priors> priors_piece_;  // For the next sweep's weights.
  Collection<TopicWeights> weights_;
  Collection<float> rough_weights_;
  Collection<Clock> clock_;

  Graph sweep_;
  Graph count_;
  Graph weigh_;
};

}  // namespace convoy::lda
