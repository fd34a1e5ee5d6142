// Training that goes on from an earlier model.
#include "problems/corpora.hpp"
#include "workloads/lda/corpora.hpp"

namespace convoy::testing {
namespace {

constexpr problems::CorpusShape shape{0, 60, 12, 4};

/// Of the words and topics, but not of the documents.
double log_chance_of_words(const Tally& tally, double beta) {
  Tally words = tally;
  words.in_document.clear();
  return words.log_likelihood({}, beta) * std::reduce(tally.totals.begin(), tally.totals.end());
}

TEST_CASE("a continued model has the earlier counts and the new tokens'", "[lda]") {
  Runtime runtime(on_cpu());
  const Documents first = problems::zipf_documents(shape, {0, 40});
  const Documents later = problems::zipf_documents(shape, {40, 46});
  const TopicOptions options{.topics = 7, .sweeps = 1000};
  TopicTrainer before(runtime, first, options);
  before.sweep();
  const Tally earlier(first, 7, before.assignments());
  TopicTrainer after(runtime, later, {.sweeps = 1000}, before.distributed_model());
  after.sweep();

  const std::vector<std::uint16_t> drawn = after.assignments();
  Tally both(later, 7, drawn);
  for (int word = 0; word < shape.words; ++word) {
    for (int topic = 0; topic < 7; ++topic) {
      both.in_word[word][topic] += earlier.in_word[word][topic];
      both.totals[topic] += earlier.in_word[word][topic];
    }
  }
  const TopicModel model = after.model();
  std::vector<std::vector<int>> in_word(shape.words, std::vector<int>(7));
  for (int word = 0; word < shape.words; ++word) {
    for (auto at = model.counts.row_starts[word]; at < model.counts.row_starts[word + 1]; ++at)
      in_word[word][model.counts.columns[at]] = static_cast<int>(model.counts.values[at]);
  }
  CHECK((in_word == both.in_word));
  const double joint = both.log_likelihood(model.alpha, model.beta) *
                       static_cast<double>(before.tokens() + after.tokens());
  CHECK(after.log_likelihood() * static_cast<double>(after.tokens()) ==
        Approx(joint - log_chance_of_words(earlier, model.beta)).margin(1e-2));
}

TopicModel continued_on(const Options& device) {
  Runtime runtime(device);
  // Sums of 4 samples: words 0 and 1 are topic 0's, and 2 is topic 1's.
  TopicModel earlier{{0.1, 0.1}, 0.01, {3, 2, {0, 1, 2, 3}, {0, 0, 1}, {400, 400, 800}},
                     4,          {},   {"a", "b", "c"}};
  earlier.add_words({"c", "d", "e"});
  const Documents later = documents_of({{2, 2, 2, 2, 3, 2, 2, 2}, {0, 1, 0, 1, 4, 0, 1}}, 5);
  return continue_topics(runtime, earlier, later, {.sweeps = 40, .samples = 2});
}

TEST_CASE("new words join the topics of their neighbours", "[lda]") {
  const TopicModel model = continued_on(on_cpu());
  CHECK(model.vocabulary == std::vector<std::string>{"a", "b", "c", "d", "e"});
  CHECK(model.counts.columns == std::vector{0, 0, 1, 1, 0});
  CHECK(model.counts.values == std::vector<std::int64_t>{206, 206, 414, 2, 2});
}

TEST_CASE("a GPU continues a model as the cores do", "[lda][gpu]") {
  CHECK((continued_on(on_gpu()) == continued_on(on_cpu())));
}

TEST_CASE("a checkpoint knows the model that its run goes on from", "[lda]") {
  Runtime runtime(on_cpu());
  const ScratchFolder folder;
  const Documents documents = problems::zipf_documents(shape, {0, 20});
  TopicOptions options{.topics = 3, .sweeps = 8};
  const DistributedTopicModel earlier = train_distributed_topics(runtime, documents, options);
  TopicTrainer whole(runtime, documents, options, earlier);
  while (whole.sweeps_done() < 7) whole.sweep();
  whole.save_checkpoint(folder.path("saved"));
  whole.sweep();
  TopicTrainer resumed(runtime, documents, options, earlier);
  resumed.resume(folder.path("saved"));
  resumed.sweep();
  CHECK((resumed.model() == whole.model()));
  CHECK_REFUSED(InputError, "after a model",
                TopicTrainer(runtime, documents, options).resume(folder.path("saved")));
}

}  // namespace
}  // namespace convoy::testing
