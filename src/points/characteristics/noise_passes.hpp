// The passes of a step with noise. Their methods are described where they are called.
#pragma once

#include <cstdint>
#include <numbers>

#include "core/passes.hpp"

namespace mirrorflow::passes {

// The Brownian path.

/// `half` comes in as fresh normals, or as the first half if that is `known`.
MIRRORFLOW_POINTWISE void halve(At at, bool known, bool second, const double* whole, double* half) {
  const double first = known ? half[at.e] : (whole[at.e] + half[at.e]) * (std::numbers::sqrt2 / 2);
  half[at.e] = second ? std::numbers::sqrt2 * whole[at.e] - first : first;
}

// Balancing the normals.

/// The slab of each coordinate of each point, among so many across its axis.
struct Slabs {
  std::uint8_t* indices;
  int count;

  /// Among those of all the axes.
  MIRRORFLOW_POINTWISE int operator[](At at) const { return at.d * count + indices[at.e]; }
};

/// Over the points of a slab.
enum SlabSum : int { of_mass, of_mass_squared, of_normal, of_normal_squared, slab_sums };

MIRRORFLOW_POINTWISE void add_to_slab(double mass, double z, double* totals) {
  const double terms[slab_sums]{mass * 1, mass * mass, mass * z, mass * (z * z)};
  for (int j = 0; j < slab_sums; ++j) totals[j] += terms[j];
}

/// `centres` has the mean and one over the reach for each axis.
MIRRORFLOW_POINTWISE void find_slab(At at, const double* centres, const double* x, Slabs slabs) {
  const auto offset = static_cast<float>((x[at.e] - centres[2 * at.d]) * centres[2 * at.d + 1]);
  const float place = static_cast<float>(slabs.count) / 2 * (1 + offset / (1 + std::abs(offset)));
  const auto last = static_cast<float>(slabs.count - 1);
  // A NaN goes to the last slab.
  slabs.indices[at.e] = static_cast<std::uint8_t>(static_cast<int>(place < last ? place : last));
}

/// For the card, where no two threads may add to one sum. A point of the range is a slab of an
/// axis, and an axis of the range is a `batch` of the `count` points, which it looks through.
MIRRORFLOW_POINTWISE void collect_slab(At at, Slabs slabs, std::size_t count, std::size_t batch,
                                       const double* masses, const double* normals, double* parts) {
  double totals[slab_sums]{};
  const std::size_t first = at.k / slabs.count * count;
  const auto own = static_cast<std::uint8_t>(at.k % slabs.count);
  for (std::size_t k = at.d * batch, last = std::min(k + batch, count); k < last; ++k) {
    if (slabs.indices[first + k] == own) add_to_slab(masses[k], normals[first + k], totals);
  }
  for (int j = 0; j < slab_sums; ++j) parts[slab_sums * at.e + j] = totals[j];
}

/// z becomes (z − shift) · stretch.
struct Standardising {
  double shift;
  double stretch;
};

/// The orthogonal projection of a slab's normals, for a point of one mass.
MIRRORFLOW_POINTWISE Standardising projection(double mass, const double* totals) {
  const double share = mass / totals[of_mass_squared];
  const double left = 1 - mass * share;  // of this point's variance
  if (!(left > 0.1)) return {0, 1};
  return {share * totals[of_normal], 1 / std::sqrt(left)};
}

MIRRORFLOW_POINTWISE void project(At at, Slabs slabs, const double* totals, const double* masses,
                                  const double* normals, double* projected) {
  const Standardising own = projection(masses[at.k], totals + slab_sums * slabs[at]);
  projected[at.e] = (normals[at.e] - own.shift) * own.stretch;
}

/// `table` has a shift and a stretch for each slab.
MIRRORFLOW_POINTWISE void add_standardised(At at, Slabs slabs, const double* table,
                                           const double* normals, double* sums) {
  const double* own = table + 2 * slabs[at];
  sums[at.e] += (normals[at.e] - own[0]) * own[1];
}

// The potentials' noises.

/// The increment of dx = √a(x) dB by the simplified Taylor scheme of weak order 2: Kloeden and
/// Platen (1992), 14.2. `a` and its two derivatives include the step's length.
MIRRORFLOW_POINTWISE double taylor_increment(double a, double slope, double bend, double z) {
  if (!(a > 0)) return 0;
  const double correction = std::min(std::max(bend / 8 - slope * slope / (16 * a), -0.5), 0.5);
  return std::sqrt(a) * (1 + correction) * z + slope / 4 * (z * z - 1);
}

MIRRORFLOW_POINTWISE double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

MIRRORFLOW_POINTWISE void invert(At at, double* x) { x[at.e] = 1 / x[at.e]; }

/// The places that are a `share` of the noise's deviation to each side.
MIRRORFLOW_POINTWISE void step_aside(At at, double share, double variance, const double* here,
                                     const double* x, double* left, double* right) {
  right[at.e] = x[at.e] + share * std::sqrt(variance * here[at.e]);
  left[at.e] = x[at.e] - (right[at.e] - x[at.e]);
}

MIRRORFLOW_POINTWISE void smooth_drift(At at, double temperature, const double* x,
                                       const double* right, const double* here, const double* above,
                                       double* velocities) {
  const double slope = (above[at.e] - here[at.e]) / (right[at.e] - x[at.e]);
  velocities[at.e] = here[at.e] * velocities[at.e] + temperature * finite_or_zero(slope);
}

MIRRORFLOW_POINTWISE void smooth_move(At at, double variance, const double* right,
                                      const double* below, const double* here, const double* above,
                                      const double* normals, double* x) {
  const double inverse = 1 / (right[at.e] - x[at.e]);
  const double slope = finite_or_zero((above[at.e] - below[at.e]) * inverse / 2);
  const double bend =
      finite_or_zero((above[at.e] - 2 * here[at.e] + below[at.e]) * inverse * inverse);
  x[at.e] +=
      taylor_increment(variance * here[at.e], variance * slope, variance * bend, normals[at.e]);
}

/// `means` has each point's θ·v.
MIRRORFLOW_POINTWISE void simplex_drift(At at, double mobility, double temperature, int size,
                                        const double* thetas, const double* means,
                                        double* velocities) {
  velocities[at.e] = mobility * (velocities[at.e] * thetas[at.e] + temperature -
                                 thetas[at.e] * (means[at.k] + (size + 1) * temperature));
}

MIRRORFLOW_POINTWISE void take_weight(At at, const double* weights, double* last) {
  last[at.k] = std::max(last[at.k] - weights[at.e], 0.0);
}

/// Of a weight's normal, once it is projected on the sphere's tangent.
MIRRORFLOW_POINTWISE double tangent_deviation(double weight) {
  return std::sqrt(std::max(1 - weight, 1e-16));
}

MIRRORFLOW_POINTWISE void add_radial_part(At at, bool projected, const double* weights,
                                          double* normals, double* sums) {
  if (projected) normals[at.e] *= tangent_deviation(weights[at.e]);
  sums[at.k] += std::sqrt(weights[at.e]) * normals[at.e];
}

MIRRORFLOW_POINTWISE void remove_radial_part(At at, const double* weights, const double* sums,
                                             double* normals) {
  normals[at.e] =
      (normals[at.e] - std::sqrt(weights[at.e]) * sums[at.k]) / tangent_deviation(weights[at.e]);
}

/// Turns the normals into the weights' moves.
MIRRORFLOW_POINTWISE void simplex_move(At at, double a, const double* weights, double* normals,
                                       double* sums) {
  const double weight = weights[at.e];
  normals[at.e] = taylor_increment(a * weight, a, -a, tangent_deviation(weight) * normals[at.e]);
  sums[at.k] += normals[at.e];
}

MIRRORFLOW_POINTWISE void raise_floor(At at, double share, const double* omegas, double* floors) {
  floors[at.k] = std::max(floors[at.k], share * std::abs(omegas[at.e]));
}

MIRRORFLOW_POINTWISE void lift_to_floor(At at, const double* floors, const double* omegas,
                                        double* lifted) {
  lifted[at.e] = std::copysign(std::max(std::abs(omegas[at.e]), floors[at.k]), omegas[at.e]);
}

/// The table of an `AxisCrossing`.
struct CrossingTable {
  static constexpr int rows = 128;
  static constexpr int columns = 256;
  static constexpr double widest_normal = 5;
  static constexpr double z_spacing = 2 * widest_normal / columns;
  /// Beyond this x the axis is out of reach, and an expansion serves.
  static constexpr double reach = 6;

