#pragma once

#include <vector>

#include "mirrorflow/run.hpp"
#include "points/characteristics/integrator.hpp"

namespace mirrorflow {

struct Measurement {
  /// Of all the points as one density, each set having an equal share: the history's row.
  Record pooled;
  std::vector<Record> sets;
  /// Those of the pooled density at the examples, if the sets share them.
  std::vector<double> predictions;
};

/// All ranks call it.
Measurement measure_sets(const Dynamics& dynamics, const PointIntegrator& integrator);

/// The mean of the weight decay, the confinement and the interaction, from a row of either method.
double potential_energy(const Model& model, const Record& record);

/// log ρ, the density in θ, at each point of an evaluated set. Empty if the flow carries none.
DeviceArray log_densities_in_theta(const Dynamics& dynamics, const PointSet& set);

/// This rank's points of all the sets, one set after the other, on the CPU.
Points pooled_points(const PointSets& sets, Points PointSet::*points);
/// Their masses in the pooled density.
std::vector<double> pooled_masses(const PointSets& sets);

}  // namespace mirrorflow
