// The loops of the fitted flux of order 4, on either device. All arrays have the layout of the
// mesh's, and the link with an index leads from that point to the one a step further.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/host_device.hpp"
#include "mesh/cell_array.hpp"

namespace mirrorflow {

/// The links of one kind.
struct LinkArrays {
  std::ptrdiff_t step = 0;  ///< in an array
  /// The same, or zero if the links are so long that the ghosts allow only order 2.
  std::ptrdiff_t outer_step = 0;
  ConstView conductance;  ///< zero where there is no link
  View<double> rise;      ///< of Φ/τ
  /// The flux of order 2 is forward · ρ − backward · ρ′.
  View<double> forward;
  View<double> backward;
  /// That of order 4 has a weight for the point before the link, its two ends, and the point after.
  std::array<View<double>, 4> weights;
};

/// In the device's memory.
using LinkKinds = std::span<const LinkArrays>;

/// The forms of the flux that `fitted_fluxes.hpp` describes.
enum class FluxTerms { second_order, symmetric, all };

/// What `fit_links` hands to `weigh_links`.
struct LinkFit {
  View<double> a, b, kappa;
  View<double> offset;  ///< m
  View<double> share;   ///< of the skew correction, against the symmetric one
};

/// A term of a series, where L is the map of `net_inflow`:
///
///     previous ← `reach` · L current + Σ factors · arrays − previous
///     sum ← sum + coefficient · previous
struct SeriesTerm {
  ConstView current;
  double reach = 0;
  std::array<ConstView, 4> arrays;  ///< or views of nothing
  std::array<double, 4> factors{};
  double coefficient = 0;
  View<double> previous;
  View<double> sum;
};

struct LocalEnergy {
  ConstView masses, corrected, weights, shrink;
  ConstView external, coupled;  ///< the parts of Φ
  double temperature = 0;
  bool gradient = false;            ///< whether the flow is one
  View<double> density, logarithm;  ///< which are written
};

/// The points along a wall, with two numbers for each in the device's memory.
struct PointWall {
  Block cells;
  int normal = 0;
  int inward = 0;
  const double* growths = nullptr;  ///< the inward slope of the logarithm of the weights
  const double* factors = nullptr;  ///< which the weight already has for that
};

struct WallCurl {
  int normal, inward, tangent;
  ConstView normal_falls, tangent_falls, shrink;
  double temperature;
  View<double> rises;  ///< along the tangent
};

/// The integral of exp(−p x) from the wall, less the midpoint rule's sum over the other points,
/// over the value at the first. A layer that is thinner still lies in the wall's cell in any case.
MIRRORFLOW_HOST_DEVICE inline double wall_factor(double p) {
  p = std::clamp(p, -100.0, 12.0);
  const double root = std::exp(p / 2);
  if (std::abs(p) < 0.05) return 1 + root * p / 24 * (1 - 7 * p * p / 240);
  return 1 + root * (1 / p - 1 / (root - 1 / root));
}

struct PointKernels {
  static constexpr const char* symbol = "mirrorflow_point_kernels";

  /// `falls` may be a view of nothing.
  void (*find_rises)(const Block& links, ConstView potential, ConstView falls, double temperature,
                     const LinkArrays& arrays);
  /// Reads the rises one link before and after.
  void (*fit_links)(const Block& links, const LinkArrays& arrays, FluxTerms terms,
                    const LinkFit& result);
  /// Reads the fit one link before and after. `shrink` is 1 over the factor of the walls.
  void (*weigh_links)(const Block& links, const LinkFit& fitted, ConstView shrink,
                      double temperature, const LinkArrays& arrays);
  /// out = scale · (the net inflow for this density).
  void (*net_inflow)(const Block& cells, LinkKinds kinds, ConstView density, ConstView scale,
                     View<double> out);
  /// The largest sum of the sizes of the entries in a row of that map, or infinity if one is not
  /// finite.
  double (*largest_row_sum)(const Block& cells, LinkKinds kinds, ConstView scale);
  void (*add_series_term)(const Block& cells, LinkKinds kinds, ConstView scale,
                          const SeriesTerm& term);
  /// −Σ G δ(Φ/τ + log ρ), but for the links with an empty end, and the sum of the gross flows out
  /// of the points.
  std::array<double, 2> (*sum_links)(const Block& cells, LinkKinds kinds, ConstView density,
                                     ConstView logarithm);
  /// Σ weights · |values|.
  double (*weighted_size)(const Block& cells, ConstView weights, ConstView values);
  /// masses = start + weights · change, and their density.
  void (*advance)(const Block& cells, ConstView start, ConstView weights, ConstView change,
                  View<double> masses, View<double> density);
  /// The free energy without its coupled part, and the entropy.
  std::array<double, 2> (*local_energy)(const Block& cells, const LocalEnergy& of);
  /// Takes Φ's difference across a seam out of the ghosts beyond these cells.
  void (*open_seam)(const Block& cells, Index inward, View<double> potential);
  /// Multiplies `shrink` by the wall's part.
  void (*weigh_wall)(const PointWall& wall, ConstView rises, View<double> shrink);
  void (*add_curl)(const Block& links, const WallCurl& of);
};

const PointKernels& point_kernels(Device device);

}  // namespace mirrorflow
