#include "cli/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "available_memory.hpp"
#include "convoy/io/labels.hpp"
#include "convoy/over_ranks.hpp"

namespace convoy::cli {
namespace {

constexpr std::size_t max_outputs = 1 << 16;

using Type = io::TableColumn::Type;

bool is_regression(std::optional<Objective> asked) {
  return asked && asked != Objective::softmax && asked != Objective::logistic;
}

/// Yes and no, or true and false, become 1 and 0. Returns false if the text is something else.
bool read_as_truth(io::TableColumn& column) {
  if (!column.texts) return true;
  const io::LabelIndex words(Names{"false", "true", "no", "yes"});
  std::vector<double> truths;
  for (const std::string& text : *column.texts) {
    const auto found = words.find(text);
    if (!found && !io::is_usual_missing_mark(text)) return false;
    truths.push_back(found ? static_cast<double>(*found % 2) : NAN);
  }
  io::renumber(column, truths);
  column.texts.reset();
  return true;
}

/// Numbers a column's classes as the model does.
void match_classes(const io::TableFile& table, io::TableColumn& column, const BoostedModel& model) {
  if (!column.texts) {
    std::map<double, double> numbers;
    Names& texts = column.texts.emplace();
    for (double& value : column.precise) {
      if (std::isnan(value)) continue;
      if (numbers.emplace(value, numbers.size()).second) texts.push_back(fmt::format("{}", value));
      value = numbers[value];
    }
  }
  const io::LabelIndex known(model.classes);
  const std::vector<std::int64_t> counts = io::count_texts(column);
  std::vector<double> numbers;
  for (const std::string& text : *column.texts) {
    const auto found = known.find(text);
    if (!found && counts[numbers.size()] > 0 && !io::is_usual_missing_mark(text))
      throw InputError(fmt::format("{}: the class '{}' is not among the model's",
                                   table.place_of(io::first_row_of(column, numbers.size())), text));
    numbers.push_back(found ? static_cast<double>(*found) : NAN);
  }
  io::renumber(column, numbers);
}

bool are_all(Runtime& runtime, std::span<const io::TableColumn> columns, bool (*holds)(double)) {
  const bool are_own = std::ranges::all_of(columns, [&](const io::TableColumn& column) {
    return std::ranges::all_of(column.precise,
                               [&](double value) { return std::isnan(value) || holds(value); });
  });
  return reduce_over_ranks(runtime, are_own ? 0 : 1) == 0;
}

/// Of all ranks' values, or one more than `max_outputs` of them.
std::set<double> distinct_values(Runtime& runtime, std::span<const double> values) {
  std::set<double> distinct;
  const auto add = [&](std::span<const double> some) {
    for (std::size_t at = 0; at < some.size() && distinct.size() <= max_outputs; ++at) {
      if (!std::isnan(some[at])) distinct.insert(some[at]);
    }
  };
  add(values);
  if (runtime.ranks() == 1) return distinct;
  std::vector<double> own(distinct.begin(), distinct.end());
  // One rank that has too many speaks for all.
  const int full =
      reduce_over_ranks(runtime, own.size() > max_outputs ? runtime.rank() : -1, Reduction::max);
  if (full >= 0 && full != runtime.rank()) own.clear();
  distinct.clear();
  add(join_over_ranks<double>(runtime, own));
  return distinct;
}

}  // namespace

std::vector<io::TableColumn> label_columns(const io::TablePart& table, std::size_t outputs,
                                           bool are_listed) {
  const std::vector<std::vector<double>>& labels = table.labels.value();
  const auto bytes = static_cast<double>(outputs * labels.size() * sizeof(double));
  if (bytes >= surely_available) require_available(2 * bytes);  // They are joined in a copy.
  std::vector<io::TableColumn> columns(
      outputs, {{}, std::vector<double>(labels.size(), are_listed ? 0 : NAN)});
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!are_listed && !labels[row].empty() && labels[row].size() != outputs)
      throw InputError(fmt::format("{}: row {} has {} labels, where {} are needed", table.path,
                                   table.first_row + row + 1, labels[row].size(), outputs));
    for (std::size_t at = 0; at < labels[row].size(); ++at) {
      const double label = labels[row][at];
      if (are_listed &&
          !(label >= 0 && label < static_cast<double>(outputs) && label == std::trunc(label)))
        throw InputError(fmt::format("{}: row {} has the label {}, outside 0 to {}", table.path,
                                     table.first_row + row + 1, label, outputs - 1));
      columns[are_listed ? static_cast<std::size_t>(label) : at].precise[row] =
          are_listed ? 1 : label;
    }
  }
  return columns;
}

std::vector<io::TableColumn> new_label_columns(Runtime& runtime, const io::TablePart& table,
                                               std::optional<Objective> asked,
                                               BoostedModel& model) {
  std::size_t longest = 1;
  double largest = 0;
  bool are_whole = true;
  for (const std::vector<double>& own : table.labels.value()) {
    longest = std::max(longest, own.size());
    for (const double label : own) {
      largest = std::max(largest, label);
      are_whole &= label >= 0 && label == std::trunc(label);
    }
  }
  longest = reduce_over_ranks(runtime, longest, Reduction::max);
  largest = reduce_over_ranks(runtime, largest, Reduction::max);
  are_whole = reduce_over_ranks(runtime, are_whole ? 0 : 1) == 0;
  const bool are_listed = longest > 1 && are_whole && !is_regression(asked);
  const auto outputs =
      are_listed ? static_cast<std::size_t>(std::min<double>(largest + 1, max_outputs)) : longest;
  for (std::size_t at = 0; at < outputs; ++at)
    model.targets.push_back(outputs == 1 ? "label" : fmt::format("label{}", at));
  std::vector<io::TableColumn> columns;
  runtime.together([&] { columns = label_columns(table, outputs, are_listed); });
  return columns;
}

