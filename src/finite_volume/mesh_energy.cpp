#include "finite_volume/mesh_energy.hpp"

#include <algorithm>

#include "mesh/point_masses.hpp"

namespace mirrorflow {

MeshEnergy::MeshEnergy(const Case& problem, RightHandSide& rhs) : problem_(problem), rhs_(rhs) {
  const Energy& energy = problem.model().energy;
  if (energy.temperature > 0 || (energy.confinement && !energy.confinement->smooth()) ||
      (energy.has_external() && problem.domain().any_periodic())) {
    const Mesh& mesh = rhs.mesh();
    external_.emplace(
        mesh, energy,
        holds_point_values(problem) ? grid_points(mesh, mesh.cells()) : mesh.centres(mesh.cells()));
  }
  set_time(0);
}

void MeshEnergy::set_time(double time) {
  time_ = time;
  // A schedule may reach zero, where the fitted flux becomes the upwind one.
  temperature_ = std::max(problem_.model().energy.at(time).temperature, 1e-100);
  if (external_) external_->set_time(time);
}

bool MeshEnergy::falls() const {
  return !scheduled() && !problem_.model().manufactured && has_potential_values(problem_) &&
         !(external_ && external_->tilted()) && !rhs_.field().follows_path();
}

bool MeshEnergy::needs_values() const {
  return (external_ && external_->has_jumps()) || rhs_.field().lacks_external_slopes();
}

}  // namespace mirrorflow
