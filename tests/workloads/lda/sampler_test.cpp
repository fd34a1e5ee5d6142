// The samplers against the distribution that they should draw from, and the counts after them.
#include <cmath>
#include <numeric>

#include "problems/corpora.hpp"
#include "workloads/lda/corpora.hpp"

namespace convoy::testing {
namespace {

/// The warm-up, as docs/lda.md states it. Sweeps count from 1.
struct Schedule {
  double beta;
  double stay = 1;

  Schedule(int sweep, double exact_beta, int topics, double tokens_per_word) : beta(exact_beta) {
    if (sweep >= 50) return;
    const double first_beta = std::min({0.2, 20.0 / topics, tokens_per_word / (2 * topics)});
    beta = std::max(beta, first_beta * std::pow(0.86, std::max(sweep - 30, 0)));
    stay = std::min(1.0, std::max(0.3, 3.0 / topics) * std::pow(1.06, std::max(sweep - 30, 0)));
  }
};

/// Between two sweeps each token is drawn independently, from a distribution that the first gives.
/// Draws are pooled by word, by whether they stay or go where the document or the word has counts,
/// and by topic.
void draws_follow_the_distribution(const Options& device, Sampler sampler, int topics, int sweeps) {
  CAPTURE(topics, sampler);
  Runtime runtime(device);
  const Documents whole =
      documents_of({{0, 0, 0, 1, 2}, {0, 3}, {4}, std::vector(100, 1), {2, 2, 3, 3, 3, 1, 0}}, 6);
  const double alpha = 3.0 / topics;
  const double beta = topics > 100 ? 0.15 : 0.05;
  const Documents own = own_share(runtime, whole);
  TopicTrainer trainer(runtime, own,
                       {.topics = topics,
                        .sweeps = 1 << 20,
                        .alpha = alpha,
                        .beta = beta,
                        .seed = 11,
                        .sampler = sampler});
  const std::vector<Token> tokens = tokens_of(whole);
  std::map<std::array<int, 3>, std::array<double, 2>> pools;
  std::vector<std::uint16_t> now = all_assignments(runtime, trainer);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const Tally tally(whole, topics, now);
    const Schedule schedule(sweep + 1, beta, topics,
                            static_cast<double>(tokens.size()) / whole.cols);
    trainer.sweep();
    const std::vector<std::uint16_t> old = std::exchange(now, all_assignments(runtime, trainer));
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const auto [document, word] = tokens[at];
      const auto weight = [&, document = document, word = word](int k) {
        const int self = k == old[at] ? 1 : 0;
        return (tally.in_document[document][k] - self + alpha) *
               (tally.in_word[word][k] - self + schedule.beta) /
               (tally.totals[k] - self + whole.cols * schedule.beta) *
               (k == old[at] ? schedule.stay : 1);
      };
      const auto pool = [&, document = document, word = word](int k) {
        const int way = k == old[at]                         ? 0
                        : tally.in_document[document][k] > 0 ? 1
                        : tally.in_word[word][k] > 0         ? 2
                                                             : 3;
        return std::array{word, way, k * 4 / topics};
      };
      double total = 0;
      double rows[4][4] = {};
      for (int k = 0; k < topics; ++k) {
        rows[pool(k)[1]][pool(k)[2]] += weight(k);
        total += weight(k);
      }
      for (int cell = 0; cell < 16; ++cell)
        pools[{word, cell / 4, cell % 4}][0] += rows[cell / 4][cell % 4] / total;
      ++pools[pool(now[at])][1];
    }
  }
  double chi_square = 0;
  int freedom = 0;
  std::array<double, 2> small{};
  for (const auto& [key, counts] : pools) {
    const auto [expected, seen] = counts;
    if (expected < 5) {
      small = {small[0] + expected, small[1] + seen};
      continue;
    }
    chi_square += (seen - expected) * (seen - expected) / expected;
    ++freedom;
  }
  CHECK(freedom > 10);
  CHECK(chi_square < freedom + 4 * std::sqrt(2.0 * freedom));
  CHECK(std::abs(small[1] - small[0]) < 5 + 4 * std::sqrt(small[0]));
}

