// The terms of a `Velocity`. Each adds its part to what the others have added, and keeps references
// to what it is made from.
#pragma once

#include "velocity/velocity.hpp"

namespace mirrorflow {

/// A term that does not depend on the density.
class GivenTerm {
 public:
  virtual ~GivenTerm() = default;
  virtual void add(double time, double weight, const Points& thetas, Points& sums) const = 0;
  virtual void add_curvature(double time, const Points& thetas, Curvature& curvature) const = 0;
  virtual std::string kink() const = 0;
};

/// A term through which the points act on each other. Only these communicate.
class CoupledTerm {
 public:
  virtual ~CoupledTerm() = default;
  virtual void add(const Request& request, PointSet& set) = 0;
  virtual void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums) = 0;
  virtual std::string kink() const = 0;
};

std::unique_ptr<GivenTerm> prescribed_term(const PrescribedFlow& flow);
/// The weight decay and the confinement.
std::unique_ptr<GivenTerm> external_term(const Energy& energy);
std::unique_ptr<CoupledTerm> risk_term(const Model& model, const Summation& summation,
                                       Precision precision = Precision::automatic);
std::unique_ptr<CoupledTerm> interaction_term(const Case& problem, const Summation& summation);

}  // namespace mirrorflow
