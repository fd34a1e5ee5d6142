// The documents that show each topic best.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "convoy/lda_browsing.hpp"
#include "corpus_totals.hpp"

namespace convoy {
namespace {

using namespace lda;

constexpr double added_length = 20;
constexpr int max_main_topics = 4;
constexpr double min_main_share = 0.05;

struct Candidate {
  std::int64_t document;
  double score;
  std::int64_t topic;
};

/// Each topic's best, in order.
std::vector<Candidate> keep_best(std::vector<Candidate> all, int count) {
  std::ranges::sort(all, {}, [](const Candidate& one) {
    return std::tuple{one.topic, -one.score, one.document};
  });
  std::vector<Candidate> kept;
  for (std::int64_t at = 0; at < std::ssize(all); ++at) {
    if (at < count || all[at - count].topic != all[at].topic) kept.push_back(all[at]);
  }
  return kept;
}

std::vector<Candidate> own_best(const DocumentTopics& inferred, std::int64_t first, int count) {
  const CsrMatrix<float>& counts = inferred.counts;
  const std::size_t room = 4 * inferred.alpha.size() * count + 4096;
  std::vector<Candidate> best;
  for (std::int32_t row = 0; row < counts.rows; ++row) {
    const double length = std::accumulate(counts.values.begin() + counts.row_starts[row],
                                          counts.values.begin() + counts.row_starts[row + 1], 0.0);
    for (auto at = counts.row_starts[row]; at < counts.row_starts[row + 1]; ++at) {
      if (counts.values[at] >= 0.5F)
        best.push_back(
            {first + row, counts.values[at] / (length + added_length), counts.columns[at]});
    }
    if (best.size() > room) best = keep_best(std::move(best), count);
  }
  return keep_best(std::move(best), count);
}

/// What a document's rank tells the others of it. Its texts travel apart.
struct Facts {
  std::int64_t place;  // Among the best.
  double share;
  std::array<TopicShare, max_main_topics> main_topics;
  std::int64_t name_bytes;
  std::int64_t excerpt_bytes;
};

std::array<TopicShare, max_main_topics> largest(std::span<const double> shares) {
  std::vector<TopicShare> large;
  for (std::int32_t topic = 0; topic < std::ssize(shares); ++topic) {
    if (shares[topic] >= min_main_share)
      large.push_back({topic, static_cast<float>(shares[topic])});
  }
  std::ranges::stable_sort(large, std::greater(), &TopicShare::share);
  std::array<TopicShare, max_main_topics> first{};
  std::copy_n(large.begin(), std::min(large.size(), first.size()), first.begin());
  return first;
}

}  // namespace

BestDocuments best_documents(Runtime& runtime, const DocumentTopics& inferred, int count,
                             std::span<const std::string> names,
                             std::span<const std::string> excerpts) {
  const std::int32_t rows = inferred.counts.rows;
  const std::int64_t first = offsets_over_ranks(runtime, rows)[runtime.rank()];
  std::vector<Candidate> best;
  runtime.together([&] {
    if (count < 0) throw InputError(fmt::format("{} documents were asked for", count));
    for (const std::span<const std::string> labels : {names, excerpts}) {
      if (!labels.empty() && std::ssize(labels) != rows)
        throw InputError(
            fmt::format("there are {} names or excerpts for {} documents", labels.size(), rows));
    }
    best = own_best(inferred, first, count);
  });
  best = keep_best(join_over_ranks<Candidate>(runtime, best), count);

  std::vector<Facts> own_facts;
  std::string own_texts;
  std::vector<double> shares(inferred.alpha.size());
  for (std::int64_t place = 0; place < std::ssize(best); ++place) {
    const std::int64_t row = best[place].document - first;
    if (row < 0 || row >= rows) continue;
    inferred.proportions(static_cast<std::int32_t>(row), shares);
    const std::string name = names.empty() ? "" : names[row];
    const std::string excerpt = excerpts.empty() ? "" : excerpts[row];
    own_facts.push_back(
        {place, shares[best[place].topic], largest(shares), std::ssize(name), std::ssize(excerpt)});
    own_texts += name + excerpt;
  }

  const std::vector<char> texts = join_over_ranks<char>(runtime, own_texts);
  auto next = texts.begin();
  std::vector<BestDocument> described(best.size());
  for (const Facts& facts : join_over_ranks<Facts>(runtime, own_facts)) {
    const auto middle = next + facts.name_bytes;
    const auto end = middle + facts.excerpt_bytes;
    described[facts.place] = {
        best[facts.place].document,
        facts.share,
        {facts.main_topics.begin(), std::ranges::find(facts.main_topics, 0.F, &TopicShare::share)},
        {next, middle},
        {middle, end}};
    next = end;
  }
  BestDocuments by_topic(inferred.alpha.size());
  for (std::size_t place = 0; place < best.size(); ++place)
    by_topic[best[place].topic].push_back(std::move(described[place]));
  return by_topic;
}

}  // namespace convoy
