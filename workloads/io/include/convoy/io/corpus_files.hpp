// Reading collections of documents. Errors are InputErrors that name the file and the line.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "convoy/io/table_files.hpp"

namespace convoy::io {

enum class WordBreaks : std::uint8_t {
  /// Unicode's word boundaries, with words compared in the normal form NFKC.
  unicode,
  /// What models of the file format's version 1 have: runs of letters, marks and digits with any
  /// apostrophes inside them, in the form NFC, which match a vocabulary only as it is spelled.
  letter_runs
};

/// How text becomes words. A word has a letter in it, and loses a final 's.
struct TextRules {
  bool keeps_case = false;
  int shortest_word = 2;  // In characters.
  /// Words and phrases to leave out, in any case.
  std::vector<std::string> stop_words = {};
  /// A vocabulary that was given. Its entries are found whatever they consist of (e-mail, C++, New
  /// York, 1984), the longest first, and keep their spelling.
  std::vector<std::string> listed_words = {};
  WordBreaks breaks = WordBreaks::unicode;
  /// Neighbouring words that count as one, as `CorpusOptions::phrases` finds them.
  std::vector<std::string> phrases = {};

  bool operator==(const TextRules&) const = default;
};

// In what follows, an `encoding` is a name that iconv knows, or empty for UTF-8.

/// An entry on each line, or in the column of words of a CSV or TSV file.
std::vector<std::string> read_word_list(const std::string& path, const std::string& encoding = {});
/// As `read_word_list` reads it. In .csv and .tsv, a spreadsheet takes no word for a formula.
void write_word_list(const std::string& path, const std::vector<std::string>& words);
/// The same, but with comments after # or |, and with any number of entries between commas.
std::vector<std::string> read_stop_words(const std::string& path, const std::string& encoding = {});
std::vector<std::string> english_stop_words();

struct Corpus {
  /// A row for each document, and a column for each word.
  CsrMatrix<std::int32_t> counts;
  /// A spelling for each column, or none.
  std::vector<std::string> vocabulary = {};
  TextRules rules = {};
  bool is_text = false;
  /// False for LDA-C, which has as many columns as its largest id needs.
  bool states_its_words = true;
  /// What the file was taken for, such as "the texts of column 'body'".
  std::string read_as = {};
  /// Those that were left out because `CorpusOptions::vocabulary` lacks their words.
  std::int64_t unlisted_tokens = 0;
  /// The columns that were emptied, in rising order.
  std::vector<std::int32_t> cut_words = {};
  /// For each document, or none: its file within a folder; the start of its text, on request.
  std::vector<std::string> names = {};
  std::vector<std::string> excerpts = {};
};

/// Settles a file that could be several things.
enum class CorpusFormat : std::uint8_t {
  automatic,
  /// A document on each line.
  text,
  /// A table in which every column of numbers counts a word.
  counts
};

enum class FindPhrases : std::uint8_t {
  /// In text of 1,000 different words or more, which has punctuation or stop words.
  in_prose,
  yes,
  no
};

struct CorpusOptions {
  /// Names the ids of a numeric format. Where the file spells its words, lists the only ones to
  /// keep.
  std::vector<std::string> vocabulary = {};
  TextRules rules = {};
  std::string encoding = {};
  CorpusFormat format = CorpusFormat::automatic;
  /// Of a table, by name or by number from 1: those whose cells make up a document, and those that
  /// count no word.
  std::vector<std::string> text_columns = {};
  std::vector<std::string> ignored_columns = {};
  TableOptions table = {.totals_row = TableOptions::DoubtfulRows::ask};
  /// Where no words are listed, sets the rules' phrases to those that the text uses often.
  FindPhrases phrases = FindPhrases::no;
  bool keeps_excerpts = false;
};

/// Reads UCI bag-of-words, LDA-C, a document-term matrix, a table of counts or of texts, text with
/// a document on each line, or a folder with one in each file. The format is told from the content.
Corpus read_corpus(const std::string& path, const Warn& warn, const CorpusOptions& options = {},
                   Runtime* runtime = nullptr);

/// A document for each UTF-8 text. The words are numbered in the order in which they first appear.
Corpus count_words(std::span<const std::string> texts, const TextRules& rules);

/// Drops the words of fewer documents, or of a larger share of them. Text's vocabulary closes up;
/// in a numeric format the words keep their ids, and join `cut_words`.
void cut_vocabulary(Corpus& corpus, std::int64_t fewest_documents, double largest_share);
/// Drops in the same way the stop words and short words of the rules, which text has lost already.
void cut_by_rules(Corpus& corpus);
/// Empties those columns, and returns how many tokens they had.
std::int64_t drop_words(CsrMatrix<std::int32_t>& counts, std::span<const std::int32_t> words);

/// Numbers a corpus's words as another `vocabulary` of `words` does: by spelling where both have
/// one, and otherwise by id. A word that is not there as it is spelled is looked for in the normal
/// form of the corpus's rules. Drops the others, and returns how many tokens those had.
std::int64_t match_vocabulary(Corpus& corpus, const std::vector<std::string>& vocabulary,
                              std::int32_t words);

}  // namespace convoy::io
