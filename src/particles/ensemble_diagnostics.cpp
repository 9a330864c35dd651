#include "particles/ensemble_diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"

namespace mirrorflow {

EnsembleDiagnostics::EnsembleDiagnostics(const Ensemble& ensemble)
    : ensemble_(ensemble),
      model_(ensemble.problem().model),
      order_(ensemble.problem().field.quadrature.value_or(6)) {
  if (model_.data) examples_ = model_.data->quadrature(order_);
}

void EnsembleDiagnostics::refine() {
  if (!model_.data || model_.data->finite() || ensemble_.problem().field.quadrature) return;
  constexpr int highest_order = 100;
  constexpr std::size_t most_examples = 200'000;
  for (double coarse = risk(); order_ < highest_order && examples_.size() < most_examples;) {
    const int order = order_ * 3 / 2;
    Samples finer = model_.data->quadrature(order);
    const double fine = risk_on(finer);
    quadrature_error_ = std::abs(fine - coarse);
    if (!(quadrature_error_ > 1e-3 * fine / std::sqrt(ensemble_.width()))) return;
    order_ = order;
    examples_ = std::move(finer);
    coarse = fine;
  }
}

std::vector<double> EnsembleDiagnostics::predict(std::span<const double> inputs) const {
  const Points& thetas = ensemble_.thetas();
  const std::size_t size = model_.unit->inputs();
  ExampleForce units(thetas.size());
  std::vector<double> predictions(inputs.size() / size);
  for (std::size_t q = 0; q < predictions.size(); ++q) {
    predictions[q] =
        units.evaluate(*model_.unit, inputs.subspan(q * size, size), thetas, thetas.size(), false) /
        ensemble_.width();
  }
  ensemble_.ranks().sum(predictions);
  return predictions;
}

double EnsembleDiagnostics::risk_on(const Samples& examples) const {
  if (!model_.data) return 0;
  const std::vector<double> predictions = predict(examples.coordinates);
  double risk = 0;
  for (std::size_t q = 0; q < examples.size(); ++q) {
    risk += examples.weights[q] * model_.loss->value(examples.labels[q], predictions[q]);
  }
  return risk;
}

/// This rank's part of the mean of W/2 over pairs of different units. The units are exchangeable,
/// so the next few in their order are a fair sample of a unit's partners.
double EnsembleDiagnostics::interaction_energy() const {
  const std::size_t width = ensemble_.width();
  const Points& thetas = ensemble_.thetas();
  Points all(width);
  for (std::size_t k = 0; k < thetas.size(); ++k) all.set(ensemble_.first() + k, thetas[k]);
  ensemble_.ranks().sum(all.coordinates);

  const PairForce pairs(ensemble_.problem());
  const std::size_t partners = std::min<std::size_t>(32, width - 1);
  double sum = 0;
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    for (std::size_t shift = 1; shift <= partners; ++shift) {
      const Point gap = pairs.separation(thetas[k], all[(ensemble_.first() + k + shift) % width]);
      sum += (*model_.energy.interaction)({std::hypot(gap[0], gap[1])}) / (2.0 * partners);
    }
  }
  return sum / width;
}

double EnsembleDiagnostics::potential_energy() const {
  const Points& thetas = ensemble_.thetas();
  double sum = model_.energy.interaction ? interaction_energy() : 0;
  for (std::size_t k = 0; k < thetas.size() && model_.energy.has_external(); ++k) {
    sum += model_.energy.external(thetas[k]) / ensemble_.width();
  }
  return ensemble_.ranks().sum(sum);
}

EnsembleDiagnostics::Columns EnsembleDiagnostics::moments() const {
  const Points& thetas = ensemble_.thetas();
  const auto width = static_cast<double>(ensemble_.width());
  Point mean{};
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    for (int d = 0; d < mesh_dimensions; ++d) mean[d] += thetas[k][d] / width;
  }
  ensemble_.ranks().sum(mean);
  std::array<double, 3> products{};
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const Point gap{thetas[k][0] - mean[0], thetas[k][1] - mean[1]};
    products[0] += gap[0] * gap[0] / width;
    products[1] += gap[1] * gap[1] / width;
    products[2] += gap[0] * gap[1] / width;
  }
  ensemble_.ranks().sum(products);
  return {{"mean_1", mean[0]},
          {"mean_2", mean[1]},
          {"var_1", products[0]},
          {"var_2", products[1]},
          {"cov_12", products[2]}};
}

EnsembleDiagnostics::Columns EnsembleDiagnostics::columns() const {
  Columns columns;
  const double risk = this->risk();
  const double potential = potential_energy();
  if (model_.data) columns.emplace_back("risk", risk);
  // Particles have no entropy, and so no free energy at a positive temperature.
  if (model_.energy.temperature == 0) columns.emplace_back("energy", risk + potential);
  if (model_.energy.has_external() || model_.energy.interaction) {
    columns.emplace_back("potential_energy", potential);
  }
  for (auto& column : moments()) columns.push_back(std::move(column));
  for (const auto& [name, value] : columns) {
    if (std::isfinite(value)) continue;
    throw SolverFailure(fmt::format("{} is not finite after {} updates{}", name,
                                    ensemble_.updates(),
                                    ensemble_.updates() > 0 ? ". Try a smaller --step" : ""));
  }
  return columns;
}

}  // namespace mirrorflow
