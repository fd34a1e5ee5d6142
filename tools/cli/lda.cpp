#include <algorithm>
#include <filesystem>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/report.hpp"
#include "convoy/row_blocks.hpp"

namespace convoy::cli {
namespace {

std::vector<std::string> vocabulary_in(const std::string& path) {
  if (path.empty()) return {};
  std::vector<std::string> words = io::read_word_list(path);
  if (words.empty()) throw InputError(path + ": the vocabulary has no words");
  return words;
}

void keep_own_share(const Runtime& runtime, Documents& documents) {
  if (runtime.ranks() > 1)
    documents = row_block(documents,
                          share_by_entries(documents.row_starts, runtime.rank(), runtime.ranks()));
}

io::Corpus read_training_corpus(const Runtime& runtime, const LdaArguments& arguments) {
  io::CorpusOptions options{vocabulary_in(arguments.vocabulary), arguments.rules};
  if (arguments.stop_words != "none")
    options.rules.stop_words = arguments.stop_words == "english"
                                   ? io::english_stop_words()
                                   : io::read_word_list(arguments.stop_words);
  io::Corpus corpus = io::read_corpus(arguments.corpus, warnings_of(runtime), options);
  io::cut_vocabulary(corpus, arguments.fewest_documents, arguments.largest_share);
  if (std::ranges::none_of(corpus.counts.values, [](auto count) { return count > 0; })) {
    throw InputError(arguments.corpus +
                     (corpus.is_text
                          ? ": read as text, it has no words that the rules and cut-offs keep"
                          : ": there are no tokens"));
  }
  // A vocabulary that came with numbers is matched as it is written.
  if (!corpus.is_text) corpus.rules = {arguments.rules.keeps_case, 1, {}};
  keep_own_share(runtime, corpus.counts);
  return corpus;
}

/// In the numbering of a model's `words`.
Documents read_new_documents(const Runtime& runtime, const std::string& path,
                             const io::CorpusOptions& options,
                             const std::vector<std::string>& vocabulary, int words,
                             Report& report) {
  io::Corpus corpus = io::read_corpus(path, warnings_of(runtime), options);
  const std::int64_t unknown = io::match_vocabulary(corpus, vocabulary, words);
  if (unknown > 0)
    warnings_of(runtime)(
        fmt::format("{}: {} tokens are of words that the model does not know, and are left out",
                    path, unknown));
  report.set("unknown_tokens", unknown);
  keep_own_share(runtime, corpus.counts);
  return std::move(corpus.counts);
}

std::string checkpoint_of(const LdaArguments& arguments) {
  return arguments.output + ".checkpoint";
}

void resume(Runtime& runtime, TopicTrainer& trainer, const std::string& path) {
  if (of_each_rank(runtime, std::filesystem::exists(path) ? 1 : 0).front() != 0)
    return trainer.resume(path);
  warnings_of(runtime)("there is no " + path + ", so the run starts from the beginning");
}

TopicModel run_sweeps(Runtime& runtime, const Documents& documents, const LdaArguments& arguments,
                      bool shows_progress, Report& report) {
  const Stopwatch training;
  TopicTrainer trainer(runtime, documents, arguments.options);
  if (arguments.resumes) resume(runtime, trainer, checkpoint_of(arguments));
  const int first = trainer.sweeps_done();
  const int last = arguments.options.sweeps;
  Progress progress(runtime, shows_progress);
  double sweeping = 0;
  const auto tokens_per_second = [&] {
    return sweeping > 0
               ? static_cast<double>(trainer.tokens()) * (trainer.sweeps_done() - first) / sweeping
               : 0;
  };
  while (trainer.sweeps_done() < last) {
    sweeping += seconds_of([&] { trainer.sweep(); });
    const int done = trainer.sweeps_done();
    if (arguments.checkpoint_every > 0 && done % arguments.checkpoint_every == 0 && done < last)
      trainer.save_checkpoint(checkpoint_of(arguments));
    if (!progress.is_due()) continue;
    progress.show(
        fmt::format("sweep {} of {}: log-likelihood {:.4f} a token, {:.1f} million tokens/s", done,
                    last, trainer.log_likelihood(), 1e-6 * tokens_per_second()));
  }
  TopicModel model = trainer.model();
  const double seconds = training.seconds();
  const double likelihood = trainer.log_likelihood();
  report.line("train      {:.3f} s   {} sweeps of {} tokens, {:.1f} million tokens/s", seconds,
              last - first, trainer.tokens(), 1e-6 * tokens_per_second());
  report.line("log-likelihood {:.4f} a token", likelihood);
  report.set("seconds/train", seconds);
  report.set("tokens", trainer.tokens());
  report.set("tokens_per_second", tokens_per_second());
  report.set("log_likelihood", likelihood);
  report.set("resumed_at", std::int64_t{first});
  return model;
}

void train_on(Runtime& runtime, const LdaArguments& arguments, bool shows_progress,
              Report& report) {
  const Stopwatch reading;
  io::Corpus corpus;
  Documents heldout;
  runtime.together([&] {
    if (runtime.rank() == 0) io::check_output(arguments.output);
    corpus = read_training_corpus(runtime, arguments);
    if (arguments.heldout.empty()) return;
    heldout = read_new_documents(runtime, arguments.heldout, {{}, corpus.rules}, corpus.vocabulary,
                                 corpus.counts.cols, report);
  });
  report.line("read       {:.3f} s   {} documents, {} words", reading.seconds(),
              sum_over_ranks(runtime, corpus.counts.rows), corpus.counts.cols);
  report.set("seconds/read", reading.seconds());

  TopicModel model = run_sweeps(runtime, corpus.counts, arguments, shows_progress, report);
  model.vocabulary = std::move(corpus.vocabulary);
  model.rules = std::move(corpus.rules);
  model.coherence = topic_coherence(runtime, model, corpus.counts);
  const double coherence =
      std::reduce(model.coherence.begin(), model.coherence.end()) / model.topics();
  report.line("coherence  {:.3f}, the topics' mean NPMI", coherence);
  report.set("coherence", coherence);
  runtime.together([&] {
    if (runtime.rank() != 0) return;
    model.save(arguments.output);
    std::error_code absent;
    if (arguments.checkpoint_every > 0 || arguments.resumes)
      std::filesystem::remove(checkpoint_of(arguments), absent);
  });
  if (!arguments.heldout.empty()) {
    const double value = perplexity(runtime, model, heldout, {.seed = arguments.options.seed});
    report.line("perplexity {:.1f} on the held-out documents", value);
    report.set("perplexity", value);
  }
  report.set("peak_mib", peak_mib());
}

void infer_on(Runtime& runtime, const LdaArguments& arguments, Report& report) {
  const Stopwatch reading;
  TopicModel model;
  Documents documents;
  runtime.together([&] {
    if (runtime.rank() == 0) io::check_dense_output(arguments.output);
    model = TopicModel::load(arguments.model);
    documents = read_new_documents(runtime, arguments.corpus,
                                   {vocabulary_in(arguments.vocabulary), model.rules},
                                   model.vocabulary, model.words(), report);
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch inferring;
  DocumentTopics topics = infer_topics(runtime, model, documents, arguments.inference);
  if (runtime.ranks() > 1) topics.counts = join_row_blocks(runtime, topics.counts);
  report.line("infer      {:.3f} s   {} documents", inferring.seconds(), topics.counts.rows);
  report.set("seconds/infer", inferring.seconds());
  if (runtime.rank() != 0) return;
  io::write_rows(
      arguments.output, topics.counts.rows, model.topics(),
      [&](std::int32_t document, std::span<double> row) { topics.proportions(document, row); });
}

}  // namespace

void lda_train(const CommonArguments& common, const LdaArguments& arguments) {
  compute(common, [&](Runtime& runtime, Report& report) {
    train_on(runtime, arguments, !common.json, report);
  });
}

void lda_infer(const CommonArguments& common, const LdaArguments& arguments) {
  compute(common, [&](Runtime& runtime, Report& report) { infer_on(runtime, arguments, report); });
}

void lda_topics(const CommonArguments& common, const LdaArguments& arguments) {
  Report report(common.json);
  const TopicModel model = TopicModel::load(arguments.model);
  const Topics topics(model);
  report.on_rank(0);
  report.line("topic   share  coherence  words");
  for (int topic = 0; topic < model.topics(); ++topic) {
    std::vector<std::string> words;
    std::vector<double> probabilities;
    std::string line;
    for (const auto [id, probability] : topics.top_words(topic, arguments.top)) {
      words.push_back(model.vocabulary.empty() ? fmt::format("#{}", id) : model.vocabulary[id]);
      probabilities.push_back(probability);
      line += ' ' + words.back();
    }
    const double coherence = model.coherence.empty() ? NAN : model.coherence[topic];
    report.line("{:>5}  {:>5.1f}%  {:>9.3f} {}", topic, 100 * topics.share(topic), coherence, line);
    const std::string key = fmt::format("topics/{}/", topic);
    report.set(key + "share", topics.share(topic));
    report.set(key + "alpha", model.alpha[topic]);
    report.set(key + "coherence", coherence);
    report.set(key + "words", words);
    report.set(key + "probabilities", probabilities);
  }
  report.finish();
}

void lda_export(const CommonArguments& common, const LdaArguments& arguments) {
  Report report(common.json);
  if (arguments.output.empty() && arguments.vocabulary.empty())
    throw UsageError("give --topic-word FILE, --vocab FILE or both");
  const TopicModel model = TopicModel::load(arguments.model);
  if (!arguments.vocabulary.empty() && model.vocabulary.empty())
    throw InputError(arguments.model + ": the model has no vocabulary");
  if (!arguments.output.empty()) {
    const Topics topics(model);
    io::write_rows(arguments.output, model.topics(), model.words(),
                   [&](int topic, std::span<double> row) { topics.probabilities(topic, row); });
  }
  if (!arguments.vocabulary.empty()) {
    std::string lines;
    for (const std::string& word : model.vocabulary) lines += word + '\n';
    io::write_text(arguments.vocabulary, lines);
  }
  report.on_rank(0);
  report.finish();
}

}  // namespace convoy::cli
