// Models of several sizes, scored alike.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "convoy/lda_browsing.hpp"
#include "corpus_totals.hpp"
#include "model_file.hpp"

namespace convoy {
namespace {

using namespace lda;

/// Collective. Every tenth of all ranks' documents, or the others.
Documents part_of(Runtime& runtime, DocumentsView documents, bool wants_tenths) {
  const std::int64_t first = offsets_over_ranks(runtime, documents.rows)[runtime.rank()];
  Documents part{0, documents.cols, {0}, {}, {}};
  runtime.together([&] {
    check_counts(documents);
    for (std::int32_t row = 0; row < documents.rows; ++row) {
      if (((first + row) % 10 == 9) != wants_tenths) continue;
      for (auto at = documents.row_starts[row]; at < documents.row_starts[row + 1]; ++at) {
        part.columns.push_back(documents.columns[at]);
        part.values.push_back(documents.values[at]);
      }
      part.row_starts.push_back(std::ssize(part.columns));
      ++part.rows;
    }
  });
  return part;
}

/// Collective. Refuses now what would fail after the first training.
void drop_unseen_words(Runtime& runtime, DocumentsView training, Documents& heldout) {
  runtime.together([&] {
    check_counts(training);
    check_counts(heldout);
    if (heldout.cols != training.cols)
      throw InputError(fmt::format("the held-out documents have {} words, and the others {}",
                                   heldout.cols, training.cols));
  });
  const Offsets tokens = tokens_of_each_word(runtime, training);
  std::vector<std::int32_t> unseen;
  for (std::int32_t word = 0; word < training.cols; ++word) {
    if (tokens[word] == 0) unseen.push_back(word);
  }
  io::drop_words(heldout, unseen);
  if (CorpusTotals(runtime, heldout).longest < 2)
    throw InputError(
        "perplexity needs a held-out document with two tokens of the training documents' words; "
        "unless some are given, every tenth is held out");
}

}  // namespace

std::vector<TopicScore> search_topics(Runtime& runtime, DocumentsView documents,
                                      const TopicOptions& options, const TopicSearch& search) {
  runtime.together([&] {
    const auto is_wrong = [](int topics) { return topics < 1 || topics > max_topics; };
    if (search.topic_counts.empty() || std::ranges::any_of(search.topic_counts, is_wrong))
      throw InputError(
          fmt::format("a search needs some numbers of topics, each from 1 to {}", max_topics));
  });
  Documents heldout = search.heldout ? search.heldout->copy() : part_of(runtime, documents, true);
  const Documents rest = search.heldout ? Documents() : part_of(runtime, documents, false);
  if (!search.heldout) documents = rest;
  drop_unseen_words(runtime, documents, heldout);

  std::vector<TopicScore> scores;
  TopicOptions own = options;
  for (const int topics : search.topic_counts) {
    own.topics = topics;
    const DistributedTopicModel model = train_distributed_topics(runtime, documents, own);
    const std::vector<double>& coherence = model.part.coherence;
    scores.push_back({topics, perplexity(runtime, model, heldout, {.seed = options.seed}),
                      std::reduce(coherence.begin(), coherence.end()) / topics});
    if (search.on_score) search.on_score(scores.back());
  }
  return scores;
}

}  // namespace convoy
