#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/region.hpp"
#include "points/batch_velocity.hpp"
#include "points/noise.hpp"
#include "points/update.hpp"

namespace mirrorflow {
namespace {

bool finite(ConstVector point) {
  return std::ranges::all_of(point, [](double x) { return std::isfinite(x); });
}

std::string spelt(ConstVector point) {
  return excerpt(fmt::format("{:g}", fmt::join(point, ", ")));
}

class MirrorUpdate final : public Update {
 public:
  MirrorUpdate(const Case& problem, const Training& training, const PointSet& units,
               const Communicator& ranks)
      : problem_(problem),
        potential_(*problem.model().potential),
        ranks_(ranks),
        time_step_(training.time_step()),
        velocity_(problem, training, ranks),
        random_(training.seed, training.width),
        first_(ranks.share(training.width).first),
        guarded_(
            problem.model().energy.temperature > 0 ||
            !is_everything(problem.model().parameters,
                           [&](ConstVector omega) { return potential_.contains_mirror(omega); })),
        work_(guarded_ ? units.thetas : Points()) {}

  void take(PointSet& units, UpdateLog& log) override {
    const double step = time_step_ * velocity_.learning_rate(log.updates);
    if (guarded_) previous_omegas_ = units.omegas;
    if (const auto& pieces = velocity_.schedule(log.updates); pieces.size() == 1) {
      velocity_.add(log.updates, step, units.thetas, units.omegas);
    } else {
      velocity_.add_sampled(log.updates, step, units.thetas, units.omegas);
      for (const auto& [time, share] : pieces) follow_given(time, share * step, units.omegas);
    }
    if (const double temperature = velocity_.temperature(log.updates); temperature > 0) {
      random_.fill_normal(log.updates, first_, work_);
      add_noise(potential_, units.thetas, previous_omegas_, work_, 2 * temperature * step,
                units.omegas);
    }
    potential_.inverse_gradient_many(units.thetas.size(), units.omegas.coordinates,
                                     (guarded_ ? work_ : units.thetas).coordinates);
    if (guarded_) guard_domain(units, log);
    if (problem_.domain().any_periodic()) wrap(units);
  }

  std::vector<Points*> memory(PointSet& units) override { return {&units.omegas}; }

 private:
  /// Moves ω under the terms that do not depend on the density. A pulse may be so strong that one
  /// step of Euler's method would overshoot, so this takes Heun's steps, over each of which the
  /// velocity changes by at most a twentieth. All ranks take the same ones.
  void follow_given(double time, double duration, Points& omegas) const {
    const std::size_t count = omegas.size();
    Points thetas = omegas;
    const auto velocity_at = [&](const Points& at) {
      Points found(count, at.dimension());
      potential_.inverse_gradient_many(count, at.coordinates, thetas.coordinates);
      velocity_.add_given(time, 1, thetas, found);
      return std::move(found.coordinates);
    };
    // A unit on a kink turns round in every step, so they have a least length.
    const double shortest = duration / 1024;
    Points ahead = omegas;
    for (double left = duration, step = duration; left > 0;) {
      step = std::min(step, left);
      const std::vector<double> first = velocity_at(omegas);
      for (std::size_t e = 0; e < first.size(); ++e)
        ahead.coordinates[e] = omegas.coordinates[e] + step * first[e];
      const std::vector<double> second = velocity_at(ahead);
      std::array<double, 2> most{};  // of the velocity, and of its change
      for (std::size_t e = 0; e < first.size(); ++e) {
        const double change = std::abs(second[e] - first[e]);
        most = {std::max(most[0], std::abs(first[e])),
                std::isnan(change) ? INFINITY : std::max(most[1], change)};
      }
      ranks_.max(most);
      if (most[1] > most[0] / 20 && step > shortest) {
        step /= 2;
        continue;
      }
      for (std::size_t e = 0; e < first.size(); ++e)
        omegas.coordinates[e] += step * (first[e] + second[e]) / 2;
      left -= step;
      if (most[1] < most[0] / 50) step *= 2;
    }
  }

  /// Takes the new θ from `work_`. Normal noise can reach any distance in one step, so a noisy move
  /// out of the domain is only passed over. Without noise it means that the iterate does not exist.
  void guard_domain(PointSet& units, UpdateLog& log) {
    std::vector<double> omega(work_.dimension());
    std::vector<double> theta(work_.dimension());
    for (std::size_t k = 0, count = work_.size(); k < count; ++k) {
      units.omegas.load(k, omega);
      work_.load(k, theta);
      if (potential_.contains_mirror(omega) && finite(theta) && potential_.contains(theta))
        continue;
      units.thetas.load(k, theta);
      if (finite(omega) && problem_.model().energy.temperature > 0) {
        ++log.held_back;
      } else if (!log.fault) {
        log.fault = {
            log.updates, k,
            finite(omega)
                ? fmt::format("moved to omega = ({}), outside the potential's mirror domain ({})",
                              spelt(omega), potential_.mirror_domain())
                : fmt::format("had no finite move from theta = ({})", spelt(theta))};
      }
      previous_omegas_.load(k, omega);
      units.omegas.store(k, omega);
      work_.store(k, theta);
    }
    std::swap(units.thetas, work_);
  }

  void wrap(PointSet& units) const {
    const Region& box = problem_.mesh.box.value();
    const bool mirror = problem_.mesh.coordinates == Coordinates::mirror;
    std::vector<double> inside(units.thetas.dimension());
    std::vector<double> image(inside.size());
    for (std::size_t k = 0, count = units.thetas.size(); k < count; ++k) {
      (mirror ? units.omegas : units.thetas).load(k, inside);
      bool moved = false;
      for (std::size_t d = 0; d < inside.size(); ++d) {
        if (!problem_.domain().periodic(d) ||
            (inside[d] >= box.lower[d] && inside[d] < box.upper[d]))
          continue;
        inside[d] = wrapped(inside[d], box.lower[d], box.upper[d]);
        moved = true;
      }
      if (!moved) continue;
      mirror ? potential_.inverse_gradient(inside, image) : potential_.gradient(inside, image);
      units.thetas.store(k, mirror ? image : inside);
      units.omegas.store(k, mirror ? inside : image);
    }
  }

  const Case& problem_;
  const Potential& potential_;
  Communicator ranks_;
  double time_step_;
  BatchVelocity velocity_;
  Random random_;
  std::size_t first_;  // the number of this rank's first unit
  bool guarded_;       // whether a move may leave the domain
  Points work_;
  Points previous_omegas_;
};

}  // namespace

std::unique_ptr<Update> mirror_update(const Case& problem, const Training& training,
                                      const PointSet& units, const Communicator& ranks) {
  return std::make_unique<MirrorUpdate>(problem, training, units, ranks);
}

}  // namespace mirrorflow
