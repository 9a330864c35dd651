#include "method/point_masses.hpp"

namespace mirrorflow {

PointMasses point_masses(const Case& problem, State state, const Communicator& ranks) {
  if (!state.mesh) return {std::move(state.points.thetas), std::move(state.points.weights)};
  GridLines centres = state.mesh->edges;
  for (std::vector<double>& line : centres) {
    for (std::size_t k = 1; k < line.size(); ++k) line[k - 1] = (line[k - 1] + line[k]) / 2;
    line.pop_back();
  }
  // A rank has an even share of the last direction.
  const auto [first, last] = ranks.share(centres.back().size());
  centres.back() = std::vector(centres.back().data() + first, centres.back().data() + last);
  const Points points = tensor_points(centres);
  Points thetas = points;
  if (state.mesh->mirror)
    problem.model().potential->inverse_gradient_many(points.size(), points.coordinates,
                                                     thetas.coordinates);
  return {std::move(thetas), std::move(state.mesh->masses)};
}

}  // namespace mirrorflow
