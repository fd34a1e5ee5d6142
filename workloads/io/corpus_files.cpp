#include "convoy/io/corpus_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "convoy/io/corpus_parts.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "corpus_tables.hpp"
#include "deal.hpp"
#include "formats.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"
#include "text_corpus.hpp"

namespace convoy::io {
namespace {

using Counts = CsrMatrix<std::int32_t>;

enum class Format : std::uint8_t { matrix, uci, ldac, text };

/// Any third line that starts with "rural" has a type code, so the second must be the counts.
bool is_harwell_boeing(std::string_view start) {
  if (!looks_like_harwell_boeing(start)) return false;
  const std::size_t second = start.find_first_not_of("\r\n", start.find_first_of("\r\n"));
  const std::size_t end = start.find_first_of("\r\n", second);
  return end != std::string_view::npos && start.find_first_not_of("0123456789 ", second) == end;
}

Format format_of(std::string_view start) {
  if (start.starts_with(npy_magic) || start.starts_with("PK\x03\x04") ||
      looks_like_matrix_market(start) || is_harwell_boeing(start))
    return Format::matrix;
  // A numeric format's first lines have nothing but numbers; a later line may be damaged.
  std::size_t end = 0;
  for (int line = 0; line < 3; ++line)
    end = start.find_first_of("\r\n", start.find_first_not_of(" \t\r\n", end));
  const std::string_view lines = start.substr(0, end);
  const std::string_view first =
      start.substr(0, start.find_first_of("\r\n", start.find_first_not_of(" \t\r\n")));
  if (first.find_first_not_of("0123456789:-. \t\r\n") != std::string_view::npos ||
      first.find_first_of("0123456789") == std::string_view::npos)
    return Format::text;
  if (first.find(':') != std::string_view::npos) return Format::ldac;
  if (lines.find_first_not_of("0123456789: \t\r\n") != std::string_view::npos) return Format::text;
  const bool starts_empty = first.find_first_not_of("0 \t\r\n") == std::string_view::npos;
  return starts_empty && (start.find(':') != std::string_view::npos ||
                          start.find_first_not_of("0 \t\r\n") == std::string_view::npos)
             ? Format::ldac
             : Format::uci;
}

bool looks_like_json(std::string_view start) {
  const std::size_t key = start.find_first_not_of("[{ \t\r\n");
  return key != std::string_view::npos && start[key] == '"' && start.rfind('{', key) < key;
}

/// Empty documents take memory, and little or no room in the file.
constexpr std::int64_t max_empty = 1 << 24;

void check_document_count(const ByteReader& file, std::size_t documents, std::size_t entries) {
  if (documents > entries + max_empty)
    throw InputError(
        fmt::format("{}: it states {} documents and has {} entries; at most {} may be empty",
                    file.path(), documents, entries, max_empty));
}

/// Sends each entry to the rank of its document, which then counts from that rank's first.
void deal_documents(const Team& team, std::vector<std::int32_t>& documents, Counts& counts) {
  Cuts cuts = even_cuts(team, documents, 0, counts.rows);
  Deal deal(team, documents, [&](std::int32_t document) { return cuts.owner_of(document); });
  for (auto* list : {&documents, &counts.columns, &counts.values})
    *list = deal.send(std::move(*list));
  cuts.starts.push_back(counts.rows);
  const auto first = static_cast<std::int32_t>(cuts.starts[team.rank()]);
  for (std::int32_t& document : documents) document -= first;
  counts.rows = static_cast<std::int32_t>(cuts.starts[team.rank() + 1] - first);
}

Counts read_uci(ByteReader& file) {
  LineReader reader(file);
  const auto next_size = [&](const char* what, std::int64_t most) {
    Fields fields(reader.next_filled().value_or(""), reader);
    const std::int64_t size = fields.within(what, 0, most);
    fields.expect_end("a UCI header's number");
    return size;
  };
  Counts counts;
  counts.rows = static_cast<std::int32_t>(next_size("the number of documents", max_rows));
  counts.cols = static_cast<std::int32_t>(next_size("the number of words", max_rows));
  const std::int64_t entries = next_size("the number of entries", INT64_MAX);
  const Team& team = file.team();
  const LineShare own = reader.keep_own_lines();
  std::vector<std::int32_t> documents;
  while (const auto line = reader.next_filled()) {
    if (own.filled_before + std::ssize(documents) >= entries)
      reader.fail(
          fmt::format("the file goes on after the {} entries that its header gives", entries));
    Fields fields(*line, reader);
    documents.push_back(
        static_cast<std::int32_t>(fields.within("the document id", 1, counts.rows) - 1));
    counts.columns.push_back(
        static_cast<std::int32_t>(fields.within("the word id", 1, counts.cols) - 1));
    counts.values.push_back(static_cast<std::int32_t>(fields.within("the count", 0, INT32_MAX)));
    fields.expect_end("the count");
  }
  if (const std::int64_t found = own.filled_before + std::ssize(documents);
      team.is_last() && found < entries)
    reader.fail(fmt::format("the file ends after {} of the {} entries that its header gives", found,
                            entries));
  team.meet();
  check_document_count(file, counts.rows, entries);
  if (!team.is_alone()) deal_documents(team, documents, counts);
  counts.row_starts.resize(counts.rows + 1UL);
  for (const std::int32_t document : documents) ++counts.row_starts[document + 1];
  std::partial_sum(counts.row_starts.begin(), counts.row_starts.end(), counts.row_starts.begin());
  if (std::ranges::is_sorted(documents)) return counts;
  Counts sorted = counts;
  for (std::size_t at = 0; at < documents.size(); ++at) {
    const std::int64_t to = counts.row_starts[documents[at]]++;
    sorted.columns[to] = counts.columns[at];
    sorted.values[to] = counts.values[at];
  }
  return sorted;
}

/// It does not state its number of words. With `words` of 0, the largest id does.
Counts read_ldac(ByteReader& file, std::int32_t words) {
  LineReader reader(file, LineReader::long_lines);
  reader.keep_own_lines();
  Counts counts;
  counts.cols = words;
  const auto number = [&](std::string_view text, const char* what, std::int64_t most) {
    std::int32_t plain = -1;
    if (std::from_chars(text.begin(), text.end(), plain).ptr == text.end() && plain >= 0 &&
        plain <= most)
      return plain;
    return static_cast<std::int32_t>(Fields(text, reader).within(what, 0, most));
  };
  while (const auto line = reader.next_filled()) {
    Fields fields(*line, reader);
    const std::int64_t stated = fields.within("the number of distinct words", 0, max_rows);
    for (std::string_view pair = fields.next(); !pair.empty(); pair = fields.next()) {
      const std::size_t colon = pair.find(':');
      if (colon == std::string_view::npos) reader.fail(quoted(pair) + " is not id:count");
      const std::int32_t id =
          number(pair.substr(0, colon), "the word id", (words > 0 ? words : max_rows) - 1);
      counts.columns.push_back(id);
      counts.values.push_back(number(pair.substr(colon + 1), "the count", INT32_MAX));
      counts.cols = std::max(counts.cols, id + 1);
    }
    if (const std::int64_t found = std::ssize(counts.columns) - counts.row_starts.back();
        found != stated)
      reader.fail(fmt::format("the line says that it has {} words, and has {}", stated, found));
    counts.row_starts.push_back(std::ssize(counts.columns));
    ++counts.rows;
  }
  counts.cols = static_cast<std::int32_t>(file.team().max(counts.cols));
  return counts;
}

Counts read_counts(ByteReader& file, const Warn& warn) {
  const Team& team = file.team();
  RowRange own{};
  CsrMatrix<double> matrix = [&] {
    Triplets entries = mirrored(read_stored(file, warn), team, file.path());
    check_document_count(file, entries.rows, team.sum(std::ssize(entries.entries)));
    if (team.is_alone()) return to_csr(entries);
    own = rows_by_entries(*file.runtime(), entries);
    return take_csr_rows(*file.runtime(), std::move(entries), own);
  }();
  std::vector<std::int32_t> values(matrix.values.size());
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      const double value = matrix.values[at];
      if (value < 0 || value > INT32_MAX || value != std::trunc(value)) {
        throw InputError(
            fmt::format("{}: the entry in row {}, column {} is {}; a topic model needs whole "
                        "counts, not weights",
                        file.path(), own.begin + row + 1, matrix.columns[at] + 1, value));
      }
      values[at] = static_cast<std::int32_t>(value);
    }
  }
  return {matrix.rows, matrix.cols, std::move(matrix.row_starts), std::move(matrix.columns),
          std::move(values)};
}

