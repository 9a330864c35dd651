#include "finite_volume/resolution.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/fluxes/cell_sums.hpp"

namespace mirrorflow {
namespace {

/// Along direction d, of an interval on the line through a point, within the box.
double width_of_image(const Chart& chart, int d, double from, double to, Point point) {
  const auto image = [&](double x) {
    point[d] = x;
    for (int a = 0; a < chart.dimension(); ++a)
      point[a] = std::clamp(point[a], chart.axis(a).lower(), chart.axis(a).upper());
    return chart.image(point)[d];
  };
  return image(to) - image(from);
}

}  // namespace

std::vector<double> roughness(const Mesh& mesh, const Geometry& geometry, const CellArray& masses) {
  const auto second_differences = [&](bool in_omega) {
    std::array sums = sum_kernels(mesh.device()).second_differences(geometry, in_omega, masses);
    mesh.ranks().sum(sums);
    return sums;
  };
  const std::array of_pi = second_differences(true);
  const std::array of_rho =
      mesh.chart().potential().quadratic() ? of_pi : second_differences(false);
  std::vector<double> sizes(mesh.dimension());
  for (std::size_t d = 0; d < sizes.size(); ++d) sizes[d] = std::min(of_pi[d], of_rho[d]) / 4;
  return sizes;
}

Cusp cusp_at_zero(const Chart& chart, const Point& mean, const Point& deviation) {
  // The mass's extent in the mesh's coordinates, where the potential allows that.
  Points ends(2, chart.dimension());
  for (int side = 0; side < 2; ++side) {
    Point theta = mean;
    for (int d = 0; d < chart.dimension(); ++d) theta[d] = mean[d] + (4 * side - 2) * deviation[d];
    if (!chart.potential().contains(theta)) return {};
    ends.set(side, chart.from_theta(theta).value());
  }
  Cusp worst;
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    const auto [lower, upper] = std::minmax(ends.axis(d)[0], ends.axis(d)[1]);
    if (!(axis.lower() < 0 && axis.upper() > 0 && 3 * lower < upper && 3 * upper > lower)) continue;
    const auto image_width = [&](double from, double to) {
      return width_of_image(chart, d, from, to, ends[1]);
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
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    if (!(axis.lower() < 0 && axis.upper() > 0)) continue;
    const auto bend = [&](double width) {
      return std::abs(width_of_image(chart, d, 0, 2 * width, chart.upper()) /
                          width_of_image(chart, d, 0, width, chart.upper()) -
                      2);
    };
    // A smooth map that turns within a cell or two, as hypentropy's with a small β, is no better.
    const int vertex = axis.nearest_vertex(0);
    const double cell = (axis.edge(vertex + 1) - axis.edge(vertex - 1)) / 2;
    if (!(bend(1e-7 * axis.upper()) < 0.02) || (2 * cell < axis.upper() && bend(cell) > 0.2))
      return true;
  }
  return false;
}

}  // namespace mirrorflow
