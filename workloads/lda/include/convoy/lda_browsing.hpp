// Choosing the number of topics, and seeing what a model's topics are about.
#pragma once

#include <functional>

#include "convoy/lda.hpp"

namespace convoy {

struct TopicScore {
  int topics;
  double perplexity;
  double coherence;  // The topics' mean.
};

struct TopicSearch {
  std::vector<int> topic_counts;
  /// This rank's documents for the perplexity. Without them, every tenth is kept out of training.
  std::optional<DocumentsView> heldout = {};
  /// Called as each model is scored.
  std::function<void(const TopicScore&)> on_score = {};
};

/// Collective. Trains a model for each count, in place of `options.topics`. Words that no training
/// document has are not scored.
std::vector<TopicScore> search_topics(Runtime& runtime, DocumentsView documents,
                                      const TopicOptions& options, const TopicSearch& search);

struct TopicShare {
  std::int32_t topic;
  float share;
};

struct BestDocument {
  std::int64_t index;  // From 0, among all ranks' documents.
  double share;        // Its proportion of the topic.
  std::vector<TopicShare> main_topics;
  std::string name;
  std::string excerpt;
};
using BestDocuments = std::vector<std::vector<BestDocument>>;

/// Collective. For each topic, up to `count` documents, the best first. They rank by the topic's
/// tokens over their length plus 20, so that a few words do not beat a page. `names` and `excerpts`
/// are empty, or have an entry for each of this rank's documents.
BestDocuments best_documents(Runtime& runtime, const DocumentTopics& inferred, int count,
                             std::span<const std::string> names = {},
                             std::span<const std::string> excerpts = {});

/// One HTML file, which needs no network. `documents` may be empty.
std::string topic_page(const TopicModel& model, const BestDocuments& documents,
                       const std::string& title);

}  // namespace convoy
