// Reading collections of documents. Errors are InputErrors that name the file and the line.
#pragma once

#include <string>
#include <vector>

#include "convoy/io/matrix_files.hpp"

namespace convoy::io {

/// How text becomes words. A word is a run of letters, marks and digits that has a letter, with any
/// apostrophes inside it, less a final 's.
struct TextRules {
  bool keeps_case = false;
  int shortest_word = 2;  // In characters.
  std::vector<std::string> stop_words = {};

  bool operator==(const TextRules&) const = default;
};

std::vector<std::string> english_stop_words();
/// A word on each line.
std::vector<std::string> read_word_list(const std::string& path);

struct Corpus {
  /// A row for each document, and a column for each word.
  CsrMatrix<std::int32_t> counts;
  /// A spelling for each column, or none.
  std::vector<std::string> vocabulary = {};
  TextRules rules = {};
  bool is_text = false;
};

struct CorpusOptions {
  /// Names the ids of a numeric format. For text, it lists the only words to keep.
  std::vector<std::string> vocabulary = {};
  TextRules rules = {};
};

/// Reads UCI bag-of-words, LDA-C, a document-term matrix, or UTF-8 text with a document on each
/// line. The format is told from the content.
Corpus read_corpus(const std::string& path, const Warn& warn, const CorpusOptions& options = {},
                   Runtime* runtime = nullptr);

/// Drops the words of fewer documents, or of a larger share of them. Text's vocabulary closes up;
/// in a numeric format the words keep their ids.
void cut_vocabulary(Corpus& corpus, std::int64_t fewest_documents, double largest_share);

/// Numbers a corpus's words as another `vocabulary` of `words` does: by spelling where both have
/// one, and otherwise by id. Drops the others, and returns how many tokens those had.
std::int64_t match_vocabulary(Corpus& corpus, const std::vector<std::string>& vocabulary,
                              std::int32_t words);

}  // namespace convoy::io
