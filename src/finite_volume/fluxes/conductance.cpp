#include "finite_volume/fluxes/conductance.hpp"

#include <algorithm>
#include <cmath>

#include "core/small_matrix.hpp"
#include "finite_volume/fluxes/selling.hpp"

namespace mirrorflow {
namespace {

/// The images of a tensor grid of points, whose first has the given index.
class Images {
 public:
  Images(const Chart& chart, GridLines lines, const Index& first)
      : lines_(std::move(lines)),
        indices_{first, Block::of(lines_).count},
        images_(chart.continued_image(lines_)) {}

  /// The distance from a point to the next along direction d.
  double gap(int d, const Index& at) const {
    const int k = at[d] - indices_.first[d];
    return lines_[d][k + 1] - lines_[d][k];
  }
  /// Sets column d of a Jacobian to the mean derivative of the image over the gaps of some points.
  void take_slopes(int d, const Block& points, Matrix& jacobian) const {
    jacobian[d][d] = 0;
    for_each(points, [&](const Index& at) {
      const double* from = &images_.coordinates[indices_.place(at)];
      const double* to = &images_.coordinates[indices_.place(at + along(d))];
      for (std::size_t a = 0; a < lines_.size(); ++a) {
        const std::size_t k = a * indices_.size();
        jacobian[a][d] += (to[k] - from[k]) / gap(d, at) / static_cast<double>(points.size());
      }
    });
  }

 private:
  GridLines lines_;
  Block indices_;
  Points images_;
};

/// An entry of the diffusion tensor in the mesh's coordinates, from the Jacobian J of the image. On
/// a primal mesh the tensor is H⁻¹ = J⁻¹, and on a mirror mesh H / det H = adj J.
double diffusivity(Matrix jacobian, int a, int b, bool mirror) {
  for (const auto& [row, column] : {std::pair{0, 1}, {0, 2}, {1, 2}})
    jacobian[row][column] = jacobian[column][row] =
        (jacobian[row][column] + jacobian[column][row]) / 2;
  // Differences taken across a kink need not give a positive determinant.
  const double least = 1e-9 * jacobian[0][0] * jacobian[1][1] * jacobian[2][2];
  return cofactor(jacobian, a, b) / (mirror ? 1 : std::max(determinant(jacobian), least));
}

/// The tensor times a volume over two gaps, at the cells' faces and at the edges between those.
class Stiffness {
 public:
  explicit Stiffness(const Mesh& mesh)
      : dimension_(mesh.dimension()),
        mirror_(mesh.chart().mirror()),
        centres_(mesh.chart(), mesh.centres(mesh.cells().grown(dimension_, 1, 1)),
                 mesh.cells().grown(dimension_, 1, 1).first),
        vertices_(mesh.chart(), mesh.edges(mesh.cells()), {}) {}

  /// At the cell's upper face along d.
  double at_face(int d, const Index& cell) const {
    Matrix jacobian = identity_matrix;
    centres_.take_slopes(d, {cell, {1, 1, 1}}, jacobian);
    const Block corners{cell + along(d), Block::cube(dimension_, 2).with(d, 0, 1).count};
    double area = 1;
    for (int a = 0; a < dimension_; ++a) {
      if (a == d) continue;
      vertices_.take_slopes(a, corners.with(a, cell[a], 1), jacobian);
      area *= vertices_.gap(a, cell);
    }
    return diffusivity(jacobian, d, d, mirror_) * area / centres_.gap(d, cell);
  }

  /// Where the cell's lower faces along a and b meet.
  double at_edge(int a, int b, const Index& cell) const {
    Matrix jacobian = identity_matrix;
    const Index lowest = cell - along(a) - along(b);
    centres_.take_slopes(a, {lowest, Index{1, 1, 1} + along(b)}, jacobian);
    centres_.take_slopes(b, {lowest, Index{1, 1, 1} + along(a)}, jacobian);
    if (dimension_ == 2) return diffusivity(jacobian, a, b, mirror_);
    const int c = 3 - a - b;
    vertices_.take_slopes(c, {cell, {1, 1, 1}}, jacobian);
    return diffusivity(jacobian, a, b, mirror_) * vertices_.gap(c, cell);
  }

