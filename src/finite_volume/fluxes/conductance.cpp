#include "finite_volume/fluxes/conductance.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "finite_volume/fluxes/selling.hpp"
#include "mesh/integrate.hpp"
#include "mesh/point_masses.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

/// Leaves every weight at least half of its cell's size along each direction.
constexpr double most_transfer = 0.25;

/// The harmonic mean over a link, from values at its ends and at the points before and after.
double link_mean(double before, double from, double to, double after) {
  const double mean = (from + to) / 2;
  if (!(mean > 0)) return 0;
  const double bend = std::clamp((before - from - to + after) / 24, -mean / 4, mean / 4);
  return mean - bend - (to - from) * (to - from) / (12 * mean);
}

/// No link that leans toward a wall across direction `normal` reaches the half cell beside it. No
/// flux crosses that strip, so along the wall those links conduct by their Schur complement.
/// The flux of order 4 takes each kind's flux to vanish at the wall, and so has added a twelfth.
void add_strip_along_wall(int normal, int dimension, int order, std::vector<WeightedStep>& shares) {
  const auto entry = [&](int a, int b) {
    double sum = 0;
    for (const auto& [step, weight] : shares)
      sum += step[normal] != 0 ? std::max(weight, 0.0) * step[a] * step[b] : 0;
    return sum;
  };
  const double across = entry(normal, normal);
  for (int d = 0; d < dimension && across > 0; ++d) {
    const double complement = entry(d, d) - std::pow(entry(d, normal), 2) / across;
    const double width = order == 4 ? 0.5 - 1.0 / 12 : 0.5;
    if (d != normal) shares.push_back({along(d), width * std::max(complement, 0.0)});
  }
}

}  // namespace

class Conductances::Builder {
 public:
  Builder(Conductances& result, const Mesh& mesh, const Geometry& geometry)
      : result_(result),
        mesh_(mesh),
        geometry_(geometry),
        chart_(mesh.chart()),
        dimension_(mesh.dimension()),
        around_(mesh.cells().grown(dimension_, 0, 1)),
        lines_(result.order_ == 4 ? grid_points(mesh, around_) : mesh.centres(around_)),
        images_(chart_.continued_image(lines_)) {
    const AllSides& sides = chart_.rectangular_in_theta() ? geometry.theta : geometry.omega;
    for (int d = 0; d < dimension_; ++d) {
      CellArray lengths =
          mesh.tabulate([&](const Index& cell) { return sides[d].length[cell[d]]; });
      spacings_.push_back(result.order_ == 4 ? to_point_masses(mesh, lengths, most_transfer)
                                             : std::move(lengths));
      conductances_along(along(d));
    }
  }

  void link() { chart_.separable() ? link_separable() : link_by_tensor(); }

 private:
  CellArray& conductances_along(const Index& step) {
    std::vector<Links>& links = result_.links_;
    if (std::ranges::count(links, step, &Links::step) == 0)
      links.push_back({step, mesh_.make_array()});
    return std::ranges::find(links, step, &Links::step)->conductance;
  }

  bool spans(const Index& step, const Index& cell) const {
    return result_.inside(cell + step) && result_.inside(cell - step);
  }

  /// Each kind of link costs several arrays, and in three dimensions the long ones are many.
  int longest_link() const { return dimension_ == 2 ? ArrayLayout::ghosts : 2; }

  /// The rise of ω along a link is the integral of H, however singular that is.
  double omega_gap(int d, const Index& cell) const {
    if (chart_.mirror()) return lines_[d][cell[d] + 1] - lines_[d][cell[d]];
    return images_.axis(d)[around_.place(cell + along(d))] - images_.axis(d)[around_.place(cell)];
  }

  void link_separable() {
    for (int d = 0; d < dimension_; ++d) {
      CellArray& conductance = conductances_along(along(d));
      for_each(mesh_.cells(), [&](const Index& cell) {
        if (!result_.inside(cell + along(d))) return;
        double area = 1;
        for (int a = 0; a < dimension_; ++a) area *= a == d ? 1 : spacings_[a][cell];
        conductance[cell] = area / omega_gap(d, cell);
      });
    }
  }

