#include "particles/ensemble.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/codes.hpp"
#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "mirrorflow/error.hpp"
#include "model/learning_rate.hpp"
#include "model/region.hpp"
#include "model/stored_start.hpp"
#include "particles/noise.hpp"
#include "particles/stored_points.hpp"

namespace mirrorflow {
namespace {

bool any_omega_will_do(const Model& model) {
  return is_everything(model.parameters,
                       [&](ConstVector omega) { return model.potential->contains_mirror(omega); });
}

bool finite(ConstVector point) {
  return std::all_of(point.begin(), point.end(), [](double x) { return std::isfinite(x); });
}

/// The units of an earlier training of the same width, if those are the start.
const Points* units_to_carry_on(const Model& model, std::size_t width) {
  const StoredPoints* stored = stored_points(*model.initial);
  if (stored == nullptr || stored->size() != width) return nullptr;
  const auto [lightest, heaviest] = std::ranges::minmax(stored->points().weights);
  return lightest == heaviest ? &stored->points().thetas : nullptr;
}

std::string spelt(ConstVector point) {
  return excerpt(fmt::format("{:g}", fmt::join(point, ", ")));
}

}  // namespace

Ensemble::Ensemble(const Case& problem, const Sampler& sampler, const Training& training,
                   const Communicator& ranks)
    : problem_(problem),
      potential_(*problem.model.potential),
      training_(training),
      ranks_(ranks),
      random_(training.seed, training.width),
      first_(ranks.share(training.width).first),
      guarded_(problem.model.energy.temperature > 0 || !any_omega_will_do(problem.model)),
      thetas_(ranks.share(training.width).second - first_, problem.model.parameters),
      omegas_(thetas_),
      work_(thetas_),
      input_(problem.model.data ? problem.model.data->inputs() : 0),
      uniforms_(problem.model.data ? problem.model.data->uniforms() : 0),
      velocity_(problem, {std::vector(thetas_.size(), 1.0), 1.0 * training.width, ranks},
                training.time_step() / training.batch),
      schedule_(problem, training.time_step()) {
  const Points* earlier = units_to_carry_on(problem.model, training.width);
  ranks_.agree([&] {
    std::vector<double> theta(thetas_.dimension());
    for (std::size_t k = 0; k < thetas_.size(); ++k) {
      const auto fill = [&](int attempt, Vector uniforms) {
        random_.fill(Stream::start, first_ + k, attempt, uniforms);
      };
      earlier != nullptr ? earlier->load(first_ + k, theta) : sampler.draw(fill, theta);
      thetas_.store(k, theta);
    }
  });
  potential_.gradient_many(thetas_.size(), thetas_.coordinates, omegas_.coordinates);
  if (training.optimizer == Optimizer::lbfgs) {
    lbfgs_ = std::make_unique<Lbfgs>(problem, thetas_, training.width, ranks);
  } else if (training.optimizer != Optimizer::mirror) {
    metric_.emplace(training, thetas_.size(), thetas_.dimension());
  }
}

Points Ensemble::omegas() const {
  Points omegas = omegas_;
  if (metric_ || lbfgs_)
    potential_.gradient_many(thetas_.size(), thetas_.coordinates, omegas.coordinates);
  return omegas;
}

long Ensemble::burst() const {
  if (lbfgs_) return converged_after_ ? static_cast<long>(limits::samples) : 1;
  return 1 + 4'000'000 / static_cast<long>((width() + 100) * training_.batch * thetas_.dimension());
}

void Ensemble::advance_to(long updates) {
  while (updates_ < updates && !converged_after_) {
    const FlushSubnormals flush;
    for (const long last = std::min(updates, updates_ + burst()); updates_ < last; ++updates_) {
      if (lbfgs_) {
        if (!lbfgs_->update(thetas_)) converged_after_ = updates_;
      } else if (metric_) {
        std::fill(work_.coordinates.begin(), work_.coordinates.end(), 0.0);
        add_forces(metric_->look_ahead(thetas_), 1, work_);
        metric_->update(updates_, work_, learning_rate(), thetas_);
      } else {
        mirror_update();
      }
    }
    require_healthy();
  }
  updates_ = std::max(updates_, updates);
}

std::vector<std::span<double>> Ensemble::stored_arrays() {
  std::vector<std::span<double>> arrays{thetas_.coordinates};
  for (Points* points : lbfgs_    ? lbfgs_->memory()
                        : metric_ ? metric_->memory()
                                  : std::vector{&omegas_})
    arrays.emplace_back(points->coordinates);
  return arrays;
}

Json Ensemble::save(const std::filesystem::path& file) {
  const std::vector<std::span<double>> arrays = stored_arrays();
  Json description{
      {"checksum", write_points(file, {thetas_.size(), {arrays.begin(), arrays.end()}}, ranks_)},
      {"clock", {{"step", updates_}}},
      {"held_back", std::lround(ranks_.sum(static_cast<double>(held_back_)))}};
  if (lbfgs_) description["lbfgs"] = lbfgs_->state();
  if (converged_after_) description["converged_after"] = *converged_after_;
  return description;
}

bool Ensemble::restore(const std::filesystem::path& file, const Json& description) {
  if (lbfgs_) lbfgs_->set_state(description.at("lbfgs"));
  if (!read_points(file, description.at("checksum"), {thetas_.size(), stored_arrays()}, ranks_))
    return false;
  if (lbfgs_) lbfgs_->resume(thetas_);
  updates_ = description.at("clock").at("step");
  held_back_ = ranks_.is_root() ? description.at("held_back").get<long>() : 0;
  if (description.contains("converged_after"))
    converged_after_ = description.at("converged_after").get<long>();
  return true;
}

/// The interaction is sampled as the data are: each sample of the batch has one random unit as
/// every unit's partner. That is unbiased, and an update costs n and not n².
void Ensemble::add_forces(const Points& thetas, double scale, Points& sums) {
  const Model& model = problem_.model;
  const double weight = scale / training_.batch;
  for (int sample = 0; sample < training_.batch; ++sample) {
    if (model.data) {
      random_.fill(Stream::example, updates_, sample, uniforms_);
      const double label = model.data->draw(uniforms_, input_);
      velocity_.add_example(input_, label, weight, thetas, sums);
      if (metric_) metric_->observe(velocity_.slopes());
    }
    if (model.energy.interaction) {
      velocity_.add_partner(random_partner(thetas, sample), weight, thetas, sums);
    }
  }
  for (const auto& [time, share] : schedule_(updates_))
    add_external_velocity(model.energy.at(time), thetas, share * scale, sums);
}

/// Its mean over the next update, so that the steps add up to its integral.
double Ensemble::learning_rate() const {
  const auto& rate = problem_.time.learning_rate;
  if (!rate) return 1;
  const double step = training_.time_step();
  return std::max(rate->flow_time((updates_ + 1) * step) - rate->flow_time(updates_ * step), 0.0) /
         step;
}

const Energy& Ensemble::energy() const {
  const Energy& energy = problem_.model.energy;
  if (!energy.scheduled()) return energy;
  return scheduled_energy_ = energy.at(static_cast<double>(updates_) * training_.time_step());
}

std::vector<double> Ensemble::random_partner(const Points& thetas, int sample) const {
  const double uniform = random_(Stream::partner, updates_, sample)[0];
  return unit(thetas, std::min(static_cast<std::size_t>(uniform * width()), width() - 1));
}

std::vector<double> Ensemble::unit(const Points& thetas, std::size_t number) const {
  std::vector<double> theta(thetas.dimension());
  if (number >= first_ && number - first_ < thetas.size()) thetas.load(number - first_, theta);
  ranks_.sum(theta);
  return theta;
}

/// With a temperature it is an Euler–Maruyama step of dω = v dt + √(2τH) dB.
void Ensemble::mirror_update() {
  const double step = training_.time_step() * learning_rate();
  if (guarded_) previous_omegas_ = omegas_;
  add_forces(thetas_, step, omegas_);
  double temperature = 0;
  for (const auto& [time, share] : schedule_(updates_))
    temperature += share * problem_.model.energy.at(time).temperature;
  if (temperature > 0) {
    random_.fill_normal(updates_, first_, work_);
    add_noise(potential_, thetas_, previous_omegas_, work_, 2 * temperature * step, omegas_);
  }
  if (guarded_) {
    guard_domain();
  } else {
    potential_.inverse_gradient_many(thetas_.size(), omegas_.coordinates, thetas_.coordinates);
  }
  if (problem_.mesh.any_periodic()) wrap();
}

/// Normal noise can reach any distance in one step, so a noisy move out of the domain is only
/// passed over. Without noise such a move means that the iterate does not exist.
void Ensemble::guard_domain() {
  potential_.inverse_gradient_many(thetas_.size(), omegas_.coordinates, work_.coordinates);
  std::vector<double> omega(thetas_.dimension());
  std::vector<double> theta(thetas_.dimension());
  for (std::size_t k = 0, count = thetas_.size(); k < count; ++k) {
    omegas_.load(k, omega);
    work_.load(k, theta);
    if (potential_.contains_mirror(omega) && finite(theta) && potential_.contains(theta)) continue;
    thetas_.load(k, theta);
    if (!finite(omega)) {
      fault(k, fmt::format("had no finite move from theta = ({})", spelt(theta)));
    } else if (problem_.model.energy.temperature > 0) {
      ++held_back_;
    } else {
      fault(k, fmt::format("moved to omega = ({}), outside the potential's mirror domain ({})",
                           spelt(omega), potential_.mirror_domain()));
    }
    previous_omegas_.load(k, omega);
    omegas_.store(k, omega);
    work_.store(k, theta);
  }
  std::swap(thetas_, work_);
}

void Ensemble::wrap() {
  const Region& box = problem_.mesh.box.value();
  const bool mirror = problem_.mesh.coordinates == Coordinates::mirror;
  std::vector<double> inside(thetas_.dimension());
  std::vector<double> image(thetas_.dimension());
  for (std::size_t k = 0, count = thetas_.size(); k < count; ++k) {
    (mirror ? omegas_ : thetas_).load(k, inside);
    bool moved = false;
    for (std::size_t d = 0; d < inside.size(); ++d) {
      if (!problem_.mesh.periodic(d) || (inside[d] >= box.lower[d] && inside[d] < box.upper[d]))
        continue;
      inside[d] = wrapped(inside[d], box.lower[d], box.upper[d]);
      moved = true;
    }
    if (!moved) continue;
    mirror ? potential_.inverse_gradient(inside, image) : potential_.gradient(inside, image);
    thetas_.store(k, mirror ? image : inside);
    omegas_.store(k, mirror ? inside : image);
  }
}

void Ensemble::fault(std::size_t unit, const std::string& what) {
  if (fault_) return;
  fault_.emplace(updates_, fmt::format("by t = {:.6g}, unit {} {}. Try a smaller --step",
                                       updates_ * training_.time_step(), first_ + unit, what));
}

void Ensemble::require_healthy() {
  std::size_t broken = thetas_.size();
  for (std::size_t e = 0; e < thetas_.coordinates.size(); ++e) {
    if (std::isfinite(thetas_.coordinates[e]) && std::isfinite(omegas_.coordinates[e])) continue;
    broken = std::min(broken, e % thetas_.size());
  }
  if (broken < thetas_.size()) fault(broken, "was no longer finite");
  if (!ranks_.any(fault_.has_value())) return;
  throw RunError(fault_ ? ranks_.text_of_highest(-1.0 * fault_->first, fault_->second)
                        : ranks_.text_of_highest(-HUGE_VAL, ""));
}

Diagnostic held_back_warning(double held, double moves) {
  return {Code::held_back, {{"moves", held}, {"percent", 100 * held / moves}}};
}

}  // namespace mirrorflow
