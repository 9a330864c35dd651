// The cloud has three parts, one after the other:
//   sources  are an even sample of the start, and set the velocity;
//   tracers  sample the start's fourth root, so that many lie in its tails, and carry their masses;
//   hot ones start as the tracers do, at four times the temperature. They go on sampling about the
//            fourth root of the density, and so find the tails that noise makes.
#include "points/support.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formula/breaks.hpp"
#include "input/flow_time.hpp"
#include "model/mirror_map.hpp"
#include "points/noise.hpp"
#include "points/random.hpp"
#include "points/sampler.hpp"
#include "velocity/moments.hpp"
#include "velocity/velocity.hpp"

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

/// Examples that stand for the data.
Samples few_examples(const DataSource& data, std::size_t most = 256) {
  Samples all = data.quadrature(3);
  for (int order = 4; order <= 16 && !data.finite() && all.size() <= most / 2; ++order) {
    all = data.quadrature(order);
  }
  return all.size() <= most ? all : even_sample(data, most);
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
      : model_(problem.model()),
        potential_(*model_.potential),
        size_(model_.parameters),
        thetas_(sources + (model_.energy.temperature > 0 ? 2 : 1) * tracers, size_),
        velocity_(problem, {.points = thetas_.size(),
                            .examples = {model_.data ? few_examples(*model_.data) : Samples()}}) {
    const Sampler sampler(problem);
    const KroneckerSequence sequence(uniforms_for_start(size_));
    std::vector<double> theta(size_);
    for (std::size_t k = 0; k < sources; ++k) {
      const auto fill = [&](int attempt, Vector uniforms) {
        std::ranges::copy(sequence(attempt * sources + k), uniforms.begin());
      };
      sampler.draw(fill, theta);
      thetas_.store(k, theta);
    }
    place_tracers(StartTable(problem));
    omegas_ = omegas_at(potential_, thetas_);
    cover(thetas_, theta_region_);
    cover(omegas_, omega_region_);
  }

  const Region& region(Coordinates coordinates) const {
    return coordinates == Coordinates::mirror ? omega_region_ : theta_region_;
  }

  Points sample() const { return sources_of(thetas_); }

  /// The mean distance from an earlier sample, in sides of the region in θ.
  double moved_since(const Points& before) const {
    double sum = 0;
    for (int d = 0; d < size_; ++d) {
      const double side = theta_region_.upper[d] - theta_region_.lower[d];
      for (std::size_t k = 0; k < sources; ++k)
        sum += std::abs(thetas_.axis(d)[k] - before.axis(d)[k]) / side;
    }
    return sum / sources;
  }

  double risk(const Samples& examples) const {
    return risk_of(*model_.loss, examples, predict(examples, thetas_));
  }

  /// One step of the midpoint rule, with noise. Returns its length. Where the motion is stiff, the
  /// bound on the moves keeps the overshoot within `stride`.
  double advance(int index, double time, double longest) {
    longest = before_break(time, longest);
    const Points first = velocity_at(thetas_, time);
    const Points kicks = noise(index, time, std::min(last_step_, longest));
    const double of_drift = stride / relative_size(first, 0.002);
    const double of_noise = std::pow(2 * stride / relative_size(kicks, 0.05), 2);
    // Noise spreads a narrow start for long before the drift tells, and alike at every scale.
    spreading_ = spreading_ && 30 * of_noise < std::min(of_drift, longest);
    const double step = std::min({longest, of_drift, (spreading_ ? 9 : 1) * of_noise});
    Points thetas(thetas_.size(), size_);
    moved(first, step / 2, kicks, 0, thetas);
    omegas_ = moved(velocity_at(thetas, time + step / 2), step, kicks, std::sqrt(step), thetas_);
    cover(thetas_, theta_region_);
    cover(omegas_, omega_region_);
    return last_step_ = step;
  }

 private:
  static Points sources_of(const Points& all) {
    Points thetas(sources, all.dimension());
    for (int d = 0; d < all.dimension(); ++d) std::copy_n(all.axis(d), sources, thetas.axis(d));
    return thetas;
  }

  std::vector<double> predict(const Samples& examples, const Points& thetas) const {
    if (!model_.data) return {};
    return predictions_of(*model_.unit, examples.xs(), sources_of(thetas), source_masses_,
                          Communicator::self());
  }

  /// The other points have no mass, and may lie where a unit has no finite value.
  Points velocity_at(const Points& thetas, double time) {
    PointSet set{.masses = {}, .thetas = thetas};
    const Samples partners =
        gathered(sources_of(thetas), source_masses_, 0, sources, Communicator::self());
    velocity_.evaluate(
        time, set, {.predictions = predict(velocity_.examples(0), thetas), .partners = &partners});
    return std::move(set.velocities);
  }

  /// A step ends at a jump in time, and climbs a pulse no faster than the speed at its end allows.
  double before_break(double time, double longest) {
    const Break next = next_break(formulas_in_time(model_), time, time + longest);
    if (next.time == time + longest) return longest;
    double step = next.time - time;
    while (!next.jump && step > 1e-12 * next.time &&
           step * relative_size(velocity_at(thetas_, time + step), 0.002) > stride)
      step /= 2;
    return step;
  }

  void place_tracers(const StartTable& table) {
    std::vector<double> roots = table.masses();
    for (double& root : roots) root = std::sqrt(std::sqrt(root));
    const Chooser chooser(roots);
    const KroneckerSequence sequence(1);
    for (std::size_t k = 0; k < tracers; ++k) {
      const std::size_t cell = chooser((k + sequence(k)[0]) / tracers);
      masses_.push_back(std::pow(roots[cell], 3));
      for (std::size_t copy = sources + k; copy < thetas_.size(); copy += tracers) {
        thetas_.store(copy, table.centre(cell));
      }
    }
    const double total = std::accumulate(masses_.begin(), masses_.end(), 0.0);
    for (double& mass : masses_) mass /= total;
  }

  /// For a step of about the given length, over the root of that length.
  Points noise(int index, double time, double step) const {
    Points kicks(thetas_.size(), size_);
    const double temperature =
        std::max(model_.energy.at(time).temperature, model_.energy.at(time + step).temperature);
    if (temperature == 0) return kicks;
    Points normals(thetas_.size(), size_);
    Random(0, 0).fill_normal(index, 0, normals);
    for (std::size_t k = sources + tracers; k < normals.size(); ++k) {
      for (int d = 0; d < size_; ++d) normals.axis(d)[k] *= 2;
    }
    add_noise(potential_, thetas_, omegas_, normals, 2 * temperature * step, kicks);
    for (double& kick : kicks.coordinates) kick /= std::sqrt(step);
    return kicks;
  }

  /// The region's sides in ω, none of which counts as far thinner than the longest.
  std::vector<double> widths() const {
    std::vector<double> sides(size_);
    std::ranges::transform(omega_region_.upper, omega_region_.lower, sides.begin(), std::minus());
    const double longest = std::ranges::max(sides);
    for (double& side : sides) side = std::max(side, longest / 10);
    return sides;
  }

  /// Of the largest vectors but a given fraction, against the region in ω.
  double relative_size(const Points& vectors, double fraction) const {
    const std::vector<double> width = widths();
    std::vector<double> sizes(vectors.size());
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      for (int d = 0; d < size_; ++d) {
        const double along = std::abs(vectors.axis(d)[k]) / width[d];
        sizes[k] = d == 0 ? along : std::max(sizes[k], along);
      }
    }
    return nearly_largest(std::move(sizes), fraction);
  }

  /// Returns the new ω and sets its θ. A particle that would leave the domain stays where it is.
  Points moved(const Points& drift, double step, const Points& kicks, double spread,
               Points& thetas) const {
    const std::vector<double> width = widths();
    Points omegas = omegas_;
    std::vector<double> omega(size_);
    std::vector<double> theta(size_);
    for (std::size_t k = 0; k < omegas.size(); ++k) {
      omegas.load(k, omega);
      for (int d = 0; d < size_; ++d) {
        const double most = (spreading_ ? 12 : 4) * stride * width[d];
        omega[d] += std::clamp(step * drift.axis(d)[k] + spread * kicks.axis(d)[k], -most, most);
      }
      bool allowed = potential_.contains_mirror(omega);
      if (allowed) potential_.inverse_gradient(omega, theta);
      allowed = allowed && std::isfinite(std::reduce(theta.begin(), theta.end())) &&
                potential_.contains(theta) && std::isfinite(start_energy_.external(theta));
      allowed ? omegas.store(k, omega) : thetas_.load(k, theta);
      thetas.store(k, theta);
    }
    return omegas;
  }

  /// How far the mass reaches in one direction: `sign` is 1 for up and −1 for down.
  double farthest(const double* coordinates, double sign) const {
    std::vector<std::pair<double, double>> order(tracers);
    for (std::size_t k = 0; k < tracers; ++k)
      order[k] = {sign * coordinates[sources + k], masses_[k]};
    // Only the outermost few are needed in order.
    std::ranges::make_heap(order);
    for (double beyond = order.front().second; beyond < tail; beyond += order.front().second) {
      std::ranges::pop_heap(order);
      order.pop_back();
    }
    const double last = order.front().first;

    std::vector<double> hot(coordinates + sources + tracers, coordinates + thetas_.size());
    for (double& coordinate : hot) coordinate *= sign;
    return sign * (hot.empty() ? last : std::max(last, nearly_largest(hot, hot_tail)));
  }

  void cover(const Points& points, Region& region) const {
    for (int d = 0; d < size_; ++d) {
      region.lower[d] = std::min(region.lower[d], farthest(points.axis(d), -1));
      region.upper[d] = std::max(region.upper[d], farthest(points.axis(d), 1));
    }
  }

  const Model& model_;
  const Energy start_energy_ = model_.energy.at(0);
  const Potential& potential_;
  int size_;
  Points thetas_;
  Points omegas_;
  const std::vector<double> source_masses_ = std::vector(sources, 1.0 / sources);
  std::vector<double> masses_;  // of the tracers
  double last_step_ = HUGE_VAL;
  bool spreading_ = true;
  Velocity velocity_;
  Region theta_region_{std::vector(size_, HUGE_VAL), std::vector(size_, -HUGE_VAL)};
  Region omega_region_ = theta_region_;
};

