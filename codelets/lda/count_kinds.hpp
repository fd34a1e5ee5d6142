// The tasks that count the tokens' topics, and that add up counts.
//
// A piece of word rows is written only where its headers point; nothing reads the rest.
#pragma once

#include <algorithm>
#include <cmath>

#include "convoy/block.hpp"
#include "convoy/kind.hpp"
#include "lda/tables.hpp"

namespace convoy::lda {

struct Counting {
  static constexpr int threads = 256;
  static constexpr int max_registers = 64;
  static constexpr int warps = threads / Block::warp_size;
};

/// On a GPU a warp or a block counts a row in shared memory.
struct RowCounting : Counting {
  static constexpr int counters_of_warp = 1280;
  static constexpr std::size_t shared_bytes = warps * counters_of_warp * sizeof(unsigned);
};

/// Where a document's tokens start in the batch's order by document, and where its row does.
struct DocumentPlace {
  std::int32_t first_token;
  std::uint32_t row;
};

struct DocumentRange {
  std::int32_t first;
  std::int32_t count;
  std::int32_t tokens;
  std::int32_t topics;
};

/// `order` lists the tokens by document. A document too long for one cell's count must have a task
/// to itself, and scratch for a cell of each topic.
struct CountDocuments : RowCounting {
  static constexpr const char* name = "lda_count_documents";
  static constexpr double bytes_per_token = 50;

  static int blocks(Read<DocumentPlace>, Read<std::int32_t>, Read<Topic>, Disjoint<DocumentCell>,
                    Scratch<WordCell>, DocumentRange range) {
    return (range.count + warps - 1) / warps;
  }
  static Cost cost(Read<DocumentPlace>, Read<std::int32_t>, Read<Topic>, Disjoint<DocumentCell>,
                   Scratch<WordCell>, DocumentRange range) {
    return {0, bytes_per_token * range.tokens};
  }
  static CudaCost cuda_cost(Read<DocumentPlace>, Read<std::int32_t>, Read<Topic>,
                            Disjoint<DocumentCell>, Scratch<WordCell>, DocumentRange range) {
    const double room = std::min<double>(range.tokens, 1.0 * range.count * range.topics);
    return {0, 6.0 * range.tokens + 4 * likely_cells(room) + 16.0 * range.count};
  }
  static void cpu(Read<DocumentPlace> places, Read<std::int32_t> order, Read<Topic> topics,
                  Disjoint<DocumentCell> rows, Scratch<WordCell> scratch, DocumentRange range);
  CONVOY_DEVICE static void cuda(Block block, Read<DocumentPlace> places, Read<std::int32_t> order,
                                 Read<Topic> topics, Disjoint<DocumentCell> rows,
                                 Scratch<WordCell> scratch, DocumentRange range);
};

/// For SampleDense.
struct CountDocumentsDensely {
  static constexpr const char* name = "lda_count_documents_densely";

  static Cost cost(Read<DocumentPlace>, Read<std::int32_t>, Read<Topic>, Disjoint<DenseCount>,
                   DocumentRange range) {
    return {0, 20.0 * range.tokens + 2.0 * range.count * range.topics};
  }
  static void cpu(Read<DocumentPlace> places, Read<std::int32_t> order, Read<Topic> topics,
                  Disjoint<DenseCount> rows, DocumentRange range);
};

struct WordRange {
  std::int32_t words;
  std::int32_t topics;
  std::int64_t tokens;

  /// Whether a word gets a whole block, or else a warp.
  CONVOY_HOST_DEVICE bool has_long_words() const { return words == 1 || tokens >= 2048LL * words; }
  int blocks() const {
    return has_long_words() ? words : (words + Counting::warps - 1) / Counting::warps;
  }
};

/// `bounds` has a column for each batch: where each word's tokens start, and the last one's end.
/// `slots` says where each word's row starts, after the headers.
struct CountWords : RowCounting {
  static constexpr const char* name = "lda_count_words";
  static constexpr double bytes_per_token = 30;
  static constexpr double bytes_per_word = 200;

