// The cloud has three parts, one after the other:
//   sources  are an even sample of the start, and set the velocity;
//   tracers  sample the start's fourth root, so that many lie in its tails, and carry their masses;
//   hot ones start as the tracers do, at four times the temperature. They go on sampling about the
//            fourth root of the density, and so find the tails that noise makes.
#include "particles/support.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "particles/forces.hpp"
#include "particles/noise.hpp"
#include "particles/random.hpp"
#include "particles/sampler.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t sources = 256;
constexpr std::size_t tracers = 1024;
constexpr double tail = 1e-6;
/// A normal density has `tail` beyond 4.75 deviations, and its fourth root has about this much.
constexpr double hot_tail = 0.008;
constexpr int fewest_steps = 50;
constexpr int most_steps = 1000;
/// The usual longest move in a step, as a fraction of the region so far.
constexpr double stride = 0.03;

/// A few hundred examples that stand for the data.
Samples few_examples(const DataSource& data) {
  constexpr std::size_t most = 256;
  Samples all = data.quadrature(3);
  for (int order = 4; order <= 16 && !data.finite() && all.size() <= most / 2; ++order) {
    all = data.quadrature(order);
  }
  if (all.size() <= most) return all;
  Samples some{all.inputs, std::vector<double>(most * all.inputs), {}, {}};
  for (std::size_t q = 0; q < most; ++q) {
    some.labels.push_back(
        data.draw(evenly_spread(q), {&some.coordinates[q * all.inputs], all.inputs}));
    some.weights.push_back(1.0 / most);
  }
  return some;
}

/// The value that all but a given fraction of them stay below. A NaN counts as nothing.
double nearly_largest(std::vector<double> values, double fraction) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return 0;
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(fraction * values.size());
  std::nth_element(values.begin(), at, values.end(), std::greater{});
  return *at;
}

class Cloud {
 public:
  explicit Cloud(const Case& problem)
      : model_(problem.model),
        potential_(*model_.potential),
        thetas_(sources + (model_.energy.temperature > 0 ? 2 : 1) * tracers),
        omegas_(thetas_.size()),
        example_force_(thetas_.size()) {
    const Sampler sampler(problem);
    for (std::size_t k = 0; k < sources; ++k) {
      thetas_.set(k,
                  sampler.draw([&](int attempt) { return evenly_spread(attempt * sources + k); }));
    }
    place_tracers(StartTable(problem));
    potential_.gradient_many(thetas_.size(), thetas_.coordinates, omegas_.coordinates);
    if (model_.data) examples_ = few_examples(*model_.data);
    if (model_.energy.interaction) pair_force_.emplace(problem);
    cover(thetas_, theta_region_);
    cover(omegas_, omega_region_);
  }

  const Region& region(Coordinates coordinates) const {
    return coordinates == Coordinates::mirror ? omega_region_ : theta_region_;
  }

  /// One step of the midpoint rule, with noise. Returns its length. Where the motion is stiff, the
  /// bound on the moves keeps the overshoot within `stride`.
  double advance(int index, double time, double longest) {
    const Points first = velocities(thetas_, time);
    const Points kicks = noise(index, std::min(last_step_, longest));
    const double step = std::min({longest, stride / relative_size(first, 0.002),
                                  std::pow(2 * stride / relative_size(kicks, 0.05), 2)});
    Points thetas(thetas_.size());
    moved(first, step / 2, kicks, 0, thetas);
    omegas_ = moved(velocities(thetas, time + step / 2), step, kicks, std::sqrt(step), thetas_);
    cover(thetas_, theta_region_);
    cover(omegas_, omega_region_);
    return last_step_ = step;
  }

 private:
  void place_tracers(const StartTable& table) {
    std::vector<double> roots = table.masses();
    for (double& root : roots) root = std::sqrt(std::sqrt(root));
    const Chooser chooser(roots);
    for (std::size_t k = 0; k < tracers; ++k) {
      const std::size_t cell = chooser((k + evenly_spread(k)[0]) / tracers);
      masses_.push_back(std::pow(roots[cell], 3));
      for (std::size_t copy = sources + k; copy < thetas_.size(); copy += tracers) {
        thetas_.set(copy, table.within(cell, {0.5, 0.5}));
      }
    }
    const double total = std::accumulate(masses_.begin(), masses_.end(), 0.0);
    for (double& mass : masses_) mass /= total;
  }

  Points velocities(const Points& thetas, double time) {
    Points sums(thetas.size());
    if (model_.flow) model_.flow->evaluate(thetas, time, sums);
    for (std::size_t q = 0; q < examples_.size(); ++q) {
      const double h = example_force_.evaluate(*model_.unit, examples_.x(q), thetas, sources);
      example_force_.add(
          -examples_.weights[q] * model_.loss->derivative(examples_.labels[q], h / sources), sums);
    }
    add_external_force(model_.energy, thetas, 1, sums);
    for (std::size_t k = 0; pair_force_ && k < sources; ++k) {
      pair_force_->add(thetas[k], thetas, 1.0 / sources, sums);
    }
    return sums;
  }

