#include "convoy/lda.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <numeric>

#include "cli/column_places.hpp"
#include "cli/commands.hpp"
#include "cli/documents.hpp"
#include "cli/progress.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "convoy/lda_browsing.hpp"
#include "convoy/over_ranks.hpp"
#include "simulation.hpp"

namespace convoy::cli {
namespace {

struct TrainArguments {
  CorpusArguments corpus;
  WordArguments words;
  std::string heldout;
  std::string earlier_model;
  std::string topic_counts;  // Of a search.
  std::string output;
  TopicOptions options;
  int checkpoint_every = 0;
  bool resumes = false;

  /// Empty if the run has none.
  std::string checkpoint() const {
    return checkpoint_every > 0 || resumes ? output + ".checkpoint" : "";
  }
};

struct InferArguments {
  static constexpr std::uint64_t no_seed = UINT64_MAX;

  std::string model;
  CorpusArguments corpus;
  std::string output;
  std::string names;
  // Where these are not given, the model's hold.
  std::optional<bool> uses_expectations;
  int sweeps = 0;
  std::uint64_t seed = no_seed;
};

struct ExportArguments {
  std::string model;
  std::string probabilities;
  std::string words;
};

void report_peak(Runtime& runtime, Report& report) {
  report.set("peak_mib", reduce_over_ranks(runtime, peak_mib(), Reduction::max));
}

/// Those of the checkpoint, if there is one.
std::optional<io::TextRules> rules_of(Runtime& runtime, const std::string& path) {
  std::optional<io::TextRules> rules;
  if (of_each_rank(runtime, std::filesystem::exists(path) ? 1 : 0).front() != 0)
    runtime.together([&] { rules = TopicTrainer::rules_of(path); });
  return rules;
}

void resume(Runtime& runtime, TopicTrainer& trainer, const std::string& path,
            const Report& report) {
  if (of_each_rank(runtime, std::filesystem::exists(path) ? 1 : 0).front() != 0)
    return trainer.resume(path);
  warnings_of(report)("there is no " + path + ", so the run starts from the beginning");
}

DistributedTopicModel run_sweeps(Runtime& runtime, const io::Corpus& corpus,
                                 std::optional<DistributedTopicModel> earlier,
                                 const TrainArguments& arguments, Report& report) {
  const Stopwatch training;
  TopicTrainer trainer = earlier ? TopicTrainer(runtime, corpus.counts, arguments.options, *earlier)
                                 : TopicTrainer(runtime, corpus.counts, arguments.options);
  earlier.reset();
  if (arguments.resumes) resume(runtime, trainer, arguments.checkpoint(), report);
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
      trainer.save_checkpoint(arguments.checkpoint(), corpus.rules);
    if (!progress.is_due()) continue;
    report.note(
        fmt::format("sweep {} of {}: log-likelihood {:.4f} a token, {:.1f} million tokens/s", done,
                    last, trainer.log_likelihood(), 1e-6 * tokens_per_second()));
  }
  DistributedTopicModel model = trainer.distributed_model();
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

void take_words(const io::Corpus& corpus, TopicModel& model) {
  model.vocabulary = corpus.vocabulary;
  model.rules = corpus.rules;
  model.cut_words = corpus.cut_words;
}

/// Refuses now what would fail after the training.
Documents read_heldout(Runtime& runtime, const TrainArguments& arguments, const io::Corpus& corpus,
                       Report& report) {
  TopicModel model;
  model.counts.rows = corpus.counts.cols;
  take_words(corpus, model);
  CorpusArguments heldout = arguments.corpus;
  heldout.path = arguments.heldout;
  heldout.vocabulary.clear();
  Documents documents = read_new_documents(runtime, heldout, model, report).counts;
  std::int64_t scorable = 0;
  for (std::int32_t row = 0; row < documents.rows; ++row) {
    if (std::reduce(documents.values.begin() + documents.row_starts[row],
                    documents.values.begin() + documents.row_starts[row + 1], std::int64_t{0}) > 1)
      ++scorable;
  }
  if (sum_over_ranks(runtime, scorable) > 0) return documents;
  throw InputError(arguments.heldout +
                   ": perplexity needs a document with two tokens of the training corpus's words");
}

struct Inputs {
  io::Corpus corpus;
  Documents heldout;
  std::optional<DistributedTopicModel> earlier;
};

Inputs read_inputs(Runtime& runtime, TrainArguments arguments, Report& report) {
  const Stopwatch reading;
  Inputs inputs;
  io::Corpus& corpus = inputs.corpus;
  read_together(runtime, [&] {
    if (arguments.earlier_model.empty()) {
      if (arguments.resumes) arguments.words.resumed = rules_of(runtime, arguments.checkpoint());
      corpus = read_training_corpus(runtime, arguments.corpus, arguments.words, report);
    } else {
      TopicModel& model =
          inputs.earlier.emplace(DistributedTopicModel::load(runtime, arguments.earlier_model))
              .part;
      if (arguments.options.topics != 0 && arguments.options.topics != model.topics())
        throw InputError(fmt::format("{} has {} topics, and --topics asks for {}",
                                     arguments.earlier_model, model.topics(),
                                     arguments.options.topics));
      corpus = read_further_documents(runtime, arguments.corpus, arguments.words, model, report);
    }
    if (!arguments.heldout.empty())
      inputs.heldout = read_heldout(runtime, arguments, corpus, report);
  });
  report.line(fmt::format("read       {:.3f} s   {} documents, {} words, from {}",
                          reading.seconds(), sum_over_ranks(runtime, corpus.counts.rows),
                          corpus.counts.cols, corpus.read_as));
  report.set("seconds/read", reading.seconds());
  return inputs;
}

void train_on(Runtime& runtime, const TrainArguments& arguments, Report& report) {
  if (arguments.options.topics == 0 && arguments.earlier_model.empty())
    throw UsageError("--topics is required, from 1 up, unless --from names a model");
  auto [corpus, heldout, earlier] = read_inputs(runtime, arguments, report);
  DistributedTopicModel model = run_sweeps(runtime, corpus, std::move(earlier), arguments, report);
  take_words(corpus, model.part);
  const InferenceOptions inference{.seed = arguments.options.seed};
  if (!model.part.inference) model.part.inference = inference;
  model.part.coherence = topic_coherence(runtime, model, corpus.counts);
  const double coherence =
      std::reduce(model.part.coherence.begin(), model.part.coherence.end()) / model.part.topics();
  report.line(fmt::format("coherence  {:.3f}, the topics' mean NPMI", coherence));
  report.set("coherence", coherence);
  model.save(runtime, arguments.output);
  if (std::error_code absent; runtime.rank() == 0 && !is_simulated())
    std::filesystem::remove(arguments.checkpoint(), absent);
  if (!arguments.heldout.empty()) {
    const double value = perplexity(runtime, model, heldout, inference);
    report.line(fmt::format("perplexity {:.1f} on the held-out documents", value));
    report.set("perplexity", value);
  }
  report_peak(runtime, report);
}

std::vector<int> topic_counts_in(const std::string& list) {
  std::vector<int> counts;
  for (const std::string& item : items_of(list)) {
    const char* const end = item.data() + item.size();
    if (const auto [stop, error] = std::from_chars(item.data(), end, counts.emplace_back());
        stop != end || error != std::errc())
      throw UsageError(fmt::format("--topics is {:?}; give whole numbers, such as 10,20,50", list));
  }
  return counts;
}

void search_on(Runtime& runtime, const TrainArguments& arguments, Report& report) {
  TopicSearch search{topic_counts_in(arguments.topic_counts)};
  const Inputs inputs = read_inputs(runtime, arguments, report);
  if (!arguments.heldout.empty()) search.heldout = DocumentsView(inputs.heldout);
  int done = 0;
  search.on_score = [&](const TopicScore& score) {
    if (done == 0) report.line("topics  perplexity  coherence");
    report.line(
        fmt::format("{:>6}  {:>10.1f}  {:>9.3f}", score.topics, score.perplexity, score.coherence));
    const std::string key = fmt::format("models/{}/", done++);
    report.set(key + "topics", std::int64_t{score.topics});
    report.set(key + "perplexity", score.perplexity);
    report.set(key + "coherence", score.coherence);
  };
  const auto scores = search_topics(runtime, inputs.corpus.counts, arguments.options, search);
  const std::int64_t predicting = std::ranges::min(scores, {}, &TopicScore::perplexity).topics;
  const std::int64_t coherent = std::ranges::max(scores, {}, &TopicScore::coherence).topics;
  report.line(
      fmt::format("{} topics predict best, and {} are the most coherent", predicting, coherent));
  report.set("best_by_perplexity", predicting);
  report.set("best_by_coherence", coherent);
}

/// Collective.
void write_names(Runtime& runtime, const std::string& path, const std::vector<std::string>& own) {
  std::string ended;
  for (const std::string& name : own) ended.append(name) += '\0';
  const std::vector<char> all = join_over_ranks<char>(runtime, ended);
  runtime.together([&] {
    if (runtime.rank() != 0) return;
    std::vector<std::string> names;
    for (std::size_t at = 0; at < all.size(); at += names.back().size() + 1)
      names.emplace_back(&all[at]);
    io::write_word_list(path, names);
  });
}

InferenceOptions inference_for(const TopicModel& model, const InferArguments& arguments) {
  const InferenceOptions stored = model.inference.value_or(InferenceOptions());
  return {arguments.sweeps > 0 ? arguments.sweeps : stored.sweeps,
          arguments.seed != InferArguments::no_seed ? arguments.seed : stored.seed,
          arguments.uses_expectations.value_or(stored.uses_expectations)};
}

void infer_on(Runtime& runtime, const InferArguments& arguments, Report& report) {
  const Stopwatch reading;
  DistributedTopicModel model;
  io::Corpus corpus;
  const Documents& documents = corpus.counts;
  read_together(runtime, [&] {
    runtime.together([&] {
      if (runtime.rank() == 0) io::check_dense_output(arguments.output);
      if (!arguments.names.empty() && !std::filesystem::is_directory(arguments.corpus.path))
        throw UsageError("--names lists the files of a folder, and " + arguments.corpus.path +
                         " is none");
    });
    model = DistributedTopicModel::load(runtime, arguments.model);
    corpus = read_new_documents(runtime, arguments.corpus, model.part, report);
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch inferring;
  const DocumentTopics topics =
      infer_topics(runtime, model, documents, inference_for(model.part, arguments));
  report.line(fmt::format("infer      {:.3f} s   {} documents", inferring.seconds(),
                          sum_over_ranks(runtime, documents.rows)));
  report.set("seconds/infer", inferring.seconds());
  if (!arguments.names.empty()) write_names(runtime, arguments.names, corpus.names);
  io::write_rows(
      runtime, arguments.output, documents.rows, model.part.topics(),
      [&](std::int32_t document, std::span<double> row) { topics.proportions(document, row); });
  report_peak(runtime, report);
}

void lda_export(const ExportArguments& arguments) {
  if (arguments.probabilities.empty() && arguments.words.empty())
    throw UsageError("give --topic-word FILE, --words FILE or both");
  if (!arguments.probabilities.empty()) io::check_dense_output(arguments.probabilities);
  const TopicModel model = TopicModel::load(arguments.model);
  if (!arguments.words.empty()) {
    if (model.vocabulary.empty())
      throw InputError(arguments.model + ": the model has no vocabulary");
    io::write_word_list(arguments.words, model.vocabulary);
  }
  if (arguments.probabilities.empty()) return;
  const Topics topics(model);
  io::write_rows(arguments.probabilities, model.topics(), model.words(),
                 [&](int topic, std::span<double> row) { topics.probabilities(topic, row); });
}

/// Those that `train` and `search` share. Returns the ones that an earlier model settles.
std::vector<Option> add_training_arguments(Command command, TrainArguments& arguments) {
  TopicOptions& options = arguments.options;
  add_corpus_arguments(command, arguments.corpus).required();
  std::vector<Option> settled = add_word_arguments(command, arguments.words);
  command.option("--iterations", options.sweeps, "Sweeps over the corpus")
      .shows_default()
      .within(0, INT_MAX);
  settled.push_back(command.option("--alpha", options.alpha,
                                   "For each topic; 0.1, or 50 / topics if that is less"));
  command.flag("--learn-alpha", options.learns_alpha, "Learn an alpha for each topic");
  settled.push_back(command.option("--beta", options.beta, "For each word").shows_default());
  command.option("--seed", options.seed, "One seed gives one model").shows_default();
  command.option("--samples", options.samples, "Average the model over so many late sweeps")
      .shows_default();
  command.choice<Sampler>("--sampler", options.sampler, {"auto", "sparse", "dense"},
                          "It changes only the speed on cores");
  command.option("--heldout", arguments.heldout, "Report the perplexity of these documents")
      .names_input();
  return settled;
}

void add_lda_train(Command lda) {
  const Command command =
      lda.add("train", "Train a topic model",
              "convoy lda train news.txt --topics 100 --iterations 500 -o news.lda");
  auto& arguments = command.keep<TrainArguments>();
  command.option("--topics", arguments.options.topics, "Up to 65535");
  const Option earlier = command
                             .option("--from", arguments.earlier_model,
                                     "Add the corpus to this model, which keeps its topics")
                             .names_input();
  command.option("-o,--output", arguments.output, "Where the model goes")
      .required()
      .names_output()
      .may_replace(earlier);
  for (const Option settled : add_training_arguments(command, arguments)) earlier.excludes(settled);
  command
      .option("--checkpoint-every", arguments.checkpoint_every,
              "Write OUTPUT.checkpoint every N sweeps")
      .within(1, INT_MAX);
  command.flag("--resume", arguments.resumes, "Go on from OUTPUT.checkpoint");
  command.also_writes("the checkpoint", [&] { return arguments.checkpoint(); });
  command.computes([&](Runtime& runtime, Report& report) { train_on(runtime, arguments, report); });
}

void add_lda_search(Command lda) {
  const Command command = lda.add("search", "Compare numbers of topics by perplexity and coherence",
                                  "convoy lda search news.txt --topics 10,20,50,100");
  auto& arguments = command.keep<TrainArguments>();
  command.option("--topics", arguments.topic_counts, "The numbers to try, between commas")
      .required();
  add_training_arguments(command, arguments);
  command.computes(
      [&](Runtime& runtime, Report& report) { search_on(runtime, arguments, report); });
}

void add_lda_infer(Command lda) {
  auto& arguments = lda.keep<InferArguments>();
  const Command command =
      add_model_command(lda, "infer", "Find new documents' topics",
                        "convoy lda infer news.lda today.txt -o theta.csv", arguments.model);
  add_corpus_arguments(command, arguments.corpus).required();
  command.option("-o,--output", arguments.output, "Documents x topics: .npy, .csv or .mtx")
      .required()
      .names_output();
  command.option("--names", arguments.names, "Where a folder's file names go, one for each row")
      .names_output();
  command.choice<bool>("--inference", arguments.uses_expectations, {"sampling", "expectation"},
                       "By default the model's, as are the next two");
  command.option("--iterations", arguments.sweeps, "Sweeps over the corpus").within(1, INT_MAX);
  command.option("--seed", arguments.seed, "One seed gives one result");
  command.computes([&](Runtime& runtime, Report& report) { infer_on(runtime, arguments, report); });
}

void add_lda_export(Command lda) {
  auto& arguments = lda.keep<ExportArguments>();
  const Command command = add_model_command(
      lda, "export", "Write a model's probabilities and words",
      "convoy lda export news.lda --topic-word phi.npy --words words.txt", arguments.model);
  command.option("--topic-word", arguments.probabilities, "Topics x words: .npy, .csv or .mtx")
      .names_output();
  command.option("--words", arguments.words, "Where the words go, one on each line").names_output();
  command.runs([&](Report&) { lda_export(arguments); });
}

}  // namespace

void add_lda(Command program) {
  const Command lda =
      program.add("lda", "Topic models", "convoy lda train news.txt --topics 100 -o news.lda");
  add_lda_train(lda);
  add_lda_search(lda);
  add_lda_topics(lda);
  add_lda_documents(lda);
  add_lda_report(lda);
  add_lda_infer(lda);
  add_lda_export(lda);
}

}  // namespace convoy::cli
