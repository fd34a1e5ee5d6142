// The model's JSON. Trees are written directly and read one at a time, since a whole document of
// them would take many times their memory.
#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "convoy/io/matrix_files.hpp"
#include "prediction.hpp"

namespace convoy {
namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "Convoy boosted trees";
constexpr int version = 1;
constexpr int deepest_nesting = 8;
constexpr std::array objectives{"squared", "softmax", "logistic", "custom"};

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_tree(const Tree& tree, std::string& text) {
  const auto out = std::back_inserter(text);
  text += "{\"nodes\": [";
  for (const TreeNode& node : tree.nodes) {
    if (&node != tree.nodes.data()) text += ", ";
    if (node.feature < 0) {
      fmt::format_to(out, R"({{"leaf": {}, "weight": {}}})", node.left, node.weight);
      continue;
    }
    fmt::format_to(
        out, R"({{"feature": {}, "left": {}, "missing_goes_left": {}, "gain": {}, "weight": {}, )",
        node.feature, node.left, node.missing_goes_left, node.gain, node.weight);
    // As a double, it is the same number to every reader.
    text += node.categories.empty()
                ? fmt::format(R"("threshold": {}}})", double{node.threshold})
                : fmt::format(
                      R"("categories": [{}]}})",
                      fmt::join(std::vector<int>(node.categories.begin(), node.categories.end()),
                                ", "));
  }
  fmt::format_to(out, "],\n \"leaves\": [{:.9g}]}}", fmt::join(tree.leaves, ", "));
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
    if (!entry.contains("categories")) node.threshold = entry.at("threshold");
    for (const Json& category : entry.value("categories", Json::array()))
      node.categories.push_back(static_cast<std::uint8_t>(index_at(category, 254)));
  }
  return tree;
}

void read_rest(const Json& object, BoostedModel& model) {
  const auto* objective = std::ranges::find(objectives, object.at("objective").get<std::string>());
  if (objective == objectives.end()) throw std::out_of_range("its objective is not known");
  model.objective = static_cast<Objective>(objective - objectives.begin());
  object.at("base").get_to(model.base);
  object.at("targets").get_to(model.targets);
  object.at("classes").get_to(model.classes);
  for (const Json& feature : object.at("features")) {
    model.features.push_back({feature.at("name").get<std::string>()});
    if (feature.contains("categories"))
      model.features.back().categories = feature.at("categories").get<std::vector<std::string>>();
  }
  if (!object.at("trees").is_array() || !object.at("trees").empty())
    throw std::out_of_range("its trees are not a list of objects");
}

}  // namespace

void BoostedModel::save(const std::string& path) const {
  gbdt::check_model(*this, "the model");
  Json names = Json::array();
  for (const FeatureName& feature : features) {
    names.push_back({{"name", feature.name}});
    if (feature.categories) names.back()["categories"] = *feature.categories;
  }
  std::string text = fmt::format(
      "{{\"format\": \"{}\", \"version\": {}, \"objective\": \"{}\",\n\"targets\": "
      "{},\n\"classes\": {},\n\"features\": {},\n\"base\": {},\n\"trees\": [",
      format_name, version, objectives.at(static_cast<int>(objective)), text_of(targets),
      text_of(classes), text_of(names), text_of(base));
  for (const Tree& tree : trees) {
    text += &tree == trees.data() ? "\n" : ",\n";
    write_tree(tree, text);
  }
  io::write_text(path, text += "]}\n");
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
    if (object.at("version") != version) throw damaged("its version is not known");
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
