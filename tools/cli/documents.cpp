#include "cli/documents.hpp"

#include <algorithm>
#include <numeric>

#include "cli/column_places.hpp"
#include "cli/commands.hpp"
#include "cli/encoding_option.hpp"
#include "cli/table_layout.hpp"
#include "convoy/io/corpus_parts.hpp"

namespace convoy::cli {
namespace {

io::Corpus read(Runtime& runtime, const CorpusArguments& arguments, const io::TextRules& rules,
                const Report& report) {
  io::CorpusOptions options = arguments.options;
  options.rules = rules;
  options.text_columns = items_of(arguments.text_columns);
  options.ignored_columns = items_of(arguments.ignored_columns);
  runtime.together([&] {
    if (arguments.vocabulary.empty()) return;
    options.vocabulary = io::read_word_list(arguments.vocabulary, options.encoding);
    if (options.vocabulary.empty())
      throw InputError(arguments.vocabulary + ": the vocabulary has no words");
  });
  io::Corpus corpus = io::read_corpus_part(runtime, arguments.path, warnings_of(report), options);
  if (sum_over_ranks(runtime, corpus.counts.rows) == 0)
    throw InputError(arguments.path + ": the file has no documents");
  return corpus;
}

std::vector<std::string> stop_words_in(const std::string& source, const std::string& encoding) {
  if (source.empty() || source == "none") return {};
  return source == "english" ? io::english_stop_words() : io::read_stop_words(source, encoding);
}

/// Of all ranks, as is the next.
std::int64_t tokens_of(Runtime& runtime, const Documents& documents) {
  return sum_over_ranks(
      runtime, std::reduce(documents.values.begin(), documents.values.end(), std::int64_t{0}));
}

std::int64_t empty_documents_of(Runtime& runtime, const Documents& documents) {
  std::int64_t count = 0;
  for (std::int32_t row = 0; row < documents.rows; ++row)
    count += documents.row_starts[row] == documents.row_starts[row + 1] ? 1 : 0;
  return sum_over_ranks(runtime, count);
}

io::Corpus matched(Runtime& runtime, io::Corpus corpus, const std::string& path,
                   const TopicModel& model, Report& report) {
  // Only `export` can have told another program the ids of words that came from text.
  const bool is_from_text = !model.vocabulary.empty() && model.rules.listed_words.empty() &&
                            model.rules.breaks == io::WordBreaks::unicode;
  const std::int32_t words = corpus.counts.cols;
  if (is_from_text && !corpus.is_text && corpus.vocabulary.empty() &&
      (corpus.states_its_words ? words != model.words() : words > model.words()))
    throw InputError(
        fmt::format("{} has ids of {} words, and the model took {} from text; give "
                    "lda infer the words of those ids with --vocab",
                    path, words, model.words()));
  std::int64_t dropped = 0;
  runtime.together([&] {
    dropped = io::match_vocabulary(corpus, model.vocabulary, model.words());
    dropped += io::drop_words(corpus.counts, model.cut_words);
  });
  const std::int64_t unknown = corpus.unlisted_tokens + sum_over_ranks(runtime, dropped);
  const std::int64_t documents = sum_over_ranks(runtime, corpus.counts.rows);
  const std::int64_t known = tokens_of(runtime, corpus.counts);
  const std::int64_t empty = empty_documents_of(runtime, corpus.counts);
  if (unknown > 0)
    warnings_of(report)(fmt::format(
        "{}: {} of {} tokens are of words that the model does not know, and are left out{}", path,
        unknown, unknown + known,
        empty > 0 ? fmt::format("; {} of {} documents have no other", empty, documents) : ""));
  report.set("unknown_tokens", unknown);
  report.set("known_tokens", known);
  report.set("empty_documents", empty);
  return corpus;
}

}  // namespace

Option add_corpus_arguments(Command command, CorpusArguments& arguments) {
  const Option corpus =
      command
          .option(
              "CORPUS", arguments.path,
              "Text with a document a line, a folder of texts, a table of texts or of counts, UCI "
              "bag-of-words, LDA-C or a matrix")
          .names_input();
  command
      .option("--vocab", arguments.vocabulary,
              "A word on each line: those of the corpus's ids, or else the only ones to keep")
      .names_input();
  add_encoding(command, arguments.options.encoding);
  command
      .option("--text-column", arguments.text_columns,
              "Of a table: the columns that make up a document, such as title,body")
      .excludes(command.choice<io::CorpusFormat>(
          "--format", arguments.options.format, {"auto", "text", "counts"},
          "Whether each line is a document, or each column of numbers counts a word"));
  command.option("--ignore", arguments.ignored_columns, "Of a table: columns that count no word");
  add_table_layout(command, arguments.options.table);
  return corpus;
}

std::vector<Option> add_word_arguments(Command command, WordArguments& arguments) {
  command.option("--min-documents", arguments.fewest_documents,
                 "Drop the words of fewer documents");
  command
      .option("--max-share", arguments.largest_share,
              "Drop the words of a larger share of the documents")
      .within(0.0, 1.0);
  return {command
              .option("--stop-words", arguments.stop_words,
                      "english, none, or a file; by default english for text without --vocab")
              .names_input(),
          command
              .option("--min-length", arguments.shortest_word,
                      "Drop shorter words; by default 2 for text without --vocab")
              .within(1, INT_MAX),
          command.flag("--keep-case", arguments.keeps_case, "Do not fold case"),
          command.choice<io::FindPhrases>(
              "--phrases", arguments.phrases, {"auto", "yes", "no"},
              "Count frequent neighbours as one word; by default in prose")};
}

io::Corpus read_training_corpus(Runtime& runtime, const CorpusArguments& arguments,
                                const WordArguments& words, Report& report) {
  // Words that the user has listed go only on request. A run that version 1 of the checkpoint began
  // goes on with the tokens that it had.
  const bool is_from_version_1 =
      words.resumed && words.resumed->breaks == io::WordBreaks::letter_runs;
  io::TextRules requested{words.keeps_case, std::max(words.shortest_word, 1)};
  runtime.together(
      [&] { requested.stop_words = stop_words_in(words.stop_words, arguments.options.encoding); });
  io::TextRules for_text = requested;
  if (words.resumed) {
    for_text.breaks = words.resumed->breaks;
    for_text.phrases = words.resumed->phrases;
  }
  if (arguments.vocabulary.empty() || is_from_version_1) {
    if (words.stop_words.empty()) for_text.stop_words = io::english_stop_words();
    if (words.shortest_word == 0) for_text.shortest_word = io::TextRules().shortest_word;
  }
  CorpusArguments own = arguments;
  own.options.phrases = words.resumed ? io::FindPhrases::no : words.phrases;
  io::Corpus corpus = read(runtime, own, for_text, report);
  if (!corpus.is_text) {
    corpus.rules = is_from_version_1 ? io::TextRules{words.keeps_case, 1} : requested;
    corpus.rules.listed_words = corpus.vocabulary;
    if (corpus.vocabulary.empty() &&
        (corpus.rules.shortest_word > 1 || !corpus.rules.stop_words.empty()))
      throw InputError(arguments.path +
                       " has ids and no words, so --stop-words and --min-length need --vocab");
    io::cut_by_rules(corpus);
  }
  io::cut_vocabulary(runtime, corpus, words.fewest_documents, words.largest_share);
  if (tokens_of(runtime, corpus.counts) == 0) {
    throw InputError(
        fmt::format("{}: read as {}, it has no tokens{}", arguments.path, corpus.read_as,
                    corpus.is_text || corpus.unlisted_tokens > 0 || !corpus.cut_words.empty()
                        ? " that the vocabulary, rules and cut-offs keep"
                        : ""));
  }
  if (corpus.unlisted_tokens > 0)
    report.line(fmt::format("left out   {} tokens of words that are not in {}",
                            corpus.unlisted_tokens, arguments.vocabulary));
  if (!corpus.rules.phrases.empty())
    report.line(fmt::format("phrases    {} count as one word each; --phrases no keeps words apart",
                            corpus.rules.phrases.size()));
  report.set("phrases", std::ssize(corpus.rules.phrases));
  report.set("unlisted_tokens", corpus.unlisted_tokens);
  report.set("documents", sum_over_ranks(runtime, corpus.counts.rows));
  report.set("words", std::int64_t{corpus.counts.cols});
  return corpus;
}

io::Corpus read_new_documents(Runtime& runtime, const CorpusArguments& arguments,
                              const TopicModel& model, Report& report) {
  return matched(runtime, read(runtime, arguments, model.rules, report), arguments.path, model,
                 report);
}

io::Corpus read_further_documents(Runtime& runtime, const CorpusArguments& arguments,
                                  const WordArguments& words, TopicModel& model, Report& report) {
  io::Corpus corpus = read(runtime, arguments, model.rules, report);
  const std::int64_t before = model.words();
  if (corpus.is_text) {
    io::Corpus kept = corpus;
    io::cut_vocabulary(runtime, kept, words.fewest_documents, words.largest_share);
    model.add_words(kept.vocabulary);
  }
  corpus = matched(runtime, std::move(corpus), arguments.path, model, report);
  if (tokens_of(runtime, corpus.counts) == 0)
    throw InputError(arguments.path + ": it has no tokens of the model's words");
  corpus.rules = model.rules;
  corpus.cut_words = model.cut_words;
  report.set("documents", sum_over_ranks(runtime, corpus.counts.rows));
  report.set("words", std::int64_t{model.words()});
  report.set("new_words", model.words() - before);
  return corpus;
}

}  // namespace convoy::cli
