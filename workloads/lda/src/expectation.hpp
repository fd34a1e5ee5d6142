#pragma once

#include "convoy/lda.hpp"

namespace convoy::lda {

/// For each topic, what turns a word's count plus beta into its probability.
std::vector<double> per_count_of(const TopicModel& model);

/// Each document's expected counts of each topic, by at most `steps` of EM. Both are checked.
CsrMatrix<float> expected_counts(Runtime& runtime, const TopicModel& model, DocumentsView documents,
                                 int steps);

}  // namespace convoy::lda
