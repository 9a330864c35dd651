#include "mesh/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/gauss.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {
namespace {

using Coordinate = double (Chart::*)(int, double) const;

void require_volume(double volume, const Mesh& mesh, const Index& cell) {
  if (std::isnormal(volume) && volume > 0) return;
  throw Refusal(Code::bad_mesh,
                "the mirror map flattens or overflows the cell at {} in double precision:\nshrink "
                "the box there, or switch mesh.coordinates",
                mesh.describe(cell));
}

Sides make_sides(const Mesh& mesh, int d, Coordinate coordinate) {
  const Chart& chart = mesh.chart();
  const int count = mesh.block().count[d];
  const Device device = mesh.device();
  Sides sides{{count, device}, {count, device}, {count, device}};
  if (d >= mesh.dimension()) {
    sides.length[0] = sides.inverse[0] = 1;
    return sides;
  }
  const Axis& axis = chart.axis(d);
  for (int k = -ArrayLayout::ghosts; k < count + ArrayLayout::ghosts; ++k) {
    const int cell = mesh.block().first[d] + k;
    const int home = axis.home_cell(cell);
    const double length =
        (chart.*coordinate)(d, axis.edge(home + 1)) - (chart.*coordinate)(d, axis.edge(home));
    if (k >= 0 && k < count) require_volume(length, mesh, along(d, k));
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

void map_vertices(const Mesh& mesh, Geometry& geometry) {
  // Only ω is needed beyond the block, by the fluxes.
  const int reach = mesh.chart().mirror() ? 0 : 1;
  const Block vertices = mesh.cells().grown(mesh.dimension(), reach, reach + 1);
  for_each_row(vertices, [&](const Index& first) {
    const Block row = vertices.row(first).grown(mesh.dimension(), 0, -1);
    const Points images = mesh.chart().image(tensor_points(mesh.edges(row)));
    for (int d = 0; d < mesh.dimension(); ++d)
      std::copy_n(images.axis(d), images.size(), &geometry.curved_vertex[d][first]);
  });
}

/// The Jacobian of the multilinear map through a curved cell's vertices, at the given fractions of
/// its sides.
Matrix jacobian(const Geometry& geometry, const Index& cell, const Point& at) {
  const int dimension = geometry.dimension;
  Matrix matrix = identity_matrix;
  for (int b = 0; b < dimension; ++b) {
    matrix[b][b] = 0;
    for_each(Block::cube(dimension, 2).with(b, 0, 1), [&](const Index& corner) {
      double weight = 1;
      for (int d = 0; d < dimension; ++d) weight *= d == b ? 1 : corner[d] == 1 ? at[d] : 1 - at[d];
      for (int a = 0; a < dimension; ++a) {
        const CellArray& x = geometry.curved_vertex[a];
        matrix[a][b] += weight * (x[cell + corner + along(b)] - x[cell + corner]);
      }
    });
  }
  return matrix;
}

/// The determinant is quadratic along each direction, so two Gauss points integrate it exactly.
std::vector<double> row_of_volumes(const Geometry& geometry, const Block& row) {
  const Points rule = tensor_points(GridLines(geometry.dimension, gauss_legendre(2).nodes));
  std::vector<double> volumes(row.size());
  for (std::size_t q = 0; q < rule.size(); ++q) {
    for_each(row, [&, at = rule[q]](const Index& cell) {
      volumes[cell[0]] += determinant(jacobian(geometry, cell, at)) / rule.size();
    });
  }
  return volumes;
}

std::vector<double> row_of_areas(const Mesh& mesh, const Geometry& geometry, const Block& row,
                                 int order) {
  Points level;    // the midpoints of the sides below and above the cells
  Points upright;  // and of the sides between them
  if (order == 4) {
    const GridLines edges = mesh.edges(row);
    const GridLines centres = mesh.centres(row);
    level = mesh.chart().image(tensor_points({centres[0], edges[1]}));
    upright = mesh.chart().image(tensor_points({edges[0], centres[1]}));
  }
  std::vector<double> areas;
  for_each(row, [&](const Index& cell) {
    const auto corner = [&](const Index& step) {
      return Point{geometry.curved_vertex[0][cell + step], geometry.curved_vertex[1][cell + step]};
    };
    const Point a = corner({0, 0});
    const Point b = corner({1, 0});
    const Point c = corner({1, 1});
    const Point d = corner({0, 1});
    double& area = areas.emplace_back(triangle(a, b, c) + triangle(a, c, d));
    if (order != 4) return;
    // Archimedes: a parabolic segment has 4/3 of the area of its inscribed triangle.
    const int i = cell[0];
    area += 4.0 / 3 *
            (triangle(a, level[i], b) + triangle(b, upright[i + 1], c) +
             triangle(c, level[row.count[0] + i], d) + triangle(d, upright[i], a));
  });
  return areas;
}

void map_curved_cells(const Mesh& mesh, int order, Geometry& geometry) {
  for (int d = 0; d < mesh.dimension(); ++d) geometry.curved_vertex[d] = mesh.make_array();
  geometry.inverse_curved_volume = mesh.make_array();
  map_vertices(mesh, geometry);
  for_each_row(mesh.cells(), [&](const Index& first) {
    const Block row = mesh.cells().row(first);
    const std::vector<double> volumes = mesh.dimension() == 2
                                            ? row_of_areas(mesh, geometry, row, order)
                                            : row_of_volumes(geometry, row);
    for_each(row, [&](const Index& cell) {
      require_volume(volumes[cell[0]], mesh, cell);
      geometry.inverse_curved_volume[cell] = 1 / volumes[cell[0]];
    });
  });
}

}  // namespace

Geometry::Geometry(const Mesh& mesh, int order)
    : dimension(mesh.dimension()), device(mesh.device()), cells(mesh.block().count) {
  const Chart& chart = mesh.chart();
  if (!chart.rectangular_in_omega()) shape = Shape::curved_in_omega;
  if (!chart.rectangular_in_theta()) shape = Shape::curved_in_theta;
  bool even = chart.rectangular_in_omega();
  mesh.ranks().agree([&] {
    for (int d = 0; d < most_mesh_dimensions; ++d) {
      if (d < dimension) wall[d] = {mesh.at_wall(d, 0), mesh.at_wall(d, 1)};
      if (chart.rectangular_in_theta()) theta[d] = make_sides(mesh, d, &Chart::theta_along);
      if (chart.rectangular_in_omega()) omega[d] = make_sides(mesh, d, &Chart::omega_along);
      even = even && is_even(omega[d], cells[d]);
    }
    if (shape != Shape::rectangles) map_curved_cells(mesh, order, *this);
  });
  if (shape != Shape::rectangles) mesh.fill_ghosts(inverse_curved_volume);
  even_capacity = !mesh.ranks().any(!even);
}

CellArray Geometry::volumes() const {
  CellArray all(cells, device);
  for_each({{}, cells}, [&](const Index& cell) { all[cell] = volume(cell); });
  return all;
}

Matrix Geometry::inverse_hessian(const Index& cell) const {
  Matrix result = identity_matrix;
  if (shape == Shape::rectangles) {
    for (int d = 0; d < dimension; ++d)
      result[d][d] = theta[d].length[cell[d]] * omega[d].inverse[cell[d]];
    return result;
  }
  const Matrix sides = jacobian(*this, cell, Point::filled(dimension, 0.5));
  for (int a = 0; a < dimension; ++a) {
    for (int b = 0; b < dimension; ++b) {
      result[a][b] =
          shape == Shape::curved_in_theta
              ? sides[a][b] * omega[b].inverse[cell[b]]
              : theta[a].length[cell[a]] * inverse_curved_volume[cell] * cofactor(sides, b, a);
    }
  }
  return result;
}

}  // namespace mirrorflow