  double exponent;
  double power;        ///< of x that ω is
  double spacing;      ///< of the rows, in ω
  const double* ends;  ///< of steps, row by row, at evenly spaced z

  /// The change of ω in one step from a positive ω, at the quantile of a standard normal z. Its
  /// mean is zero.
  MIRRORFLOW_POINTWISE double change(double omega, double z) const {
    const double down = std::min(1.0 * rows, omega / spacing);
    const double across = std::min(1.0 * columns, std::max((z + widest_normal) / z_spacing, 0.0));
    const int row = std::min(static_cast<int>(down), rows - 1);
    const int column = std::min(static_cast<int>(across), columns - 1);
    const double* entry = &ends[row * (columns + 1) + column];
    const double above = entry[0] + (across - column) * (entry[1] - entry[0]);
    entry += columns + 1;
    const double below = entry[0] + (across - column) * (entry[1] - entry[0]);
    return above + (down - row) * (below - above) - omega;
  }
};

/// Moves ω, given the variance of a normal step from a place `nearby` that is off the axis.
MIRRORFLOW_POINTWISE void power_move(At at, CrossingTable table, const double* variances,
                                     const double* metric, const double* nearby,
                                     const double* normals, double* omegas) {
  const double a = variances[at.k] / metric[at.e];
  const double from = nearby[at.e];
  const double z = normals[at.e];
  const double square = table.power * from * (table.power * from) / a;
  if (square < CrossingTable::reach * CrossingTable::reach) {
    const double unit = from / std::pow(square, table.power / 2);
    omegas[at.e] += unit * table.change(omegas[at.e] / unit, from < 0 ? -z : z);
  } else {
    const double slope = (1 - table.exponent) * a / from;
    omegas[at.e] += taylor_increment(a, slope, -table.exponent * slope / from, z);
  }
}

/// The variance under which the sum of powers turns a direction as far as the norm does. Its own
/// radius θ·ω grows faster, by the factor (α + 1)/2, and the turning slows as the radius grows.
/// From the origin, any large variance gives a random direction.
MIRRORFLOW_POINTWISE void match_clock(At at, double exponent, int size, const double* radii,
                                      double* variances) {
  const double factor = (exponent + 1) / 2;
  const double growth = std::min(factor * std::log1p(size * variances[at.k] / radii[at.k]), 30.0);
  variances[at.k] = radii[at.k] / (factor * size) * std::expm1(growth);
}

/// Takes θ·ω through the step, as the square of a length in d dimensions.
MIRRORFLOW_POINTWISE void add_moved_radius(At at, double deviation, const double* thetas,
                                           const double* omegas, const double* normals,
                                           double* radii) {
  const double length = std::copysign(std::sqrt(thetas[at.e] * omegas[at.e]), omegas[at.e]) +
                        deviation * normals[at.e];
  radii[at.k] += length * length;
}

MIRRORFLOW_POINTWISE void root_of_ratio(At at, const double* divisors, double* x) {
  x[at.e] = std::sqrt(x[at.e] / divisors[at.e]);
}

// The error of a step.

enum DriftSum : int { of_turn, of_way, of_weight, of_place, of_theta, of_product, drift_sums };

/// At one stage of a step.
struct Stage {
  const double* places;
  const double* thetas;
  const double* drift;
};

MIRRORFLOW_POINTWISE Terms<drift_sums> drift_change(At at, const double* masses, Stage first,
                                                    Stage second) {
  const double mass = masses[at.k];
  const double place = first.places[at.e];
  const double theta = first.thetas[at.e];
  const double moved = mass * std::abs(second.thetas[at.e] - theta);
  return {moved * std::abs(second.drift[at.e] - first.drift[at.e]),
          moved * std::abs(second.places[at.e] - place),
          mass,
          mass * place,
          mass * theta,
          mass * place * theta};
}

}  // namespace mirrorflow::passes
