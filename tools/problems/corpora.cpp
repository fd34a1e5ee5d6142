#include "problems/corpora.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace convoy::problems {

CsrMatrix<std::int32_t> zipf_documents(CorpusShape shape, RowRange range) {
  CsrMatrix<std::int32_t> documents{range.end - range.begin, shape.words, {0}, {}, {}};
  const auto log_words = static_cast<float>(std::log(shape.words));
  std::vector<std::int32_t> tokens;
  for (std::int32_t document = range.begin; document < range.end; ++document) {
    std::mt19937_64 random(document);
    const auto uniform = [&] { return static_cast<float>(random() >> 40U) * 0x1p-24F; };
    std::array<std::uint64_t, 5> topics{};
    for (std::uint64_t& topic : topics) topic = 1 + random() % shape.topics;
    tokens.resize(shape.mean_length / 4 + random() % (3 * shape.mean_length / 2 + 1));
    for (std::int32_t& token : tokens) {
      const float choice = uniform();
      const std::uint64_t topic =
          random() % 10 == 0 ? 0 : topics.at(static_cast<int>(5 * choice * choice));
      const auto rank = static_cast<std::uint64_t>(std::exp(log_words * uniform())) - 1;
      // A topic's own order puts its top words among the commoner ones, as in real text.
      const std::uint64_t hash = (topic * shape.words + rank) * 0x9e3779b97f4a7c15U;
      const auto scattered =
          static_cast<double>((hash ^ hash >> 32U) * 0xbf58476d1ce4e5b9U) * 0x1p-64;
      token = static_cast<std::int32_t>(
          topic == 0 ? rank
                     : static_cast<std::uint64_t>(std::pow(scattered, 3) * (shape.words - 1)));
    }
    std::ranges::sort(tokens);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (at == 0 || tokens[at] != tokens[at - 1]) {
        documents.columns.push_back(tokens[at]);
        documents.values.push_back(0);
      }
      ++documents.values.back();
    }
    documents.row_starts.push_back(std::ssize(documents.columns));
  }
  return documents;
}

}  // namespace convoy::problems
