#include "study/linear_unit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/gauss.hpp"
#include "mesh/chart.hpp"
#include "model/units.hpp"
#include "velocity/moments.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {
namespace {

/// Composite Gauss points, with θ = s² on each side of zero, where mirror maps have their kinks.
Rule rule_between(double lower, double upper, int panels) {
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

/// The smallest box in θ around the box, less what the start leaves empty.
Region start_region(const Case& problem) {
  const Chart chart(problem.mesh, *problem.posed);
  std::array<double, 65> fractions{};
  for (std::size_t k = 0; k < fractions.size(); ++k) fractions[k] = k / 64.0;
  const Points thetas = chart.theta(chart.at_fractions(fractions));
  const std::optional<Region> support = problem.model().initial->support(1e-14);
  Region region = problem.mesh.box.value();
  for (int d = 0; d < chart.dimension(); ++d) {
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
      : potential_(*problem.model().potential), ranks_(ranks) {
    const Region region = start_region(problem);
    const int dimension = problem.model().parameters;
    GridLines nodes;
    GridLines weights;
    for (int d = 0; d < dimension; ++d) {
      const Rule rule = rule_between(region.lower[d], region.upper[d], dimension < 3 ? 16 : 6);
      nodes.push_back(rule.nodes);
      weights.push_back(rule.weights);
    }
    const Points grid = tensor_points(nodes);
    const Points factors = tensor_points(weights);
    std::vector<Point> places;
    for (std::size_t k = ranks.rank(); k < grid.size(); k += ranks.size()) {
      if (!potential_.contains(grid[k])) continue;
      places.push_back(grid[k]);
      const Point each = factors[k];
      weights_.push_back(std::accumulate(each.begin(), each.end(), 1.0, std::multiplies()));
    }
    Points thetas(places.size(), dimension);
    for (std::size_t k = 0; k < places.size(); ++k) thetas.set(k, places[k]);
    std::vector<double> densities(places.size());
    ranks.agree([&] { problem.model().initial->evaluate(thetas, densities); });
    for (std::size_t k = 0; k < places.size(); ++k) weights_[k] *= densities[k];
    omegas_ = thetas;
    potential_.gradient_many(places.size(), thetas.coordinates, omegas_.coordinates);
  }

  Point mean(const Point& shift) const {
    Points moved = omegas_;
    for (std::size_t k = 0; k < moved.coordinates.size(); ++k)
      moved.coordinates[k] += shift[k / weights_.size()];
    Points thetas = moved;
    potential_.inverse_gradient_many(weights_.size(), moved.coordinates, thetas.coordinates);
    std::vector<double> sums(shift.size() + 1);
    for (std::size_t k = 0; k < weights_.size(); ++k) {
      if (!potential_.contains_mirror(moved[k])) continue;  // a far tail, gone to infinity
      for (int d = 0; d < thetas.dimension(); ++d) sums[d] += weights_[k] * thetas.axis(d)[k];
      sums.back() += weights_[k];
    }
    ranks_.sum(sums);
    Point result = shift;
    for (std::size_t d = 0; d < result.size(); ++d) result[d] = sums[d] / sums.back();
    return result;
  }

 private:
  const Potential& potential_;
  Communicator ranks_;
  Points omegas_;
  std::vector<double> weights_;
};

Point plus(Point a, double factor, const Point& b) {
  for (std::size_t d = 0; d < a.size(); ++d) a[d] += factor * b[d];
  return a;
}

}  // namespace

bool has_linear_unit(const Case& problem) {
  const std::optional<UnitForm> form =
      problem.model().unit ? form_of(*problem.model().unit) : std::nullopt;
  return form && form->activation == Activation::linear && !form->amplitude && !form->width;
}

Translation linear_unit_translation(const Case& problem, const Communicator& ranks) {
  const Model& model = problem.model();
  const Cloud cloud(problem, ranks);
  const Samples samples = model.data->quadrature(problem.field.quadrature.value_or(24));
  Translation result{Point::filled(model.parameters)};
  // The unit is linear, so one point at the mean gives the whole density's predictions.
  Velocity at_mean(problem, {.points = 1, .examples = {samples}});
  const auto mean = [&](const Point& shift) {
    Points point(1, model.parameters);
    point.set(0, cloud.mean(shift));
    return point;
  };
  const auto velocity = [&](const Point& shift) {
    PointSet set{.masses = {1}, .thetas = mean(shift)};
    at_mean.evaluate(0, set);
    return set.velocities[0];
  };

  // The classical Runge–Kutta method, with twice the steps until the answer stands still.
  for (int steps = 16; steps <= 2048; steps *= 2) {
    const double step = problem.times().end / steps;
    Point shift = Point::filled(model.parameters);
    for (int k = 0; k < steps; ++k) {
      const Point a = velocity(shift);
      const Point b = velocity(plus(shift, step / 2, a));
      const Point c = velocity(plus(shift, step / 2, b));
      const Point d = velocity(plus(shift, step, c));
      shift = plus(plus(shift, step / 6, plus(a, 1, d)), step / 3, plus(b, 1, c));
    }
    const Point gap = plus(shift, -1, result.shift);
    const double change = std::hypot(gap[0], gap[1], gap[2]);
    result.shift = shift;
    if (ranks.max(change) < 1e-10) break;
  }
  result.risk = risk_of(*model.loss, samples,
                        predictions_of(*model.unit, samples.xs(), mean(result.shift),
                                       std::vector{1.0}, Communicator::self()));
  return result;
}

}  // namespace mirrorflow
