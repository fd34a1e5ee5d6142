#include <numbers>
#include <random>
#include <stdexcept>
#include <string>

#include "ipopt_model.hpp"

namespace problems {
namespace {

using std::cos;
using std::sin;
using std::numbers::pi;

void add_square(Model& model, int row, int variable, double weight, double centre = 0) {
  model.add<1>(row, {variable}, [=](auto x) { return weight * ((x - centre) * (x - centre)); });
}

/// Heats a body so that its temperature y follows a pattern, where -Δy + y³ is the heating u.
/// y + u/100 has a cap at each point, and the heating has a budget.
Model heating(int side, int dimensions) {
  Model model;
  const int points = dimensions == 2 ? side * side : side * side * side;
  const double h = 1.0 / (side + 1);
  for (int point = 0; point < points; ++point) model.add_variable(-unbounded, unbounded, 0);
  const int budget = model.add_constraint(-unbounded, 4 * std::sqrt(points));
  for (int y = 0; y < points; ++y) {
    const int u = model.add_variable(0, 25, 1);
    const int balance = model.add_constraint(0, 0);
    double wanted = 1;
    for (int axis = 0, step = 1; axis < dimensions; ++axis, step *= side) {
      const int place = y / step % side;
      wanted *= sin(pi * (place + 1) * h);
      if (place > 0) model.add(balance, y - step, -1);
      if (place + 1 < side) model.add(balance, y + step, -1);
    }
    model.add(balance, y, 2 * dimensions);
    model.add(balance, u, -h * h);
    model.add<1>(balance, {y}, [h](auto t) { return h * h * (t * t * t); });
    const int cap = model.add_constraint(-unbounded, 0.4);
    model.add(cap, y, 1);
    model.add(cap, u, 0.01);
    model.add(budget, u, 1 / std::sqrt(points));
    add_square(model, objective, y, 1, wanted);
    add_square(model, objective, u, 1e-4);
  }
  return model;
}

/// The stress in a twisted bar that yields: a membrane under pressure, whose slope is at most 1.
Model torsion(int side) {
  Model model;
  const double h = 1.0 / (side - 1);
  for (int point = 0; point < side * side; ++point) {
    const bool is_edge = point / side % (side - 1) == 0 || point % side % (side - 1) == 0;
    model.add_variable(is_edge ? 0 : -unbounded, is_edge ? 0 : unbounded, 0);
    model.add(objective, point, -10);
  }
  const auto slope_squared = [h](auto here, auto east, auto north) {
    return 1 / (h * h) * ((east - here) * (east - here) + (north - here) * (north - here));
  };
  for (int point = 0; point + side < side * side; ++point) {
    if (point % side == side - 1) continue;
    const std::array<int, 3> corners{point, point + 1, point + side};
    model.add<3>(objective, corners, slope_squared);
    model.add<3>(model.add_constraint(-unbounded, 1), corners, slope_squared);
  }
  return model;
}

/// Steers a car through a slalom with the least effort. The posts make it nonconvex.
Model slalom(int steps) {
  constexpr int steps_per_post = 50;
  constexpr double dt = 0.1;
  Model model;
  std::array<int, 4> last{};  // Position, heading and speed.
  for (int step = 0; step <= steps; ++step) {
    const int post = step / steps_per_post;
    const double side = post % 2 == 0 ? 1 : -1;
    const double along = step * dt;
    const double slack = step == 0 || step == steps ? 0 : unbounded;
    const int x = model.add_variable(along - slack, along + slack, along);
    const int y = model.add_variable(-slack, slack, slack > 0 ? side : 0);
    const int heading = model.add_variable(-1.2, 1.2, 0);
    const int speed = model.add_variable(0.2, 2, 1);
    const double post_x = (post + 0.5) * steps_per_post * dt;
    model.add<2>(model.add_constraint(1, unbounded), {x, y}, [=](auto a, auto b) {
      return (a - post_x) * (a - post_x) + (b - -0.4 * side) * (b - -0.4 * side);
    });
    const std::array<int, 4> state{x, y, heading, speed};
    for (int part = 0; step > 0 && part < 4; ++part) {
      const int motion = model.add_constraint(0, 0);
      model.add(motion, last[part], 1);
      model.add(motion, state[part], -1);
      if (part < 2) {
        model.add<2>(motion, {heading, speed},
                     [=](auto angle, auto v) { return dt * (v * cos(angle - part * pi / 2)); });
        continue;
      }
      const int control = model.add_variable(-1, 1, 0);
      model.add(motion, control, dt);
      add_square(model, objective, control, 1);
    }
    last = state;
  }
  return model;
}

/// The cheapest generation for an alternating-current grid, whose lines have limits.
Model power(int side) {
  constexpr double conductance = 2;
  constexpr double susceptance = 20;
  Model model;
  std::mt19937 random(1);
  const auto uniform = [&] { return static_cast<double>(random() % 1000) / 1000; };
  for (int bus = 0; bus < side * side; ++bus) {
    const double slack = bus == 0 ? 0 : unbounded;
    model.add_variable(-slack, slack, 0);  // The angle, and then the voltage.
    model.add_variable(0.95, 1.05, 1);
    const double load = 0.1 + 0.2 * uniform();
    model.add_constraint(-load, -load);  // Active power, and then reactive.
    model.add_constraint(-load / 4, -load / 4);
  }
  const auto add_line = [&](int from, int to) {
    for (const auto& [a, b] : {std::pair(2 * from, 2 * to), std::pair(2 * to, 2 * from)}) {
      const auto flow = [](double g, double s) {
        return [=](auto angle, auto v, auto far_angle, auto far_v) {
          return g * (v * v) -
                 v * far_v * (g * cos(angle - far_angle) - s * sin(angle - far_angle));
        };
      };
      const std::array<int, 4> ends{a, a + 1, b, b + 1};
      model.add<4>(a, ends, flow(conductance, susceptance));
      model.add<4>(a + 1, ends, flow(susceptance, -conductance));
      if (a < b)
        model.add<4>(model.add_constraint(-0.7, 0.7), ends, flow(conductance, susceptance));
    }
  };
  for (int bus = 0; bus < side * side; ++bus) {
    if (bus % side + 1 < side) add_line(bus, bus + 1);
    if (bus / side + 1 < side) add_line(bus, bus + side);
    if (bus % side % 3 != 1 || bus / side % 3 != 1) continue;
    const int active = model.add_variable(0, 4, 2);
    model.add(2 * bus, active, -1);
    model.add(2 * bus + 1, model.add_variable(-2, 2, 0), -1);
    model.add(objective, active, 1 + 4 * uniform());
    add_square(model, objective, active, 0.1);
  }
  return model;
}

/// Beads on springs, each between two wells, from near the ridge. The Hessian is indefinite there,
/// so only the inertia keeps Ipopt from climbing to the top.
Model wells(int beads) {
  Model model;
  for (int bead = 0; bead < beads; ++bead) {
    model.add_variable(-unbounded, unbounded, 0.05);
    model.add<1>(objective, {bead}, [](auto x) { return (x * x - 1) * (x * x - 1); });
    if (bead == 0) continue;
    model.add<2>(objective, {bead - 1, bead}, [](auto a, auto b) { return (a - b) * (a - b); });
    if (bead % 5 != 0) continue;
    const int limit = model.add_constraint(-unbounded, 1.5);
    model.add(limit, bead - 1, 1);
    model.add(limit, bead, 1);
  }
  return model;
}

/// The nearest point to (1, 2, ...) whose neighbours add up to 1. Each such equation is there
/// twice, so every unperturbed system is singular. With a `gap` the two contradict one another.
Model repeated(int pairs, double gap) {
  Model model;
  for (int at = 0; at < 3 * pairs; ++at)
    add_square(model, objective, model.add_variable(-unbounded, unbounded, 0), 1, at + 1);
  for (int pair = 0; pair < pairs; ++pair) {
    for (const double sum : {1.0, 1 + gap}) {
      const int row = model.add_constraint(sum, sum);
      model.add(row, 3 * pair, 1);
      model.add(row, 3 * pair + 1, 1);
    }
    model.add(model.add_constraint(-unbounded, 2), 3 * pair + 2, 1);
  }
  return model;
}

}  // namespace

Model make_model(std::string_view name, int size) {
  if (name == "plate") return heating(size, 2);
  if (name == "cube") return heating(size, 3);
  if (name == "torsion") return torsion(size);
  if (name == "slalom") return slalom(size);
  if (name == "power") return power(size);
  if (name == "wells") return wells(size);
  if (name == "repeated") return repeated(size, 0);
  if (name == "infeasible") return repeated(size, 1);
  throw std::invalid_argument(
      "the problems are plate, cube, torsion, slalom, power, wells, repeated and infeasible");
}

}  // namespace problems
