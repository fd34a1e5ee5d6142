// Turns texts into counts of words, wherever the texts come from.
#pragma once

#include "phrases.hpp"

namespace convoy::io {

class TextCorpus {
 public:
  /// The options must outlive it.
  explicit TextCorpus(const CorpusOptions& options);

  /// Adds UTF-8 text to the current document.
  void add_text(std::string_view text);
  void end_document();
  /// All of the team call it. The words are numbered in the order in which they first appeared.
  Corpus finish(const Team& team);

 private:
  void add_to_excerpt(std::string_view text);
  void add_row(std::span<Token> tokens);

  const CorpusOptions& options_;
  bool finds_phrases_;
  /// Phrases need all the text in its order. Otherwise each document is counted as it ends.
  bool keeps_order_;
  Tokeniser tokeniser_;
  OrderedText text_;
  std::string excerpt_;
  Corpus corpus_;
};

/// Each text file in a folder, or below it, is a document. All of the team call it.
Corpus read_folder(const std::string& path, const Team& team, const Warn& warn,
                   const CorpusOptions& options);

}  // namespace convoy::io
