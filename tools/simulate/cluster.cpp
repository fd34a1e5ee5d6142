#include "simulate/cluster.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <variant>

#include "convoy/io/matrix_files.hpp"

namespace convoy::simulation {
namespace {

using Json = nlohmann::json;

struct Figure {
  std::string_view name;
  std::variant<int Cluster::*, double Cluster::*, bool Cluster::*> member;
  double low = 0;
  double high = 0;
};

constexpr std::array figures{
    Figure{"cores_per_rank", &Cluster::cores_per_rank, 1, 256},
    Figure{"gpus_per_rank", &Cluster::gpus_per_rank, 0, max_gpus_per_rank},
    Figure{"ranks_per_node", &Cluster::ranks_per_node, 1, 128},
    Figure{"nodes_per_switch", &Cluster::nodes_per_switch, 1, 64},
    Figure{"oversubscription", &Cluster::oversubscription, 1, 64},
    Figure{"link_bytes", &Cluster::link_bytes, 1e3, 1e15},
    Figure{"link_seconds", &Cluster::link_seconds, 0, 10},
    Figure{"gpu_aware_mpi", &Cluster::gpu_aware_mpi},
    Figure{"gpu_memory", &Cluster::gpu_memory, 1e8, 1e13},
    Figure{"gpu_multiprocessors", &Cluster::gpu_multiprocessors, 1, 4096},
    Figure{"gpu_flops", &Cluster::gpu_flops, 1e6, 1e18},
    Figure{"tensor_flops", &Cluster::tensor_flops, 1e6, 1e18},
    Figure{"gpu_bytes", &Cluster::gpu_bytes, 1e6, 1e18},
    Figure{"copy_bytes", &Cluster::copy_bytes, 1e6, 1e18},
    Figure{"floor_factor", &Cluster::floor_factor, 1e-3, 1e3},
    Figure{"core_speed", &Cluster::core_speed, 1e-3, 1e3},
    Figure{"host_speed", &Cluster::host_speed, 1e-3, 1e3},
};

/// These return what the value should have been, if it will not do.
std::string take(bool& target, const Json& value, const Figure&) {
  if (!value.is_boolean()) return "true or false";
  target = value;
  return "";
}

template <class Number>
std::string take(Number& target, const Json& value, const Figure& figure) {
  constexpr bool is_whole = std::is_integral_v<Number>;
  if (!(is_whole ? value.is_number_integer() : value.is_number()) ||
      value.get<double>() < figure.low || value.get<double>() > figure.high) {
    return fmt::format("a {}number from {:g} to {:g}", is_whole ? "whole " : "", figure.low,
                       figure.high);
  }
  target = value;
  return "";
}

Json parse_object(const std::string& path) {
  const std::string text = io::read_text(path);
  try {
    Json parsed = Json::parse(text);
    if (parsed.is_object()) return parsed;
  } catch (const Json::parse_error& error) {
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    throw InputError(fmt::format("{}:{}: this is not valid JSON", path, line));
  } catch (const Json::out_of_range&) {
    throw InputError(path + ": a number in it is too large");
  }
  throw InputError(path + R"(: a machine is a JSON object, such as {"link_bytes": 12.5e9})");
}

}  // namespace

Cluster read_cluster(const std::string& path) {
  Cluster cluster;
  const Json given = parse_object(path);
  for (const auto& item : given.items()) {
    const auto* figure = std::ranges::find(figures, item.key(), &Figure::name);
    if (figure == figures.end()) {
      std::string names;
      for (const Figure& known : figures) names.append(names.empty() ? "" : ", ") += known.name;
      throw InputError(
          fmt::format("{}: a machine has no '{}'; it has {}", path, item.key(), names));
    }
    const std::string wanted = std::visit(
        [&](auto member) { return take(cluster.*member, item.value(), *figure); }, figure->member);
    if (!wanted.empty())
      throw InputError(fmt::format("{}: {} must be {}", path, item.key(), wanted));
  }
  return cluster;
}

}  // namespace convoy::simulation
