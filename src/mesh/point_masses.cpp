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

/// Calls visit(cell, inward) for the cells along this rank's walls across direction d.
template <class Visit>
void for_each_wall_cell(const Mesh& mesh, int d, Visit visit) {
  for (int side = 0; side < 2; ++side) {
    if (!mesh.at_wall(d, side)) continue;
    for_each(mesh.cells().with(d, side * (mesh.block().count[d] - 1), 1),
             [&](const Index& cell) { visit(cell, along(d, 1 - 2 * side)); });
  }
}

/// The part of a wall's point mass that is the midpoint rule's end correction: minus a 24th of the
/// inward slope at the wall, by the parabola through three points.
double end_correction(const CellArray& masses, const Index& cell, const Index& inward) {
  const double own = masses[cell];
  const double bend = 2 * own - 3 * masses[cell + inward] + masses[cell + inward + inward];
  return std::max(-own / 8, std::min(bend / 26, own / 8));
}

/// m ← m + sign · δ²(m − third · δ²m) / 24 along each direction, as limited transfers across the
/// faces.
void add_curvature(const Mesh& mesh, double sign, double third, double most, CellArray& masses,
                   CellArray& transfers) {
  const auto limited = [=](double difference, double a, double b) {
    const double bound = std::isinf(most) ? most : most * std::max(std::min(a, b), 0.0);
    return std::max(-bound, std::min(sign / 24 * difference, bound));
  };
  for (int d = 0; d < mesh.dimension(); ++d) {
    mesh.fill_open_ghosts(masses);
    const std::ptrdiff_t step = masses.view().stride(d);
    const Block faces = mesh.cells().with(d, -1, mesh.block().count[d] + 1);
    for_each_row(faces, [&](const Index& row) {
      const double* __restrict m = &masses[row];
      double* __restrict out = &transfers[row];
      for (int i = 0, width = faces.count[0]; i < width; ++i) {
        const double first = m[i + step] - m[i];
        const double higher = third * (m[i + 2 * step] - m[i - step] - 3 * first);
        const double bound = std::abs(first) / 2;
        out[i] = limited(first - std::max(-bound, std::min(higher, bound)), m[i], m[i + step]);
      }
    });
    for_each_wall_cell(mesh, d, [&](const Index& cell, const Index& inward) {
      const auto face = [&](const Index& outer) -> double& {
        return transfers[inward[d] > 0 ? outer : outer + inward];
      };
      const Index next = cell + inward;
      const double own = masses[cell] - (sign > 0 ? end_correction(masses, cell, inward) : 0);
      const double third_mass = masses[next + inward];
      face(cell - inward) = 0;
      face(cell) = inward[d] * limited(masses[next] - own, masses[cell], masses[next]);
      face(next) = inward[d] * limited(third_mass - masses[next], masses[next], third_mass);
    });
    for_each_row(mesh.cells(), [&](const Index& row) {
      double* __restrict m = &masses[row];
      const double* __restrict in = &transfers[row];
      for (int i = 0, width = mesh.block().count[0]; i < width; ++i)
        m[i] = (m[i] + in[i]) - in[i - step];
    });
  }
}

/// The sum of the masses, and that of the negative ones without their sign.
std::array<double, 2> totals(const Mesh& mesh, const CellArray& masses) {
  std::array<double, 2> sums{};
  for_each(mesh.cells(), [&](const Index& cell) {
    sums[0] += masses[cell];
    sums[1] -= std::min(masses[cell], 0.0);
  });
  mesh.ranks().sum(sums);
  return sums;
}