Corpus read_lines(ByteReader& file, const CorpusOptions& options) {
  LineReader reader(file, LineReader::long_lines);
  reader.keep_own_lines();
  TextCorpus documents(options);
  const auto refuse = [&](std::int64_t line) {
    throw InputError(fmt::format(
        "{}:{}: there are too many documents or blank lines above this one", file.path(), line));
  };
  // A blank line is a document only if another follows.
  std::int64_t ended = reader.line();
  std::int64_t first_filled = 0;
  while (const auto line = reader.next()) {
    reader.require_utf8(*line);
    if (is_white_space(*line)) continue;
    if (reader.line() > max_rows || reader.line() - ended > max_empty) refuse(reader.line());
    if (first_filled == 0) first_filled = reader.line();
    while (++ended < reader.line()) documents.end_document();
    documents.add_text(*line);
    documents.end_document();
  }
  const Team& team = file.team();
  const std::vector<std::int64_t> last_filled = team.of_each(first_filled > 0 ? ended : 0);
  std::int64_t previous = 0;
  for (int rank = 0; rank < team.rank(); ++rank) previous = std::max(previous, last_filled[rank]);
  if (first_filled - previous > max_empty) refuse(first_filled);
  team.meet();
  for (; ended < std::min(reader.line(), std::ranges::max(last_filled)); ++ended)
    documents.end_document();
  Corpus corpus = documents.finish(team);
  corpus.read_as = "text with a document on each line";
  return corpus;
}

