#include <numeric>

#include "codelets/kind_cases.hpp"
#include "lda/count_kinds.hpp"
#include "lda/sample_kinds.hpp"

namespace convoy::testing {
namespace {

using namespace lda;

constexpr int tokens = 160;

/// A sweep over three words of 150, 9 and 1 tokens, which take turns in two documents.
template <class Sampler>
void add_sweep(Bench& bench, int topics, double scale, const std::vector<int>& seventieths) {
  constexpr int words = 3;
  std::vector<Topic> drawn(tokens);
  std::vector<std::uint32_t> rows(tokens);
  std::vector<int> order(tokens);
  for (int token = 0; token < tokens; ++token) {
    drawn[token] = static_cast<Topic>(seventieths[token] * topics / 70);
    rows[token] = token % 2 * 84;
    order[token % 2 * 80 + token / 2] = token;
  }
  const auto zeros = [&]<class T>(T, int size) { return bench.piece<T>({size}, {}); };
  const Piece<Topic> z = bench.piece<Topic>({tokens}, drawn);
  const auto places = bench.piece<DocumentPlace>({3}, {{0, 0}, {80, 84}, {160, 168}});
  const auto documents = zeros(DocumentCell{}, 168);
  const auto slots = bench.piece<int>({words + 1}, {0, 150, 159, 160});
  const auto before = zeros(WordCell{}, words + tokens);
  const auto totals = zeros(std::int64_t{}, topics);
  const auto alpha = bench.piece<double>({topics}, std::vector(topics, 0.3));
  const auto weights = zeros(TopicWeights{}, topics + 1);
  const auto rough = zeros(0.F, 2 * topics);
  const auto sums = zeros(Weight{}, words + tokens);
  const auto priors = bench.piece<Priors>({1}, {{0.2, 0.6, scale, 1, 0.5}});
  const DocumentRange both{0, 2, tokens, topics};
  const WordRange all{words, topics, tokens};
  bench.submit<CountDocuments>(places, bench.piece<int>({tokens}, order), z, documents, 0, both);
  bench.submit<CountWords>(slots, std::vector{z}, slots, before, all);
  bench.submit<ClearTotals>(totals);
  bench.submit<SumTopics>(before, totals, words);
  bench.submit<WeighTopics>(totals, alpha, weights, rough, priors);
  bench.submit<WeighWords>(before, weights, sums, words);
  bench.submit<Sampler>(
      bench.piece<Segment>({3}, {{0, 0, 150, 7, 3}, {1, 150, 9, 8, 0}, {2, 159, 1, 9, 1LL << 40}}),
      bench.piece<std::uint32_t>({tokens}, rows), documents, before, sums, weights, rough,
      bench.piece<Clock>({1}, {{5, 1}}), z, Sampling{1, 1, tokens, 50});

  const auto after = zeros(WordCell{}, words + tokens);
  const auto gathered = zeros(Topic{}, tokens + 3);
  const auto tallies = zeros(int{}, 5 + words * topics);
  bench.submit<CountWords>(slots, std::vector{z}, slots, after, all);
  bench.submit<AddRows>(before, after, bench.piece<int>({words + 1}, {0, 300, 318, 320}),
                        zeros(WordCell{}, words + 2 * tokens), topics);
  bench.submit<GatherTopics>(slots, std::vector{z}, bench.piece<int>({words + 1}, {0, 13, 4, 3}),
                             gathered, all, 1);
  bench.submit<JoinTopics>(std::vector{gathered, z}, zeros(Topic{}, 2 * tokens + 3));
  bench.submit<TallyWords>(slots, std::vector{z}, tallies, all, 5);
  bench.submit<ListWords>(tallies, zeros(WordCell{}, words + words * topics), all, 5);
  bench.submit<SumWords>(after, zeros(std::int64_t{}, topics), words, 0.2);
  bench.submit<SumDocuments>(places, documents, alpha, zeros(std::int64_t{}, topics), both,
                             Statistic::digamma);
  bench.submit<AddProportions>(places, documents, alpha, zeros(0.F, 3 * topics),
                               Averaging{both, 1, 2, true, 0.3 * topics});
}

}  // namespace

void add_lda_cases(Bench& bench) {
  std::vector<int> first(tokens);
  std::vector<int> second(tokens);
  for (std::vector<int>* draws : {&first, &second})
    std::ranges::generate(*draws, [&] { return static_cast<int>(bench.random()() % 70); });
  add_sweep<Sample>(bench, 45, 0x1p40, first);
  add_sweep<Sample>(bench, 45, 6, second);  // Weights so coarse that many draws fall on an edge.
  add_sweep<Sample>(bench, Sample::topics_in_table, 0x1p40, first);
  add_sweep<SampleManyTopics>(bench, 9000, 0x1p40, second);
  add_sweep<SampleManyTopics>(bench, SampleManyTopics::topics_in_table + 1, 0x1p40, first);
}

}  // namespace convoy::testing
