// Topic models by latent Dirichlet allocation.
//
// Documents are the rows of a matrix of counts. On several ranks, each gives some consecutive
// documents, in rank order, and no rank needs the whole model unless it asks for a TopicModel. One
// seed gives one model, on any workers, devices and ranks. Wrong sizes and options are InputErrors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "convoy/io/corpus_files.hpp"
#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

using Documents = CsrMatrix<std::int32_t>;
using DocumentsView = CsrView<std::int32_t>;

struct InferenceOptions {
  int sweeps = 100;  // The second half is averaged.
  std::uint64_t seed = 0;
  /// Takes expected counts in place of draws, on the cores. A document's result then depends on
  /// neither the seed nor the other documents.
  bool uses_expectations = false;

  bool operator==(const InferenceOptions&) const = default;
};

struct TopicModel {
  std::vector<double> alpha;  // For each topic.
  double beta = 0.01;
  /// A row for each word and a column for each topic, summed over `samples` sweeps.
  CsrMatrix<std::int64_t> counts;
  int samples = 1;
  /// For each topic, or none: the mean NPMI of its ten top words' pairs in the training documents.
  std::vector<double> coherence = {};
  std::vector<std::string> vocabulary = {};
  io::TextRules rules = {};
  /// Words that were cut from the training documents, and so are left out of new ones.
  std::vector<std::int32_t> cut_words = {};
  /// What the command and Python infer with, so that they agree. None leaves each its default.
  std::optional<InferenceOptions> inference = {};

  int topics() const { return counts.cols; }
  int words() const { return counts.rows; }
  /// Without a vocabulary, # and the id.
  std::string spelling(std::int32_t word) const {
    return vocabulary.empty() ? '#' + std::to_string(word) : vocabulary.at(word);
  }
  /// Appends those that it lacks, with no counts, for training to go on. A model whose words were
  /// listed, or are only ids, stays as it is.
  void add_words(const std::vector<std::string>& wanted);

  /// Whatever happens, the path holds the old file or the new one, whole.
  void save(const std::string& path) const;
  static TopicModel load(const std::string& path);
};

/// A model of which each rank holds some words' counts, so that it may be larger than a rank. All
/// ranks make each call that takes one.
struct DistributedTopicModel {
  /// It has a row for every word, but only this rank's are not empty; those come after the earlier
  /// ranks'. All else is whole, and alike on all ranks.
  TopicModel part;

  /// The whole, on every rank.
  TopicModel gather(Runtime& runtime) const;
  /// The file is that of the whole.
  void save(Runtime& runtime, const std::string& path) const;
  static DistributedTopicModel load(Runtime& runtime, const std::string& path);
};

/// For `Topics::top_words`. It keeps the words of all topics from heading each of them.
inline constexpr double readable_relevance = 0.6;

/// A model, topic by topic.
class Topics {
 public:
  explicit Topics(const TopicModel& model);

  struct Word {
    std::int32_t id;
    double probability;
  };
  /// At most `count`, of those that the topic has any tokens of. They rank by ln probability -
  /// (1 - `relevance`)·ln `word_share`, so 1 gives the likeliest and 0 the most distinctive.
  std::vector<Word> top_words(int topic, int count, double relevance = 1) const;
  /// One for each word.
  void probabilities(int topic, std::span<double> of_words) const;
  /// Of all tokens, as is the next.
  double share(int topic) const;
  double word_share(std::int32_t word) const;

 private:
  double probability(int topic, std::int64_t count) const;

  CsrMatrix<std::int64_t> counts_;
  std::vector<std::int64_t> totals_;
  std::vector<std::int64_t> word_totals_;
  double tokens_ = 0;
  double beta_;
};

/// `Topics::top_words` for each topic.
std::vector<std::vector<Topics::Word>> top_words(Runtime& runtime,
                                                 const DistributedTopicModel& model, int count);

enum class Sampler : std::uint8_t { automatic, sparse, dense };

