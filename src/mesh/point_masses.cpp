#include "mesh/point_masses.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// The α for which θ goes as |ω|^α across zero on a mirror mesh. Cells are then far from even in θ,
/// and their grid points are placed in that power of the coordinate.
double exponent_along(const Chart& chart, int d) {
  const Axis& axis = chart.axis(d);
  if (!chart.mirror() || axis.lower() > 0 || axis.upper() < 0) return 1;
  const double tiny = 1e-7 * (axis.upper() > 0 ? axis.upper() : axis.lower());
  const auto rise = [&](double x) { return chart.theta_along(d, x) - chart.theta_along(d, 0); };
  const double exponent = std::log2(rise(2 * tiny) / rise(tiny));
  return exponent > 0 && exponent < 25 && std::abs(exponent - 1) > 0.01 ? exponent : 1;
}

double signed_power(double x, double exponent) {
  return exponent == 1 ? x : std::copysign(std::pow(std::abs(x), exponent), x);
}

/// By the cubic through four edges.
double grid_point(const Axis& axis, int cell, double exponent) {
  const int home = axis.home_cell(cell);
  const auto edge = [&](int k) { return signed_power(axis.edge(k), exponent); };
  const auto width = [&](int k) { return edge(axis.home_cell(k) + 1) - edge(axis.home_cell(k)); };
  const double own = width(home);
  const auto beside = [&](int side) {
    const bool wall = !axis.periodic() && axis.home_cell(home + side) == home;
    return wall ? own * own / width(home - side) : width(home + side);
  };
  const double shift = std::clamp((beside(-1) - beside(1)) / 16, -own / 4, own / 4);
  const double point = signed_power((edge(home) + edge(home + 1)) / 2 + shift, 1 / exponent);
  return axis.periodic() ? point + (axis.edge(cell) - axis.edge(home)) : point;
}

}  // namespace

GridLines grid_points(const Mesh& mesh, const Block& cells) {
  GridLines lines(mesh.dimension());
  for (int d = 0; d < mesh.dimension(); ++d) {
    const double exponent = exponent_along(mesh.chart(), d);
    for (int k = cells.first[d]; k < cells.end(d); ++k)
      lines[d].push_back(grid_point(mesh.chart().axis(d), mesh.block().first[d] + k, exponent));
  }
  return lines;
}

CellArray to_point_masses(const Mesh& mesh, const CellArray& cell_masses, double most) {
  CellArray masses = mesh.copy_of(cell_masses);
  CellArray scratch = mesh.make_array();
  mesh.kernels().add_curvature(mesh, -1, 27.0 / 240, most, masses, scratch);
  wait_for(mesh.device());
  return masses;
}

void to_cell_masses(const Mesh& mesh, CellArray& masses, CellArray& scratch) {
  mesh.kernels().add_curvature(mesh, 1, 17.0 / 240, 0.5, masses, scratch);
}

double fill_negative_masses(const Mesh& mesh, CellArray& masses, double negligible,
                            std::array<CellArray, 2>& scratch) {
  std::array sums = mesh.totals(masses);
  const double negative = sums[1];
  for (int pass = 0; pass < 4 && sums[1] > negligible; ++pass) {
    mesh.kernels().borrow_from_neighbours(mesh, masses, scratch);
    sums = mesh.totals(masses);
  }
  if (sums[1] > 0) mesh.kernels().cut_off(mesh.cells(), sums[0] / (sums[0] + sums[1]), masses);
  return negative;
}

}  // namespace mirrorflow