TEST_CASE("the samplers draw from the exact distribution", "[lda][ranks]") {
  draws_follow_the_distribution(on_cpu(), Sampler::sparse, 33, 300);
  draws_follow_the_distribution(on_cpu(), Sampler::dense, 33, 300);
}
TEST_CASE("the sparse sampler draws from the exact distribution of many topics", "[lda]") {
  draws_follow_the_distribution(on_cpu(), Sampler::sparse, 1025, 100);
  draws_follow_the_distribution(on_cpu(), Sampler::sparse, 5, 3000);
}
TEST_CASE("the GPU's sampler draws from the exact distribution", "[lda][ranks][gpu]") {
  draws_follow_the_distribution(on_gpu(), Sampler::automatic, 33, 60);
}

/// Returns the last assignments.
std::vector<std::uint16_t> check_counts(Runtime& runtime, const Documents& whole,
                                        TopicOptions options) {
  CAPTURE(options.topics, whole.rows);
  const int sweeps = std::exchange(options.sweeps, 1000);
  const Documents own = own_share(runtime, whole);
  TopicTrainer trainer(runtime, own, options);
  std::vector<std::uint16_t> topics;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    trainer.sweep();
    topics = all_assignments(runtime, trainer);
    const Tally tally(whole, options.topics, topics);
    const TopicModel model = trainer.model();
    std::vector<std::vector<int>> in_word(whole.cols, std::vector<int>(options.topics));
    for (int word = 0; word < whole.cols; ++word) {
      for (auto at = model.counts.row_starts[word]; at < model.counts.row_starts[word + 1]; ++at)
        in_word[word][model.counts.columns[at]] = static_cast<int>(model.counts.values[at]);
    }
    CHECK((in_word == tally.in_word));
    CHECK(std::ssize(topics) == trainer.tokens());
    // The likelihood is made from the documents' counts and the totals.
    CHECK(trainer.log_likelihood() ==
          Approx(tally.log_likelihood(model.alpha, model.beta)).margin(1e-5));
  }
  return topics;
}

void counts_add_up(const Options& device) {
  Runtime runtime(device);
  const Documents odd =
      documents_of({{}, {3}, {0, 1, 1, 5}, {}, std::vector(130, 1), {5, 3, 0}, {}}, 8);
  for (const int topics : {1, 33, 1025, 40000})
    check_counts(runtime, odd, {.topics = topics, .sweeps = topics > 2000 ? 1 : 3});
  check_counts(runtime, documents_of({{0}}, 1), {.topics = 3, .sweeps = 2});
  // With one topic, a count outgrows a cell.
  check_counts(runtime, Documents{2, 3, {0, 2, 3}, {0, 2, 1}, {99'990, 10, 4}},
               {.topics = 1, .sweeps = 1});
}

TEST_CASE("counts add up after every sweep", "[lda][ranks]") { counts_add_up(on_cpu()); }
TEST_CASE("counts add up after every sweep on a GPU", "[lda][ranks][gpu]") {
  counts_add_up(on_gpu());
}

TEST_CASE("the longest documents are sampled alike, whichever sampler is asked for", "[lda]") {
  Runtime runtime(on_cpu());
  const int length = GENERATE(65'535, 150'000);
  const Documents huge{2, 3, {0, 2, 3}, {0, 2, 1}, {length - 10, 10, 4}};
  TopicOptions options{.topics = GENERATE(1, 2), .sweeps = 3, .sampler = Sampler::sparse};
  const std::vector<std::uint16_t> expected = check_counts(runtime, huge, options);
  options.sampler = Sampler::dense;
  CHECK((check_counts(runtime, huge, options) == expected));
}

TEST_CASE("single precision changes no draw on cores", "[lda]") {
  Runtime runtime(on_cpu());
  const Documents documents = problems::zipf_documents({0, 1500, 200, 20}, {0, 60});
  // The extreme priors make the whole numbers coarse, or the old topic nearly all the weight.
  const auto [alpha, beta] =
      GENERATE(table<double, double>({{0.1, 0.01}, {1e-9, 1e-9}, {1e6, 1e-9}, {1e-9, 1e6}}));
  const int topics = GENERATE(3, 64, 65, 400, 2048);
  CAPTURE(topics, alpha, beta);
  const auto draws_of = [&, alpha = alpha, beta = beta](Sampler sampler) {
    TopicTrainer trainer(runtime, documents,
                         {.topics = topics, .alpha = alpha, .beta = beta, .sampler = sampler});
    while (trainer.sweeps_done() < (topics > 100 ? 12 : 55)) trainer.sweep();
    return trainer.assignments();
  };
  CHECK((draws_of(Sampler::dense) == draws_of(Sampler::sparse)));
}

}  // namespace
}  // namespace convoy::testing