  /// For a step of about the given length, over the root of that length.
  Points noise(int index, double step) const {
    Points kicks(thetas_.size());
    if (model_.energy.temperature == 0) return kicks;
    Points normals(thetas_.size());
    Random(0, 0).fill_normal(index, 0, normals);
    for (std::size_t k = sources + tracers; k < normals.size(); ++k) {
      normals.set(k, {2 * normals[k][0], 2 * normals[k][1]});
    }
    add_noise(potential_, thetas_, omegas_, normals, 2 * model_.energy.temperature * step, kicks);
    for (double& kick : kicks.coordinates) kick /= std::sqrt(step);
    return kicks;
  }

  /// Both coordinates count alike if the region is far thinner one way than the other.
  double width(int d) const {
    const auto side = [&](int e) { return omega_region_.upper[e] - omega_region_.lower[e]; };
    return std::max(side(d), side(1 - d) / 10);
  }

  /// Of the largest vectors but a given fraction, against the region in ω.
  double relative_size(const Points& vectors, double fraction) const {
    std::vector<double> sizes(vectors.size());
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      sizes[k] = std::max(std::abs(vectors[k][0]) / width(0), std::abs(vectors[k][1]) / width(1));
    }
    return nearly_largest(std::move(sizes), fraction);
  }

  /// Returns the new ω and sets its θ. A particle that would leave the domain stays where it is.
  Points moved(const Points& drift, double step, const Points& kicks, double spread,
               Points& thetas) const {
    Points omegas = omegas_;
    for (std::size_t k = 0; k < omegas.size(); ++k) {
      Point omega = omegas[k];
      for (int d = 0; d < mesh_dimensions; ++d) {
        const double most = 4 * stride * width(d);
        omega[d] += std::clamp(step * drift[k][d] + spread * kicks[k][d], -most, most);
      }
      Point theta{std::nan(""), std::nan("")};
      if (potential_.contains_mirror(omega)) potential_.inverse_gradient(omega, theta);
      const bool allowed = std::isfinite(theta[0] + theta[1]) && potential_.contains(theta) &&
                           std::isfinite(model_.energy.external(theta));
      thetas.set(k, allowed ? theta : thetas_[k]);
      if (allowed) omegas.set(k, omega);
    }
    return omegas;
  }

  /// How far the mass reaches in one direction: `sign` is 1 for up and −1 for down.
  double farthest(const double* coordinates, double sign) const {
    std::vector<std::pair<double, double>> order(tracers);
    for (std::size_t k = 0; k < tracers; ++k)
      order[k] = {sign * coordinates[sources + k], masses_[k]};
    std::sort(order.begin(), order.end(), std::greater{});
    auto last = order.begin();
    for (double beyond = last->second; beyond < tail; beyond += last->second) ++last;

    std::vector<double> hot(coordinates + sources + tracers, coordinates + thetas_.size());
    for (double& coordinate : hot) coordinate *= sign;
    return sign *
           (hot.empty() ? last->first : std::max(last->first, nearly_largest(hot, hot_tail)));
  }

  void cover(const Points& points, Region& region) const {
    for (int d = 0; d < mesh_dimensions; ++d) {
      region.lower[d] = std::min(region.lower[d], farthest(points.axis(d), -1));
      region.upper[d] = std::max(region.upper[d], farthest(points.axis(d), 1));
    }
  }

  const Model& model_;
  const Potential& potential_;
  Points thetas_;
  Points omegas_;
  std::vector<double> masses_;  // of the tracers
  double last_step_ = HUGE_VAL;
  Samples examples_;
  ExampleForce example_force_;
  std::optional<PairForce> pair_force_;
  Region theta_region_{{HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL}};
  Region omega_region_ = theta_region_;
};

double half_perimeter(const Region& region) {
  return region.upper[0] - region.lower[0] + region.upper[1] - region.lower[1];
}

}  // namespace

Support estimate_support(const Case& problem) {
  Cloud cloud(problem);
  const Region& region = cloud.region(problem.mesh.coordinates);
  const double end = problem.time.end;
  double time = 0;
  double halfway = 0;
  for (int step = 0; step < most_steps && time < end; ++step) {
    if (step == most_steps / 2) halfway = half_perimeter(region);
    time = std::min(end, time + cloud.advance(step, time, end / fewest_steps));
  }
  return {region, half_perimeter(region) < 1.1 * halfway ? end : time};
}

}  // namespace mirrorflow