struct TopicOptions {
  int topics = 0;  // Up to 65,535.
  /// The first 49 are a warm-up, which mixes faster than the exact sampler.
  int sweeps = 200;
  /// For each topic. By default 0.1, or 50 / topics if that is less.
  std::optional<double> alpha = {};
  double beta = 0.01;
  bool learns_alpha = false;
  std::uint64_t seed = 0;
  /// The model is the mean of so many of the last sweeps, which predicts better than any one.
  int samples = 8;
  /// It changes the speed on cores, and never the result.
  Sampler sampler = Sampler::automatic;
};

/// Every call is collective. The runtime and the documents' arrays must outlive it.
class TopicTrainer {
 public:
  TopicTrainer(Runtime& runtime, DocumentsView documents, const TopicOptions& options);
  /// Goes on from an `earlier` model, whose counts stay and gain the documents'. The topics, alpha
  /// and beta are that model's, whatever the options say. The documents are in its numbering.
  TopicTrainer(Runtime& runtime, DocumentsView documents, const TopicOptions& options,
               const DistributedTopicModel& earlier);
  ~TopicTrainer();
  TopicTrainer(TopicTrainer&&) noexcept;
  TopicTrainer& operator=(TopicTrainer&&) noexcept;

  void sweep();
  /// The same with no wait for its end, so that other work overlaps with it. It still waits where
  /// it needs the counts: to learn alpha, and for a sample.
  void submit_sweep();
  int sweeps_done() const;
  /// Of all ranks.
  std::int64_t tokens() const;
  /// ln p(words, topics), for each token.
  double log_likelihood();
  /// The topic of each of this rank's tokens: entry by entry, each as often as its count.
  std::vector<std::uint16_t> assignments();
  /// Before the first of the samples, it is that of the latest sweep alone.
  DistributedTopicModel distributed_model();
  /// The same, whole on every rank.
  TopicModel model();

  /// It resumes on any number of ranks, with the same documents and options; only the number of
  /// sweeps may differ. It notes the `rules` by which the documents came from text.
  void save_checkpoint(const std::string& path, const io::TextRules& rules = {});
  void resume(const std::string& path);
  /// Their word breaks and phrases read a text as it was for this checkpoint. Not collective.
  static io::TextRules rules_of(const std::string& checkpoint);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All the sweeps, and the coherence.
TopicModel train_topics(Runtime& runtime, DocumentsView documents, const TopicOptions& options);
DistributedTopicModel train_distributed_topics(Runtime& runtime, DocumentsView documents,
                                               const TopicOptions& options);

/// The same from an earlier model, as a TopicTrainer does. Coherence is over these documents alone.
TopicModel continue_topics(Runtime& runtime, const TopicModel& earlier, DocumentsView documents,
                           const TopicOptions& options);
DistributedTopicModel continue_topics(Runtime& runtime, const DistributedTopicModel& earlier,
                                      DocumentsView documents, const TopicOptions& options);

/// For `TopicModel::coherence`, from at most 32,768 of the documents, evenly spaced.
std::vector<double> topic_coherence(Runtime& runtime, const TopicModel& model,
                                    DocumentsView documents);
std::vector<double> topic_coherence(Runtime& runtime, const DistributedTopicModel& model,
                                    DocumentsView documents);

/// This rank's documents' mean counts of each topic.
struct DocumentTopics {
  CsrMatrix<float> counts;
  std::vector<double> alpha;

  /// One for each topic. They add up to 1.
  void proportions(std::int32_t document, std::span<double> of_topics) const;
};

DocumentTopics infer_topics(Runtime& runtime, const TopicModel& model, DocumentsView documents,
                            const InferenceOptions& options = {});
DocumentTopics infer_topics(Runtime& runtime, const DistributedTopicModel& model,
                            DocumentsView documents, const InferenceOptions& options = {});

/// By document completion: a random half of each document's tokens, which the seed picks, is scored
/// with the expected topics of the other half, which gets the odd token. It never samples.
double perplexity(Runtime& runtime, const TopicModel& model, DocumentsView documents,
                  const InferenceOptions& options = {});
double perplexity(Runtime& runtime, const DistributedTopicModel& model, DocumentsView documents,
                  const InferenceOptions& options = {});

}  // namespace convoy
