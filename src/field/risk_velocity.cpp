#include "field/risk_velocity.hpp"

#include <algorithm>

#include "field/moments.hpp"
#include "field/point_velocity.hpp"
#include "field/unit_table.hpp"

namespace mirrorflow {
namespace {

/// Between its kinks a ReLU unit adds nothing to the diagonal of Φ's Hessian.
void add_slopes(const ReluSectors& sectors, std::span<const double> amounts, const Points& thetas,
                Points& velocities) {
  Points slopes(thetas.size(), thetas.dimension());
  sectors.combine_slopes(thetas, amounts.data(), slopes.coordinates.data());
  add_multiple(-1, slopes, velocities);
}

}  // namespace

RiskVelocity::RiskVelocity(const Unit& unit, const Loss& loss) : unit_(unit), loss_(loss) {
  if (const std::optional<UnitForm> form = form_of(unit); form && !form->width)
    ridges_.emplace(*form);
}

std::vector<double> RiskVelocity::coefficients(const Samples& examples, std::size_t first,
                                               std::span<const double> predictions) const {
  std::vector<double> amounts(predictions.size());
  for (std::size_t q = 0; q < amounts.size(); ++q) {
    amounts[q] =
        examples.weights[first + q] * loss_.derivative(examples.labels[first + q], predictions[q]);
  }
  return amounts;
}

std::vector<double> RiskVelocity::add(const Samples& examples, const Points& thetas,
                                      std::span<const double> masses, std::size_t total,
                                      const Communicator& ranks, Points& velocities,
                                      Curvature* curvature) {
  if (ReluSectors::pay(unit_, examples.size(), total / ranks.size())) {
    const ReluSectors sectors(unit_, examples.coordinates, thetas);
    std::vector<double> predictions(examples.size());
    sectors.integrate(thetas, masses.data(), predictions.data());
    ranks.sum(predictions);
    add_slopes(sectors, coefficients(examples, 0, predictions), thetas, velocities);
    return predictions;
  }
  if (!ridges_) {
    std::vector<double> predictions = predictions_of(unit_, examples.xs(), thetas, masses, ranks);
    add(examples, predictions, thetas, velocities, curvature);
    return predictions;
  }
  std::vector<double> predictions(examples.size());
  const std::size_t block = ridges_->block_rows(total / ranks.size());
  ridges_->start(thetas, masses, curvature);
  for (std::size_t first = 0; first < examples.size(); first += block) {
    const std::span sums(&predictions[first], std::min(block, examples.size() - first));
    ridges_->predict(examples.xs().part(first, sums.size()), sums, true);
    ranks.sum(sums);
    ridges_->add_block(coefficients(examples, first, sums));
  }
  ridges_->finish(thetas, velocities);
  return predictions;
}

void RiskVelocity::add(const Samples& examples, std::span<const double> predictions,
                       const Points& thetas, Points& velocities, Curvature* curvature) {
  const std::vector<double> amounts = coefficients(examples, 0, predictions);
  if (ReluSectors::pay(unit_, examples.size(), thetas.size()))
    return add_slopes({unit_, examples.coordinates, thetas}, amounts, thetas, velocities);
  if (!ridges_) return add_any_unit(examples, amounts, thetas, velocities, curvature);
  const std::size_t block = ridges_->block_rows(thetas.size());
  std::vector<double> unused(block);
  ridges_->start(thetas, {}, curvature);
  for (std::size_t first = 0; first < examples.size(); first += block) {
    const std::size_t rows = std::min(block, examples.size() - first);
    ridges_->predict(examples.xs().part(first, rows), unused, true);
    ridges_->add_block(std::span(amounts).subspan(first, rows));
  }
  ridges_->finish(thetas, velocities);
}

void RiskVelocity::add_any_unit(const Samples& examples, std::span<const double> amounts,
                                const Points& thetas, Points& velocities,
                                Curvature* curvature) const {
  if (thetas.size() == 0) return;
  Points slopes = thetas;
  std::vector<double> values(thetas.size());
  for (std::size_t q = 0; q < examples.size(); ++q) {
    unit_.evaluate_many(examples.x(q), thetas.size(), thetas.coordinates, values,
                        slopes.coordinates);
    add_multiple(-amounts[q], slopes, velocities);
  }
  if (curvature == nullptr || !unit_.smooth()) return;
  const auto first_variation = [&](const Points& at) {
    return UnitTable(unit_, examples.coordinates, at, UnitTable::values).combine(amounts);
  };
  add_curvature_of_values(first_variation, thetas, *curvature);
}

}  // namespace mirrorflow
