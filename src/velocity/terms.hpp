// The terms of a `Velocity`. Each adds its part to what the others have added, and keeps references
// to what it is made from.
#pragma once

#include "backend/cost.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {

/// A term that does not depend on the density.
class GivenTerm {
 public:
  virtual ~GivenTerm() = default;
  virtual void add(double time, double weight, const Points& thetas, Points& sums) const = 0;
  virtual void add_curvature(double time, const Points& thetas, Curvature& curvature) const = 0;

  Cost cost;
};

/// A term through which the points act on each other. Only these communicate.
class CoupledTerm {
 public:
  virtual ~CoupledTerm() = default;
  /// Returns the seconds of a nominal core that it has taken, over all the ranks.
  virtual double add(const Request& request, PointSet& set) = 0;
  virtual void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) = 0;
  /// A forecast of those, for a set of so many points.
  virtual double seconds(std::size_t points, bool direct, bool curved) const = 0;
};

std::unique_ptr<GivenTerm> prescribed_term(const Model& model);
/// The weight decay and the confinement.
std::unique_ptr<GivenTerm> external_term(const Model& model);
std::unique_ptr<CoupledTerm> risk_term(const Model& model, const Summation& summation,
                                       Precision precision = Precision::automatic);
std::unique_ptr<CoupledTerm> interaction_term(const Case& problem, const Summation& summation);

}  // namespace mirrorflow
