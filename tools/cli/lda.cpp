#include "convoy/lda.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "convoy/row_blocks.hpp"

namespace convoy::cli {
namespace {

struct LdaArguments {
  std::string corpus;
  std::string model;
  std::string output;
  std::string vocabulary;
  std::string heldout;
  TopicOptions options;
  InferenceOptions inference;
  io::TextRules rules;
  std::string stop_words = "english";
  std::int64_t fewest_documents = 1;
  double largest_share = 1;
  int checkpoint_every = 0;
  bool resumes = false;
  int top = 10;
};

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

io::Corpus read_training_corpus(Runtime& runtime, const LdaArguments& arguments,
                                const Report& report) {
  io::CorpusOptions options{vocabulary_in(arguments.vocabulary), arguments.rules};
  if (arguments.stop_words != "none")
    options.rules.stop_words = arguments.stop_words == "english"
                                   ? io::english_stop_words()
                                   : io::read_word_list(arguments.stop_words);
  io::Corpus corpus = io::read_corpus(arguments.corpus, warnings_of(report), options, &runtime);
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
Documents read_new_documents(Runtime& runtime, const std::string& path,
                             const io::CorpusOptions& options,
                             const std::vector<std::string>& vocabulary, int words,
                             Report& report) {
  io::Corpus corpus = io::read_corpus(path, warnings_of(report), options, &runtime);
  const std::int64_t unknown = io::match_vocabulary(corpus, vocabulary, words);
  if (unknown > 0)
    warnings_of(report)(
        fmt::format("{}: {} tokens are of words that the model does not know, and are left out",
                    path, unknown));
  report.set("unknown_tokens", unknown);
  keep_own_share(runtime, corpus.counts);
  return std::move(corpus.counts);
}

std::string checkpoint_of(const LdaArguments& arguments) {
  return arguments.output + ".checkpoint";
}

void resume(Runtime& runtime, TopicTrainer& trainer, const std::string& path,
            const Report& report) {
  if (of_each_rank(runtime, std::filesystem::exists(path) ? 1 : 0).front() != 0)
    return trainer.resume(path);
  warnings_of(report)("there is no " + path + ", so the run starts from the beginning");
}

TopicModel run_sweeps(Runtime& runtime, const Documents& documents, const LdaArguments& arguments,
                      Report& report) {
  const Stopwatch training;
  TopicTrainer trainer(runtime, documents, arguments.options);
  if (arguments.resumes) resume(runtime, trainer, checkpoint_of(arguments), report);
  const int first = trainer.sweeps_done();
  const int last = arguments.options.sweeps;
  ProgressLines progress(runtime, report);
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
    report.note(
        fmt::format("sweep {} of {}: log-likelihood {:.4f} a token, {:.1f} million tokens/s", done,
                    last, trainer.log_likelihood(), 1e-6 * tokens_per_second()));
  }
  TopicModel model = trainer.model();
  const double seconds = training.seconds();
  const double likelihood = trainer.log_likelihood();
  report.line(fmt::format("train      {:.3f} s   {} sweeps of {} tokens, {:.1f} million tokens/s",
                          seconds, last - first, trainer.tokens(), 1e-6 * tokens_per_second()));
  report.line(fmt::format("log-likelihood {:.4f} a token", likelihood));
  report.set("seconds/train", seconds);
  report.set("tokens", trainer.tokens());
  report.set("tokens_per_second", tokens_per_second());
  report.set("log_likelihood", likelihood);
  report.set("resumed_at", std::int64_t{first});
  return model;
}

void train_on(Runtime& runtime, const LdaArguments& arguments, Report& report) {
  const Stopwatch reading;
  io::Corpus corpus;
  Documents heldout;
  read_together(runtime, [&] {
    if (runtime.rank() == 0) io::check_output(arguments.output);
    corpus = read_training_corpus(runtime, arguments, report);
    if (arguments.heldout.empty()) return;
    heldout = read_new_documents(runtime, arguments.heldout, {{}, corpus.rules}, corpus.vocabulary,
                                 corpus.counts.cols, report);
  });
  report.line(fmt::format("read       {:.3f} s   {} documents, {} words", reading.seconds(),
                          sum_over_ranks(runtime, corpus.counts.rows), corpus.counts.cols));
  report.set("seconds/read", reading.seconds());

  TopicModel model = run_sweeps(runtime, corpus.counts, arguments, report);
  model.vocabulary = std::move(corpus.vocabulary);
  model.rules = std::move(corpus.rules);
  model.coherence = topic_coherence(runtime, model, corpus.counts);
  const double coherence =
      std::reduce(model.coherence.begin(), model.coherence.end()) / model.topics();
  report.line(fmt::format("coherence  {:.3f}, the topics' mean NPMI", coherence));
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
    report.line(fmt::format("perplexity {:.1f} on the held-out documents", value));
    report.set("perplexity", value);
  }
  report.set("peak_mib", peak_mib());
}

void infer_on(Runtime& runtime, const LdaArguments& arguments, Report& report) {
  const Stopwatch reading;
  TopicModel model;
  Documents documents;
  read_together(runtime, [&] {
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
  report.line(
      fmt::format("infer      {:.3f} s   {} documents", inferring.seconds(), topics.counts.rows));
  report.set("seconds/infer", inferring.seconds());
  if (runtime.rank() != 0) return;
  io::write_rows(
      arguments.output, topics.counts.rows, model.topics(),
      [&](std::int32_t document, std::span<double> row) { topics.proportions(document, row); });
}

void lda_topics(const LdaArguments& arguments, Report& report) {
  const TopicModel model = TopicModel::load(arguments.model);
  const Topics topics(model);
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
    report.line(fmt::format("{:>5}  {:>5.1f}%  {:>9.3f} {}", topic, 100 * topics.share(topic),
                            coherence, line));
    const std::string key = fmt::format("topics/{}/", topic);
    report.set(key + "share", topics.share(topic));
    report.set(key + "alpha", model.alpha[topic]);
    report.set(key + "coherence", coherence);
    report.set(key + "words", words);
    report.set(key + "probabilities", probabilities);
  }
}

void lda_export(const LdaArguments& arguments) {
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
}

void add_lda_train(Command lda, LdaArguments& arguments) {
  const Command command =
      lda.add("train", "Train a topic model",
              "convoy lda train news.txt --topics 100 --iterations 500 -o news.lda");
  TopicOptions& options = arguments.options;
  command
      .option("CORPUS", arguments.corpus,
              "UCI bag-of-words, LDA-C, a document-term matrix, or text with a document a line")
      .required();
  command.option("-o,--output", arguments.output, "Where the model goes").required();
  command.option("--topics", options.topics, "Up to 65535").required();
  command.option("--iterations", options.sweeps, "Sweeps over the corpus")
      .shows_default()
      .within(0, INT_MAX);
  command.option("--vocab", arguments.vocabulary, "A word on each line, for the corpus's ids");
  command.option("--alpha", options.alpha, "For each topic; 0.1, or 50 / topics if that is less");
  command.flag("--learn-alpha", options.learns_alpha, "Learn an alpha for each topic");
  command.option("--beta", options.beta, "For each word").shows_default();
  command.option("--seed", options.seed, "One seed gives one model").shows_default();
  command.option("--samples", options.samples, "Average the model over so many late sweeps")
      .shows_default();
  command.choice<Sampler>("--sampler", options.sampler, {"auto", "sparse", "dense"},
                          "It changes only the speed on cores");
  command.option("--heldout", arguments.heldout, "Report the perplexity of these documents");
  command
      .option("--checkpoint-every", arguments.checkpoint_every,
              "Write OUTPUT.checkpoint every N sweeps")
      .within(1, INT_MAX);
  command.flag("--resume", arguments.resumes, "Go on from OUTPUT.checkpoint");
  command.option("--stop-words", arguments.stop_words, "For text: english, none, or a file")
      .shows_default();
  command.flag("--keep-case", arguments.rules.keeps_case, "For text: do not fold case");
  command.option("--min-length", arguments.rules.shortest_word, "For text: drop shorter words")
      .shows_default();
  command.option("--min-documents", arguments.fewest_documents,
                 "Drop the words of fewer documents");
  command
      .option("--max-share", arguments.largest_share,
              "Drop the words of a larger share of the documents")
      .within(0.0, 1.0);
  command.computes([&](Runtime& runtime, Report& report) { train_on(runtime, arguments, report); });
}

}  // namespace

void add_lda(Command program) {
  const Command lda =
      program.add("lda", "Topic models", "convoy lda train news.txt --topics 100 -o news.lda");
  auto& arguments = lda.keep<LdaArguments>();
  add_lda_train(lda, arguments);

  const Command topics = add_model_command(lda, "topics", "Show each topic's top words",
                                           "convoy lda topics news.lda --top 5", arguments.model);
  topics.option("--top", arguments.top, "Words for each topic").shows_default().within(1, INT_MAX);
  topics.runs([&](Report& report) { lda_topics(arguments, report); });

  const Command infer =
      add_model_command(lda, "infer", "Find new documents' topics",
                        "convoy lda infer news.lda today.txt -o theta.csv", arguments.model);
  infer.option("CORPUS", arguments.corpus, "In any format that train reads").required();
  infer.option("-o,--output", arguments.output, "Documents x topics: .npy, .csv or .mtx")
      .required();
  infer.option("--vocab", arguments.vocabulary,
               "For the corpus's ids, if they are not the model's");
  infer.option("--iterations", arguments.inference.sweeps, "Sweeps").shows_default();
  infer.option("--seed", arguments.inference.seed, "One seed gives one result");
  infer.computes([&](Runtime& runtime, Report& report) { infer_on(runtime, arguments, report); });

  const Command out =
      add_model_command(lda, "export", "Write a model's probabilities",
                        "convoy lda export news.lda --topic-word phi.npy", arguments.model);
  out.option("--topic-word", arguments.output, "Topics x words: .npy, .csv or .mtx");
  out.option("--vocab", arguments.vocabulary, "Where the words go, one on each line");
  out.runs([&](Report&) { lda_export(arguments); });
}

}  // namespace convoy::cli
