#include "points/ensemble_diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.hpp"
#include "velocity/means.hpp"
#include "velocity/moments.hpp"
#include "velocity/rounding_check.hpp"
#include "velocity/scores.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {

EnsembleDiagnostics::EnsembleDiagnostics(const Ensemble& ensemble)
    : ensemble_(ensemble),
      model_(ensemble.problem().model()),
      masses_(ensemble.units().masses),
      order_(ensemble.problem().field.quadrature.value_or(first_quadrature)) {
  if (model_.data) examples_ = model_.data->quadrature(order_);
}

void EnsembleDiagnostics::refine() {
  if (!model_.data || model_.data->finite() || ensemble_.problem().field.quadrature) return;
  for (double coarse = risk(); may_refine(order_, static_cast<double>(examples()));) {
    const int order = next_order(order_);
    Samples finer = model_.data->quadrature(order);
    const double fine = risk_on(finer);
    quadrature_error_ = std::abs(fine - coarse);
    if (!(quadrature_error_ > 1e-3 * fine / std::sqrt(ensemble_.width()))) return;
    order_ = order;
    examples_ = std::move(finer);
    coarse = fine;
  }
}

void EnsembleDiagnostics::restore(int order, double quadrature_error) {
  if (order != order_) examples_ = model_.data->quadrature(order);
  order_ = order;
  quadrature_error_ = quadrature_error;
}

std::vector<double> EnsembleDiagnostics::predict(std::span<const double> inputs) const {
  return predictions_of(*model_.unit, {model_.unit->inputs(), inputs}, ensemble_.thetas(), masses_,
                        ensemble_.ranks());
}

double EnsembleDiagnostics::risk_on(const Samples& examples) const {
  return model_.data ? risk_of(*model_.loss, examples, predict(examples.coordinates)) : 0;
}

/// This rank's part of the mean of W/2 over pairs of different units. The units are exchangeable,
/// so the next few in their order are a fair sample of a unit's partners.
double EnsembleDiagnostics::interaction_energy() const {
  const std::size_t width = ensemble_.width();
  const Points& thetas = ensemble_.thetas();
  const std::size_t first = ensemble_.ranks().share(width).first;
  const Samples all = gathered(thetas, masses_, first, width, ensemble_.ranks());
  const InteractionKernel kernel = interaction_kernel(ensemble_.problem());
  const std::size_t partners = std::min<std::size_t>(32, width - 1);
  double sum = 0;
  const std::vector<double> origin(thetas.dimension());
  std::vector<double> values(thetas.size());
  for (std::size_t shift = 1; shift <= partners; ++shift) {
    Points gaps = thetas;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Input partner = all.x((first + k + shift) % width);
      for (std::size_t d = 0; d < partner.size(); ++d)
        gaps.coordinates[d * values.size() + k] -= partner[d];
    }
    kernel.evaluate_many(origin, values.size(), gaps.coordinates, values, {});
    sum += std::reduce(values.begin(), values.end()) / (2.0 * partners);
  }
  return sum / width;
}

double EnsembleDiagnostics::potential_energy() const {
  return ensemble_.ranks().sum(
      (model_.energy.interaction ? interaction_energy() : 0) +
      external_energy(model_.energy.at(ensemble_.time()), ensemble_.units()));
}

Columns EnsembleDiagnostics::moments() const {
  const std::size_t size = model_.parameters;
  const auto about = [&](const std::vector<double>& origin) {
    std::vector<double> sums = power_sums(ensemble_.thetas(), masses_, origin);
    ensemble_.ranks().sum(sums);
    return moments_from(sums, origin);
  };
  const auto [mean, covariance] = about(about(std::vector<double>(size)).mean);
  return moment_columns(mean, covariance);
}

Columns EnsembleDiagnostics::scores() const {
  if (!model_.data) return {};
  // The width leaves an error of 1 / √width, so the rows of a large training need not all digits.
  constexpr double tolerance = 1e-5;
  const std::size_t width = ensemble_.width();
  const bool single =
      RoundingCheck::worthwhile(*model_.unit, examples_.size(), width / 64, tolerance) &&
      RoundingCheck(*model_.unit, examples_, tolerance)
          .allows(ensemble_.thetas(), width, ensemble_.ranks());
  const std::vector<double> predictions = predictions_of(
      *model_.unit, examples_.xs(), ensemble_.thetas(), masses_, ensemble_.ranks(), single);
  Columns columns =
      scores_of(model_, examples_, predictions,
                model_.test ? predict(model_.test->coordinates) : std::vector<double>());
  columns.emplace(columns.begin(), "risk", risk_of(*model_.loss, examples_, predictions));
  return columns;
}

Columns EnsembleDiagnostics::columns() const {
  Columns columns;
  const Columns scored = scores();
  const double risk = model_.data ? scored[0].second : 0;
  const double potential = potential_energy();
  if (model_.data) columns.emplace_back("risk", risk);
  // Particles have no entropy, and so no free energy at a positive temperature.
  if (model_.energy.temperature == 0) columns.emplace_back("energy", risk + potential);
  if (model_.energy.has_external() || model_.energy.interaction) {
    columns.emplace_back("potential_energy", potential);
  }
  for (auto& column : moments()) columns.push_back(std::move(column));
  if (model_.data) columns.insert(columns.end(), scored.begin() + 1, scored.end());
  for (auto& column : means_of(model_, ensemble_.thetas(), masses_, ensemble_.ranks())) {
    if (!std::isfinite(column.second) && column.first != "potential") {
      throw RunError(fmt::format("output.observe.{} is not finite at some unit after {} updates",
                                 column.first, ensemble_.updates()));
    }
    columns.push_back(std::move(column));
  }
  for (const auto& [name, value] : columns) {
    if (std::isfinite(value)) continue;
    throw Failure(Code::diverged, "{} is not finite after {} updates{}", name, ensemble_.updates(),
                  Message(ensemble_.updates() > 0 ? ".\nTry a smaller `--step`" : ""));
  }
  return columns;
}

}  // namespace mirrorflow
