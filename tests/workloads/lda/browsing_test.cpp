// Words by relevance, best documents, and the search over topics.
#include "convoy/lda_browsing.hpp"
#include "workloads/lda/corpora.hpp"

namespace convoy::testing {
namespace {

TEST_CASE("relevance trades a word's probability against its share of all tokens", "[lda]") {
  // Topic 0 has 50 of word 0's 950 tokens, 40 of word 1's 50, and all 10 of word 2's.
  const Topics topics({{1, 1}, 1e-6, {3, 2, {0, 2, 4, 5}, {0, 1, 0, 1, 0}, {50, 900, 40, 10, 10}}});
  const auto ids = [&](double relevance) {
    std::vector<int> ranked;
    for (const Topics::Word& word : topics.top_words(0, 5, relevance)) ranked.push_back(word.id);
    return ranked;
  };
  CHECK(ids(1) == std::vector{0, 1, 2});
  CHECK(ids(0.6) == std::vector{1, 2, 0});
  CHECK(ids(0) == std::vector{2, 1, 0});
  CHECK(topics.top_words(0, 1, 0.6)[0].probability == Approx(0.4));
  CHECK_REFUSED(InputError, "relevance", topics.top_words(0, 1, NAN));
}

TEST_CASE("the best documents have much of a topic, and are not tiny", "[lda]") {
  Runtime runtime(on_cpu());
  const DocumentTopics inferred{{4, 3, {0, 1, 3, 3, 5}, {0, 0, 1, 0, 1}, {2, 80, 20, 30, 70}},
                                {1e-6, 1e-6, 1e-6}};
  const std::vector<std::string> names{"a", "b", "c", "d"};
  const BestDocuments best = best_documents(runtime, inferred, 2, names);
  REQUIRE((best[0].size() == 2 && best[1].size() == 2 && best[2].empty()));
  CHECK(best[0][0].name + best[0][1].name + best[1][0].name == "bdd");
  CHECK(best[0][1].index == 3);
  CHECK(best[0][1].share == Approx(0.3));
  CHECK(best[0][1].main_topics.size() == 2);
  CHECK(best[0][1].main_topics[0].topic == 1);
}

TEST_CASE("a search scores each number of topics on documents that it held out", "[lda]") {
  Runtime runtime(on_cpu());
  // Three topics of four words. Word 12 is only in a held-out document.
  std::vector<std::vector<int>> lists(90);
  for (int token = 0; token < 90 * 40; ++token)
    lists[token / 40].push_back(token / 40 % 3 * 4 + token % 4);
  lists[9].assign(40, 12);
  const auto scores = search_topics(runtime, documents_of(lists, 13), {.sweeps = 60}, {{1, 3}});
  CHECK(scores.at(0).perplexity == Approx(12).epsilon(0.03));
  CHECK(scores.at(1).perplexity == Approx(4).epsilon(0.03));
  CHECK(scores[1].coherence > scores[0].coherence);
}

}  // namespace
}  // namespace convoy::testing