 private:
  int dimension_;
  bool mirror_;
  Images centres_;
  Images vertices_;
};

}  // namespace

Conductances::Conductances(const Mesh& mesh, Unlinked /*none*/) : mesh_(mesh), open_(mesh.cells()) {
  for (int d = 0; d < mesh.dimension(); ++d) {
    const int beyond = mesh.chart().axis(d).periodic() ? 2 * ArrayLayout::ghosts : 0;
    open_.first[d] = -mesh.block().first[d] - beyond;
    open_.count[d] = mesh.partition().cells()[d] + 2 * beyond;
  }
}

Conductances::Conductances(const Mesh& mesh) : Conductances(mesh, Unlinked{}) {
  link_neighbours();
  if (mesh.chart().separable()) return;
  lengthen_links();
  drop_negative_links();
}

void Conductances::fill_ghosts(const Index& step, CellArray& values, int width) const {
  mesh_.fill_ghosts(values);
  for (const Block& side : mesh_.ghosts(std::max(length_of(step), width)))
    mesh_.kernels().clear_outside(side, open_, step, values);
  wait_for(mesh_.device());
}

CellArray& Conductances::conductances_along(const Index& step) {
  if (std::ranges::count(links_, step, &Links::step) == 0)
    links_.push_back({step, mesh_.make_array()});
  return std::ranges::find(links_, step, &Links::step)->conductance;
}

void Conductances::link_neighbours() {
  const Stiffness stiffness(mesh_);
  for (int d = 0; d < mesh_.dimension(); ++d) {
    CellArray& conductance = conductances_along(along(d));
    for_each(mesh_.cells(), [&](const Index& cell) {
      if (inside(cell + along(d))) conductance[cell] = stiffness.at_face(d, cell);
    });
  }
  // At an edge, 2c δ₁ρ δ₂ρ = |c| ((δ₁ρ ± δ₂ρ)² − δ₁ρ² − δ₂ρ²): a link along one diagonal, and
  // as much taken from the four links around it.
  for (int b = 1; b < mesh_.dimension() && !mesh_.chart().separable(); ++b) {
    for (int a = 0; a < b; ++a) {
      const auto cross = [&](const Index& cell) {
        return inside(cell - along(a) - along(b)) && inside(cell) ? stiffness.at_edge(a, b, cell)
                                                                  : 0;
      };
      const View<double> rising = conductances_along(along(b) + along(a)).view();
      const View<double> falling = conductances_along(along(b) - along(a)).view();
      for_each(mesh_.cells(), [&](const Index& cell) {
        const double corner = cross(cell + along(a) + along(b));
        const double before = cross(cell + along(b));
        links_[a].conductance[cell] -= (std::abs(corner) + std::abs(cross(cell + along(a)))) / 2;
        links_[b].conductance[cell] -= (std::abs(corner) + std::abs(before)) / 2;
        rising[cell] = std::max(corner, 0.0);
        falling[cell] = std::max(-before, 0.0);
      });
    }
  }
  for (auto& [step, conductance] : links_) fill_ghosts(step, conductance);
}

/// Where a cell's links are negative, the tensor that they add up to is shared out anew. A link
/// takes half of the change at each of its ends, which keeps the order at 2.
void Conductances::lengthen_links() {
  const int dimension = mesh_.dimension();
  const int reach = longest_link(dimension);
  std::vector<WeightedStep> own;
  for_each(mesh_.cells(), [&](const Index& cell) {
    if (!spans(Block::cube(dimension, 2).count - Index{1, 1, 1}, cell)) return;
    own.clear();
    Matrix tensor{};
    for (const auto& [step, conductance] : links_) {
      own.push_back({step, (conductance[cell] + conductance[cell - step]) / 2});
      for (int k = 0; k < 9; ++k)
        tensor[k / 3][k % 3] += own.back().weight * step[k / 3] * step[k % 3];
    }
    if (std::ranges::all_of(own, [](const auto& part) { return part.weight >= 0; })) return;
    const std::vector<WeightedStep> parts = selling_decomposition(tensor, dimension, reach);
    if (!std::ranges::all_of(parts, [&](const auto& part) { return spans(part.step, cell); }))
      return;
    for (const auto& [step, weight] : own) add_share(step, cell, -weight);
    for (const auto& [step, weight] : parts) add_share(step, cell, weight);
  });
  link_shares([](const CellArray& changes, const Index& step, const Index& cell) {
    return (changes[cell] + changes[cell + step]) / 2;
  });
}

void Conductances::add_share(const Index& step, const Index& cell, double share) {
  shares_.try_emplace(step, mesh_.block().count, mesh_.device()).first->second[cell] += share;
}

void Conductances::link_shares(
    const std::function<double(const CellArray&, const Index&, const Index&)>& mean) {
  const int dimension = mesh_.dimension();
  const int reach = longest_link(dimension);
  const Block steps = Block::cube(dimension, 1).grown(dimension, reach, reach);
  for_each(steps.with(dimension - 1, 0, reach + 1), [&](const Index& step) {
    if (!mesh_.ranks().any(shares_.contains(step))) return;
    add_share(step, {}, 0);  // a rank that has none still takes part
    CellArray& shares = shares_.at(step);
    mesh_.fill_ghosts(shares);
    CellArray& conductance = conductances_along(step);
    for_each(mesh_.cells(), [&](const Index& cell) {
      if (inside(cell + step)) conductance[cell] += mean(shares, step, cell);
    });
    fill_ghosts(step, conductance, ArrayLayout::ghosts);
  });
  shares_.clear();
}

void Conductances::drop_negative_links() {
  CellArray shares = mesh_.make_array();
  for_each(mesh_.cells(), [&](const Index& cell) {
    double dropped = 0;
    double all = 0;
    for (auto& [step, conductance] : links_) {
      const double size = squared_length(step) * std::abs(conductance[cell]);
      all += size;
      if (conductance[cell] >= 0) continue;
      dropped += size;
      conductance[cell] = 0;
    }
    if (dropped > 1e-12 * all) shares[cell] = dropped / all;
  });
  set_distortion(std::move(shares));
  for (auto& [step, conductance] : links_) fill_ghosts(step, conductance);
}

void Conductances::set_distortion(CellArray shares) {
  distortion_ = std::move(shares);
  distorted_ = mesh_.total(distortion_) > 0;
}

double Conductances::distortion(const CellArray& masses) const {
  return distorted_ ? mesh_.dot(masses, distortion_) : 0;
}

}  // namespace mirrorflow
