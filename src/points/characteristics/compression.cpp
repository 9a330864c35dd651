#include "points/characteristics/compression.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {

void Compression::clear() { means_.clear(); }

void Compression::add(double weight, const PointSets& stage) {
  if (weight == 0 || !dynamics_.carries_density()) return;
  means_.resize(stage.size());
  const bool cusped = dynamics_.cusped();
  for (std::size_t r = 0; r < stage.size(); ++r) {
    const PointSet& set = stage[r];
    const std::size_t count = set.masses.size();
    const std::vector<double>& curvatures = set.curvatures.coordinates;
    const std::vector<double>& metric = dynamics_.metric(set).diagonal.coordinates;
    Means& means = means_[r];
    means.rates.resize(count);
    means.curvatures.resize(cusped ? curvatures.size() : 0);
    means.products.resize(means.curvatures.size());
    for (std::size_t k = 0; k < count; ++k) means.rates[k] += weight * set.other_curvature[k];
    for (std::size_t e = 0; e < means.curvatures.size(); ++e) {
      means.curvatures[e] += weight * curvatures[e];
      means.products[e] += curvatures[e] != 0 ? weight * curvatures[e] * metric[e] : 0;
    }
    const std::size_t stride = dynamics_.constant_metric() ? 0 : 1;
    for (std::size_t d = 0; d * count < curvatures.size() && !cusped; ++d) {
      const double* entries = &metric[stride == 0 ? d : d * count];
      for (std::size_t k = 0; k < count; ++k)
        means.rates[k] += weight * curvatures[d * count + k] * entries[stride * k];
    }
  }
}

void Compression::finish(const PointSets& from, double step, PointSets& to) const {
  for (std::size_t r = 0; r < means_.size(); ++r) {
    const Means& means = means_[r];
    const std::size_t count = means.rates.size();
    std::vector<double>& logarithms = to[r].log_densities = from[r].log_densities;
    for (std::size_t k = 0; k < count; ++k) logarithms[k] += step * means.rates[k];
    for (std::size_t e = 0; e < means.products.size(); ++e) {
      const double before = from[r].omegas.coordinates[e];
      const double after = to[r].omegas.coordinates[e];
      const double rise = to[r].thetas.coordinates[e] - from[r].thetas.coordinates[e];
      const bool near =
          std::abs(after - before) > 0.5 * std::max(std::abs(before), std::abs(after));
      // Where the speed changes little, it is nearly linear in θ, though not in the time.
      const double first = from[r].velocities.coordinates[e];
      const double ratio = to[r].velocities.coordinates[e] / first;
      const bool steady = near && ratio > 0.5 && ratio < 2 && rise * first > 0;
      const double per_rise =
          steady ? (1 + 8 / (1 + ratio) + 1 / ratio) / (6 * first) : step / (after - before);
      logarithms[e % count] +=
          near ? means.curvatures[e] * rise * per_rise : step * means.products[e];
    }
  }
}

}  // namespace mirrorflow
