#include "mesh/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/mesh.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

using Coordinate = double (Chart::*)(int, double) const;

void require_area(double area, const Mesh& mesh, int i, int j) {
  if (std::isnormal(area) && area > 0) return;
  throw InputError("the mirror map flattens or overflows the cell at " + mesh.describe(i, j) +
                   " in double precision: shrink the box there, or switch mesh.coordinates");
}

Sides make_sides(const Mesh& mesh, int d, Coordinate coordinate) {
  const Chart& chart = mesh.chart();
  const Axis& axis = chart.axis(d);
  const int count = mesh.block().count[d];
  Sides sides{Line(count), Line(count), Line(count)};
  for (int k = -ArrayLayout::ghosts; k < count + ArrayLayout::ghosts; ++k) {
    const int cell = mesh.block().first[d] + k;
    const int home = axis.home_cell(cell);
    const double length =
        (chart.*coordinate)(d, axis.edge(home + 1)) - (chart.*coordinate)(d, axis.edge(home));
    if (k >= 0 && k < count) require_area(length, mesh, d == 0 ? k : 0, d == 1 ? k : 0);
    sides.length[k] = home == cell || axis.periodic() ? length : 0;
    sides.inverse[k] = 1 / length;
  }
  for (int k = 1 - ArrayLayout::ghosts; k + 1 < count + ArrayLayout::ghosts; ++k) {
    sides.growth[k] = (sides.inverse[k - 1] - sides.inverse[k + 1]) /
                      (sides.inverse[k - 1] + sides.inverse[k + 1]);
  }
  return sides;
}

bool is_even(const Sides& sides, int count) {
  return std::all_of(sides.growth.at(0), sides.growth.at(count),
                     [](double growth) { return std::abs(growth) < 1e-9; });
}

/// The signed area of a triangle.
double triangle(const Point& a, const Point& b, const Point& c) {
  return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
}

void map_curved_cells(const Mesh& mesh, int order, Geometry& geometry) {
  const Chart& chart = mesh.chart();
  const Index cells = geometry.cells;
  auto& vertex = geometry.curved_vertex;
  // Only ω is needed beyond the block, by the fluxes.
  const int reach = chart.mirror() ? 0 : 1;
  const std::vector<double> columns = mesh.edges(0, -reach, cells[0] + 1 + reach);
  for (int j = -reach; j <= cells[1] + reach; ++j) {
    const Points row = chart.image(tensor_points(columns, {mesh.edge(1, j)}));
    for (int d = 0; d < mesh_dimensions; ++d)
      std::copy_n(row.axis(d), row.size(), &vertex[d](-reach, j));
  }

  const auto corner = [&](int i, int j) { return Point{vertex[0](i, j), vertex[1](i, j)}; };
  const std::vector<double> edges = mesh.edges(0, 0, cells[0] + 1);
  const std::vector<double> centres = mesh.centres(0, 0, cells[0]);
  Points level;    // the midpoints of the sides below and above a row of cells
  Points upright;  // and of the sides between them
  for (int j = 0; j < cells[1]; ++j) {
    if (order == 4) {
      level = chart.image(tensor_points(centres, mesh.edges(1, j, j + 2)));
      upright = chart.image(tensor_points(edges, {mesh.centre(1, j)}));
    }
    for (int i = 0; i < cells[0]; ++i) {
      const Point a = corner(i, j);
      const Point b = corner(i + 1, j);
      const Point c = corner(i + 1, j + 1);
      const Point d = corner(i, j + 1);
      double area = triangle(a, b, c) + triangle(a, c, d);
      if (order == 4) {
        // Archimedes: a parabolic segment has 4/3 of the area of its inscribed triangle.
        area += 4.0 / 3 *
                (triangle(a, level[i], b) + triangle(b, upright[i + 1], c) +
                 triangle(c, level[cells[0] + i], d) + triangle(d, upright[i], a));
      }
      require_area(area, mesh, i, j);
      geometry.inverse_curved_area(i, j) = 1 / area;
    }
  }
}

}  // namespace

Geometry::Geometry(const Mesh& mesh, int order) : cells(mesh.block().count) {
  const Chart& chart = mesh.chart();
  if (!chart.rectangular_in_omega()) shape = Shape::curved_in_omega;
  if (!chart.rectangular_in_theta()) shape = Shape::curved_in_theta;
  mesh.ranks().agree([&] {
    for (int d = 0; d < mesh_dimensions; ++d) {
      wall[d] = {mesh.at_wall(d, 0), mesh.at_wall(d, 1)};
      if (chart.rectangular_in_theta()) theta[d] = make_sides(mesh, d, &Chart::theta_along);
      if (chart.rectangular_in_omega()) omega[d] = make_sides(mesh, d, &Chart::omega_along);
    }
    if (shape != Shape::rectangles) {
      curved_vertex = {mesh.make_array(), mesh.make_array()};
      inverse_curved_area = mesh.make_array();
      map_curved_cells(mesh, order, *this);
    }
  });
  if (shape != Shape::rectangles) mesh.fill_ghosts(inverse_curved_area);
  even_capacity = chart.rectangular_in_omega() &&
                  !mesh.ranks().any(!is_even(omega[0], cells[0]) || !is_even(omega[1], cells[1]));
}

Matrix Geometry::inverse_hessian(int i, int j) const {
  if (shape == Shape::rectangles) {
    return {theta[0].length[i] * omega[0].inverse[i], 0, 0,
            theta[1].length[j] * omega[1].inverse[j]};
  }
  const auto across = [&](int d) {
    const CellArray& x = curved_vertex[d];
    return (x(i + 1, j) - x(i, j) + x(i + 1, j + 1) - x(i, j + 1)) / 2;
  };
  const auto up = [&](int d) {
    const CellArray& x = curved_vertex[d];
    return (x(i, j + 1) - x(i, j) + x(i + 1, j + 1) - x(i + 1, j)) / 2;
  };
  if (shape == Shape::curved_in_theta) {
    return {across(0) * omega[0].inverse[i], up(0) * omega[1].inverse[j],
            across(1) * omega[0].inverse[i], up(1) * omega[1].inverse[j]};
  }
  const double first = theta[0].length[i] * inverse_curved_area(i, j);
  const double second = theta[1].length[j] * inverse_curved_area(i, j);
  return {first * up(1), -first * up(0), -second * across(1), second * across(0)};
}

}  // namespace mirrorflow
