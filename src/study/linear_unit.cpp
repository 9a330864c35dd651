#include "study/linear_unit.hpp"

#include <algorithm>
#include <cmath>

#include "core/gauss.hpp"
#include "field/moments.hpp"
#include "field/point_velocity.hpp"
#include "mesh/chart.hpp"

namespace mirrorflow {
namespace {

/// Composite Gauss points, with θ = s² on each side of zero, where mirror maps have their kinks.
Rule rule_between(double lower, double upper) {
  constexpr int panels = 16;
  const Rule gauss = gauss_legendre(6);
  const double anchor = std::clamp(0.0, lower, upper);
  Rule rule;
  for (const double length : {lower - anchor, upper - anchor}) {
    for (int k = 0; k < panels * gauss.nodes.size() && length != 0; ++k) {
      const double s = (k % panels + gauss.nodes[k / panels]) / panels;
      rule.nodes.push_back(anchor + length * s * s);
      rule.weights.push_back(std::abs(length) * s * gauss.weights[k / panels]);
    }
  }
  return rule;
}

/// The smallest rectangle in θ around the box, less what the start leaves empty.
Region start_region(const Case& problem) {
  const Chart chart(problem.mesh, problem.model.potential);
  std::array<std::vector<double>, mesh_dimensions> along;
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (int k = 0; k <= 64; ++k)
      along[d].push_back(std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), k / 64.0));
  }
  const Points thetas = chart.theta(tensor_points(along[0], along[1]));
  const std::optional<Region> support = problem.model.initial->support(1e-14);
  Region region{{0, 0}, {0, 0}};
  for (int d = 0; d < mesh_dimensions; ++d) {
    const auto [least, most] = std::minmax_element(thetas.axis(d), thetas.axis(d) + thetas.size());
    region.lower[d] = support ? std::max(*least, support->lower[d]) : *least;
    region.upper[d] = support ? std::min(*most, support->upper[d]) : *most;
  }
  return region;
}

/// The start as weighted particles in ω, of which each rank has a share.
class Cloud {
 public:
  Cloud(const Case& problem, const Communicator& ranks)
      : potential_(*problem.model.potential), ranks_(ranks) {
    const Region region = start_region(problem);
    const Rule across = rule_between(region.lower[0], region.upper[0]);
    const Rule up = rule_between(region.lower[1], region.upper[1]);
    const Points grid = tensor_points(across.nodes, up.nodes);
    std::vector<Point> places;
    for (std::size_t k = ranks.rank(); k < grid.size(); k += ranks.size()) {
      if (!potential_.contains(grid[k])) continue;
      places.push_back(grid[k]);
      weights_.push_back(across.weights[k % across.nodes.size()] *
                         up.weights[k / across.nodes.size()]);
    }
    Points thetas(places.size());
    for (std::size_t k = 0; k < places.size(); ++k) thetas.set(k, places[k]);
    std::vector<double> densities(places.size());
    ranks.agree([&] { problem.model.initial->evaluate(thetas, densities); });
    for (std::size_t k = 0; k < places.size(); ++k) weights_[k] *= densities[k];
    omegas_ = Points(places.size());
    potential_.gradient_many(places.size(), thetas.coordinates, omegas_.coordinates);
  }

  Point mean(const Point& shift) const {
    Points moved = omegas_;
    for (std::size_t k = 0; k < moved.coordinates.size(); ++k)
      moved.coordinates[k] += shift[k / weights_.size()];
    Points thetas(weights_.size());
    potential_.inverse_gradient_many(weights_.size(), moved.coordinates, thetas.coordinates);
    std::array<double, 3> sums{};
    for (std::size_t k = 0; k < weights_.size(); ++k) {
      if (!potential_.contains_mirror(moved[k])) continue;  // a far tail, gone to infinity
      sums = {sums[0] + weights_[k] * thetas[k][0], sums[1] + weights_[k] * thetas[k][1],
              sums[2] + weights_[k]};
    }
    ranks_.sum(sums);
    return {sums[0] / sums[2], sums[1] / sums[2]};
  }

 private:
  const Potential& potential_;
  Communicator ranks_;
  Points omegas_;
  std::vector<double> weights_;
};

Point plus(const Point& a, double factor, const Point& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1]};
}

}  // namespace

bool has_linear_unit(const Case& problem) {
  const auto is = [&](const char* key, const char* value) {
    const auto found = problem.model_settings.find(key);
    return found != problem.model_settings.end() && found->second == value;
  };
  return is("unit.activation", "\"linear\"") &&
         (is("unit.type", "\"ridge\"") || is("unit.type", "\"affine\""));
}

Translation linear_unit_translation(const Case& problem, const Communicator& ranks) {
  const Model& model = problem.model;
  const Cloud cloud(problem, ranks);
  const Samples samples = model.data->quadrature(problem.field.quadrature.value_or(24));
  Translation result;
  // The unit is linear, so one point at the mean gives the whole density's predictions.
  PointVelocity at_mean(problem, {{1.0}});
  const auto mean = [&](const Point& shift) {
    Points point(1);
    point.set(0, cloud.mean(shift));
    return point;
  };
  const auto velocity = [&](const Point& shift) { return at_mean(samples, mean(shift), 0)[0]; };

  // The classical Runge–Kutta method, with twice the steps until the answer stands still.
  for (int steps = 16; steps <= 2048; steps *= 2) {
    const double step = problem.time.end / steps;
    Point shift{};
    for (int k = 0; k < steps; ++k) {
      const Point a = velocity(shift);
      const Point b = velocity(plus(shift, step / 2, a));
      const Point c = velocity(plus(shift, step / 2, b));
      const Point d = velocity(plus(shift, step, c));
      shift = plus(plus(shift, step / 6, plus(a, 1, d)), step / 3, plus(b, 1, c));
    }
    const double change = std::hypot(shift[0] - result.shift[0], shift[1] - result.shift[1]);
    result.shift = shift;
    if (ranks.max(change) < 1e-10) break;
  }
  result.risk = risk_of(*model.loss, samples,
                        predictions_of(*model.unit, samples.xs(), mean(result.shift),
                                       std::vector{1.0}, Communicator::self()));
  return result;
}

}  // namespace mirrorflow
