// The loops behind point_masses.hpp. Included once for each target.
#include "mesh/lanes-inl.hpp"
#include "mesh/mesh.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// The part of a wall's point mass that is the midpoint rule's end correction: minus a 24th of the
/// inward slope at the wall, by the parabola through three points.
HWY_INLINE double end_correction(ConstView masses, const Index& cell, const Index& inward) {
  const double own = masses[cell];
  const double bend = 2 * own - 3 * masses[cell + inward] + masses[cell + inward + inward];
  return std::max(-own / 8, std::min(bend / 26, own / 8));
}

/// At most the share `most` of the smaller of two masses.
HWY_INLINE double limited(double transfer, double most, double a, double b) {
  const double bound = std::isinf(most) ? most : most * std::max(std::min(a, b), 0.0);
  return std::max(-bound, std::min(transfer, bound));
}

void add_curvature(const Mesh& mesh, double sign, double third, double most, CellArray& masses,
                   View<double> transfers) {
  const View<double> m = masses;
  const double factor = sign / 24;
  for (int d = 0; d < mesh.dimension(); ++d) {
    mesh.fill_open_ghosts(masses);
    const std::ptrdiff_t step = m.stride(d);
    const Block faces = mesh.cells().with(d, -1, mesh.block().count[d] + 1);
    for_each_cell(faces, [=] MIRRORFLOW_BODY(const Index& cell) {
      const double* at = m.at(cell);
      const double first = at[step] - at[0];
      const double higher = third * (at[2 * step] - at[-step] - 3 * first);
      const double bound = std::abs(first) / 2;
      transfers[cell] = limited(factor * (first - std::max(-bound, std::min(higher, bound))), most,
                                at[0], at[step]);
    });
    for (int side = 0; side < 2; ++side) {
      const int sense = 1 - 2 * side;
      const Index inward = along(d, sense);
      const View<double> inner_face = transfers.from(side == 0 ? Index{} : inward);
      for_each_cell(mesh.along_wall(d, side), [=] MIRRORFLOW_BODY(const Index& cell) {
        const Index next = cell + inward;
        const double own = m[cell] - (sign > 0 ? end_correction(m, cell, inward) : 0);
        const double beyond = m[next + inward];
        inner_face[cell - inward] = 0;
        inner_face[cell] = sense * limited(factor * (m[next] - own), most, m[cell], m[next]);
        inner_face[next] = sense * limited(factor * (beyond - m[next]), most, m[next], beyond);
      });
    }
    mesh.combine(m, {{1, m}, {1, transfers}, {-1, transfers.from(along(d, -1))}});
  }
}

/// By Euler and Maclaurin the rule lacks −(f g)′/24 at the wall. The end correction in the first
/// mass is the part −f′g/24, but it stands half a cell inside.
void correct_at_walls(const Mesh& mesh, View<double> masses) {
  for (int k = 0; k < 2 * mesh.dimension(); ++k) {
    const Index inward = along(k / 2, 1 - 2 * (k % 2));
    for_each_cell(mesh.along_wall(k / 2, k % 2), [=] MIRRORFLOW_BODY(const Index& cell) {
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
void correct_at_seams(const Mesh& mesh, CellArray& array) {
  const View<double> masses = array;
  for (int d = 0; d < mesh.dimension(); ++d) {
    if (!mesh.chart().axis(d).periodic()) continue;
    mesh.fill_ghosts(array);
    for (int side = 0; side < 2; ++side) {
      const int inward = 1 - 2 * side;
      for_each_cell(mesh.along_seam(d, side), [=] MIRRORFLOW_BODY(const Index& cell) {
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

HWY_INLINE double positive_around(ConstView values, const Index& cell, int dimension) {
  double sum = 0;
  for (int d = 0; d < dimension; ++d)
    sum += std::max(values[cell - along(d)], 0.0) + std::max(values[cell + along(d)], 0.0);
  return sum;
}

void borrow_from_neighbours(const Mesh& mesh, CellArray& array, std::array<CellArray, 2>& scratch) {
  const int dimension = mesh.dimension();
  const View<double> masses = array;
  const View<double> shares = scratch[0];
  const View<double> gains = scratch[1];
  mesh.fill_ghosts(array);
  for_each_cell(mesh.cells(), [=] MIRRORFLOW_BODY(const Index& cell) {
    const double supply = masses[cell] < 0 ? positive_around(masses, cell, dimension) : 0;
    shares[cell] = gains[cell] = 0;
    if (supply == 0) return;
    shares[cell] = std::min(-masses[cell] / supply, 0.5 / dimension);
    gains[cell] = std::min(-masses[cell], 0.5 / dimension * supply);  // a full one leaves exactly 0
  });
  mesh.fill_ghosts(scratch[0]);
  for_each_cell(mesh.cells(), [=] MIRRORFLOW_BODY(const Index& cell) {
    double& mass = masses[cell];
    mass += mass > 0 ? -mass * positive_around(shares, cell, dimension) : gains[cell];
  });
}

void cut_off(const Block& cells, double factor, View<double> masses) {
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    store(masses, cell, left, all(factor) * positive_part(load(masses, cell)));
  });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
