// The loops of the fitted flux of order 4. All arrays have the layout of the mesh's, and the link
// with an index leads from that point to the one a step further.
#pragma once

#include <array>
#include <span>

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

/// The forms of the flux that `point_fluxes.hpp` describes.
enum class FluxTerms { second_order, symmetric, all };

/// What `fit_links` hands to `weigh_links`.
struct LinkFit {
  View<double> a, b, kappa;
  View<double> offset;  ///< m
  View<double> share;   ///< of the skew correction, against the symmetric one
};

/// `falls` may be a view of nothing.
void find_rises(const Block& links, ConstView potential, ConstView falls, double temperature,
                const LinkArrays& arrays);
/// Reads the rises one link before and after.
void fit_links(const Block& links, const LinkArrays& arrays, FluxTerms terms,
               const LinkFit& result);
/// Reads the fit one link before and after. `shrink` is 1 over the factor of the walls.
void weigh_links(const Block& links, const LinkFit& fitted, ConstView shrink, double temperature,
                 const LinkArrays& arrays);

/// out = scale · (the net inflow for this density).
void net_inflow(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
                ConstView scale, View<double> out);
/// The largest sum of the sizes of the entries in a row of that map, or infinity if one is not
/// finite.
double largest_row_sum(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale);

/// A term of a series, with that map as L:
///
///     previous ← `reach` · L current + Σ factors · arrays − previous
///     sum ← sum + coefficient · previous
struct SeriesTerm {
  ConstView current;
  double reach = 0;
  std::span<const ConstView> arrays;
  std::span<const double> factors;
  double coefficient = 0;
  View<double> previous;
  View<double> sum;
};
void add_series_term(const Block& cells, std::span<const LinkArrays> kinds, ConstView scale,
                     const SeriesTerm& term);

struct LinkSums {
  double dissipation = 0;  ///< −Σ G δ(Φ/τ + log ρ), but for the links with an empty end
  double turnover = 0;     ///< the gross flows out of the points, added up
};
LinkSums sum_links(const Block& cells, std::span<const LinkArrays> kinds, ConstView density,
                   ConstView logarithm);

/// Σ weights · |values|.
double weighted_size(const Block& cells, ConstView weights, ConstView values);

}  // namespace mirrorflow
