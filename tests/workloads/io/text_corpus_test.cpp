// Folders of texts, phrases and excerpts.
#include <filesystem>

#include "convoy/io/corpus_files.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using Words = std::vector<std::string>;

const io::Warn unheard = [](const std::string&) {};

std::map<std::string, int> words_in(const io::Corpus& corpus, int row) {
  std::map<std::string, int> words;
  for (auto at = corpus.counts.row_starts[row]; at < corpus.counts.row_starts[row + 1]; ++at)
    words[corpus.vocabulary[corpus.counts.columns[at]]] = corpus.counts.values[at];
  return words;
}

/// Each line ends with 100 words that no other has.
std::string lines_with(const std::string& text, int lines) {
  std::string all;
  for (int word = 0; word < 100 * lines; ++word)
    all += (word % 100 == 0 ? text : "") + " w" + std::to_string(word) +
           (word % 100 == 99 ? "\n" : "");
  return all;
}

TEST_CASE("a folder's text files are documents, in the order of their names", "[io]") {
  const ScratchFolder folder;
  for (const char* name : {"in/b", "in/.git"})
    std::filesystem::create_directories(folder.path(name));
  folder.write("in/c.TXT", "\xef\xbb\xbf  Two\r\n\r\nlines");
  folder.write("in/b/17.", std::string(299, 'x') + "é goes on");
  folder.write("in/a.md", "");
  for (const char* name : {"in/.hidden", "in/.git/HEAD", "in/scan.pdf"}) folder.write(name, "no");
  Words warnings;
  const io::Corpus corpus =
      io::read_corpus(folder.path("in"), [&](const std::string& text) { warnings.push_back(text); },
                      {.keeps_excerpts = true});
  CHECK(corpus.names == Words{"a.md", "b/17.", "c.TXT"});
  CHECK(corpus.excerpts == Words{"", std::string(299, 'x') + "…", "Two lines"});
  CHECK(words_in(corpus, 2) == std::map<std::string, int>{{"two", 1}, {"lines", 1}});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], Contains("1 of its 4 files, such as 'scan.pdf'"));

  folder.write("in/d.txt", "fine\ncaf\xe9");
  CHECK_REFUSED(InputError, "d.txt:2", io::read_corpus(folder.path("in"), unheard));
  std::filesystem::create_directory(folder.path("none"));
  CHECK_REFUSED(InputError, "has no file", io::read_corpus(folder.path("none"), unheard));
}

TEST_CASE("phrases are frequent neighbours, and are found again in new text", "[io]") {
  const ScratchFolder folder;
  const io::CorpusOptions options{.rules = {.stop_words = io::english_stop_words()},
                                  .phrases = io::FindPhrases::in_prose};
  const auto read = [&](const std::string& text) {
    return io::read_corpus(folder.write("text", text), unheard, options);
  };
  const std::string prose =
      "New York City, the House of Lords. Long-term, salt and pepper; bye bye.";
  const io::Corpus corpus = read(lines_with(prose, 10));
  CHECK(corpus.rules.phrases ==
        Words{"house of lords", "long term", "new york", "new york city", "york city"});
  const Words texts{"house, of lords in new york and NEW YORK\nCity; long term"};
  CHECK(words_in(io::count_words(texts, corpus.rules), 0) ==
        std::map<std::string, int>{
            {"house", 1}, {"lords", 1}, {"new york", 1}, {"new york city", 1}, {"long term", 1}});
  CHECK(words_in(corpus, 9).size() == 106);
  CHECK(std::ranges::count(corpus.vocabulary, "york") == 0);

  CHECK(read(lines_with(prose, 9) + lines_with("", 11)).rules.phrases.empty());
  CHECK(read(lines_with("bag words", 11)).rules.phrases.empty());
  // Each of these words has so many neighbours that no pair stands out.
  std::string common;
  for (int pair = 0; pair < 100; ++pair)
    common += "a" + std::to_string(pair / 10) + " b" + std::to_string(pair % 10) + ", ";
  CHECK(read(lines_with(common, 11)).rules.phrases.empty());
}

}  // namespace
}  // namespace convoy::testing