  /// H⁻¹ at a grid point. Beside a cusp of the mirror map, differences across the cell serve.
  Matrix mobility(const Index& cell, bool cusped) const {
    Point theta = Point::filled(dimension_);
    bool at_cusp = false;
    for (int d = 0; d < dimension_; ++d) {
      theta[d] = chart_.mirror() ? images_.axis(d)[around_.place(cell)] : lines_[d][cell[d]];
      const double width = mesh_.edge(d, cell[d] + 1) - mesh_.edge(d, cell[d]);
      at_cusp =
          at_cusp || std::abs(mesh_.centre(d, cell[d])) < (chart_.mirror() ? 1 : 0.25) * width;
    }
    std::array<double, 9> entries{};
    chart_.potential().hessian(theta, std::span(entries).first(dimension_ * dimension_));
    const Matrix hessian = matrix_of(entries.data(), dimension_);
    const double size = determinant(hessian);
    const bool exact = !(cusped && at_cusp) && size > 0 && std::isfinite(size);
    const Matrix differences = exact ? Matrix{} : geometry_.inverse_hessian(cell);
    Matrix result{};
    for (int k = 0; k < 9; ++k) {
      const auto [a, b] = std::div(k, 3);
      result[a][b] = exact ? cofactor(hessian, a, b) / size : differences[a][b];
    }
    for (const auto& [a, b] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
      // Differences taken across a cusp need not be symmetric, nor definite.
      const double most = std::sqrt(result[a][a] * result[b][b]);
      result[a][b] = result[b][a] = std::clamp((result[a][b] + result[b][a]) / 2, -most, most);
    }
    return result;
  }

  /// In the mesh's coordinates the tensor is H⁻¹ on a primal mesh, and H / det H on a mirror mesh.
  Matrix tensor_in_index(const Matrix& mobility, const Index& cell) const {
    double volume = 1;
    for (const CellArray& spacing : spacings_) volume *= spacing[cell];
    Matrix tensor{};
    for (int a = 0; a < dimension_; ++a) {
      for (int b = 0; b < dimension_; ++b) {
        tensor[a][b] = (chart_.mirror() ? cofactor(mobility, a, b) : mobility[a][b]) * volume /
                       (spacings_[a][cell] * spacings_[b][cell]);
      }
    }
    return tensor;
  }

  /// No link but the shortest may cross a wall.
  int reach_at(const Index& cell) const {
    int reach = longest_link();
    for (int d = 0; d < dimension_; ++d) {
      while (reach > 1 && !spans(along(d, reach), cell)) --reach;
    }
    return reach;
  }

  /// Values beyond a wall are extrapolated, and at order 2 all beyond the link.
  double mean_along(const CellArray& values, const Index& step, const Index& cell) const {
    const double from = values[cell];
    const double to = values[cell + step];
    const bool wide =
        result_.order_ == 4 && std::ranges::all_of(step, [](int k) { return std::abs(k) <= 2; });
    const auto beyond = [&](const Index& at, double near, double far) {
      return wide && result_.inside(at) ? values[at] : 2 * near - far;
    };
    return link_mean(beyond(cell - step, from, to), from, to, beyond(cell + step + step, to, from));
  }

