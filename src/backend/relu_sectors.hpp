// The exact sums of a ReLU unit with at most two weights, in time linear in the θ and the inputs.
//
// In the plane of the weights w (a bias is a weight with the input 1), each input has a kink along
// one line through the origin. Those lines cut the plane into sectors, in each of which every unit
// is linear. So the θ of a sector act through one sum, and share one gradient.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/point.hpp"
#include "model/units.hpp"

namespace mirrorflow {

class ReluSectors {
 public:
  /// Whether the unit is of that kind.
  static bool serve(const Unit& unit);
  /// Whether they are quicker than the sum term by term, if they serve several sets of θ.
  static bool pay(const Unit& unit, std::size_t inputs, std::size_t thetas);

  /// For a unit that they `serve`. The inputs follow each other.
  ReluSectors(const Unit& unit, std::span<const double> inputs, const Points& thetas);
  /// Goes on with other θ, which is far quicker than sorting the inputs again.
  void place(const Points& thetas);

  // These take the same θ again.

  /// Σ over θ of weight · σ, for each input.
  void integrate(const Points& thetas, const double* weights, double* sums) const;
  /// Σ over the inputs of coefficient · σ, for each θ.
  void combine_values(const Points& thetas, const double* coefficients, double* sums) const;
  /// The same for ∇σ, one coordinate after the other. On a kink the slope is ½.
  void combine_slopes(const Points& thetas, const double* coefficients, double* sums) const;

 private:
  using Pair = std::array<double, 2>;

  struct Kink {
    Pair x;
    std::uint32_t place;  ///< of its line
    bool active_above;    ///< whether w·x > 0 at the greater places of the right half
  };

  /// Σ coefficient · x over the inputs that are active in each sector.
  std::vector<Pair> gradients(const double* coefficients) const;

  UnitForm form_;
  int weights_;
  /// Each half of the plane has so many places, in the order of w₂/w₁: the odd ones are the lines,
  /// and the even ones lie between them.
  std::uint32_t places_ = 0;
  std::vector<double> lines_;  // the slopes of the different kinks, sorted
  std::vector<Kink> kinks_;
  /// Of each θ: its place, plus `places_` in the left half. The origin comes after both halves.
  std::vector<std::uint32_t> sectors_;
};

}  // namespace mirrorflow
