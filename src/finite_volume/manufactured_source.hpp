#pragma once

#include <memory>

#include "input/case.hpp"
#include "mesh/geometry.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

struct FieldPlan;
class Phases;
class RightHandSide;

/// The source that makes exact.density, normalised on the mesh at each time, solve the case's
/// equation (Roache 2002). A cell's is the rate of its exact mass plus the exact flux out of it,
/// each by Gauss's rule. The velocity of the data and the interaction is that of the exact density,
/// to fourth order whatever the scheme's. All ranks call every function.
class ManufacturedSource {
 public:
  ManufacturedSource(const Case& problem, const Mesh& mesh, const Geometry& geometry,
                     const FieldPlan& plan, Phases& phases);
  ~ManufacturedSource();

  /// The mass that each cell gains in unit time. It lasts until the next call but one. Throws
  /// InputError if it is not finite.
  const CellArray& at(double time);

 private:
  void evaluate(double time, CellArray& source);
  void find_velocity(const CellArray& masses, double time);
  void add_outflow(int d, double time, double total, CellArray& source) const;

  const Model& model_;
  const Mesh& mesh_;
  Formula rate_;  // of the exact density
  Case cold_;     // without the temperature, and of order 4
  std::unique_ptr<RightHandSide> rhs_;
  std::vector<CellArray> velocity_;  // at the vertices
  std::array<std::pair<double, CellArray>, 2> latest_;
};

}  // namespace mirrorflow