  void link_by_tensor() {
    const bool cusped = exponent_at_zero(chart_.potential()) != 1;
    std::map<Index, CellArray> parts;
    const auto part = [&](const Index& step) -> CellArray& {
      return parts.try_emplace(step, mesh_.block().count, mesh_.device()).first->second;
    };
    std::vector<CellArray> diagonal;  // of the tensor
    std::vector<CellArray> slowness;  // the index over ω, along each direction
    for (int d = 0; d < dimension_; ++d) {
      diagonal.push_back(mesh_.make_array());
      slowness.push_back(mesh_.make_array());
    }
    CellArray distortion = mesh_.make_array();
    for_each(mesh_.cells(), [&](const Index& cell) {
      const Matrix inverse = mobility(cell, cusped);
      const Matrix tensor = tensor_in_index(inverse, cell);
      double trace = 0;
      for (int d = 0; d < dimension_; ++d) {
        trace += diagonal[d][cell] = tensor[d][d];
        slowness[d][cell] = determinant(inverse) / cofactor(inverse, d, d) / spacings_[d][cell];
      }
      std::vector<WeightedStep> shares = selling_decomposition(tensor, dimension_, reach_at(cell));
      for (int d = 0; d < dimension_; ++d) {
        if (!spans(along(d), cell)) add_strip_along_wall(d, dimension_, result_.order_, shares);
      }
      for (const auto& [step, weight] : shares) {
        if (weight > 1e-14 * trace) part(step)[cell] += weight;
        const int length = step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
        if (weight < -1e-12 * trace) distortion[cell] -= length * weight / trace;
      }
    });
    const int reach = longest_link();
    const Block steps = Block::cube(dimension_, 1).grown(dimension_, reach, reach);
    for_each(steps.with(dimension_ - 1, 0, reach + 1), [&](const Index& step) {
      if (!mesh_.ranks().any(parts.contains(step))) return;
      CellArray& at_points = part(step);
      mesh_.fill_ghosts(at_points);
      CellArray& conductance = conductances_along(step);
      for_each(mesh_.cells(), [&](const Index& cell) {
        if (result_.inside(cell + step)) conductance[cell] = mean_along(at_points, step, cell);
      });
    });
    for (int d = 0; d < dimension_ && cusped && !chart_.mirror(); ++d)
      correct_across_cusp(d, diagonal[d], slowness[d]);
    if (mesh_.total(distortion) > 0) result_.distortion_ = std::move(distortion);
  }

  /// Point values miss the resistance of a cusp, which the rise of ω measures. Elsewhere this
  /// changes a link only at fourth order.
  void correct_across_cusp(int d, CellArray& diagonal, CellArray& slowness) {
    mesh_.fill_ghosts(diagonal);
    mesh_.fill_ghosts(slowness);
    CellArray& conductance = conductances_along(along(d));
    for_each(mesh_.cells(), [&](const Index& cell) {
      if (!result_.inside(cell + along(d))) return;
      const double factor = 1 / (mean_along(slowness, along(d), cell) * omega_gap(d, cell));
      if (!std::isfinite(factor)) return;
      conductance[cell] =
          std::max(conductance[cell] + (factor - 1) * mean_along(diagonal, along(d), cell),
                   std::min(factor, 1.0) * conductance[cell] / 2);
    });
  }

  Conductances& result_;
  const Mesh& mesh_;
  const Geometry& geometry_;
  const Chart& chart_;
  int dimension_;
  Block around_;  // the cells, and the next ones along each direction
  GridLines lines_;
  Points images_;
  std::vector<CellArray> spacings_;  // the map's derivatives: of θ, if the cells are boxes in θ
};

Conductances::Conductances(const Mesh& mesh, const Geometry& geometry, int order)
    : mesh_(mesh), order_(order), open_(mesh.cells()) {
  for (int d = 0; d < mesh.dimension(); ++d) {
    const int beyond = mesh.chart().axis(d).periodic() ? 2 * ArrayLayout::ghosts : 0;
    open_.first[d] = -mesh.block().first[d] - beyond;
    open_.count[d] = mesh.partition().cells()[d] + 2 * beyond;
  }
  Builder(*this, mesh, geometry).link();
  for (auto& [step, conductance] : links_) fill_ghosts(step, conductance);
}

void Conductances::fill_ghosts(const Index& step, CellArray& values) const {
  mesh_.fill_ghosts(values);
  for (const Block& side : mesh_.ghosts(ArrayLayout::ghosts))
    mesh_.kernels().clear_outside(side, open_, step, values);
  wait_for(mesh_.device());
}

double Conductances::distortion(const CellArray& masses) const {
  return distortion_.empty() ? 0 : mesh_.dot(masses, distortion_);
}

CellArray point_weights(const Mesh& mesh, const Geometry& geometry) {
  const Chart& chart = mesh.chart();
  CellArray volumes = geometry.volumes();
  // The geometry's curved cells have straight edges in three dimensions.
  if (mesh.dimension() == 3 && !chart.rectangular_in_theta() && !chart.potential().quadratic() &&
      exponent_at_zero(chart.potential()) == 1) {
    volumes = cell_masses(
        mesh, [](const Points&, std::span<double> ones) { std::ranges::fill(ones, 1.0); }, 2);
  }
  CellArray weights = to_point_masses(mesh, volumes, most_transfer);
  mesh.fill_ghosts(weights);
  return weights;
}

}  // namespace mirrorflow
