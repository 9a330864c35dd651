#include "points/ensemble.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/codes.hpp"
#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "model/mirror_map.hpp"
#include "points/stored_points.hpp"

namespace mirrorflow {

Ensemble::Ensemble(const Case& problem, const Sampler& sampler, const Training& training,
                   const Communicator& ranks)
    : problem_(problem), training_(training), ranks_(ranks) {
  ranks_.agree([&] { units_.thetas = sampler.random(training.seed, training.width, ranks); });
  units_.masses = std::vector(thetas().size(), 1.0 / static_cast<double>(width()));
  if (training.optimizer == Optimizer::mirror) units_.omegas = omegas();
  const auto make = training.optimizer == Optimizer::mirror  ? mirror_update
                    : training.optimizer == Optimizer::lbfgs ? lbfgs_update
                                                             : local_metric_update;
  update_ = make(problem, training, units_, ranks);
}

Points Ensemble::omegas() const {
  return units_.omegas.size() > 0 ? units_.omegas
                                  : omegas_at(*problem_.model().potential, thetas());
}

long Ensemble::burst() const {
  if (log_.converged_after) return static_cast<long>(limits::samples);
  if (training_.optimizer == Optimizer::lbfgs) return 1;
  return 1 +
         4'000'000 / static_cast<long>((width() + 100) * training_.batch * thetas().dimension());
}

void Ensemble::advance_to(long updates) {
  while (log_.updates < updates && !log_.converged_after) {
    const FlushSubnormals flush;
    for (const long last = std::min(updates, log_.updates + burst()); log_.updates < last;
         ++log_.updates)
      update_->take(units_, log_);
    require_healthy();
  }
  log_.updates = std::max(log_.updates, updates);
}

std::vector<std::span<double>> Ensemble::stored_arrays() {
  std::vector<std::span<double>> arrays{units_.thetas.coordinates};
  for (Points* points : update_->memory(units_)) arrays.emplace_back(points->coordinates);
  return arrays;
}

Json Ensemble::save(const std::filesystem::path& file) {
  const std::vector<std::span<double>> arrays = stored_arrays();
  Json description{
      {"checksum", write_points(file, {thetas().size(), {arrays.begin(), arrays.end()}}, ranks_)},
      {"clock", {{"step", log_.updates}}},
      {"held_back", std::lround(ranks_.sum(static_cast<double>(log_.held_back)))}};
  description.update(update_->state());
  if (log_.converged_after) description["converged_after"] = *log_.converged_after;
  return description;
}

bool Ensemble::restore(const std::filesystem::path& file, const Json& description) {
  update_->set_state(description);
  if (!read_points(file, description.at("checksum"), {thetas().size(), stored_arrays()}, ranks_))
    return false;
  update_->resume(units_);
  log_ = {description.at("clock").at("step"),
          ranks_.is_root() ? description.at("held_back").get<long>() : 0};
  if (description.contains("converged_after"))
    log_.converged_after = description.at("converged_after").get<long>();
  return true;
}

void Ensemble::require_healthy() {
  const std::size_t count = thetas().size();
  std::size_t broken = count;
  for (const Points* points : {&units_.thetas, &units_.omegas}) {
    for (std::size_t e = 0; e < points->coordinates.size(); ++e) {
      if (!std::isfinite(points->coordinates[e])) broken = std::min(broken, e % count);
    }
  }
  std::optional<UpdateLog::Fault>& fault = log_.fault;
  if (broken < count && !fault) fault = {log_.updates, broken, "was no longer finite"};
  if (!ranks_.any(fault.has_value())) return;
  const std::string text =
      fault ? fmt::format("by t = {:.6g}, unit {} {}", fault->update * training_.time_step(),
                          ranks_.share(width()).first + fault->unit, fault->what)
            : "";
  throw Failure(Code::diverged, "{}.\nTry a smaller `--step`",
                ranks_.text_of_highest(fault ? -1.0 * fault->update : -HUGE_VAL, text));
}

Diagnostic held_back_warning(double held, double moves) {
  return {Code::held_back, {{"moves", held}, {"percent", 100 * held / moves}}};
}

}  // namespace mirrorflow
