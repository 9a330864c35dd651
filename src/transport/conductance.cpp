#include "transport/conductance.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// The images of a tensor grid of points whose first has the indices (first, first).
class Images {
 public:
  Images(const Chart& chart, std::vector<double> columns, std::vector<double> rows, int first)
      : coordinates_{std::move(columns), std::move(rows)},
        first_(first),
        images_(chart.image(tensor_points(coordinates_[0], coordinates_[1]))) {}

  /// The distance from point (i, j) to the next along direction d.
  double gap(int d, int i, int j) const {
    const int k = (d == 0 ? i : j) - first_;
    return coordinates_[d][k + 1] - coordinates_[d][k];
  }
  /// The derivative of the image over that gap.
  Point slope(int d, int i, int j) const {
    const Point from = at(i, j);
    const Point to = at(i + 1 - d, j + d);
    return {(to[0] - from[0]) / gap(d, i, j), (to[1] - from[1]) / gap(d, i, j)};
  }

 private:
  Point at(int i, int j) const {
    return images_[(j - first_) * coordinates_[0].size() + i - first_];
  }

  std::array<std::vector<double>, mesh_dimensions> coordinates_;
  int first_;
  Points images_;
};

struct Tensor {
  Point diagonal;
  double cross;
};

/// The diffusion tensor in the mesh's coordinates, from the Jacobian J of the image, given by its
/// columns. On a primal mesh it is H⁻¹ = J⁻¹, and on a mirror mesh H / det H = adj J.
Tensor diffusivity(const Point& across, const Point& up, bool mirror) {
  const double shear = (across[1] + up[0]) / 2;
  const double product = across[0] * up[1];
  // Differences taken across a kink need not give a positive determinant.
  const double scale = mirror ? 1 : 1 / std::max(product - shear * shear, 1e-9 * product);
  return {{up[1] * scale, across[0] * scale}, -shear * scale};
}

}  // namespace

Conductances::Conductances(const Mesh& mesh) : cells_(mesh.cells()) {
  for (int d = 0; d < mesh_dimensions; ++d) {
    open_.first[d] = mesh.at_wall(d, 0) ? 0 : -1;
    open_.count[d] = cells_.count[d] + (mesh.at_wall(d, 1) ? 0 : 1) - open_.first[d];
  }
  const Chart& chart = mesh.chart();
  const Index count = cells_.count;
  const Images centres(chart, mesh.centres(0, -1, count[0] + 1), mesh.centres(1, -1, count[1] + 1),
                       -1);
  const Images vertices(chart, mesh.edges(0, 0, count[0] + 1), mesh.edges(1, 0, count[1] + 1), 0);

  // At a vertex, 2c δ₁ρ δ₂ρ = |c| ((δ₁ρ ± δ₂ρ)² − δ₁ρ² − δ₂ρ²): a link along one diagonal, and
  // as much taken from the four links around it.
  const auto cross = [&](int i, int j) {
    if (chart.potential().separable() || !inside(i - 1, j - 1) || !inside(i, j)) return 0.0;
    const auto mean = [](const Point& a, const Point& b) {
      return Point{(a[0] + b[0]) / 2, (a[1] + b[1]) / 2};
    };
    return diffusivity(mean(centres.slope(0, i - 1, j - 1), centres.slope(0, i - 1, j)),
                       mean(centres.slope(1, i - 1, j - 1), centres.slope(1, i, j - 1)),
                       chart.mirror())
        .cross;
  };
  for (Plane& plane : planes_) plane = mesh.make_plane();
  for_each(cells_, [&](int i, int j) {
    const double corner = cross(i + 1, j + 1);
    const double upper_left = cross(i, j + 1);
    if (inside(i + 1, j)) {
      const Tensor tensor =
          diffusivity(centres.slope(0, i, j), vertices.slope(1, i + 1, j), chart.mirror());
      planes_[0](i, j) = tensor.diagonal[0] * vertices.gap(1, i + 1, j) / centres.gap(0, i, j) -
                         (std::abs(corner) + std::abs(cross(i + 1, j))) / 2;
    }
    if (inside(i, j + 1)) {
      const Tensor tensor =
          diffusivity(vertices.slope(0, i, j + 1), centres.slope(1, i, j), chart.mirror());
      planes_[1](i, j) = tensor.diagonal[1] * vertices.gap(0, i, j + 1) / centres.gap(1, i, j) -
                         (std::abs(corner) + std::abs(upper_left)) / 2;
    }
    planes_[2](i, j) = std::max(corner, 0.0);
    planes_[3](i, j) = std::max(-upper_left, 0.0);
  });
  for (Plane& plane : planes_) mesh.fill_ghosts(plane);
}

}  // namespace mirrorflow