/// Each negative mass takes the same share of all its positive neighbours.
void borrow_from_neighbours(const Mesh& mesh, CellArray& masses) {
  const int dimension = mesh.dimension();
  const auto around = [&](const CellArray& values, const Index& cell) {
    double sum = 0;
    for (int d = 0; d < dimension; ++d)
      sum += std::max(values[cell - along(d)], 0.0) + std::max(values[cell + along(d)], 0.0);
    return sum;
  };
  mesh.fill_ghosts(masses);
  CellArray shares = mesh.make_array();
  CellArray gains = mesh.make_array();
  for_each(mesh.cells(), [&](const Index& cell) {
    const double supply = masses[cell] < 0 ? around(masses, cell) : 0;
    if (supply == 0) return;
    shares[cell] = std::min(-masses[cell] / supply, 0.5 / dimension);
    gains[cell] = std::min(-masses[cell], 0.5 / dimension * supply);  // a full one leaves exactly 0
  });
  mesh.fill_ghosts(shares);
  for_each(mesh.cells(), [&](const Index& cell) {
    masses[cell] += masses[cell] > 0 ? -masses[cell] * around(shares, cell) : gains[cell];
  });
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
  add_curvature(mesh, -1, 27.0 / 240, most, masses, scratch);
  return masses;
}

void to_cell_masses(const Mesh& mesh, CellArray& masses, CellArray& scratch) {
  add_curvature(mesh, 1, 17.0 / 240, 0.5, masses, scratch);
}

/// By Euler and Maclaurin the rule lacks −(f g)′/24 at the wall. The end correction in the first
/// mass is the part −f′g/24, but it stands half a cell inside.
void correct_at_walls(const Mesh& mesh, CellArray& masses) {
  for (int d = 0; d < mesh.dimension(); ++d) {
    for_each_wall_cell(mesh, d, [&](const Index& cell, const Index& inward) {
      double& next = masses[cell + inward];
      if (!(masses[cell] > 0 && next > 0)) return;
      const double correction = end_correction(masses, cell, inward);
      const double at_wall = (3 * (masses[cell] - correction) - next) / 2;
      const double part = std::clamp(at_wall / 24, 0.0, next / 4);
      const double outward = std::min(correction / 2, next / 4);
      masses[cell] += 2 * part + outward;
      next -= 3 * part + outward;
      masses[cell + inward + inward] += part;
    });
  }
}

/// The same term stands on both sides, with g and g′ from the parabola through three points.
void correct_at_seams(const Mesh& mesh, CellArray& masses) {
  for (int d = 0; d < mesh.dimension(); ++d) {
    if (!mesh.chart().axis(d).periodic()) continue;
    mesh.fill_ghosts(masses);
    const std::array at_seam{mesh.block().first[d] == 0,
                             mesh.block().end(d) == mesh.partition().cells()[d]};
    for (int side = 0; side < 2; ++side) {
      const int inward = 1 - 2 * side;
      const Block cells = mesh.cells().with(d, side * (mesh.block().count[d] - 1), 1);
      for_each(at_seam[side] ? cells : Block{}, [&](const Index& cell) {
        const double near = masses[cell];
        const double far = masses[cell - along(d, inward)];
        // This fades out where the density is not resolved.
        const double value = near > 0 && far > 0 ? 2 * near * far / (near + far) : 0;
        const double slope = value > 0 ? 2 * value * (near - far) / (near + far) : 0;
        constexpr std::array to_value{15.0 / 8, -10.0 / 8, 3.0 / 8};
        constexpr std::array to_slope{-2.0, 3.0, -1.0};
        for (int k = 0; k < 3; ++k)
          masses[cell + along(d, k * inward)] -= (slope * to_value[k] + value * to_slope[k]) / 24;
      });
    }
  }
}

double fill_negative_masses(const Mesh& mesh, CellArray& masses, double negligible) {
  std::array<double, 2> sums = totals(mesh, masses);
  const double negative = sums[1];
  for (int pass = 0; pass < 4 && sums[1] > negligible; ++pass) {
    borrow_from_neighbours(mesh, masses);
    sums = totals(mesh, masses);
  }
  if (!(sums[1] > 0)) return negative;
  const double factor = sums[0] / (sums[0] + sums[1]);
  for_each(mesh.cells(),
           [&](const Index& cell) { masses[cell] = factor * std::max(masses[cell], 0.0); });
  return negative;
}

}  // namespace mirrorflow
