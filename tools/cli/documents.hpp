// How the lda commands read a corpus. All ranks call, and each gets some consecutive documents.
#pragma once

#include "convoy/command.hpp"
#include "convoy/lda.hpp"

namespace convoy::cli {

struct CorpusArguments {
  std::string path;
  std::string vocabulary;
  std::string text_columns;
  std::string ignored_columns;
  io::CorpusOptions options;
};

/// Which words a new model has.
struct WordArguments {
  std::string stop_words;  // Empty, and the next 0, where they are not given.
  int shortest_word = 0;
  bool keeps_case = false;
  std::int64_t fewest_documents = 1;
  double largest_share = 1;
  io::FindPhrases phrases = io::FindPhrases::in_prose;
  /// Those of a checkpoint, whose word breaks and phrases then hold.
  std::optional<io::TextRules> resumed;
};

/// Returns the corpus's own argument.
Option add_corpus_arguments(Command command, CorpusArguments& arguments);
/// Returns the options that set rules, which a model keeps.
std::vector<Option> add_word_arguments(Command command, WordArguments& arguments);

io::Corpus read_training_corpus(Runtime& runtime, const CorpusArguments& arguments,
                                const WordArguments& words, Report& report);
/// In the numbering of the model, of which only the words matter. Reports those that it lacks.
io::Corpus read_new_documents(Runtime& runtime, const CorpusArguments& arguments,
                              const TopicModel& model, Report& report);
/// The same, once the model has gained a text's new words, as far as they pass the cut-offs.
io::Corpus read_further_documents(Runtime& runtime, const CorpusArguments& arguments,
                                  const WordArguments& words, TopicModel& model, Report& report);

// The commands of lda_browsing.cpp.
void add_lda_topics(Command lda);
void add_lda_documents(Command lda);
void add_lda_report(Command lda);

}  // namespace convoy::cli
