#include "bench/comparisons.hpp"
#include "convoy/lda.hpp"
#include "problems/corpora.hpp"

namespace convoy::bench {

namespace {

constexpr int topics = 1024;

/// Of the UCI NYTimes set's shape, which has 300,000.
Documents generate(Runtime& runtime, int documents) {
  const problems::CorpusShape shape{documents, 102'660, 332, 1000};
  std::vector<Documents> parts(64);
  runtime.parallel("generate", 64, [&](int part) {
    parts[part] = problems::zipf_documents(shape, even_share(documents, part, 64));
  });
  Documents corpus{documents, shape.words, {0}, {}, {}};
  for (const Documents& part : parts) {
    for (int row = 1; row <= part.rows; ++row)
      corpus.row_starts.push_back(std::ssize(corpus.columns) + part.row_starts[row]);
    corpus.columns.insert(corpus.columns.end(), part.columns.begin(), part.columns.end());
    corpus.values.insert(corpus.values.end(), part.values.begin(), part.values.end());
  }
  return corpus;
}

std::vector<std::uint16_t> draws_on(Device device, int documents) {
  Runtime runtime({.device = device});
  const Documents corpus = generate(runtime, documents);
  TopicTrainer trainer(runtime, corpus, {.topics = topics});
  while (trainer.sweeps_done() < 5) trainer.sweep();
  return trainer.assignments();
}

}  // namespace

void sample_topics_on_gpu(int documents, cli::Report& report) {
  constexpr int sweeps = 100;
  constexpr int in_group = 20;
  const int checked = documents / 10 + 1;
  if (draws_on(Device::cuda, checked) != draws_on(Device::cpu, checked))
    throw Error("the GPU drew other topics than the cores");
  Runtime runtime({.device = Device::cuda});
  report.count(runtime);
  const Documents corpus = generate(runtime, documents);
  TopicTrainer trainer(runtime, corpus, {.topics = topics, .sweeps = 10 * sweeps});
  double likelihood = trainer.log_likelihood();
  while (trainer.sweeps_done() < sweeps) {
    const double seconds = cli::seconds_of([&] {
      for (int sweep = 0; sweep < in_group; ++sweep) trainer.sweep();
    });
    const double rate = in_group * static_cast<double>(trainer.tokens()) / seconds;
    if (const double before = std::exchange(likelihood, trainer.log_likelihood());
        !(likelihood > before))
      throw Error("the likelihood did not rise");
    report.line(fmt::format("to sweep {:>3}: {:.2f} billion tokens/s, log-likelihood {:.4f}",
                            trainer.sweeps_done(), 1e-9 * rate, likelihood));
    keep(report, fmt::format("tokens_per_second/to_sweep_{}", trainer.sweeps_done()), rate);
  }
}

}  // namespace convoy::bench
