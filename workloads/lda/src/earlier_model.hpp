// The model from which training goes on. Its counts stay as they are, beside the new documents'.
#pragma once

#include "model_rows.hpp"

namespace convoy::lda {

/// The counts of a sum of `from` samples, as those of `to`. Each word keeps its share of tokens.
Counts with_samples(const Counts& counts, std::int64_t from, std::int64_t to);

/// Collective. The same model with the rows of this rank's `words`, wherever those were.
TopicModel with_rows(Runtime& runtime, const DistributedTopicModel& model, RowRange words);

/// Adds the counts of `earlier` to the same words' of `model`, which also takes its words and
/// rules.
void add_earlier(const TopicModel& earlier, TopicModel& model);

}  // namespace convoy::lda
