#include "transport/conductance.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "transport/selling.hpp"

namespace mirrorflow {
namespace {

/// Beyond a seam, the images of a separable potential go on as they do in the box.
Points images_of(const Chart& chart,
                 const std::array<std::vector<double>, mesh_dimensions>& lines) {
  if (!chart.periodic() || !chart.potential().separable())
    return chart.image(tensor_points(lines[0], lines[1]));
  std::array<std::vector<double>, mesh_dimensions> images;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    const auto image = [&](double x) {
      return chart.mirror() ? chart.theta_along(d, x) : chart.omega_along(d, x);
    };
    for (const double x : lines[d]) {
      const int periods = x < axis.lower() ? -1 : x > axis.upper() ? 1 : 0;
      images[d].push_back(image(x - periods * (axis.upper() - axis.lower())) +
                          periods * (image(axis.upper()) - image(axis.lower())));
    }
  }
  return tensor_points(images[0], images[1]);
}

/// The images of a tensor grid of points whose first has the indices (first, first).
class Images {
 public:
  Images(const Chart& chart, std::vector<double> columns, std::vector<double> rows, int first)
      : coordinates_{std::move(columns), std::move(rows)},
        first_(first),
        images_(images_of(chart, coordinates_)) {}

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

Conductances::Conductances(const Mesh& mesh) : mesh_(mesh) {
  for (int d = 0; d < mesh_dimensions; ++d) {
    const int beyond = mesh.chart().axis(d).periodic() ? 2 * ArrayLayout::ghosts : 0;
    open_.first[d] = -mesh.block().first[d] - beyond;
    open_.count[d] = mesh.partition().cells()[d] + 2 * beyond;
  }
  link_neighbours();
  if (mesh.chart().potential().separable()) return;
  lengthen_links();
  drop_negative_links();
}

void Conductances::fill_ghosts(const Index& step, CellArray& values) const {
  mesh_.fill_ghosts(values);
  constexpr int ghosts = ArrayLayout::ghosts;
  const auto [across, up] = mesh_.block().count;
  for (const Block& side : {Block{{-ghosts, -ghosts}, {across + 2 * ghosts, ghosts}},
                            Block{{-ghosts, 0}, {ghosts, up}}, Block{{across, 0}, {ghosts, up}}}) {
    for_each(side, [&](int i, int j) {
      if (!inside(i, j) || !inside(i + step[0], j + step[1])) values(i, j) = 0;
    });
  }
}

void Conductances::link_neighbours() {
  const Mesh& mesh = mesh_;
  const Chart& chart = mesh.chart();
  const Index count = mesh.block().count;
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
  for (const Index& step : {Index{1, 0}, Index{0, 1}, Index{1, 1}, Index{-1, 1}}) {
    if (links_.size() < 2 || !chart.potential().separable())
      links_.push_back({step, mesh.make_array()});
  }
  for_each(mesh.cells(), [&](int i, int j) {
    const double corner = cross(i + 1, j + 1);
    const double upper_left = cross(i, j + 1);
    if (inside(i + 1, j)) {
      const Tensor tensor =
          diffusivity(centres.slope(0, i, j), vertices.slope(1, i + 1, j), chart.mirror());
      links_[0].conductance(i, j) =
          tensor.diagonal[0] * vertices.gap(1, i + 1, j) / centres.gap(0, i, j) -
          (std::abs(corner) + std::abs(cross(i + 1, j))) / 2;
    }
    if (inside(i, j + 1)) {
      const Tensor tensor =
          diffusivity(vertices.slope(0, i, j + 1), centres.slope(1, i, j), chart.mirror());
      links_[1].conductance(i, j) =
          tensor.diagonal[1] * vertices.gap(0, i, j + 1) / centres.gap(1, i, j) -
          (std::abs(corner) + std::abs(upper_left)) / 2;
    }
    if (links_.size() == 2) return;
    links_[2].conductance(i, j) = std::max(corner, 0.0);
    links_[3].conductance(i, j) = std::max(-upper_left, 0.0);
  });
  for (auto& [step, conductance] : links_) fill_ghosts(step, conductance);
}

/// Where a cell's links are negative, the tensor that they add up to is shared out anew. A link
/// takes half of the change at each of its ends, which keeps the order at 2.
void Conductances::lengthen_links() {
  constexpr int reach = ArrayLayout::ghosts;
  std::map<Index, CellArray> changes;
  const auto change = [&](const Index& step) -> CellArray& {
    return changes.try_emplace(step, mesh_.block().count).first->second;
  };
  for_each(mesh_.cells(), [&](int i, int j) {
    if (!spans({1, 1}, i, j)) return;
    std::array<WeightedStep, 4> own{};
    std::array<double, 3> tensor{};
    for (std::size_t k = 0; k < own.size(); ++k) {
      const auto& [step, conductance] = links_[k];
      own[k] = {step, (conductance(i, j) + conductance(i - step[0], j - step[1])) / 2};
      tensor[0] += own[k].weight * step[0] * step[0];
      tensor[1] += own[k].weight * step[0] * step[1];
      tensor[2] += own[k].weight * step[1] * step[1];
    }
    if (own[0].weight >= 0 && own[1].weight >= 0) return;
    const std::array<WeightedStep, 3> parts = selling_decomposition(tensor, reach);
    if (!std::ranges::all_of(parts, [&](const auto& part) { return spans(part.step, i, j); }))
      return;
    for (const auto& [step, weight] : own) change(step)(i, j) -= weight;
    for (const auto& [step, weight] : parts) change(step)(i, j) += weight;
  });
  for_each({{-reach, 0}, {2 * reach + 1, reach + 1}}, [&](int across, int up) {
    const Index step{across, up};
    if (!mesh_.ranks().any(changes.contains(step))) return;
    if (std::ranges::count(links_, step, &Links::step) == 0)
      links_.push_back({step, mesh_.make_array()});
    CellArray& conductance = std::ranges::find(links_, step, &Links::step)->conductance;
    CellArray& at_cells = change(step);
    mesh_.fill_ghosts(at_cells);
    for_each(mesh_.cells(), [&](int i, int j) {
      if (inside(i + across, j + up))
        conductance(i, j) += (at_cells(i, j) + at_cells(i + across, j + up)) / 2;
    });
  });
}

void Conductances::drop_negative_links() {
  distortion_ = mesh_.make_array();
  for_each(mesh_.cells(), [&](int i, int j) {
    double dropped = 0;
    double all = 0;
    for (auto& [step, conductance] : links_) {
      const double size = (step[0] * step[0] + step[1] * step[1]) * std::abs(conductance(i, j));
      all += size;
      if (conductance(i, j) >= 0) continue;
      dropped += size;
      conductance(i, j) = 0;
    }
    if (dropped > 1e-12 * all) distortion_(i, j) = dropped / all;
    distorted_ = distorted_ || distortion_(i, j) > 0;
  });
  distorted_ = mesh_.ranks().any(distorted_);
  for (auto& [step, conductance] : links_) fill_ghosts(step, conductance);
}

double Conductances::distortion(const CellArray& masses) const {
  if (!distorted_) return 0;
  double sum = 0;
  for_each(mesh_.cells(), [&](int i, int j) { sum += masses(i, j) * distortion_(i, j); });
  return mesh_.ranks().sum(sum);
}

}  // namespace mirrorflow
