#include "cli/tables.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace convoy::cli {
namespace {

using Kind = io::ColumnRequest::Kind;
using Names = std::vector<std::string>;

constexpr std::size_t most_categories = 255;
constexpr std::size_t most_outputs = 1 << 16;

template <class T>
std::optional<T> number_in(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

Names items_of(std::string_view list) {
  Names items;
  for (; !list.empty(); list.remove_prefix(std::min(list.find(','), list.size() - 1) + 1)) {
    const std::string_view item = list.substr(0, list.find(','));
    items.emplace_back(item.substr(std::min(item.find_first_not_of(' '), item.size())));
  }
  return items;
}

/// Names, numbers from 1, and ranges of numbers.
std::vector<int> columns_in(const std::string& list, const io::TableFile& table,
                            const std::string& path) {
  std::vector<int> columns;
  for (const std::string& item :
       std::ranges::count(table.names, list) > 0 && !list.empty() ? Names{list} : items_of(list)) {
    const std::size_t dash = item.find('-');
    auto first = number_in<int>(item.substr(0, dash));
    auto last = dash == std::string::npos ? first : number_in<int>(item.substr(dash + 1));
    if (const auto named = std::ranges::find(table.names, item);
        named != table.names.end() &&
        (!first || !last || *first > std::ssize(table.names) || *first < 1 || table.labels))
      first = last = named - table.names.begin() + 1;
    if (!first || !last || *first < 1 || *first > *last || *last > std::ssize(table.names)) {
      throw InputError(fmt::format("{}: there is no column '{}' among its {}, from '{}' to '{}'",
                                   path, item, table.names.size(), table.names.front(),
                                   table.names.back()));
    }
    for (int column = *first; column <= *last; ++column) {
      if (std::ranges::count(columns, column - 1) == 0) columns.push_back(column - 1);
    }
  }
  return columns;
}

/// Numbers that are written differently, as 1 and 1.0, are one label.
std::string plain_label(const std::string& text) {
  const auto number = number_in<double>(text.starts_with('+') ? text.substr(1) : text);
  return number && text.find_first_of(".+") != std::string::npos ? fmt::format("{}", *number)
                                                                 : text;
}

/// Renumbers a column of text as `known` does. Returns a text that is not among them, if any is.
std::optional<std::string> renumber(io::TableColumn& column, const Names& known) {
  std::map<std::string, double> numbers;
  for (std::size_t at = 0; at < known.size(); ++at) numbers.emplace(known[at], at);
  std::optional<std::string> unknown;
  std::vector<double> places;
  for (const std::string& text : column.texts.value_or(Names())) {
    const auto found =
        numbers.contains(text) ? numbers.find(text) : numbers.find(plain_label(text));
    places.push_back(found != numbers.end() ? found->second : NAN);
    if (found == numbers.end()) unknown = text;
  }
  for (float& value : column.values)
    value = std::isnan(value) ? value : static_cast<float>(places[static_cast<std::size_t>(value)]);
  for (double& value : column.precise)
    value = std::isnan(value) ? value : places[static_cast<std::size_t>(value)];
  return unknown;
}

Names commonest_categories(const io::TableColumn& column, const Names& texts) {
  std::vector<std::pair<std::int64_t, std::string>> counted;
  counted.reserve(texts.size());
  for (const std::string& text : texts) counted.emplace_back(0, text);
  for (const float value : column.values) {
    if (!std::isnan(value)) --counted[static_cast<std::size_t>(value)].first;
  }
  if (counted.size() > most_categories) std::ranges::sort(counted);
  Names kept;
  for (std::size_t at = 0; at < std::min(counted.size(), most_categories); ++at)
    kept.push_back(counted[at].second);
  return kept;
}

/// Yes and no, or true and false, become 1 and 0. Returns false if the text is something else.
bool read_as_truth(io::TableColumn& column) {
  std::vector<double> truths;
  for (std::string text : column.texts.value_or(Names())) {
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    if (text != "true" && text != "yes" && text != "false" && text != "no") return false;
    truths.push_back(text == "true" || text == "yes" ? 1 : 0);
  }
  for (double& value : column.precise)
    value = std::isnan(value) || truths.empty() ? value : truths[static_cast<std::size_t>(value)];
  column.texts.reset();
  return true;
}

bool are_all(std::span<const io::TableColumn> columns, bool (*holds)(double)) {
  return std::ranges::all_of(columns, [&](const io::TableColumn& column) {
    return std::ranges::all_of(column.precise,
                               [&](double value) { return std::isnan(value) || holds(value); });
  });
}

/// A LIBSVM file's labels as target columns. With `listed` outputs, each row names those that
/// are 1.
std::vector<io::TableColumn> label_columns(const std::vector<std::vector<double>>& labels,
                                           std::size_t outputs, bool are_listed,
                                           const std::string& path) {
  std::vector<io::TableColumn> columns(
      outputs, {{}, std::vector<double>(labels.size(), are_listed ? 0 : NAN)});
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (!are_listed && !labels[row].empty() && labels[row].size() != outputs)
      throw InputError(fmt::format("{}: row {} has {} labels, where {} are needed", path, row + 1,
                                   labels[row].size(), outputs));
    for (std::size_t at = 0; at < labels[row].size(); ++at) {
      const double label = labels[row][at];
      if (are_listed &&
          !(label >= 0 && label < static_cast<double>(outputs) && label == std::trunc(label)))
        throw InputError(fmt::format("{}: row {} has the label {}, outside 0 to {}", path, row + 1,
                                     label, outputs - 1));
      columns[are_listed ? static_cast<std::size_t>(label) : at].precise[row] =
          are_listed ? 1 : label;
    }
  }
  return columns;
}

/// Also names them. Lists of whole numbers name the labels that a row has.
std::vector<io::TableColumn> new_label_columns(const std::vector<std::vector<double>>& labels,
                                               const GbdtArguments& arguments,
                                               BoostedModel& model) {
  std::size_t longest = 1;
  double largest = 0;
  bool are_whole = true;
  for (const std::vector<double>& own : labels) {
    longest = std::max(longest, own.size());
    for (const double label : own) {
      largest = std::max(largest, label);
      are_whole &= label >= 0 && label == std::trunc(label);
    }
  }
  const bool are_listed = longest > 1 && are_whole && arguments.objective != Objective::squared;
  const auto outputs =
      are_listed ? static_cast<std::size_t>(std::min<double>(largest + 1, most_outputs)) : longest;
  for (std::size_t at = 0; at < outputs; ++at)
    model.targets.push_back(outputs == 1 ? "label" : fmt::format("label{}", at));
  return label_columns(labels, outputs, are_listed, arguments.table);
}

void choose_objective(std::vector<io::TableColumn>& targets, bool is_libsvm,
                      const GbdtArguments& arguments, BoostedModel& model) {
  const std::optional<Objective> asked = arguments.objective;
  for (std::size_t at = 0;
       at < targets.size() && (targets.size() > 1 || asked == Objective::squared); ++at) {
    if (!read_as_truth(targets[at]))
      throw InputError(fmt::format(
          "{}: the target '{}' is text, which can only be the one target of a classifier",
          arguments.table, model.targets[at]));
  }
  const bool is_one = targets.size() == 1;
  if (asked == Objective::softmax && !is_one)
    throw InputError("softmax takes one target, which names each row's class");
  const bool are_chances =
      !targets[0].texts && are_all(targets, [](double value) { return value >= 0 && value <= 1; });
  const bool are_bits =
      are_chances && are_all(targets, [](double value) { return value == 0 || value == 1; });
  std::set<double> distinct;
  for (std::size_t row = 0;
       is_one && row < targets[0].precise.size() && distinct.size() <= most_outputs; ++row) {
    if (!std::isnan(targets[0].precise[row])) distinct.insert(targets[0].precise[row]);
  }
  const bool are_numbered =
      is_libsvm && distinct.size() > 1 && distinct.size() <= 100 &&
      are_all(targets, [](double value) { return value == std::trunc(value) && value >= -1; }) &&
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
  for (const double value : distinct)
    model.classes.push_back(texts ? (*texts)[static_cast<std::size_t>(value)]
                                  : fmt::format("{}", value));
  model.objective = asked.value_or(distinct.size() == 2 ? Objective::logistic : Objective::softmax);
  if (distinct.size() < 2 ||
      distinct.size() > (model.objective == Objective::logistic ? 2 : most_outputs))
    throw InputError(
        fmt::format("{}: the target '{}' has {} classes; logistic needs 2, and softmax 2 to {}",
                    arguments.table, model.targets[0], distinct.size(), most_outputs));
  model.base.resize(model.objective == Objective::logistic ? 1 : distinct.size());
}

/// Row by row, with classes by their numbers in the model.
std::vector<double> joined_targets(std::vector<io::TableColumn> columns, const BoostedModel& model,
                                   const std::string& path) {
  if (!model.classes.empty()) {
    io::TableColumn& column = columns[0];
    if (!column.texts) {
      std::map<double, double> numbers;
      Names& texts = column.texts.emplace();
      for (double& value : column.precise) {
        if (std::isnan(value)) continue;
        if (numbers.emplace(value, numbers.size()).second)
          texts.push_back(fmt::format("{}", value));
        value = numbers[value];
      }
    }
    if (const auto unknown = renumber(column, model.classes))
      throw InputError(fmt::format("{}: the class '{}' is not among the model's", path, *unknown));
  }
  const std::size_t rows = columns[0].precise.size();
  std::vector<double> targets(rows * columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (model.classes.empty() && !read_as_truth(columns[at]))
      throw InputError(fmt::format("{}: the target '{}' is text", path, model.targets[at]));
    const std::vector<double> values = std::move(columns[at].precise);
    for (std::size_t row = 0; row < rows; ++row) targets[row * columns.size() + at] = values[row];
  }
  return targets;
}

/// Reads the features, then the targets, then any weights, and returns the targets.
std::vector<io::TableColumn> read_parts(io::TableFile& table,
                                        std::vector<io::ColumnRequest> requests,
                                        std::size_t features, const std::vector<int>& weights,
                                        Dataset& data) {
  for (const int column : weights) requests.push_back({column, Kind::numbers});
  data.columns = table.read(requests);
  data.rows = table.rows;
  if (!weights.empty()) data.weights = std::move(data.columns.back().values);
  std::vector<io::TableColumn> targets(
      std::make_move_iterator(data.columns.begin() + static_cast<std::ptrdiff_t>(features)),
      std::make_move_iterator(data.columns.end() - std::ssize(weights)));
  data.columns.resize(features);
  return targets;
}

/// Where a model's columns are in a table without names: with the targets as they were, or without.
std::map<std::string, int> places_by_order(const io::TableFile& table, const BoostedModel& model,
                                           const std::string& path) {
  std::map<std::string, int> places;
  const bool has_only_features = table.names.size() == model.features.size();
  if (!has_only_features && !std::ranges::all_of(model.features, [&](const FeatureName& feature) {
        return std::ranges::count(table.names, feature.name) > 0;
      })) {
    throw InputError(fmt::format(
        "{}: it has {} columns and no header that names the model's {} features, such as '{}'",
        path, table.names.size(), model.features.size(), model.features.front().name));
  }
  for (std::size_t at = 0; at < table.names.size(); ++at)
    places.emplace(has_only_features ? model.features[at].name : table.names[at], at);
  return places;
}

}  // namespace