void check_classes(Runtime& runtime, const io::TablePart& table, std::span<io::TableColumn> targets,
                   bool are_classes_meant, const BoostedModel& model) {
  constexpr std::ptrdiff_t few_classes = 8;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    if (targets[at].type == Type::times)
      throw InputError(
          fmt::format("{}: the target '{}' holds dates or times; give it as numbers, or name it in "
                      "--categorical",
                      table.path, model.targets[at]));
  }
  io::TableColumn& column = targets[0];
  if (targets.size() > 1 || !column.texts || column.type == Type::truths) return;
  io::merge_lookalikes(column);
  const Names& texts = *column.texts;
  const auto refuse = [&](std::size_t text, std::string_view why) {
    const auto error_at = [&](const std::string& place) {
      return InputError(fmt::format("{}: the target '{}' has '{}', {}", place, model.targets[0],
                                    texts[text], why));
    };
    // The first rank that has the text names the place.
    runtime.together([&] {
      if (io::count_texts(column)[text] > 0)
        throw error_at(table.place_of(io::first_row_of(column, text)));
    });
    throw error_at(table.path);
  };
  if (!are_classes_meant && std::ssize(texts) > few_classes &&
      2 * std::ssize(texts) > table.whole_rows)
    refuse(0, fmt::format("which is not a number, and {} other texts in {} rows; if they are "
                          "classes, give --objective softmax",
                          texts.size() - 1, table.whole_rows));
  const auto mark = std::ranges::find_if(texts, io::is_usual_missing_mark);
  if (mark != texts.end() && !model.missing_marks && !column.is_typed_text)
    refuse(mark - texts.begin(),
           fmt::format("which may be a class or a gap; give --missing '' for a class, or --missing "
                       "'{}' for a gap",
                       *mark));
}

void choose_objective(Runtime& runtime, std::vector<io::TableColumn>& targets, bool is_libsvm,
                      std::optional<Objective> asked, const std::string& path,
                      BoostedModel& model) {
  using enum BoostedModel::LabelKind;
  const auto is_truth = [](const io::TableColumn& column) { return column.type == Type::truths; };
  model.label_kind = std::ranges::all_of(targets, is_truth) ? truth : number;
  for (std::size_t at = 0; at < targets.size() && (targets.size() > 1 || is_regression(asked));
       ++at) {
    if (!read_as_truth(targets[at]))
      throw InputError(fmt::format(
          "{}: the target '{}' is text, which can only be the one target of a classifier", path,
          model.targets[at]));
  }
  const bool is_one = targets.size() == 1;
  if (asked == Objective::softmax && !is_one)
    throw InputError("softmax takes one target, which names each row's class");
  const bool are_chances = !targets[0].texts && are_all(runtime, targets, [](double value) {
    return value >= 0 && value <= 1;
  });
  const bool are_bits = are_chances && are_all(runtime, targets, [](double value) {
                          return value == 0 || value == 1;
                        });
  const std::set<double> distinct =
      is_one ? distinct_values(runtime, targets[0].precise) : std::set<double>();
  const bool are_numbered =
      is_libsvm && distinct.size() > 1 && distinct.size() <= 100 &&
      are_all(runtime, targets,
              [](double value) { return value == std::trunc(value) && value >= -1; }) &&
      *distinct.rbegin() <= static_cast<double>(distinct.size());
  const bool has_classes =
      is_one &&
      (asked ? asked == Objective::softmax || (asked == Objective::logistic && !are_chances)
             : targets[0].texts ||
                   (!are_bits && (are_numbered || distinct == std::set<double>{-1, 1})));
  if (!has_classes) {
    model.objective = asked.value_or(are_bits ? Objective::logistic : Objective::squared);
    model.base.resize(targets.size());
    return;
  }
  const std::optional<Names>& texts = targets[0].texts;
  const auto is_digits = [](const std::string& label) {
    return label.find_first_not_of("-.0123456789") == std::string::npos;
  };
  if (texts && model.label_kind != truth &&
      (targets[0].is_typed_text || !std::ranges::all_of(*texts, is_digits)))
    model.label_kind = text;
  for (const double value : distinct)
    model.classes.push_back(texts ? (*texts)[static_cast<std::size_t>(value)]
                                  : fmt::format("{}", value));
  model.objective = asked.value_or(distinct.size() == 2 ? Objective::logistic : Objective::softmax);
  if (distinct.size() < 2 ||
      distinct.size() > (model.objective == Objective::logistic ? 2 : max_outputs))
    throw InputError(
        fmt::format("{}: the target '{}' has {} classes; logistic needs 2, and softmax 2 to {}",
                    path, model.targets[0], distinct.size(), max_outputs));
  model.base.resize(model.objective == Objective::logistic ? 1 : distinct.size());
}

std::vector<double> joined_targets(const io::TableFile& table, std::vector<io::TableColumn> columns,
                                   const BoostedModel& model) {
  if (!model.classes.empty()) match_classes(table, columns[0], model);
  const std::size_t rows = columns[0].precise.size();
  std::vector<double> targets(rows * columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const std::vector<double> values = std::move(columns[at].precise);
    for (std::size_t row = 0; row < rows; ++row) targets[row * columns.size() + at] = values[row];
  }
  return targets;
}

}  // namespace convoy::cli