Corpus read_as_it_is(ByteReader& file, const Warn& warn, const CorpusOptions& options) {
  const bool is_table = options.format == CorpusFormat::counts || !options.text_columns.empty();
  const Format format =
      options.format == CorpusFormat::text ? Format::text : format_of(file.start());
  const auto numeric = [&](Counts counts, const char* name) {
    return Corpus{.counts = std::move(counts),
                  .rules = options.rules,
                  .states_its_words = format != Format::ldac,
                  .read_as = name};
  };
  if (format == Format::matrix) return numeric(read_counts(file, warn), "a matrix of counts");
  if (format == Format::uci && !is_table) return numeric(read_uci(file), "UCI bag-of-words");
  if (format == Format::ldac && !is_table)
    return numeric(read_ldac(file, static_cast<std::int32_t>(options.vocabulary.size())), "LDA-C");
  if (options.format != CorpusFormat::text) {
    if (looks_like_json(file.start()))
      throw InputError(file.path() +
                       ": this is JSON, whose keys and escapes would become words; save it as CSV "
                       "or Parquet, or give --format text");
    if (const std::optional<TableOptions> table = as_table(file, options))
      return read_corpus_table(file, warn, *table, options);
  }
  return read_lines(file, options);
}

/// A blank entry is an id without a spelling, or a stray line that would shift all later words.
/// So is a heading. The number of words tells which.
void name_ids(Corpus& corpus, std::vector<std::string> words, const ByteReader& file) {
  const std::string& path = file.path();
  Counts& counts = corpus.counts;
  const std::int64_t needed =
      corpus.states_its_words
          ? counts.cols
          : file.team().max(counts.columns.empty() ? 0 : std::ranges::max(counts.columns) + 1);
  const auto blank = std::ranges::find(words, "");
  const std::int64_t spelled = std::ssize(words) - std::ranges::count(words, "");
  // pandas and R head a column that has no name with 0 and x.
  const bool has_heading = spelled == needed + 1 &&
                           (is_heading_of_words(words[0]) || words[0] == "0" || words[0] == "x");
  if (std::ssize(words) != needed && (spelled == needed || has_heading)) {
    std::erase(words, "");
    if (has_heading) words.erase(words.begin());
  } else if (std::ssize(words) != needed && corpus.states_its_words) {
    throw InputError(
        fmt::format("{} has {} words, and its vocabulary {}", path, counts.cols, words.size()));
  } else if (std::ssize(words) != needed && blank - words.begin() < needed) {
    throw InputError(
        fmt::format("{}: line {} of its vocabulary is blank; remove it, or give that id a word",
                    path, blank - words.begin() + 1));
  }
  counts.cols = static_cast<std::int32_t>(words.size());
  corpus.vocabulary = std::move(words);
}

Corpus read_with_words(const std::string& path, Runtime* runtime, const Team& team,
                       const Warn& warn, const CorpusOptions& options) {
  std::vector<std::string> listed = options.vocabulary;
  std::erase(listed, "");
  CorpusOptions own = options;
  if (own.rules.listed_words.empty()) own.rules.listed_words = listed;
  std::optional<ByteReader> file;
  if (std::error_code absent; !std::filesystem::is_directory(path, absent))
    file.emplace(path, runtime, options.encoding, team);
  Corpus corpus = file ? read_as_it_is(*file, warn, own) : read_folder(path, team, warn, own);
  if (file && !corpus.is_text && corpus.vocabulary.empty()) {
    if (!listed.empty()) name_ids(corpus, std::move(own.vocabulary), *file);
  } else if (!listed.empty()) {
    corpus.unlisted_tokens =
        team.sum(match_vocabulary(corpus, listed, static_cast<std::int32_t>(listed.size())));
  }
  if (!corpus.is_text) corpus.rules.listed_words = corpus.vocabulary;
  return corpus;
}

}  // namespace

Corpus read_corpus(const std::string& path, const Warn& warn, const CorpusOptions& options,
                   Runtime* runtime) {
  return read_with_words(path, runtime, {}, warn, options);
}

Corpus read_corpus_part(Runtime& runtime, const std::string& path, const Warn& warn,
                        const CorpusOptions& options) {
  const Team team(&runtime);
  return team.result_of([&] {
    Corpus part = read_with_words(path, &runtime, team, warn, options);
    if (team.sum(part.counts.rows) > max_rows)
      throw InputError(path + ": there are too many documents");
    return part;
  });
}

}  // namespace convoy::io
