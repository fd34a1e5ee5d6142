// The model's JSON. Trees are written and read one at a time, since a whole document of them would
// take many times their memory.
#include <fmt/core.h>

#include <array>

#include "convoy/io/matrix_files.hpp"
#include "feature_columns.hpp"
#include "json_text.hpp"
#include "prediction.hpp"

namespace convoy {
namespace {

using Json = nlohmann::json;
// Keys keep their order, so that a reader meets the version before the trees.
using WrittenJson = nlohmann::ordered_json;

constexpr const char* format_name = "Convoy boosted trees";
constexpr int version = 3;
constexpr int deepest_nesting = 8;
constexpr std::array feature_kinds{"number", "truth", "time", "text"};
constexpr std::array label_kinds{"unstated", "text", "number", "truth"};
constexpr std::array namings{"unstated", "header", "position", "libsvm"};

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

WrittenJson json_of(const TreeNode& node) {
  WrittenJson entry;
  entry["weight"] = node.weight;
  entry[node.feature < 0 ? "leaf" : "left"] = node.left;
  if (node.feature < 0) return entry;
  entry["feature"] = node.feature;
  entry["missing_goes_left"] = node.missing_goes_left;
  entry["gain"] = node.gain;
  if (node.categories.empty()) entry["threshold"] = node.threshold;
  if (!node.categories.empty()) entry["categories"] = node.categories;
  if (node.is_precise) entry["precise"] = true;
  return entry;
}

std::string text_of(const Tree& tree) {
  WrittenJson nodes;
  for (const TreeNode& node : tree.nodes) nodes.push_back(json_of(node));
  const WrittenJson object{{"nodes", std::move(nodes)}, {"leaves", nullptr}};
  return gbdt::with_last_value(object.dump(), gbdt::FloatJson(tree.leaves).dump());
}

/// So that as many releases as can will read it.
int oldest_version_for(const BoostedModel& model) {
  return model.progress || model.objective > Objective::custom ? 3 : 2;
}

WrittenJson json_of(const Losses& losses) {
  return {
      {"overall", losses.overall}, {"balanced", losses.balanced}, {"by_output", losses.by_output}};
}

WrittenJson json_of(const TrainingProgress& progress) {
  return {{"options", progress.options},
          {"first_trees", progress.first_trees},
          {"best_round", progress.best_round},
          {"first", json_of(progress.first)},
          {"last", json_of(progress.last)},
          {"best", json_of(progress.best)},
          {"validation_losses", progress.validation_losses}};
}

/// An absent key means the first of the names.
template <class Enum>
void read_choice(const Json& object, const char* key, std::span<const char* const> names,
                 Enum& choice) {
  const auto found = std::ranges::find(names, object.value(key, std::string(names[0])));
  if (found == names.end()) throw std::out_of_range(fmt::format("its {} is not known", key));
  choice = static_cast<Enum>(found - names.begin());
}

std::int32_t index_at(const Json& value, std::int64_t most = INT32_MAX) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > static_cast<std::uint64_t>(most))
    throw std::out_of_range(text_of(value).substr(0, 40) + " is not an index");
  return value.get<std::int32_t>();
}

Tree read_tree(const Json& object) {
  Tree tree{{}, object.at("leaves").get<std::vector<float>>()};
  for (const Json& entry : object.at("nodes")) {
    TreeNode& node = tree.nodes.emplace_back();
    node.weight = entry.at("weight");
    node.left = index_at(entry.at(entry.contains("leaf") ? "leaf" : "left"));
    if (entry.contains("leaf")) continue;
    node.feature = index_at(entry.at("feature"));
    node.missing_goes_left = entry.at("missing_goes_left");
    node.gain = entry.at("gain");
    node.is_precise = entry.value("precise", false);
    if (!entry.contains("categories")) node.threshold = entry.at("threshold");
    for (const Json& category : entry.value("categories", Json::array()))
      node.categories.push_back(index_at(category, gbdt::max_category));
  }
  return tree;
}

/// JSON has null for what is not finite.
double read_loss(const Json& value) { return value.is_null() ? NAN : value.get<double>(); }

std::vector<double> read_list_of_losses(const Json& list) {
  std::vector<double> losses;
  for (const Json& value : list) losses.push_back(read_loss(value));
  return losses;
}

Losses read_losses(const Json& object) {
  return {read_loss(object.at("overall")), read_loss(object.at("balanced")),
          read_list_of_losses(object.at("by_output"))};
}

