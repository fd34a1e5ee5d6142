// What training gives, and what is done with it.
#include <random>

#include "convoy/lda_arrays.hpp"
#include "problems/corpora.hpp"
#include "workloads/lda/corpora.hpp"

namespace convoy::testing {
namespace {

constexpr int words_per_topic = 8;

/// Topic k has the words from 8k, and no others.
Documents planted(int count, int length, const std::vector<double>& alpha, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<std::vector<int>> lists(count);
  for (std::vector<int>& list : lists) {
    std::vector<double> urn = alpha;
    while (std::ssize(list) < length) {
      const int topic = std::discrete_distribution<int>(urn.begin(), urn.end())(random);
      ++urn[topic];
      list.push_back(topic * words_per_topic + static_cast<int>(random() % words_per_topic));
    }
  }
  return documents_of(lists, static_cast<int>(alpha.size()) * words_per_topic + 2);
}

/// For each planted topic, the model's that has its words on top, or -1.
std::vector<int> found_topics(const TopicModel& model) {
  std::vector<int> found(model.words() / words_per_topic, -1);
  const Topics topics(model);
  for (int topic = 0; topic < model.topics(); ++topic) {
    const auto top = topics.top_words(topic, words_per_topic);
    double mass = 0;
    for (const auto& word : top)
      mass += word.id / words_per_topic == top[0].id / words_per_topic ? word.probability : 0;
    if (mass > 0.9) found[top[0].id / words_per_topic] = topic;
  }
  return found;
}

void planted_topics_are_recovered(const Options& device) {
  Runtime runtime(device);
  const Documents own = own_share(runtime, planted(45, 24, std::vector(3, 0.05)));
  const TopicModel model = train_topics(runtime, own, {.topics = 3, .sweeps = 40});
  const std::vector<int> found = found_topics(model);
  REQUIRE(std::ranges::count(found, -1) == 0);

  const Documents fresh = documents_of({{8, 9, 10, 11, 9, 25}, {}, {16}}, model.words());
  const DocumentTopics inferred = infer_topics(runtime, model, fresh, {.sweeps = 12});
  std::vector<double> shares(3);
  inferred.proportions(0, shares);
  CHECK(shares[found[1]] > 0.78);
  inferred.proportions(1, shares);
  CHECK(shares[0] == Approx(1.0 / 3));
  inferred.proportions(2, shares);
  CHECK(shares[found[2]] > 0.7);
  // One topic of eight equally likely words would give 8, and no topics 24.
  const double value = perplexity(
      runtime, model, own_share(runtime, planted(12, 30, std::vector(3, 1e-3), 2)), {.sweeps = 10});
  CHECK(value == Approx(8.3).margin(0.6));
}

TEST_CASE("planted topics are recovered", "[lda][ranks]") {
  planted_topics_are_recovered(on_cpu());
}
TEST_CASE("planted topics are recovered on a GPU", "[lda][ranks][gpu]") {
  planted_topics_are_recovered(on_gpu());
}

/// Each of three topics has four words of its own, equally likely, and next to nothing of others.
TopicModel separate_topics() {
  TopicModel model{
      std::vector(3, 0.1), 1e-6, {12, 3, {0}, {}, std::vector<std::int64_t>(12, 1000)}};
  for (int word = 0; word < 12; ++word) {
    model.counts.columns.push_back(word / 4);
    model.counts.row_starts.push_back(word + 1);
  }
  return model;
}

/// Under that model, on average over every way to halve the document.
double mean_perplexity(const std::vector<int>& words) {
  std::vector<int> is_scored(words.size());
  std::fill_n(is_scored.rbegin(), words.size() / 2, 1);
  double sum = 0;
  int terms = 0;
  do {
    std::vector<double> topics(3, 0.1);
    for (std::size_t at = 0; at < words.size(); ++at) topics[words[at] / 4] += 1 - is_scored[at];
    for (std::size_t at = 0; at < words.size(); ++at) {
      sum +=
          is_scored[at] * std::log(topics[words[at] / 4] / (topics[0] + topics[1] + topics[2]) / 4);
      terms += is_scored[at];
    }
  } while (std::ranges::next_permutation(is_scored).found);
  return std::exp(-sum / terms);
}

TEST_CASE("perplexity scores a random half of each document", "[lda][ranks]") {
  Runtime runtime(on_cpu());
  const auto words =
      GENERATE(std::vector{0, 0, 4, 4, 8, 8}, std::vector{0, 1, 4, 5}, std::vector{8, 0, 8, 4, 8});
  const Documents whole = documents_of(std::vector(4000, words), 12);
  const Documents own = own_share(runtime, whole);
  const double value = perplexity(runtime, separate_topics(), own);
  CHECK(value == Approx(mean_perplexity(words)).epsilon(0.05));

  const Documents on_first = row_block(whole, {0, runtime.rank() == 0 ? whole.rows : 0});
  CHECK(perplexity(runtime, separate_topics(), on_first) == Approx(value).epsilon(1e-9));
  CHECK(perplexity(runtime, separate_topics(), own, {.seed = 1}) != value);
}

TEST_CASE("words that were cut from training are left out of new documents", "[lda]") {
  Runtime runtime(on_cpu());
  TopicModel model = separate_topics();
  model.cut_words = {4};
  const Documents documents = documents_of({{0, 4, 4, 4, 1}}, 12);
  CHECK(perplexity(runtime, model, documents) == Approx(mean_perplexity({0, 1})));
  CHECK(infer_topics(runtime, model, documents).counts.values == std::vector{2.0F});
}

TEST_CASE("coherence is the mean NPMI of the top words", "[lda][ranks]") {
  Runtime runtime(on_cpu());
  const Documents documents = documents_of({{0, 1}, {0, 1, 0}, {0}, {2}, {}}, 3);
  const TopicModel model{{1, 1}, 1, {3, 2, {0, 2, 3, 4}, {0, 1, 0, 1}, {1, 1, 1, 1}}};
  const std::vector<double> coherence =
      topic_coherence(runtime, model, own_share(runtime, documents));
  CHECK(coherence.at(0) == Approx(std::log(0.4 / (0.6 * 0.4)) / -std::log(0.4)));
  CHECK(coherence.at(1) == -1);
}

TEST_CASE("an asymmetric alpha is learnt", "[lda]") {
  Runtime runtime(on_cpu());
  const std::vector alpha{0.6, 0.2, 0.05};
  const TopicModel model = train_topics(runtime, planted(1500, 40, alpha),
                                        {.topics = 3, .sweeps = 150, .learns_alpha = true});
  const std::vector<int> found = found_topics(model);
  for (int topic = 0; topic < 3; ++topic)
    CHECK(model.alpha.at(found[topic]) == Approx(alpha[topic]).epsilon(0.2));
}

TopicModel by_collapsed_gibbs(const Documents& documents, int topics, int sweeps) {
  std::mt19937 random(4);
  const std::vector<Token> tokens = tokens_of(documents);
  std::vector<std::uint16_t> drawn(tokens.size());
  for (std::uint16_t& topic : drawn) topic = random() % topics;
  Tally tally(documents, topics, drawn);
  std::vector<double> sums(topics + 1);
  for (std::size_t turn = 0; turn < sweeps * tokens.size(); ++turn) {
    const Token token = tokens[turn % tokens.size()];
    std::uint16_t& topic = drawn[turn % tokens.size()];
    tally.add(token, topic, -1);
    for (int k = 0; k < topics; ++k)
      sums[k + 1] = sums[k] + (tally.in_document[token.document][k] + 0.1) *
                                  (tally.in_word[token.word][k] + 0.01) /
                                  (tally.totals[k] + 0.01 * documents.cols);
    topic = std::upper_bound(sums.begin(), sums.end(),
                             static_cast<double>(random()) * 0x1p-32 * sums.back()) -
            sums.begin() - 1;
    tally.add(token, topic, 1);
  }
  TopicModel model{std::vector(topics, 0.1), 0.01, {documents.cols, topics, {0}, {}, {}}};
  for (const std::vector<int>& counts : tally.in_word) {
    for (int k = 0; k < topics; ++k) {
      if (counts[k] == 0) continue;
      model.counts.columns.push_back(k);
      model.counts.values.push_back(counts[k]);
    }
    model.counts.row_starts.push_back(std::ssize(model.counts.columns));
  }
  return model;
}

TEST_CASE("few short documents give as good a model as collapsed Gibbs sampling", "[lda]") {
  Runtime runtime(on_cpu());
  const auto [count, length] = GENERATE(table<int, int>({{1000, 4}, {400, 8}}));
  const problems::CorpusShape shape{0, 600, length, 6};
  const Documents documents = problems::zipf_documents(shape, {0, count});
  const Documents heldout = problems::zipf_documents(shape, {count, count + 3000});
  const double ours =
      perplexity(runtime, train_topics(runtime, documents, {.topics = 8, .sweeps = 150}), heldout);
  CHECK(ours < 1.02 * perplexity(runtime, by_collapsed_gibbs(documents, 8, 150), heldout));
}

TEST_CASE("the warm-up gives a better model than as many collapsed Gibbs sweeps", "[lda]") {
  Runtime runtime(on_cpu());
  const problems::CorpusShape shape{0, 1000, 100, 20};
  const Documents documents = problems::zipf_documents(shape, {0, 600});
  const Documents heldout = problems::zipf_documents(shape, {600, 1600});
  const TopicModel ours =
      train_topics(runtime, documents, {.topics = 20, .sweeps = 50, .samples = 1});
  CHECK(perplexity(runtime, ours, heldout) <
        perplexity(runtime, by_collapsed_gibbs(documents, 20, 50), heldout));
}

TopicModel train_with(const Options& device, const Documents& whole, const TopicOptions& options) {
  Runtime runtime(device);
  return train_topics(runtime, own_share(runtime, whole), options);
}

TEST_CASE("one seed gives one model", "[lda]") {
  const Documents documents = problems::zipf_documents({0, 3000, 100, 20}, {0, 600});
  TopicOptions options{
      .topics = 40, .sweeps = 24, .learns_alpha = true, .seed = 9, .sampler = Sampler::dense};
  const TopicModel first = train_with(on_cpu(), documents, options);
  options.sampler = Sampler::sparse;
  const Variables workers{{"STARPU_NCPU", "5"}};
  CHECK((first == train_with(on_cpu(false), documents, options)));
  ++options.seed;
  CHECK(!(first == train_with(on_cpu(), documents, options)));
}

TEST_CASE("one seed gives one model on cores and GPUs, however small", "[lda][gpu]") {
  const Documents documents = problems::zipf_documents({0, 300, 40, 5}, {0, 40});
  const TopicOptions options{.topics = GENERATE(20, 5000), .sweeps = 3};
  const TopicModel on_cores = train_with(on_cpu(), documents, options);
  CHECK((on_cores == train_with(on_gpu(), documents, options)));
  CHECK((on_cores == train_with(on_gpu(false), documents, options)));
}

TEST_CASE("a GPU draws as the cores do from short rows and from long ones", "[lda][gpu]") {
  const auto [count, length] = GENERATE(table<int, int>({{150, 12}, {5, 900}}));
  const Documents documents = problems::zipf_documents({0, 12, length, 5}, {0, count});
  const TopicOptions options{.topics = 1500, .sweeps = 2};
  CHECK((train_with(on_cpu(), documents, options) == train_with(on_gpu(), documents, options)));
}

TEST_CASE("a sweep on a GPU is one graph", "[lda][gpu]") {
  const Variables one{{"STARPU_NCUDA", "1"}, {"STARPU_NWORKER_PER_CUDA", "1"}};
  Runtime runtime(on_gpu());
  const Documents documents = problems::zipf_documents({0, 300, 40, 5}, {0, 10});
  TopicTrainer trainer(runtime, documents, {.topics = 20});
  trainer.sweep();
  const GpuCounts before = runtime.statistics().gpu;
  trainer.sweep();
  CHECK(runtime.statistics().gpu.graph_launches == before.graph_launches + 1);
  CHECK(runtime.statistics().gpu.allocations == before.allocations);
}

TEST_CASE("batches stream through a GPU that cannot hold the corpus", "[lda][gpu]") {
  Documents documents = problems::zipf_documents({0, 30, 4, 2}, {0, 60});
  for (int& count : documents.values) count *= 900;
  const TopicOptions options{.topics = 1, .sweeps = 1};
  const TopicModel on_cores = train_with(on_cpu(), documents, options);
  const Variables small{
      {"STARPU_LIMIT_CUDA_MEM", "2"}, {"STARPU_NCUDA", "1"}, {"STARPU_NWORKER_PER_CUDA", "1"}};
  Runtime runtime(on_gpu());
  CHECK((on_cores == train_topics(runtime, documents, options)));
  CHECK(runtime.statistics().cuda_tasks == runtime.statistics().tasks);
}

TEST_CASE("the model does not depend on which rank has which documents", "[lda][ranks]") {
  Runtime runtime(on_cpu());
  const Documents whole = planted(600, 60, std::vector(30, 0.01));
  const Documents own = own_share(runtime, whole);
  const Documents on_first = row_block(whole, {0, runtime.rank() == 0 ? whole.rows : 0});
  const TopicOptions options{.topics = 30, .sweeps = 25, .learns_alpha = true};
  CHECK((train_topics(runtime, own, options) == train_topics(runtime, on_first, options)));
}

TEST_CASE("a resumed run ends as one that was never stopped", "[lda]") {
  Runtime runtime(on_cpu());
  const ScratchFolder folder;
  const Documents documents = planted(50, 20, std::vector(4, 0.1));
  TopicOptions options{.topics = 5, .sweeps = 40, .learns_alpha = true};
  TopicTrainer whole(runtime, documents, options);
  const int stop = GENERATE(3, 37);
  while (whole.sweeps_done() < 40) {
    whole.sweep();
    if (whole.sweeps_done() == stop) whole.save_checkpoint(folder.path("saved"));
  }
  TopicTrainer resumed(runtime, documents, options);
  resumed.resume(folder.path("saved"));
  CHECK(resumed.sweeps_done() == stop);
  while (resumed.sweeps_done() < 40) resumed.sweep();
  CHECK((resumed.model() == whole.model()));

  const Documents other = planted(50, 20, std::vector(4, 0.1), 2);
  CHECK_REFUSED(InputError, "checkpoint's corpus",
                TopicTrainer(runtime, other, options).resume(folder.path("saved")));
  options.seed = 1;
  CHECK_REFUSED(InputError, "seed is 0, and this run's is 1",
                TopicTrainer(runtime, documents, options).resume(folder.path("saved")));
}

TEST_CASE("a model file comes back whole, and any damage is noticed", "[lda]") {
  const ScratchFolder folder;
  const TopicModel model{{0.5, 0.25},
                         0.125,
                         {3, 2, {0, 2, 2, 3}, {0, 1, 1}, {4, 1LL << 40, 6}},
                         2,
                         {0.5, -1},
                         {"a", "", "ß"},
                         {true, 3, {"x"}, {"a", "b c"}, io::WordBreaks::letter_runs, {"d e"}},
                         {1},
                         InferenceOptions{7, 1ULL << 63U, true}};
  model.save(folder.path("model"));
  CHECK((TopicModel::load(folder.path("model")) == model));
  const std::string bytes = folder.read("model");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 4;
    CHECK_THROWS_AS(TopicModel::load(folder.write("damaged", damaged)), InputError);
    CHECK_THROWS_AS(TopicModel::load(folder.write("damaged", bytes.substr(0, at))), InputError);
  }
  CHECK_REFUSED(InputError, "the section 'alpha' at byte 27 fails its checksum",
                TopicModel::load(folder.write("damaged", std::string(bytes).replace(50, 1, "x"))));
}

TEST_CASE("wrong documents and options are refused", "[lda]") {
  Runtime runtime(on_cpu());
  const Documents one = documents_of({{0}}, 1);
  CHECK_REFUSED(InputError, "65535", train_topics(runtime, one, {.topics = 70000}));
  CHECK_REFUSED(InputError, "alpha is nan",
                train_topics(runtime, one, {.topics = 2, .alpha = NAN}));
  CHECK_REFUSED(InputError, "column 1",
                train_topics(runtime, documents_of({{1}}, 1), {.topics = 2}));
  CHECK_REFUSED(InputError, "count of -1",
                train_topics(runtime, Documents{1, 1, {0, 1}, {0}, {-1}}, {.topics = 2}));
  CHECK_REFUSED(InputError, "no tokens",
                train_topics(runtime, documents_of({{}}, 1), {.topics = 2}));
  CHECK_REFUSED(
      InputError, "have 2 words",
      infer_topics(runtime, train_topics(runtime, one, {.topics = 2}), documents_of({{1}}, 2)));
}

void proportions_are_those_inferred(const Options& device, int count, bool uses_expectations) {
  Runtime runtime(device);
  const Documents whole = planted(count, 3, {0.3, 0.3, 0.3});
  const Spread spread = spread_over(runtime, count);
  const auto first = static_cast<std::int32_t>(spread.first());
  const Documents own =
      row_block(whole, {first, first + static_cast<std::int32_t>(spread.count())});
  const TopicModel model = train_topics(runtime, own, {.topics = 3, .sweeps = 1});
  const InferenceOptions options{.sweeps = 3, .seed = 2, .uses_expectations = uses_expectations};
  const std::uint64_t before = runtime.statistics().gpu.bytes_from_device;
  const Ragged<float> proportions = infer_proportions(runtime, model, own, options);
  const std::uint64_t without_results = runtime.statistics().gpu.bytes_from_device;
  const std::vector<float> all = proportions.gather().items;
  if (runtime.has_gpu()) {
    CHECK(without_results - before < all.size());
    CHECK(runtime.statistics().gpu.bytes_from_device - without_results >= 4 * all.size());
  }
  const DocumentTopics inferred = infer_topics(runtime, model, own, options);
  std::vector<double> expected(3);
  double error = 0;
  for (int document = 0; document < own.rows; ++document) {
    inferred.proportions(document, expected);
    for (int k = 0; k < 3; ++k)
      error += std::abs(all.at(3UL * (first + document) + k) - expected[k]);
  }
  CHECK(error < 1e-6 * count);
  if (runtime.ranks() > 1) {
    CHECK_REFUSED(Error, "and must have",
                  infer_proportions(runtime, model, row_block(whole, {0, 2 * runtime.rank()})));
  }
}

TEST_CASE("proportions in the runtime are those that are inferred", "[lda][ranks][arrays]") {
  proportions_are_those_inferred(on_cpu(), 9000, GENERATE(false, true));
}
TEST_CASE("inferred proportions stay on a GPU", "[lda][gpu][arrays]") {
  proportions_are_those_inferred(on_gpu(), 300, false);
}

TEST_CASE("expected counts are right, whatever the other documents", "[lda]") {
  Runtime runtime(on_cpu());
  // Each word has one topic, so a document's counts are known; the last word is shared evenly.
  const TopicModel model{
      {0.5, 0.5}, 1e-6, {3, 2, {0, 1, 2, 4}, {0, 1, 0, 1}, {500, 500, 500, 500}}};
  const Documents both{2, 3, {0, 2, 4}, {0, 1, 0, 1}, {3, 1, 2, 8}};
  const Documents alone{1, 3, {0, 2}, {0, 1}, {3, 1}};
  std::vector<double> with_other(2);
  std::vector<double> by_itself(2);
  infer_topics(runtime, model, both, {.seed = 1, .uses_expectations = true})
      .proportions(0, with_other);
  infer_topics(runtime, model, alone, {.seed = 2, .uses_expectations = true})
      .proportions(0, by_itself);
  CHECK(with_other[0] == Approx(3.5 / 5).epsilon(1e-4));
  CHECK(with_other == by_itself);
}

}  // namespace
}  // namespace convoy::testing
