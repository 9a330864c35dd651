#include "finite_volume/velocity/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dense.hpp"
#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// A parabola: its error is of higher order than the step's own.
constexpr std::size_t points = 3;

/// The error of a prediction that may stand, as a share of the velocity's change over the step.
/// A smooth history is soon far below it. A sudden change, or the first wobble of an instability,
/// is far above.
constexpr double acceptable = 0.02;

/// Another machine may find other modes for the same case, and the coefficients then differ.
bool agree(const Snapshot& a, const Snapshot& b) {
  return std::ranges::equal(a.coefficients, b.coefficients, [](const auto& x, const auto& y) {
    double largest = 0;
    for (const double value : x) largest = std::max(largest, std::abs(value));
    return std::ranges::equal(
        x, y, [&](double p, double q) { return std::abs(p - q) <= 1e-9 * largest; });
  });
}

}  // namespace

Forecast::Forecast(MeshField& field) : field_(field), interpolator_(field.velocity_grid()) {}

void Forecast::restart(const std::vector<Snapshot>& snapshots) {
  past_.clear();
  remember();
  if (!snapshots.empty() && agree(snapshots[0], field_.snapshot())) {
    for (std::size_t k = 1; k < snapshots.size(); ++k)
      past_.push_back({snapshots[k], field_.node_velocities(snapshots[k])});
  }
  predict(0);
}

void Forecast::remember() {
  if (past_.size() == points) past_.pop_back();
  past_.push_front({field_.snapshot(), field_.node_velocities()});
}

std::vector<Snapshot> Forecast::snapshots() const {
  std::vector<Snapshot> result;
  for (const Known& known : past_) result.push_back(known.snapshot);
  return result;
}

std::vector<double> Forecast::mean(bool with_end) const {
  const std::vector<double>& start = past_[0].velocities;
  std::vector<double> times{0};
  std::vector<const double*> values{start.data()};
  for (std::size_t k = 1; k < past_.size() && times.size() + with_end < points; ++k) {
    // Values close together, as around two near output times, would magnify their errors.
    const double time = past_[k].snapshot.time - past_[0].snapshot.time;
    if (times.back() - time <= step_ / 8) continue;
    times.push_back(time);
    values.push_back(past_[k].velocities.data());
  }
  if (with_end) {
    times.push_back(step_);
    values.push_back(field_.node_velocities().data());
  }
  // Two Gauss points give a parabola's mean. As differences, a steady velocity stays exactly so.
  const double spread = 0.5 / std::sqrt(3.0);
  const std::vector<double> early = lagrange_weights(times, (0.5 - spread) * step_);
  const std::vector<double> late = lagrange_weights(times, (0.5 + spread) * step_);
  std::vector<double> result = start;
  for (std::size_t p = 1; p < times.size(); ++p) {
    const double weight = (early[p] + late[p]) / 2;
    for (std::size_t k = 0; k < result.size(); ++k) result[k] += weight * (values[p][k] - start[k]);
  }
  return result;
}

void Forecast::use(std::vector<double> velocities) {
  mean_ = std::move(velocities);
  interpolator_.use(mean_);
}

void Forecast::predict(double step) {
  step_ = step;
  use(mean(false));
}

std::array<double, 2> Forecast::miss() const {
  const std::vector<double> better = mean(true);
  const std::vector<double>& end = field_.node_velocities();
  const std::size_t count = end.size();
  const bool finite = std::isfinite(std::reduce(end.begin(), end.end()));
  return {finite ? largest_difference(count, better.data(), mean_.data()) : INFINITY,
          largest_difference(count, end.data(), past_[0].velocities.data())};
}

bool Forecast::correct(const std::array<double, 2>& miss) {
  if (std::isfinite(miss[0]) && miss[0] <= acceptable * miss[1]) return false;
  use(mean(true));
  return true;
}

TileVelocity Forecast::velocity(const Block& tile) {
  const auto v = interpolator_.at(tile, 1, 2);
  return {v[0], v[1], v[2]};
}

}  // namespace mirrorflow
