#include "model_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model_rows.hpp"

namespace convoy {
namespace lda {
namespace {

bool is_sound(const CsrMatrix<std::int64_t>& counts) {
  const Offsets& starts = counts.row_starts;
  if (counts.rows < 1 || std::ssize(starts) != counts.rows + 1LL || starts.front() != 0 ||
      !std::ranges::is_sorted(starts) || starts.back() != std::ssize(counts.columns) ||
      counts.values.size() != counts.columns.size())
    return false;
  std::int64_t room = max_counted_tokens;
  for (std::int32_t word = 0; word < counts.rows; ++word) {
    for (auto at = starts[word]; at < starts[word + 1]; ++at) {
      const std::int32_t least = at > starts[word] ? counts.columns[at - 1] + 1 : 0;
      if (counts.columns[at] < least || counts.columns[at] >= counts.cols ||
          counts.values[at] < 1 || counts.values[at] > room)
        return false;
      room -= counts.values[at];
    }
  }
  return true;
}

io::detail::Sections empty_file() { return {"Convoy topic model", file_version}; }

/// What version 2 added.
void put_serving(io::detail::Sections& file, const TopicModel& model) {
  file.put_value("word breaks", static_cast<std::int32_t>(model.rules.breaks));
  file.put_strings("listed words", model.rules.listed_words);
  file.put<std::int32_t>("cut words", model.cut_words);
  std::vector<std::uint64_t> inference;
  if (const auto& options = model.inference)
    inference = {static_cast<std::uint64_t>(options->sweeps), options->seed,
                 options->uses_expectations ? 1U : 0U};
  file.put<std::uint64_t>("inference", inference);
}

void get_serving(const io::detail::Sections& file, TopicModel& model) {
  const auto breaks = file.get_value<std::int32_t>("word breaks");
  file.require(breaks == 0 || breaks == 1, "word breaks");
  model.rules.breaks = static_cast<io::WordBreaks>(breaks);
  model.rules.listed_words = file.get_strings("listed words");
  model.cut_words = file.get<std::int32_t>("cut words");
  const auto inference = file.get<std::uint64_t>("inference");
  if (inference.empty()) return;
  file.require(inference.size() == 3 && inference[0] <= INT32_MAX, "inference");
  model.inference = {static_cast<int>(inference[0]), inference[1], inference[2] != 0};
}

}  // namespace

const char* fault_of(const TopicModel& model) {
  if (model.topics() < 1 || model.topics() > max_topics ||
      std::ssize(model.alpha) != model.topics() ||
      !std::ranges::all_of(model.alpha, is_sound_prior))
    return "alpha";
  if (!is_sound_prior(model.beta)) return "beta";
  if (model.samples < 1) return "samples";
  if (!is_sound(model.counts)) return "counts";
  if (!model.coherence.empty() && model.coherence.size() != model.alpha.size()) return "coherence";
  if (!model.vocabulary.empty() && std::ssize(model.vocabulary) != model.words())
    return "vocabulary";
  if (std::ranges::any_of(model.cut_words,
                          [&](std::int32_t word) { return word < 0 || word >= model.words(); }))
    return "cut words";
  return nullptr;
}

void check_model(const TopicModel& model) {
  if (const char* fault = fault_of(model))
    throw InputError(std::string("the topic model is not sound: see its '") + fault + "'");
}

std::vector<WordCell> cells_of(const TopicModel& model) {
  std::vector<WordCell> cells(model.counts.values.size());
  std::ranges::transform(model.counts.columns, model.counts.values, cells.begin(),
                         [](int topic, WordCell count) { return cell_of(topic, count); });
  return cells;
}

void put_model(io::detail::Sections& file, const TopicModel& model,
               std::span<const std::int64_t> row_starts) {
  file.put<double>("alpha", model.alpha);
  file.put_value("beta", model.beta);
  file.put_value<std::int32_t>("samples", model.samples);
  file.put<std::int64_t>("word starts", row_starts);
  file.put<double>("coherence", model.coherence);
  file.put_strings("vocabulary", model.vocabulary);
  file.put_value<std::int32_t>("keeps case", model.rules.keeps_case ? 1 : 0);
  file.put_value<std::int32_t>("shortest word", model.rules.shortest_word);
  file.put_strings("stop words", model.rules.stop_words);
  put_serving(file, model);
  file.put_strings("phrases", model.rules.phrases);
}

TopicModel get_model(const io::detail::Sections& file,
                     const std::function<RowRange(std::span<const std::int64_t>)>& choose) {
  TopicModel model{file.get<double>("alpha"),
                   file.get_value<double>("beta"),
                   CsrMatrix<std::int64_t>(),  // GCC 12 frees a `{}` twice if what follows throws.
                   file.get_value<std::int32_t>("samples"),
                   file.get<double>("coherence"),
                   file.get_strings("vocabulary"),
                   {file.get_value<std::int32_t>("keeps case") != 0,
                    file.get_value<std::int32_t>("shortest word"), file.get_strings("stop words")}};
  if (file.version() == 1) {
    model.rules.breaks = io::WordBreaks::letter_runs;
  } else {
    get_serving(file, model);
  }
  if (file.version() >= 3) model.rules.phrases = file.get_strings("phrases");
  auto& [rows, cols, starts, columns, values] = model.counts;
  starts = file.get<std::int64_t>("word starts");
  rows = static_cast<std::int32_t>(starts.size()) - 1;
  cols = static_cast<std::int32_t>(model.alpha.size());
  file.require(rows > 0 && starts.front() == 0 && std::ranges::is_sorted(starts) &&
                   starts.back() == file.count<WordCell>(counts_section),
               counts_section);
  const RowRange chosen = choose(starts);
  const std::int64_t first = starts[chosen.begin];
  const std::int64_t end = starts[chosen.end];
  for (std::int64_t& start : starts) start = std::clamp(start, first, end) - first;
  values = file.get_part<WordCell>(counts_section, first, end);
  columns.reserve(values.size());
  for (WordCell& cell : values) columns.push_back(topic_of(std::exchange(cell, count_of(cell))));
  if (const char* fault = fault_of(model)) file.require(false, fault);
  return model;
}

namespace {

TopicModel load_share(const std::string& path, int rank, int ranks) {
  io::detail::Sections file = empty_file();
  file.read(path, {counts_section});
  return get_model(file, [&](std::span<const std::int64_t> starts) {
    return share_by_entries(starts, rank, ranks);
  });
}

}  // namespace
}  // namespace lda

void TopicModel::save(const std::string& path) const {
  lda::check_model(*this);
  io::detail::Sections file = lda::empty_file();
  lda::put_model(file, *this, counts.row_starts);
  const std::vector<lda::WordCell> cells = lda::cells_of(*this);
  file.put_part<lda::WordCell>(lda::counts_section, cells);
  file.write(path);
}

TopicModel TopicModel::load(const std::string& path) { return lda::load_share(path, 0, 1); }

void DistributedTopicModel::save(Runtime& runtime, const std::string& path) const {
  const lda::ModelRows rows(runtime, *this);
  io::detail::Sections file = lda::empty_file();
  std::vector<lda::WordCell> cells;
  runtime.together([&] {
    if (runtime.rank() == 0) lda::put_model(file, part, rows.row_starts());
    cells = lda::cells_of(part);
  });
  file.put_part<lda::WordCell>(lda::counts_section, cells);
  file.write(runtime, path);
}

DistributedTopicModel DistributedTopicModel::load(Runtime& runtime, const std::string& path) {
  DistributedTopicModel model;
  runtime.together([&] { model.part = lda::load_share(path, runtime.rank(), runtime.ranks()); });
  return model;
}

}  // namespace convoy