Examples Dataset::examples() const {
  Examples all{{rows}, targets, weights};
  for (const io::TableColumn& column : columns) {
    all.features.columns.push_back({column.values.data(), 1, {}, column.texts.has_value()});
    if (column.rows) all.features.columns.back().rows = *column.rows;
  }
  return all;
}

Dataset read_for_new_model(const GbdtArguments& arguments, BoostedModel& model,
                           const io::Warn& warn) {
  const std::string& path = arguments.table;
  Names named = items_of(arguments.targets);
  std::erase_if(named, [](const std::string& item) {
    return item.find_first_not_of("0123456789-") == std::string::npos;
  });
  auto table = io::TableFile::open(path, warn, {arguments.has_header, named});
  const auto labels = std::move(table->labels);
  if (labels && !(arguments.targets + arguments.weights).empty())
    throw InputError(path + ": a LIBSVM file has its targets in its first field, and no weights");
  std::vector<int> targets = columns_in(arguments.targets, *table, path);
  if (targets.empty() && !labels) {
    targets.push_back(static_cast<int>(table->names.size()) - 1);
    warn(fmt::format("no --targets were given, so the target is the last column, '{}'",
                     table->names.back()));
  }
  const std::vector<int> weights = columns_in(arguments.weights, *table, path);
  if (weights.size() > 1) throw InputError("--weights takes one column");
  const std::vector<int> categorical = columns_in(arguments.categorical, *table, path);
  std::set<int> others(targets.begin(), targets.end());
  for (const std::vector<int>& list : {weights, columns_in(arguments.ignored, *table, path)})
    others.insert(list.begin(), list.end());

  std::vector<io::ColumnRequest> requests;
  std::set<std::string> seen;
  for (int column = 0; column < std::ssize(table->names); ++column) {
    const std::string& name = table->names[column];
    if (others.contains(column)) continue;
    if (name.empty()) {
      warn(fmt::format("{}: column {} has no name, and is left out", path, column + 1));
      continue;
    }
    if (!seen.insert(name).second)
      throw InputError(fmt::format("{}: two columns are named '{}'", path, name));
    requests.push_back(
        {column, std::ranges::count(categorical, column) > 0 ? Kind::text : Kind::automatic});
    model.features.push_back({name});
  }
  if (requests.empty()) throw InputError(path + ": no column is left to be a feature");
  for (const int column : targets) {
    requests.push_back({column, Kind::automatic, true});
    model.targets.push_back(table->names[column]);
  }
  Dataset data;
  std::vector<io::TableColumn> columns =
      read_parts(*table, requests, model.features.size(), weights, data);
  table.reset();
  if (data.rows == 0) throw InputError(path + ": the table has no rows");
  if (labels) columns = new_label_columns(*labels, arguments, model);
  choose_objective(columns, labels.has_value(), arguments, model);
  data.targets = joined_targets(std::move(columns), model, path);
  for (std::size_t at = 0; at < model.features.size(); ++at) {
    io::TableColumn& column = data.columns[at];
    if (!column.texts) continue;
    if (renumber(column, model.features[at].categories.emplace(
                             commonest_categories(column, *column.texts))))
      warn(fmt::format("{}: '{}' has {} categories; all but the {} commonest count as missing",
                       path, model.features[at].name, column.texts->size(), most_categories));
  }
  return data;
}