  static int blocks(Read<std::int32_t>, Many<Read<Topic>>, Read<std::int32_t>, Write<WordCell>,
                    WordRange range) {
    return range.blocks();
  }
  static Cost cost(Read<std::int32_t>, Many<Read<Topic>>, Read<std::int32_t>, Write<WordCell>,
                   WordRange range) {
    return {0, bytes_per_token * static_cast<double>(range.tokens) + bytes_per_word * range.words};
  }
  static CudaCost cuda_cost(Read<std::int32_t> bounds, Many<Read<Topic>>, Read<std::int32_t>,
                            Write<WordCell> rows, WordRange range) {
    return {0, 2.0 * static_cast<double>(range.tokens) + 4.0 * bounds.size() +
                   8 * likely_cells(rows.size())};
  }
  static void cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics, Read<std::int32_t> slots,
                  Write<WordCell> rows, WordRange range);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                                 Read<std::int32_t> slots, Write<WordCell> rows, WordRange range);
};

/// Adds two pieces of the same words' rows. `slots` is as for CountWords.
struct AddRows : RowCounting {
  static constexpr const char* name = "lda_add_rows";

  static int blocks(Read<WordCell>, Read<WordCell>, Read<std::int32_t> slots, Write<WordCell>,
                    int) {
    return (slots.size() - 1 + warps - 1) / warps;
  }
  static Cost cost(Read<WordCell>, Read<WordCell>, Read<std::int32_t>, Write<WordCell> sum, int) {
    return {0, 40.0 * sum.size()};
  }
  static CudaCost cuda_cost(Read<WordCell> one, Read<WordCell> other, Read<std::int32_t>,
                            Write<WordCell> sum, int) {
    return {0, 8 * likely_cells(1.0 * one.size() + other.size() + sum.size())};
  }
  static void cpu(Read<WordCell> one, Read<WordCell> other, Read<std::int32_t> slots,
                  Write<WordCell> sum, int topics);
  CONVOY_DEVICE static void cuda(Block block, Read<WordCell> one, Read<WordCell> other,
                                 Read<std::int32_t> slots, Write<WordCell> sum, int topics);
};

/// Puts the slices of a batch, which several ranks have sampled, one after another.
struct JoinTopics : Counting {
  static constexpr const char* name = "lda_join_topics";

  static int blocks(Many<Read<Topic>>, Write<Topic> whole) { return whole.size() / 8192 + 1; }
  static CudaCost cuda_cost(Many<Read<Topic>>, Write<Topic> whole) {
    return {0, 4.0 * whole.size()};
  }
  static void cpu(Many<Read<Topic>> slices, Write<Topic> whole);
  CONVOY_DEVICE static void cuda(Block block, Many<Read<Topic>> slices, Write<Topic> whole);
};

/// Copies each word's topics from all batches to one place. `bounds` is as for CountWords, and
/// `starts` has those places, from its element `first` on.
struct GatherTopics : Counting {
  static constexpr const char* name = "lda_gather_topics";

  static int blocks(Read<std::int32_t>, Many<Read<Topic>>, Read<std::int32_t>, Disjoint<Topic>,
                    WordRange range, int) {
    return range.blocks();
  }
  static Cost cost(Read<std::int32_t> bounds, Many<Read<Topic>>, Read<std::int32_t>,
                   Disjoint<Topic>, WordRange range, int) {
    return {0, 4.0 * static_cast<double>(range.tokens) + 20.0 * bounds.size()};
  }
  static CudaCost cuda_cost(Read<std::int32_t> bounds, Many<Read<Topic>>, Read<std::int32_t>,
                            Disjoint<Topic>, WordRange range, int) {
    return {0, 4.0 * (static_cast<double>(range.tokens) + bounds.size() + range.words)};
  }
  static void cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics, Read<std::int32_t> starts,
                  Disjoint<Topic> gathered, WordRange range, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                                 Read<std::int32_t> starts, Disjoint<Topic> gathered,
                                 WordRange range, int first);
};

/// As CountWords, but into a count for every topic of each word, from the element `first` on.
struct TallyWords : RowCounting {
  static constexpr const char* name = "lda_tally_words";

  static int blocks(Read<std::int32_t>, Many<Read<Topic>>, Disjoint<std::int32_t>, WordRange range,
                    int) {
    return range.words;
  }
  static Cost cost(Read<std::int32_t>, Many<Read<Topic>>, Disjoint<std::int32_t>, WordRange range,
                   int) {
    return {0, 10.0 * static_cast<double>(range.tokens) + 4.0 * range.words * range.topics};
  }
  static CudaCost cuda_cost(Read<std::int32_t>, Many<Read<Topic>>, Disjoint<std::int32_t>,
                            WordRange range, int) {
    return {0, 2.0 * static_cast<double>(range.tokens) + 4.0 * range.words * range.topics};
  }
  static void cpu(Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                  Disjoint<std::int32_t> tallies, WordRange range, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> bounds, Many<Read<Topic>> topics,
                                 Disjoint<std::int32_t> tallies, WordRange range, int first);
};

