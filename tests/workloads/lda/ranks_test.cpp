// Models that ranks share. The oracles are a plain tally, and the same call in a process alone.
#include "convoy/lda_arrays.hpp"
#include "problems/corpora.hpp"
#include "workloads/lda/corpora.hpp"

namespace convoy::testing {
namespace {

const Options alone{.device = Device::cpu, .is_alone = true};

/// The first rank and every third after it get no documents, and the others ever more.
Documents uneven_share(const Runtime& runtime, const Documents& whole) {
  Offsets ends{0};
  for (int rank = 0; rank < runtime.ranks(); ++rank)
    ends.push_back(ends.back() + (rank % 3 == 0 && runtime.ranks() > 1 ? 0 : rank + 1));
  const auto first = [&](int rank) {
    return static_cast<std::int32_t>(whole.rows * ends[rank] / ends.back());
  };
  return row_block(whole, {first(runtime.rank()), first(runtime.rank() + 1)});
}

template <class T>
std::vector<T> joined(Runtime& runtime, const std::vector<T>& own) {
  return join_over_ranks<T>(runtime, own);
}

std::string path_of_first_rank(Runtime& runtime, const std::string& own) {
  const std::vector<char> path = from_rank<char>(runtime, 0, {own.begin(), own.end()});
  return {path.begin(), path.end()};
}

void training_is_that_of_one_process(const Options& device, problems::CorpusShape shape,
                                     const TopicOptions& options) {
  CAPTURE(shape.documents, shape.words, options.topics);
  const Documents whole = problems::zipf_documents(shape, {0, shape.documents});
  TopicModel expected;
  std::vector<std::uint16_t> topics;
  {
    Runtime runtime(alone);
    TopicTrainer trainer(runtime, whole, options);
    while (trainer.sweeps_done() < options.sweeps) trainer.sweep();
    expected = trainer.model();
    topics = trainer.assignments();
  }
  Runtime runtime(device);
  const Documents own = uneven_share(runtime, whole);
  TopicTrainer trainer(runtime, own, options);
  while (trainer.sweeps_done() < options.sweeps) trainer.submit_sweep();
  CHECK((all_assignments(runtime, trainer) == topics));
  CHECK(trainer.log_likelihood() ==
        Approx(Tally(whole, options.topics, topics).log_likelihood(expected.alpha, expected.beta))
            .margin(1e-5));
  const DistributedTopicModel model = trainer.distributed_model();
  CHECK((model.gather(runtime) == expected));
  CHECK(std::ssize(model.part.counts.values) <=
        2 * std::ssize(expected.counts.values) / runtime.ranks() + options.topics);
}

// The first corpus makes a column of the ranks, and the others as square a grid as there is. Where
// their number is a prime, the third makes a row.
TEST_CASE("ranks train the model of one process, whatever their grid") {
  training_is_that_of_one_process(on_cpu(), {600, 40, 60, 4},
                                  {.topics = 5, .sweeps = 21, .learns_alpha = true});
  training_is_that_of_one_process(on_cpu(), {300, 1500, 120, 9},
                                  {.topics = 20, .sweeps = 8, .sampler = Sampler::sparse});
  training_is_that_of_one_process(on_cpu(), {40, 3000, 50, 9}, {.topics = 70, .sweeps = 8});
  training_is_that_of_one_process(on_cpu(), {1, 3, 4, 1}, {.topics = 2, .sweeps = 2});
}

TEST_CASE("ranks with GPUs train the model of one process", "[gpu]") {
  training_is_that_of_one_process(on_gpu(), {40, 150, 50, 4}, {.topics = 6, .sweeps = 2});
}

TEST_CASE("a sweep sends each topic along a row and a column, and no further") {
  Runtime runtime(on_cpu());
  const Documents own = own_share(runtime, problems::zipf_documents({0, 4000, 100, 50}, {0, 900}));
  TopicTrainer trainer(runtime, own, {.topics = 100});
  const std::uint64_t before = runtime.statistics().bytes_sent;
  trainer.sweep();
  const int ranks = runtime.ranks();
  int peers = ranks - 1;
  for (int rows = 1; rows <= ranks; ++rows)
    peers = ranks % rows == 0 ? std::min(peers, rows + ranks / rows - 2) : peers;
  const auto own_topic_bytes = static_cast<std::uint64_t>(2 * trainer.tokens() / ranks);
  CHECK(runtime.statistics().bytes_sent - before < own_topic_bytes * peers * 11 / 10);
}

/// Word w has a count in `length` topics, from topic w on.
TopicModel banded_model(int words, int topics, int length) {
  TopicModel model{std::vector(topics, 0.1), 0.01, {words, topics, {0}, {}, {}}};
  for (int word = 0; word < words; ++word) {
    for (int topic = 0; topic < topics; ++topic) {
      if ((topic + topics - word % topics) % topics >= (word % 7 == 3 ? 0 : length)) continue;
      model.counts.columns.push_back(topic);
      model.counts.values.push_back(1 + (word * 31 + topic * 17) % 23);
    }
    model.counts.row_starts.push_back(std::ssize(model.counts.values));
  }
  return model;
}

/// Rank 1 gets no words.
DistributedTopicModel distributed(const Runtime& runtime, const TopicModel& whole) {
  const auto first = [&](int rank) {
    return whole.counts.row_starts[whole.words() * (rank == 1 && runtime.ranks() > 1 ? 2 : rank) /
                                   runtime.ranks()];
  };
  const std::int64_t begin = first(runtime.rank());
  const std::int64_t end = first(runtime.rank() + 1);
  DistributedTopicModel model{whole};
  auto& [rows, cols, starts, columns, values] = model.part.counts;
  for (std::int64_t& start : starts) start = std::clamp(start, begin, end) - begin;
  columns.assign(whole.counts.columns.begin() + begin, whole.counts.columns.begin() + end);
  values.assign(whole.counts.values.begin() + begin, whole.counts.values.begin() + end);
  return model;
}

void evaluation_is_that_of_one_process(const Options& device, const TopicModel& whole,
                                       const Documents& documents) {
  const InferenceOptions sampling{.sweeps = 3, .seed = 5};
  const InferenceOptions expecting{.sweeps = 2, .uses_expectations = true};
  std::vector<DocumentTopics> inferred;
  std::vector<double> coherence;
  double value = 0;
  {
    Runtime runtime(alone);
    for (const InferenceOptions& options : {sampling, expecting})
      inferred.push_back(infer_topics(runtime, whole, documents, options));
    coherence = topic_coherence(runtime, whole, documents);
    value = perplexity(runtime, whole, documents, expecting);
  }
  Runtime runtime(device);
  const DistributedTopicModel model = distributed(runtime, whole);
  const Documents own = uneven_share(runtime, documents);
  for (const int method : {0, 1}) {
    const CsrMatrix<float> counts =
        infer_topics(runtime, model, own, method == 0 ? sampling : expecting).counts;
    CHECK(counts.rows == own.rows);
    CHECK((joined(runtime, counts.columns) == inferred[method].counts.columns));
    CHECK((joined(runtime, counts.values) == inferred[method].counts.values));
  }
  CHECK(perplexity(runtime, model, own, expecting) == Approx(value).epsilon(1e-12));
  CHECK(topic_coherence(runtime, model, own) == coherence);
  const auto top = top_words(runtime, model, 4);
  const Topics topics(whole);
  for (const int topic : {0, whole.topics() - 1}) {
    CHECK(std::ranges::equal(top.at(topic), topics.top_words(topic, 4), [](auto a, auto b) {
      return a.id == b.id && a.probability == b.probability;
    }));
  }
}

TEST_CASE("a distributed model says of new documents what the whole does") {
  evaluation_is_that_of_one_process(on_cpu(), banded_model(900, 30, 12),
                                    problems::zipf_documents({0, 900, 30, 5}, {0, 70}));
}

TEST_CASE("a distributed model infers on GPUs", "[gpu]") {
  evaluation_is_that_of_one_process(on_gpu(), banded_model(200, 30, 20),
                                    problems::zipf_documents({0, 200, 20, 5}, {0, 30}));
}

TEST_CASE("documents that need more of the model than a rank takes at once go in turns") {
  // Together the last rank's documents have every word, and so 1.3 million cells.
  std::vector<std::vector<int>> lists(24);
  for (int word = 0; word < 3000; ++word) lists[18 + word % 6].push_back(word);
  for (int document = 0; document < 18; ++document) lists[document] = {document, 2999 - document};
  evaluation_is_that_of_one_process(on_cpu(), banded_model(3000, 512, 500),
                                    documents_of(lists, 3000));
}

TEST_CASE("models and checkpoints pass between ranks and one process") {
  const ScratchFolder folder;
  const Documents whole = problems::zipf_documents({0, 400, 40, 5}, {0, 90});
  const TopicOptions options{.topics = 12, .sweeps = 12};
  {
    Runtime runtime(alone);
    TopicTrainer trainer(runtime, whole, options);
    while (trainer.sweeps_done() < options.sweeps) {
      trainer.sweep();
      trainer.save_checkpoint(folder.path("at " + std::to_string(trainer.sweeps_done())));
    }
    trainer.model().save(folder.path("model"));
  }
  Runtime runtime(on_cpu());
  const Documents own = uneven_share(runtime, whole);
  const std::string written = path_of_first_rank(runtime, folder.path("written"));
  const auto check_written = [&](const std::string& name) {
    if (runtime.rank() == 0) CHECK((folder.read("written") == folder.read(name)));
  };
  TopicTrainer trainer(runtime, own, options);
  trainer.resume(folder.path("at 10"));
  trainer.sweep();
  trainer.save_checkpoint(written);
  check_written("at 11");
  trainer.sweep();
  trainer.distributed_model().save(runtime, written);
  check_written("model");
  const DistributedTopicModel loaded = DistributedTopicModel::load(runtime, written);
  const TopicModel expected = TopicModel::load(folder.path("model"));
  CHECK(std::ssize(loaded.part.counts.values) <=
        std::ssize(expected.counts.values) / runtime.ranks() + options.topics + 1);
  CHECK((loaded.gather(runtime) == expected));
}

TEST_CASE("ranks continue a model as one process does") {
  const problems::CorpusShape shape{0, GENERATE(12, 900), 40, 5};
  const Documents later = problems::zipf_documents(shape, {90, 150});
  const TopicOptions options{.topics = 12, .sweeps = 12};
  TopicModel earlier;
  TopicModel expected;
  {
    Runtime runtime(alone);
    earlier = train_topics(runtime, problems::zipf_documents(shape, {0, 90}), options);
    expected = continue_topics(runtime, earlier, later, options);
  }
  Runtime runtime(on_cpu());
  CHECK((continue_topics(runtime, earlier, uneven_share(runtime, later), options) == expected));
}

TEST_CASE("ranks that disagree are refused") {
  Runtime runtime(on_cpu());
  const Documents documents = documents_of({{0, 1}}, 9);
  const auto seed = static_cast<std::uint64_t>(runtime.rank());
  CHECK_REFUSED(InputError, "differ in their seed",
                train_topics(runtime, documents, {.topics = 2, .seed = seed}));
  CHECK_REFUSED(InputError, "only later words",
                infer_topics(runtime, DistributedTopicModel{banded_model(9, 3, 2)}, documents));
  CHECK_REFUSED(InputError, "numbers of words or topics",
                DistributedTopicModel{banded_model(9, 3 + runtime.rank(), 2)}.gather(runtime));
}

}  // namespace
}  // namespace convoy::testing
