#pragma once

#include "mesh/cell_array.hpp"

namespace mirrorflow {

/// The free energy as the implicit scheme sees it: its first variation is Φ + τ log ρ, and Φ is an
/// external part plus one that depends on the masses. All ranks call every function that is not
/// const.
class CellEnergy {
 public:
  virtual ~CellEnergy() = default;

  /// The others are for the time that was last set.
  virtual void set_time(double time) = 0;
  /// Above zero.
  virtual double temperature() const = 0;
  /// With its ghosts filled, which across a seam need not repeat the cells.
  virtual const CellArray& external() const = 0;
  /// Puts the part of Φ that depends on the masses in the cells of `potential`, and returns the
  /// energy of which it is the first variation.
  virtual double couple(const CellArray& masses, CellArray& potential) = 0;

  /// Whether that part exists.
  virtual bool coupled() const = 0;
  virtual bool scheduled() const = 0;
  /// Whether the exact solution's free energy never rises.
  virtual bool falls() const = 0;
  /// The mass that each cell gains in unit time from outside. Empty if there is none.
  virtual CellArray source(double /*time*/) const { return {}; }
};

}  // namespace mirrorflow