double sum_of_sides(const Region& region) {
  return std::transform_reduce(region.upper.begin(), region.upper.end(), region.lower.begin(), 0.0,
                               std::plus(), std::minus());
}

}  // namespace

double time_to_follow(const Case& problem) {
  const double end = problem.times().end;
  const std::optional<double>& stop_risk = problem.times().stop_risk;
  const Model& model = problem.model();
  const bool may_rest = problem.times().steady_tolerance && model.energy.temperature == 0 &&
                        !model.energy.scheduled() && !model.flow;
  if (!stop_risk && !may_rest) return end;
  Cloud cloud(problem);
  const Samples examples = stop_risk ? few_examples(*model.data, 4096) : Samples();
  double time = 0;
  for (int step = 0; step < most_steps && 2 * time < end; ++step) {
    // Steps that grow with the time, since the risk may also fall where the points hardly move.
    const Points before = cloud.sample();
    const double length = cloud.advance(step, time, step == 0 ? end / fewest_steps : time / 4);
    time += length;
    // On the mesh, the density changes in L1 by at most twice the cells that the mass crosses.
    const double crossed = cloud.moved_since(before) * std::ranges::max(problem.mesh.cells);
    if ((may_rest && 2 * crossed / length < *problem.times().steady_tolerance) ||
        (stop_risk && step % 4 == 3 && cloud.risk(examples) <= *stop_risk))
      return std::min(2 * time, end);
  }
  return end;
}

Support estimate_support(const Case& problem, double end) {
  Cloud cloud(problem);
  const Region& region = cloud.region(problem.mesh.coordinates);
  double time = 0;
  std::vector<double> sizes;  // before each step
  std::vector<Points> samples;
  // Under forces that do not change, a cloud that has stopped spreading is taken to stay so.
  const Model& model = problem.model();
  const bool autonomous = formulas_in_time(model).empty() && (!model.flow || model.flow->steady());
  const auto has_grown = [&](double factor) {
    return sum_of_sides(region) > factor * sizes[sizes.size() / 2];
  };
  for (int step = 0; step < most_steps && time < end; ++step) {
    if (time >= end * static_cast<double>(samples.size()) / 4) samples.push_back(cloud.sample());
    sizes.push_back(sum_of_sides(region));
    if (autonomous && step >= 4 * fewest_steps && !has_grown(1.02)) break;
    time = std::min(end, time + cloud.advance(step, time, end / fewest_steps));
  }
  samples.push_back(cloud.sample());
  return {region, sizes.empty() || !has_grown(1.1) ? end : time, std::move(samples)};
}

}  // namespace mirrorflow