TrainingProgress read_progress(const Json& object) {
  if (!object.at("options").is_number_unsigned())
    throw std::out_of_range("its options are no digest");
  return {object.at("options").get<std::uint64_t>(),
          index_at(object.at("first_trees")),
          index_at(object.at("best_round")),
          read_losses(object.at("first")),
          read_losses(object.at("last")),
          read_losses(object.at("best")),
          read_list_of_losses(object.at("validation_losses"))};
}

void read_rest(const Json& object, BoostedModel& model) {
  if (!object.contains("objective")) throw std::out_of_range("it has no objective");
  read_choice(object, "objective", gbdt::objective_names, model.objective);
  read_choice(object, "label_kind", label_kinds, model.label_kind);
  read_choice(object, "naming", namings, model.naming);
  model.unused_columns = object.value("unused_columns", std::vector<std::string>());
  if (object.contains("missing_marks"))
    object.at("missing_marks").get_to(model.missing_marks.emplace());
  model.quantiles = object.value("quantiles", std::vector<double>());
  if (object.contains("progress")) model.progress = read_progress(object.at("progress"));
  object.at("base").get_to(model.base);
  object.at("targets").get_to(model.targets);
  object.at("classes").get_to(model.classes);
  for (const Json& feature : object.at("features")) {
    model.features.push_back({feature.at("name").get<std::string>()});
    read_choice(feature, "kind", feature_kinds, model.features.back().kind);
    if (feature.contains("categories"))
      model.features.back().categories = feature.at("categories").get<std::vector<std::string>>();
  }
  if (!object.at("trees").is_array() || !object.at("trees").empty())
    throw std::out_of_range("its trees are not a list of objects");
}

}  // namespace

void BoostedModel::save(const std::string& path) const {
  gbdt::check_model(*this, "the model");
  WrittenJson names = WrittenJson::array();
  for (const FeatureName& feature : features) {
    names.push_back({{"name", feature.name}});
    if (feature.kind != FeatureName::Kind::number)
      names.back()["kind"] = feature_kinds.at(static_cast<int>(feature.kind));
    if (feature.categories) names.back()["categories"] = *feature.categories;
  }
  WrittenJson object{{"format", format_name},
                     {"version", oldest_version_for(*this)},
                     {"objective", name_of(objective)},
                     {"targets", targets},
                     {"classes", classes},
                     {"label_kind", label_kinds.at(static_cast<int>(label_kind))},
                     {"naming", namings.at(static_cast<int>(naming))},
                     {"features", std::move(names)},
                     {"unused_columns", unused_columns},
                     {"base", base}};
  if (missing_marks) object["missing_marks"] = *missing_marks;
  if (!quantiles.empty()) object["quantiles"] = quantiles;
  if (progress) object["progress"] = json_of(*progress);
  object["trees"] = nullptr;
  gbdt::JsonList list;
  for (const Tree& tree : trees) list.add(text_of(tree));
  io::write_text(path,
                 gbdt::with_last_value(gbdt::dump_names(object), std::move(list).text()) + '\n');
}

BoostedModel BoostedModel::load(const std::string& path) {
  BoostedModel model;
  std::string key;
  std::string place;
  const auto watch = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > deepest_nesting) throw std::out_of_range("it is nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key) key = value;
    if (depth == 1 && event == Json::parse_event_t::value && key == "version" &&
        value.is_number_unsigned() && value > version)
      throw InputError(fmt::format("{}: its format is version {}, and this Convoy reads up to {}",
                                   path, text_of(value), version));
    if (depth != 2 || event != Json::parse_event_t::object_end || key != "trees") return true;
    place = fmt::format("in tree {}, ", model.trees.size());
    model.trees.push_back(read_tree(value));
    place.clear();
    return false;
  };
  const auto damaged = [&](std::string_view why) {
    if (why.starts_with("[json.")) why.remove_prefix(why.find(' ') + 1);
    return InputError(
        fmt::format("{} is damaged: {}{}", path, place,
                    why.substr(0, std::min<std::size_t>(why.find("; last read"), 200))));
  };
  try {
    const Json object = Json::parse(io::read_text(path), watch);
    if (!object.is_object() || !object.contains("format") || object.at("format") != format_name)
      throw InputError(path + ": this is not a Convoy model of boosted trees");
    if (!object.at("version").is_number_unsigned() || object.at("version") == 0)
      throw damaged("its version is not known");
    read_rest(object, model);
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const std::out_of_range& error) {
    throw damaged(error.what());
  }
  gbdt::check_model(model, path);
  return model;
}

}  // namespace convoy
