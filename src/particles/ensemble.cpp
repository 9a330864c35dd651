#include "particles/ensemble.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/subnormals.hpp"
#include "particles/noise.hpp"

namespace mirrorflow {
namespace {

/// The domain is convex, so this is whether it is the whole plane.
bool any_omega_will_do(const Potential& potential) {
  for (const double first : {-1e100, 1e100}) {
    for (const double second : {-1e100, 1e100}) {
      if (!potential.contains_mirror(Point{first, second})) return false;
    }
  }
  return true;
}

bool finite(const Point& point) { return std::isfinite(point[0]) && std::isfinite(point[1]); }

}  // namespace

Ensemble::Ensemble(const Case& problem, const Sampler& sampler, const Training& training,
                   const Communicator& ranks)
    : problem_(problem),
      potential_(*problem.model.potential),
      training_(training),
      ranks_(ranks),
      random_(training.seed, training.width),
      first_(ranks.share(training.width).first),
      guarded_(problem.model.energy.temperature > 0 || !any_omega_will_do(potential_)),
      thetas_(ranks.share(training.width).second - first_),
      omegas_(thetas_.size()),
      work_(thetas_.size()),
      input_(problem.model.data ? problem.model.data->inputs() : 0),
      example_force_(thetas_.size()) {
  ranks_.agree([&] {
    for (std::size_t k = 0; k < thetas_.size(); ++k) {
      thetas_.set(k, sampler.draw(
                         [&](int attempt) { return random_(Stream::start, first_ + k, attempt); }));
    }
  });
  potential_.gradient_many(thetas_.size(), thetas_.coordinates, omegas_.coordinates);
  if (problem.model.energy.interaction)
    pair_force_.emplace(problem, training.time_step() / training.batch);
  if (training.optimizer != Optimizer::mirror) metric_.emplace(training, thetas_.size());
}

Points Ensemble::omegas() const {
  Points omegas = omegas_;
  if (metric_) potential_.gradient_many(thetas_.size(), thetas_.coordinates, omegas.coordinates);
  return omegas;
}

bool Ensemble::advance_to(long updates, const std::function<bool()>& go_on) {
  // Some milliseconds of work between questions.
  const long burst = 1 + 2'000'000 / static_cast<long>((width() + 100) * training_.batch);
  while (updates_ < updates) {
    if (ranks_.any(go_on && !go_on())) return false;
    const FlushSubnormals flush;
    for (const long last = std::min(updates, updates_ + burst); updates_ < last; ++updates_) {
      if (metric_) {
        std::fill(work_.coordinates.begin(), work_.coordinates.end(), 0.0);
        add_forces(metric_->look_ahead(thetas_), 1, work_);
        metric_->update(work_, thetas_);
      } else {
        mirror_update();
      }
    }
    require_healthy();
  }
  return true;
}

/// The interaction is sampled as the data are: each sample of the batch has one random unit as
/// every unit's partner. That is unbiased, and an update costs n and not n².
void Ensemble::add_forces(const Points& thetas, double scale, Points& sums) {
  const Model& model = problem_.model;
  const double weight = scale / training_.batch;
  for (int sample = 0; sample < training_.batch && (model.data || pair_force_); ++sample) {
    std::array<double, 1 + mesh_dimensions> shared{};  // Σσ, and the partner's θ
    double label = 0;
    if (model.data) {
      label = model.data->draw(random_(Stream::example, updates_, sample), input_);
      shared[0] = example_force_.evaluate(*model.unit, input_, thetas, thetas.size());
    }
    if (pair_force_) {
      const double uniform = random_(Stream::partner, updates_, sample)[0];
      const std::size_t partner =
          std::min(static_cast<std::size_t>(uniform * width()), width() - 1);
      if (partner >= first_ && partner - first_ < thetas.size()) {
        std::copy_n(thetas[partner - first_].begin(), mesh_dimensions, &shared[1]);
      }
    }
    ranks_.sum(shared);
    if (model.data) {
      example_force_.add(-weight * model.loss->derivative(label, shared[0] / width()), sums);
      if (metric_) metric_->observe(example_force_.slopes());
    }
    if (pair_force_) pair_force_->add({shared[1], shared[2]}, thetas, weight, sums);
  }
  add_external_force(model.energy, thetas, scale, sums);
}

/// With a temperature it is an Euler–Maruyama step of dω = v dt + √(2τH) dB.
void Ensemble::mirror_update() {
  const double step = training_.time_step();
  if (guarded_) previous_omegas_ = omegas_;
  add_forces(thetas_, step, omegas_);
  if (const double temperature = problem_.model.energy.temperature; temperature > 0) {
    random_.fill_normal(updates_, first_, work_);
    add_noise(potential_, thetas_, previous_omegas_, work_, 2 * temperature * step, omegas_);
  }
  if (guarded_) {
    guard_domain();
  } else {
    potential_.inverse_gradient_many(thetas_.size(), omegas_.coordinates, thetas_.coordinates);
  }
  if (problem_.mesh.boundary == Boundary::periodic) wrap();
}

/// Normal noise can reach any distance in one step, so a noisy move out of the domain is only
/// passed over. Without noise such a move means that the iterate does not exist.
void Ensemble::guard_domain() {
  potential_.inverse_gradient_many(thetas_.size(), omegas_.coordinates, work_.coordinates);
  for (std::size_t k = 0; k < thetas_.size(); ++k) {
    const Point omega = omegas_[k];
    const Point theta = work_[k];
    if (potential_.contains_mirror(omega) && finite(theta) && potential_.contains(theta)) continue;
    if (!finite(omega)) {
      fault(k, fmt::format("had no finite move from theta = ({:g}, {:g})", thetas_[k][0],
                           thetas_[k][1]));
    } else if (problem_.model.energy.temperature > 0) {
      ++held_back_;
    } else {
      fault(k, fmt::format("moved to omega = ({:g}, {:g}), outside the potential's mirror domain "
                           "({})",
                           omega[0], omega[1], potential_.mirror_domain()));
    }
    omegas_.set(k, previous_omegas_[k]);
    work_.set(k, thetas_[k]);
  }
  std::swap(thetas_, work_);
}

void Ensemble::wrap() {
  const Region& box = problem_.mesh.box.value();
  const bool mirror = problem_.mesh.coordinates == Coordinates::mirror;
  for (std::size_t k = 0; k < thetas_.size(); ++k) {
    const Point point = mirror ? omegas_[k] : thetas_[k];
    Point inside = point;
    for (int d = 0; d < mesh_dimensions; ++d) {
      const double period = box.upper[d] - box.lower[d];
      inside[d] -= period * std::floor((point[d] - box.lower[d]) / period);
    }
    if (inside == point) continue;
    Point image{};
    mirror ? potential_.inverse_gradient(inside, image) : potential_.gradient(inside, image);
    thetas_.set(k, mirror ? image : inside);
    omegas_.set(k, mirror ? inside : image);
  }
}

void Ensemble::fault(std::size_t unit, const std::string& what) {
  if (fault_) return;
  fault_.emplace(updates_, fmt::format("by t = {:.6g}, unit {} {}. Try a smaller --step",
                                       updates_ * training_.time_step(), first_ + unit, what));
}

void Ensemble::require_healthy() {
  for (std::size_t k = 0; k < thetas_.size() && !fault_; ++k) {
    if (!finite(thetas_[k]) || !finite(omegas_[k])) fault(k, "was no longer finite");
  }
  if (!ranks_.any(fault_.has_value())) return;
  throw SolverFailure(fault_ ? ranks_.text_of_highest(-1.0 * fault_->first, fault_->second)
                             : ranks_.text_of_highest(-HUGE_VAL, ""));
}

std::string held_back_warning(double held, double moves) {
  return fmt::format(
      "{:.0f} noisy moves ({:.2g} % of all) would have left the potential's domain, and were not "
      "made. A smaller --step makes them rarer",
      held, 100 * held / moves);
}

}  // namespace mirrorflow
