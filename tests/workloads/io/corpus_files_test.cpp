#include "convoy/io/corpus_files.hpp"

#include "support/testing.hpp"

namespace convoy::testing {
namespace {

io::Corpus corpus_of(const std::string& text, const io::CorpusOptions& options = {}) {
  const ScratchFolder folder;
  return io::read_corpus(folder.write("corpus", text), {}, options);
}

std::string listed(const io::Corpus& corpus) {
  const auto& [rows, cols, starts, columns, values] = corpus.counts;
  std::string list = std::to_string(cols);
  for (int row = 0; row < rows; ++row) {
    list += " |";
    for (auto at = starts[row]; at < starts[row + 1]; ++at) {
      list += ' ' +
              (corpus.vocabulary.empty() ? std::to_string(columns[at])
                                         : corpus.vocabulary[columns[at]]) +
              ':' + std::to_string(values[at]);
    }
  }
  return list;
}

TEST_CASE("a corpus's format is told from its content", "[io]") {
  for (const char* text :
       {"3\n3\n3\n2 1 2\n2 3 1\n3 2 7\n", "3\r\n3\r\n3\r\n3 2 7\r\n2 1 2\r\n2 3 1",
        "0\n2 0:2 2:1\n1 1:7\n",
        "%%MatrixMarket matrix coordinate integer general\n3 3 3\n2 1 2\n2 3 1\n3 2 7\n"})
    CHECK(listed(corpus_of(text)) == "3 | | 0:2 2:1 | 1:7");
  CHECK(listed(corpus_of("1 1:7\n", {{"a", "b", "c"}})) == "3 | b:7");
  CHECK(listed(corpus_of("1984\nwas cold\n")) == "2 | | was:1 cold:1");

  CHECK_REFUSED(InputError, "corpus:4: the word id is 4, outside 1 to 3",
                corpus_of("1\n3\n1\n1 4 1\n"));
  CHECK_REFUSED(InputError, "after 1 of the 2", corpus_of("1\n3\n2\n1 1 1\n"));
  CHECK_REFUSED(InputError, "corpus:2: the word id is 2, outside 0 to 1",
                corpus_of("1 0:1\n1 2:1\n", {{"a", "b"}}));
  CHECK_REFUSED(InputError, "corpus:1: the line says that it has 2", corpus_of("2 0:1\n"));
  CHECK_REFUSED(InputError, "3 words, and its vocabulary 1", corpus_of("1\n3\n0\n", {{"a"}}));
  CHECK_REFUSED(InputError, "whole counts",
                corpus_of("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 0.5\n"));
  CHECK_REFUSED(InputError, "corpus:2: byte 4 is not UTF-8", corpus_of("fine\ncaf\xe9 noir\n"));
}

TEST_CASE("text is cut into words", "[io]") {
  const io::CorpusOptions english{.rules = {.stop_words = io::english_stop_words()}};
  io::Corpus corpus = corpus_of(
      "The Minister’s café, CAFE\xcc\x81 -- 'o'clock' isn't 42 b2b x\n\nminister Straße; STRASSE\n",
      english);
  CHECK(listed(corpus) == "5 | minister:1 café:2 o'clock:1 b2b:1 | | minister:1 strasse:2");

  io::Corpus matched = corpus;
  CHECK(io::match_vocabulary(matched, {"strasse", "minister"}, 2) == 4);
  CHECK(listed(matched) == "2 | minister:1 | | minister:1 strasse:2");
  matched = corpus;
  io::cut_vocabulary(matched, 2, 1);
  CHECK(listed(matched) == "1 | minister:1 | | minister:1");
  io::cut_vocabulary(corpus, 1, 0.5);
  CHECK(listed(corpus) == "4 | café:2 o'clock:1 b2b:1 | | strasse:2");
}

}  // namespace
}  // namespace convoy::testing
