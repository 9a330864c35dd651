#include "upwind/resolution.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// For the density m / a. `sides` give the areas a, unless the cells are curved in this coordinate.
Point second_differences(const Geometry& geometry, const std::array<Sides, mesh_dimensions>& sides,
                         bool curved, const CellArray& masses) {
  const int width = geometry.cells[0];
  std::array<std::vector<double>, 3> rows;
  const auto fill = [&](int j) {
    std::vector<double>& row = rows[(j + 1) % 3];
    row.resize(width + 2);
    for (int i = -1; i <= width; ++i) {
      row[i + 1] = masses(i, j) * (curved ? geometry.inverse_curved_area(i, j)
                                          : sides[0].inverse[i] * sides[1].inverse[j]);
    }
  };
  fill(-1);
  fill(0);
  Point sums{};
  for (int j = 0; j < geometry.cells[1]; ++j) {
    fill(j + 1);
    const double* below = &rows[j % 3][1];
    const double* row = &rows[(j + 1) % 3][1];
    const double* above = &rows[(j + 2) % 3][1];
    for (int i = 0; i < width; ++i) {
      const double area =
          curved ? 1 / geometry.inverse_curved_area(i, j) : sides[0].length[i] * sides[1].length[j];
      sums[0] += area * std::abs(row[i - 1] + row[i + 1] - 2 * row[i]);
      sums[1] += area * std::abs(below[i] + above[i] - 2 * row[i]);
    }
  }
  return sums;
}

/// Along direction d, of an interval that lies at `across` in the other, within the box.
double width_of_image(const Chart& chart, int d, double from, double to, double across) {
  const Axis& axis = chart.axis(d);
  const Axis& other = chart.axis(1 - d);
  Points line(2);
  std::fill_n(line.axis(1 - d), 2, std::clamp(across, other.lower(), other.upper()));
  line.axis(d)[0] = std::clamp(from, axis.lower(), axis.upper());
  line.axis(d)[1] = std::clamp(to, axis.lower(), axis.upper());
  const Points image = chart.image(line);
  return image.axis(d)[1] - image.axis(d)[0];
}

}  // namespace

Point roughness(const Mesh& mesh, const Geometry& geometry, const CellArray& masses) {
  const Point of_pi = second_differences(geometry, geometry.omega,
                                         geometry.shape == Shape::curved_in_omega, masses);
  const Point of_rho = mesh.chart().potential().quadratic()
                           ? of_pi
                           : second_differences(geometry, geometry.theta,
                                                geometry.shape == Shape::curved_in_theta, masses);
  std::array sums{of_pi[0], of_pi[1], of_rho[0], of_rho[1]};
  mesh.ranks().sum(sums);
  return {std::min(sums[0], sums[2]) / 4, std::min(sums[1], sums[3]) / 4};
}

Cusp cusp_at_zero(const Chart& chart, const Point& mean, const Point& deviation) {
  // The mass's extent in the mesh's coordinates, where the potential allows that.
  Points ends(2);
  for (int side = 0; side < 2; ++side) {
    Point theta{};
    for (int d = 0; d < mesh_dimensions; ++d) theta[d] = mean[d] + (4 * side - 2) * deviation[d];
    if (!chart.potential().contains(theta)) return {};
    Point point = theta;
    if (chart.mirror()) chart.potential().gradient(theta, point);
    ends.set(side, point);
  }
  Cusp worst;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    const auto [lower, upper] = std::minmax(ends.axis(d)[0], ends.axis(d)[1]);
    if (!(axis.lower() < 0 && axis.upper() > 0 && 3 * lower < upper && 3 * upper > lower)) continue;
    const auto image_width = [&](double from, double to) {
      return width_of_image(chart, d, from, to, ends.axis(1 - d)[1]);
    };
    const int vertex = axis.nearest_vertex(0);
    const double width = (axis.edge(vertex + 1) - axis.edge(vertex - 1)) / 2;
    const double tiny = 1e-6 * width;
    const Cusp cusp{
        std::log2(image_width(0, 2 * tiny) / image_width(0, tiny)),
        image_width(0, width) / image_width(std::min(lower, -width), std::max(upper, width))};
    if (cusp.exponent < 0.99 && cusp.share > worst.share) worst = cusp;
  }
  return worst;
}

bool singular_at_zero(const Chart& chart) {
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    if (!(axis.lower() < 0 && axis.upper() > 0)) continue;
    const double tiny = 1e-7 * axis.upper();
    const double across = chart.axis(1 - d).upper();
    const double ratio =
        width_of_image(chart, d, 0, 2 * tiny, across) / width_of_image(chart, d, 0, tiny, across);
    if (!(std::abs(ratio - 2) < 0.02)) return true;
  }
  return false;
}

}  // namespace mirrorflow
