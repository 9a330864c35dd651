#include "mesh_field/tolerance.hpp"

namespace mirrorflow {

double default_tolerance(const Case& problem) {
  if (problem.model.flow) return 1e-11;
  return problem.scheme.order == 4 ? 1e-7 : 1e-6;
}

}  // namespace mirrorflow
