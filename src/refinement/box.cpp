#include "refinement/box.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/failure.hpp"
#include "input/flow_time.hpp"
#include "model/inverse_hessian.hpp"
#include "model/learning_rate.hpp"
#include "model/region.hpp"
#include "points/support.hpp"
#include "refinement/grading.hpp"
#include "refinement/wells.hpp"

namespace mirrorflow {
namespace {

/// The room on each side, as a fraction of the width, for the particles' errors and the scheme's
/// own spreading.
constexpr double margin = 0.08;

bool admits(const Case& problem, const Point& corner) {
  const Potential& potential = *problem.model().potential;
  Point theta = corner;
  Point omega = corner;
  if (problem.mesh.coordinates == Coordinates::mirror) {
    if (!potential.contains_mirror(omega)) return false;
    potential.inverse_gradient_many(1, omega, theta);
  } else {
    if (!potential.contains(theta)) return false;
    potential.gradient_many(1, theta, omega);
  }
  return std::isfinite(std::reduce(theta.begin(), theta.end()) +
                       std::reduce(omega.begin(), omega.end())) &&
         potential.contains(theta) && potential.contains_mirror(omega) &&
         std::isfinite(problem.model().energy.external(theta));
}

/// The domains are convex, so the corners stand for the whole box.
bool admits(const Case& problem, const Region& box) {
  return std::ranges::all_of(corners_of(box),
                             [&](const auto& corner) { return admits(problem, Point(corner)); });
}

/// The nearest short decimal that is at least `value` and less than `slack` above it.
double rounded_up(double value, double slack) {
  const double digits = std::floor(std::log10(slack));
  const double power = std::pow(10.0, std::abs(digits));
  return 0.0 + (digits < 0 ? std::ceil(value * power) / power : std::ceil(value / power) * power);
}

/// Moves one side out by `room`, or by less than half of the way to the domain's edge.
void widen(const Case& problem, Region& box, int d, double sign, double room) {
  const auto with_side = [&](double side) {
    Region wider = box;
    (sign > 0 ? wider.upper : wider.lower)[d] = sign * side;
    return wider;
  };
  const double side = sign * (sign > 0 ? box.upper : box.lower)[d];
  for (int halving = 0; halving < 40; ++halving, room /= 2) {
    if (!admits(problem, with_side(side + 3 * room))) continue;
    box = with_side(rounded_up(side + room, room / 2));
    return;
  }
}

Region box_around(const Case& problem, const Region& reach) {
  if (!admits(problem, reach)) {
    const bool mirror = problem.mesh.coordinates == Coordinates::mirror;
    throw Refusal(
        Code::bad_mesh,
        "the mass reaches over {} in {}, and that box does not fit where the potential and the "
        "energy are defined.\nSet `mesh.coordinates` = `coordinates=\"{}\"`, or give mesh.lower "
        "and mesh.upper",
        box_text(reach, 3), mirror ? "omega" : "theta", mirror ? "primal" : "mirror");
  }
  Region wanted = reach;
  for (int d = 0; d < problem.mesh.dimension(); ++d) {
    const double room = margin * (reach.upper[d] - reach.lower[d]);
    wanted.lower[d] -= room;
    wanted.upper[d] += room;
  }
  return moved_toward(problem, reach, wanted);
}

}  // namespace

Region moved_toward(const Case& problem, Region box, const Region& wanted) {
  const Model& model = problem.model();
  const bool singular = exponent_at_zero(*model.potential) != 1;
  const bool cusp = singular && model.energy.temperature > 0;
  const bool kinked = singular || model.kinked_unit();
  for (int d = 0; d < problem.mesh.dimension(); ++d) {
    const double width = std::min(box.upper[d] - box.lower[d], wanted.upper[d] - wanted.lower[d]);
    if (wanted.lower[d] == box.lower[d] && wanted.upper[d] == box.upper[d]) continue;
    for (const double sign : {-1.0, 1.0}) {
      double& side = (sign > 0 ? box.upper : box.lower)[d];
      const double room = sign * ((sign > 0 ? wanted.upper : wanted.lower)[d] - side);
      if (room < 0) side = sign * rounded_up(sign * side + room, width / 50);
      if (room > 0) widen(problem, box, d, sign, room);
    }
    // A box that is nearly symmetric is made so, which puts cell edges on the potentials' kinks.
    // Across a cusp inside a cell, noise converges erratically.
    if (!kinked && problem.mesh.dimension() == 3) continue;  // where spare cells are dear
    Region symmetric = box;
    symmetric.upper[d] = std::max(box.upper[d], -box.lower[d]);
    symmetric.lower[d] = -symmetric.upper[d];
    if (std::abs(box.upper[d] + box.lower[d]) < (cusp ? 0.9 : 0.125) * width &&
        admits(problem, symmetric)) {
      box = symmetric;
    }
  }
  return box;
}

Case with_box(Case problem, const Job& job, bool start_only) {
  if (problem.mesh.box) return problem;
  if (problem.domain().any_periodic()) {
    throw Refusal(Code::missing_key,
                  "a periodic mesh needs `mesh.lower` and mesh.upper, which set its period");
  }
  const bool graded = problem.refine.gives("mesh.grading");
  Region box;
  std::vector<double> time;  // to which the mass was followed
  std::vector<double> grading;
  job.ranks.on_root([&] {
    const Case in_flow = in_flow_time(problem);
    const double flow_end = in_flow.times().end;
    const Support support = estimate_support(in_flow, start_only ? 0 : time_to_follow(in_flow));
    box = box_around(problem, with_deepest_wells(problem, support.region));
    const auto& rate = problem.times().learning_rate;
    const double flow = support.time;
    time.push_back(flow >= flow_end ? problem.times().end : rate ? rate->time_at(flow) : flow);
    const Point ratios =
        graded ? problem.mesh.grading : choose_grading(problem, box, support.samples);
    grading.assign(ratios.begin(), ratios.end());
  });
  for (std::vector<double>* part : {&box.lower, &box.upper, &time, &grading})
    job.ranks.broadcast(*part);
  problem.mesh.box = box;
  job.console.line(
      fmt::format("box       chosen to hold the mass up to t = {:.6g}: lower = [{}], upper = [{}]",
                  time[0], fmt::join(box.lower, ", "), fmt::join(box.upper, ", ")));
  if (!graded && std::ranges::max(grading) > 1) {
    job.console.line(fmt::format("grading   chosen to put the cells where the mass is: [{}]",
                                 fmt::join(grading, ", ")));
  }
  problem.mesh.grading = Point(grading);
  return problem;
}

}  // namespace mirrorflow
