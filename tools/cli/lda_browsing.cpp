// The lda commands that show what a model's topics are about.
#include "convoy/lda_browsing.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/documents.hpp"

namespace convoy::cli {
namespace {

struct BrowsingArguments {
  std::string model;
  CorpusArguments corpus;
  std::string output;
  int top = 10;
  double relevance = readable_relevance;
};

std::vector<std::string> spellings(const TopicModel& model,
                                   const std::vector<Topics::Word>& words) {
  std::vector<std::string> all;
  all.reserve(words.size());
  for (const Topics::Word& word : words) all.push_back(model.spelling(word.id));
  return all;
}

/// Each word after a space, and a phrase in quotes.
std::string line_of(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    const bool is_phrase = word.find_first_of(" \t\n") != std::string::npos;
    line += is_phrase ? fmt::format(" {:?}", word) : ' ' + word;
  }
  return line;
}

void show_topics(const BrowsingArguments& arguments, Report& report) {
  const TopicModel model = TopicModel::load(arguments.model);
  const Topics topics(model);
  report.line("topic   share  coherence  words");
  for (int topic = 0; topic < model.topics(); ++topic) {
    const std::vector<Topics::Word> likeliest = topics.top_words(topic, arguments.top);
    const std::vector<std::string> relevant =
        spellings(model, topics.top_words(topic, arguments.top, arguments.relevance));
    std::vector<double> probabilities(likeliest.size());
    std::ranges::transform(likeliest, probabilities.begin(), &Topics::Word::probability);
    const double coherence = model.coherence.empty() ? NAN : model.coherence[topic];
    report.line(fmt::format("{:>5}  {:>5.1f}%  {:>9.3f} {}", topic, 100 * topics.share(topic),
                            coherence, line_of(relevant)));
    const std::string key = fmt::format("topics/{}/", topic);
    report.set(key + "share", topics.share(topic));
    report.set(key + "alpha", model.alpha[topic]);
    report.set(key + "coherence", coherence);
    report.set(key + "words", spellings(model, likeliest));
    report.set(key + "probabilities", probabilities);
    report.set(key + "relevant_words", relevant);
  }
}

/// Loads the model too. There are none without a corpus.
BestDocuments find_documents(Runtime& runtime, BrowsingArguments arguments, TopicModel& model,
                             Report& report) {
  arguments.corpus.options.keeps_excerpts = true;
  io::Corpus corpus;
  read_together(runtime, [&] {
    runtime.together([&] { model = TopicModel::load(arguments.model); });
    if (!arguments.corpus.path.empty())
      corpus = read_new_documents(runtime, arguments.corpus, model, report);
  });
  if (arguments.corpus.path.empty()) return {};
  const DocumentTopics inferred =
      infer_topics(runtime, model, corpus.counts, model.inference.value_or(InferenceOptions()));
  return best_documents(runtime, inferred, arguments.top, corpus.names, corpus.excerpts);
}

void show_documents(Runtime& runtime, const BrowsingArguments& arguments, Report& report) {
  TopicModel model;
  const BestDocuments best = find_documents(runtime, arguments, model, report);
  const Topics topics(model);
  for (int topic = 0; topic < model.topics(); ++topic) {
    const auto words = spellings(model, topics.top_words(topic, 8, readable_relevance));
    report.line(fmt::format("{}topic {}:{}", topic > 0 ? "\n" : "", topic, line_of(words)));
    std::vector<std::int64_t> numbers;
    std::vector<double> shares;
    std::vector<std::string> names;
    std::vector<std::string> excerpts;
    for (const BestDocument& document : best[topic]) {
      numbers.push_back(document.index + 1);
      shares.push_back(document.share);
      names.push_back(document.name.empty() ? fmt::format("document {}", numbers.back())
                                            : document.name);
      excerpts.push_back(document.excerpt);
      report.line(fmt::format("{:>5.0f}%  {}{}{}", 100 * document.share, names.back(),
                              document.excerpt.empty() ? "" : ": ", document.excerpt));
    }
    const std::string key = fmt::format("topics/{}/", topic);
    report.set(key + "relevant_words", words);
    report.set(key + "documents", numbers);
    report.set(key + "shares", shares);
    report.set(key + "names", names);
    report.set(key + "excerpts", excerpts);
  }
}

void write_page(Runtime& runtime, const BrowsingArguments& arguments, Report& report) {
  TopicModel model;
  const BestDocuments best = find_documents(runtime, arguments, model, report);
  runtime.together([&] {
    if (runtime.rank() != 0) return;
    io::write_text(arguments.output,
                   topic_page(model, best, std::filesystem::path(arguments.model).filename()));
  });
  report.line("open " + arguments.output + " in a browser");
}

}  // namespace

void add_lda_topics(Command lda) {
  auto& arguments = lda.keep<BrowsingArguments>();
  const Command command = add_model_command(lda, "topics", "Show each topic's top words",
                                            "convoy lda topics news.lda --top 5", arguments.model);
  command.option("--top", arguments.top, "Words for each topic").shows_default().within(1, INT_MAX);
  command
      .option("--relevance", arguments.relevance,
              "1 for the likeliest words, 0 for the most distinctive")
      .shows_default()
      .within(0.0, 1.0);
  command.runs([&](Report& report) { show_topics(arguments, report); });
}

void add_lda_documents(Command lda) {
  auto& arguments = lda.keep<BrowsingArguments>();
  arguments.top = 3;
  const Command command =
      add_model_command(lda, "documents", "Show each topic's best documents",
                        "convoy lda documents news.lda news.txt", arguments.model);
  add_corpus_arguments(command, arguments.corpus).required();
  command.option("--top", arguments.top, "Documents for each topic").shows_default().within(1, 1e6);
  command.computes(
      [&](Runtime& runtime, Report& report) { show_documents(runtime, arguments, report); });
}

void add_lda_report(Command lda) {
  auto& arguments = lda.keep<BrowsingArguments>();
  const Command command =
      add_model_command(lda, "report", "Write a page on which to browse topics and their documents",
                        "convoy lda report news.lda news.txt -o topics.html", arguments.model);
  add_corpus_arguments(command, arguments.corpus);
  command.option("-o,--output", arguments.output, "An HTML file").required().names_output();
  command.option("--top", arguments.top, "Documents for each topic").shows_default().within(1, 1e6);
  command.computes(
      [&](Runtime& runtime, Report& report) { write_page(runtime, arguments, report); });
}

}  // namespace convoy::cli