Dataset read_for_model(const std::string& path, const GbdtArguments& arguments,
                       const BoostedModel& model, bool with_targets, const io::Warn& warn) {
  Names names;
  for (const FeatureName& feature : model.features) names.push_back(feature.name);
  const bool are_numbers = std::ranges::all_of(
      names, [](const std::string& name) { return number_in<int>(name).has_value(); });
  const auto table =
      io::TableFile::open(path, warn, {arguments.has_header, are_numbers ? Names() : names, true});
  std::map<std::string, int> places;
  for (std::size_t at = 0; at < table->names.size(); ++at) {
    if (!places.emplace(table->names[at], at).second &&
        std::ranges::count(names, table->names[at]) > 0)
      throw InputError(fmt::format("{}: two columns are named '{}'", path, table->names[at]));
  }
  if (!table->has_header && !table->labels && !names.empty())
    places = places_by_order(*table, model, path);
  const auto place_of = [&](const std::string& name) {
    if (!places.contains(name))
      throw InputError(
          fmt::format("{}: there is no column '{}', which the model needs", path, name));
    return places.at(name);
  };
  const auto is_absent = [&](const std::string& name) {
    return table->labels && are_numbers && !places.contains(name);
  };
  std::vector<io::ColumnRequest> requests;
  for (const FeatureName& feature : model.features) {
    if (!is_absent(feature.name))
      requests.push_back({place_of(feature.name), feature.categories ? Kind::text : Kind::numbers});
  }
  const std::size_t present = requests.size();
  for (std::size_t at = 0; with_targets && !table->labels && at < model.targets.size(); ++at)
    requests.push_back(
        {place_of(model.targets[at]), model.classes.empty() ? Kind::automatic : Kind::text, true});
  Dataset data;
  std::vector<io::TableColumn> targets = read_parts(
      *table, requests, present,
      with_targets ? columns_in(arguments.weights, *table, path) : std::vector<int>(), data);
  std::vector<io::TableColumn> found = std::exchange(data.columns, {});
  auto next = found.begin();
  for (const FeatureName& feature : model.features) {
    io::TableColumn column{{}, {}, std::vector<std::int32_t>()};
    if (!is_absent(feature.name)) {
      column = std::move(*next++);
    } else if (feature.categories) {
      column = {std::vector<float>(data.rows), {}, {}, Names{"0"}};
    }
    if (feature.categories) renumber(column, *feature.categories);
    data.columns.push_back(std::move(column));
  }
  if (!with_targets) return data;
  if (model.targets.empty()) throw InputError("the model does not name its targets");
  if (table->labels)
    targets = label_columns(*table->labels, model.targets.size(),
                            model.objective == Objective::logistic && model.outputs() > 1, path);
  data.targets = joined_targets(std::move(targets), model, path);
  return data;
}

}  // namespace convoy::cli
