// What a model says of each topic.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model_file.hpp"
#include "transpose.hpp"

namespace convoy {

Topics::Topics(const TopicModel& model) : beta_(model.beta * model.samples) {
  lda::check_model(model);
  counts_ = transposed(model.counts);
  word_totals_.resize(counts_.cols);
  for (std::size_t at = 0; at < counts_.values.size(); ++at)
    word_totals_[counts_.columns[at]] += counts_.values[at];
  for (int topic = 0; topic < counts_.rows; ++topic) {
    totals_.push_back(std::reduce(counts_.values.begin() + counts_.row_starts[topic],
                                  counts_.values.begin() + counts_.row_starts[topic + 1]));
    tokens_ += static_cast<double>(totals_.back());
  }
}

double Topics::probability(int topic, std::int64_t count) const {
  if (topic < 0 || topic >= counts_.rows)
    throw UsageError(fmt::format("topic {} was asked of a model of {}", topic, counts_.rows));
  return (static_cast<double>(count) + beta_) /
         (static_cast<double>(totals_[topic]) + beta_ * counts_.cols);
}

double Topics::share(int topic) const {
  return static_cast<double>(totals_.at(topic)) / std::max(tokens_, 1.0);
}

double Topics::word_share(std::int32_t word) const {
  return static_cast<double>(word_totals_.at(word)) / std::max(tokens_, 1.0);
}

std::vector<Topics::Word> Topics::top_words(int topic, int count, double relevance) const {
  probability(topic, 0);
  if (!(relevance >= 0 && relevance <= 1))
    throw InputError(fmt::format("the relevance is {}; it must be from 0 to 1", relevance));
  std::vector<std::tuple<double, std::int32_t, double>> ranked;
  for (auto at = counts_.row_starts[topic]; at < counts_.row_starts[topic + 1]; ++at) {
    const std::int32_t word = counts_.columns[at];
    const double own = probability(topic, counts_.values[at]);
    ranked.emplace_back(-own * std::pow(word_share(word), relevance - 1), word, own);
  }
  std::vector<Word> words(std::clamp<std::ptrdiff_t>(count, 0, std::ssize(ranked)));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(words));
  for (std::size_t at = 0; at < words.size(); ++at)
    words[at] = {std::get<1>(ranked[at]), std::get<2>(ranked[at])};
  return words;
}

void Topics::probabilities(int topic, std::span<double> of_words) const {
  if (std::ssize(of_words) != counts_.cols)
    throw UsageError(
        fmt::format("there is room for {} of {} words", of_words.size(), counts_.cols));
  std::ranges::fill(of_words, probability(topic, 0));
  for (auto at = counts_.row_starts[topic]; at < counts_.row_starts[topic + 1]; ++at)
    of_words[counts_.columns[at]] = probability(topic, counts_.values[at]);
}

}  // namespace convoy
