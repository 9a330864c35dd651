// The activations of a tile: some rows of data by some points, stored by rows.
#pragma once

#include "model/units.hpp"

namespace mirrorflow {

/// The most points in a tile. Its width is a multiple of the widest vector.
inline constexpr int widest_tile = 48;

/// What is kept of a tile between the two passes over it. f, f′ and f″ follow from the first plane
/// alone for most activations.
struct RidgeTile {
  int rows;
  int width;
  double* first;   ///< comes in as w·x + b
  double* slopes;  ///< f′, for an activation that `keeps_slopes`
  double* values;  ///< f, for the same, unless it is null
};

constexpr bool keeps_slopes(Activation f) {
  return f == Activation::erf || f == Activation::softplus || f == Activation::formula;
}
constexpr bool is_curved(Activation f) { return f != Activation::relu && f != Activation::linear; }

/// Adds Σ weight · f over the points to each row's `widest_vector` partial sums.
void activate_tile(const UnitForm& form, const RidgeTile& tile, const double* weights,
                   double* row_sums);

/// The second pass. The last three may be null.
struct TileDerivatives {
  const double* coefficients;  ///< of each row
  const double* trace_weights;
  double* slopes;      ///< gets f′
  double* bends;       ///< gets f″
  double* value_sums;  ///< Σ coefficient · f is added for each point
  double* trace_sums;  ///< and Σ trace weight · f″
};
void differentiate_tile(const UnitForm& form, const RidgeTile& tile, const TileDerivatives& out);

/// Adds Σ coefficient · bend · z² over the rows for each point.
void add_weighted_squares(int rows, int width, const double* coefficients, const double* bends,
                          const double* z, double* sums);

}  // namespace mirrorflow