/// Turns such tallies into rows, each of which has room for all the topics.
struct ListWords : Counting {
  static constexpr const char* name = "lda_list_words";

  static int blocks(Read<std::int32_t>, Write<WordCell>, WordRange range, int) {
    return (range.words + warps - 1) / warps;
  }
  static Cost cost(Read<std::int32_t>, Write<WordCell>, WordRange range, int) {
    return {0, 12.0 * range.words * range.topics};
  }
  static void cpu(Read<std::int32_t> tallies, Write<WordCell> rows, WordRange range, int first);
  CONVOY_DEVICE static void cuda(Block block, Read<std::int32_t> tallies, Write<WordCell> rows,
                                 WordRange range, int first);
};

struct ClearTotals {
  static constexpr const char* name = "lda_clear_totals";

  static void cpu(Write<std::int64_t> totals);
  CONVOY_DEVICE static void cuda(Block block, Write<std::int64_t> totals);
};

struct SumTopics : Counting {
  static constexpr const char* name = "lda_sum_topics";

  static int blocks(Read<WordCell>, Reduce<std::int64_t>, int words) {
    return (words + warps - 1) / warps;
  }
  /// A cell is read, and its topic's total is read and written.
  static Cost cost(Read<WordCell> rows, Reduce<std::int64_t>, int) {
    return {0, 24.0 * rows.size()};
  }
  static CudaCost cuda_cost(Read<WordCell> rows, Reduce<std::int64_t> totals, int) {
    const double cells = likely_cells(rows.size());
    return {0, 8 * cells + 16 * std::min<double>(cells / 2, totals.size())};
  }
  static void cpu(Read<WordCell> rows, Reduce<std::int64_t> totals, int words);
  CONVOY_DEVICE static void cuda(Block block, Read<WordCell> rows, Reduce<std::int64_t> totals,
                                 int words);
};

/// What is summed over the counts c of a topic with prior a.
enum class Statistic : std::uint8_t {
  log_gamma,  // ln Γ(a + c) - ln Γ(a), for the likelihood.
  digamma,    // a·(ψ(a + c) - ψ(a)), for learning α.
};

/// In fixed point, so that sums do not depend on their order.
inline constexpr double statistic_unit = 0x1p-20;

CONVOY_HOST_DEVICE std::int64_t statistic_of(Statistic statistic, double prior,
                                             std::int64_t count) {
  double sum = 0;
  if (statistic == Statistic::digamma) {
    for (std::int64_t i = 0; i < count; ++i) sum += prior / (prior + static_cast<double>(i));
  } else if (count == 1) {
    sum = std::log(prior);
  } else {
#ifdef __CUDA_ARCH__
    sum = lgamma(prior + static_cast<double>(count)) - lgamma(prior);
#else
    int sign = 0;  // Plain lgamma writes it to a global.
    sum = lgamma_r(prior + static_cast<double>(count), &sign) - lgamma_r(prior, &sign);
#endif
  }
  return static_cast<std::int64_t>(std::rint(sum / statistic_unit));
}

/// Calls `visit(topic, count)` for the topics that start at the cells `first`, `first + step`, ...
/// of a document's row.
template <class Visit>
CONVOY_HOST_DEVICE void for_each_count(const DocumentCell* row, std::uint32_t first,
                                       std::uint32_t step, Visit visit) {
  for (std::uint32_t at = first + 1; at <= row[0]; at += step) {
    const int topic = topic_of(row[at]);
    if (at > 1 && topic_of(row[at - 1]) == topic) continue;
    std::int64_t count = 0;
    for (std::uint32_t same = at; same <= row[0] && topic_of(row[same]) == topic; ++same)
      count += count_of(row[same]);
    visit(topic, count);
  }
}

struct SumDocuments : Counting {
  static constexpr const char* name = "lda_sum_documents";

