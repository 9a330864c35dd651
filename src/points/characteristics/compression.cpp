#include "points/characteristics/compression.hpp"

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "points/characteristics/step_passes.hpp"

namespace mirrorflow {

void Compression::clear() { means_.clear(); }

void Compression::add(double weight, const PointSets& stage) {
  if (weight == 0 || !dynamics_.carries_density()) return;
  for (std::size_t r = 0; r < stage.size(); ++r) {
    const PointSet& set = stage[r];
    if (r == means_.size()) {
      const Device device = set.masses.device();
      const std::size_t entries = dynamics_.cusped() ? set.omegas.coordinates.size() : 0;
      means_.push_back({DeviceArray(set.masses.size(), device), DeviceArray(entries, device),
                        DeviceArray(entries, device)});
    }
    Means& means = means_[r];
    combine_arrays({{{1, means.rates.data()}, {weight, set.other_curvature.data()}}}, means.rates);
    if (dynamics_.cusped()) {
      for_all<passes::add_cusp_stage>(entries_of(set.curvatures), weight, set.curvatures,
                                      set.metric.diagonal, means.curvatures, means.products);
    } else {
      for_all<passes::add_dots>(axes_in_turn(set.curvatures), weight, set.curvatures,
                                dynamics_.metric_diagonal(set), means.rates);
    }
  }
}

void Compression::finish(const PointSets& from, double step, PointSets& to) const {
  const auto end_of = [](const PointSet& set) {
    return passes::StepEnd{set.omegas.axis(0), set.thetas.axis(0), set.velocities.axis(0)};
  };
  for (std::size_t r = 0; r < means_.size(); ++r) {
    const Means& means = means_[r];
    DeviceArray& logarithms = to[r].log_densities = from[r].log_densities;
    combine_arrays({{{1, logarithms.data()}, {step, means.rates.data()}}}, logarithms);
    if (!dynamics_.cusped()) continue;
    for_all<passes::compress_at_cusp>(axes_in_turn(to[r].omegas), step, end_of(from[r]),
                                      end_of(to[r]), means.curvatures, means.products, logarithms);
  }
}

}  // namespace mirrorflow
