// Generated documents for the demo and the benchmarks.
#pragma once

#include "convoy/row_blocks.hpp"

namespace convoy::problems {

struct CorpusShape {
  int documents;
  int words;
  int mean_length;
  int topics;
};

/// Some documents of a corpus; each depends on its number alone. A document mixes five topics, each
/// of which has Zipf's law over an order of its own, and a tenth of its words follow a common one.
CsrMatrix<std::int32_t> zipf_documents(CorpusShape shape, RowRange range);

inline constexpr CorpusShape twenty_million_tokens{80'000, 50'000, 250, 500};

}  // namespace convoy::problems