  static int blocks(Read<DocumentPlace>, Read<DocumentCell>, Read<double>, Reduce<std::int64_t>,
                    DocumentRange range, Statistic) {
    return (range.count + warps - 1) / warps;
  }
  static Cost cost(Read<DocumentPlace>, Read<DocumentCell>, Read<double>, Reduce<std::int64_t>,
                   DocumentRange range, Statistic) {
    return {200.0 * range.tokens, 0};
  }
  /// Calls `add(topic, term)` for the cells `first`, `first + step`, ... of a row.
  template <class Add>
  CONVOY_HOST_DEVICE static void add_terms(const DocumentCell* row, std::uint32_t first,
                                           std::uint32_t step, const double* alpha,
                                           Statistic statistic, Add add) {
    for_each_count(row, first, step, [&](int topic, std::int64_t count) {
      add(topic, statistic_of(statistic, alpha[topic], count));
    });
  }
  static CudaCost cuda_cost(Read<DocumentPlace>, Read<DocumentCell>, Read<double>,
                            Reduce<std::int64_t>, DocumentRange range, Statistic) {
    const double cells =
        likely_cells(std::min<double>(range.tokens, 1.0 * range.count * range.topics));
    return {200 * cells, 4 * cells + 24 * std::min<double>(cells / 2, range.topics)};
  }
  static void cpu(Read<DocumentPlace> places, Read<DocumentCell> rows, Read<double> alpha,
                  Reduce<std::int64_t> sums, DocumentRange range, Statistic statistic);
  CONVOY_DEVICE static void cuda(Block block, Read<DocumentPlace> places, Read<DocumentCell> rows,
                                 Read<double> alpha, Reduce<std::int64_t> sums, DocumentRange range,
                                 Statistic statistic);
};

struct Averaging {
  DocumentRange documents;
  std::int32_t first_list;  // The first document's, in the piece of proportions.
  std::int32_t samples;
  bool is_first;
  double all_alphas;
};

/// Adds one sample's share to each document's list of proportions. The first also sets the prior's.
struct AddProportions : Counting {
  static constexpr const char* name = "lda_add_proportions";

  /// What a token is worth in the range's document `at`.
  CONVOY_HOST_DEVICE static double weight_of(View<const DocumentPlace> places,
                                             const Averaging& work, int at) {
    const int document = work.documents.first + at;
    return 1 / (places[document + 1].first_token - places[document].first_token + work.all_alphas);
  }
  static int blocks(Read<DocumentPlace>, Read<DocumentCell>, Read<double>, Disjoint<float>,
                    Averaging work) {
    return (work.documents.count + warps - 1) / warps;
  }
  static Cost cost(Read<DocumentPlace>, Read<DocumentCell>, Read<double> alpha, Disjoint<float>,
                   Averaging work) {
    return {0, 12.0 * work.documents.tokens +
                   (work.is_first ? 4.0 * alpha.size() * work.documents.count : 0)};
  }
  static void cpu(Read<DocumentPlace> places, Read<DocumentCell> rows, Read<double> alpha,
                  Disjoint<float> proportions, Averaging work);
  CONVOY_DEVICE static void cuda(Block block, Read<DocumentPlace> places, Read<DocumentCell> rows,
                                 Read<double> alpha, Disjoint<float> proportions, Averaging work);
};

/// Each topic's log-gamma terms of the word counts.
struct SumWords : Counting {
  static constexpr const char* name = "lda_sum_words";

  static int blocks(Read<WordCell>, Reduce<std::int64_t>, int words, double) {
    return (words + warps - 1) / warps;
  }
  static Cost cost(Read<WordCell> rows, Reduce<std::int64_t>, int, double) {
    return {200.0 * rows.size(), 0};
  }
  static CudaCost cuda_cost(Read<WordCell> rows, Reduce<std::int64_t> sums, int words, double) {
    return {200 * likely_cells(rows.size()), SumTopics::cuda_cost(rows, sums, words).bytes};
  }
  static void cpu(Read<WordCell> rows, Reduce<std::int64_t> sums, int words, double beta);
  CONVOY_DEVICE static void cuda(Block block, Read<WordCell> rows, Reduce<std::int64_t> sums,
                                 int words, double beta);
};

/// Writes a count as document cells, and returns how many.
CONVOY_HOST_DEVICE int write_cells(int topic, std::int64_t count, DocumentCell* cells) {
  int written = 0;
  for (; count > fullest_cell; count -= fullest_cell)
    cells[written++] = cell_of(topic, fullest_cell);
  cells[written] = cell_of(topic, static_cast<DocumentCell>(count));
  return written + 1;
}

}  // namespace convoy::lda
