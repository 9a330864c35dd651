#include "mesh/axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.hpp"
#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// Symmetric in its ends, so that a box centred on zero has edges that mirror each other exactly.
double between(double lower, double upper, int k, int cells) {
  return (lower * (cells - k) + upper * k) / cells;
}

/// x = focus + a sinh(s) at even steps in s. Widths go as √(a² + (x − focus)²), which is smooth, so
/// the schemes keep their order.
std::vector<double> graded_edges(double lower, double upper, int cells, double grading,
                                 double focus) {
  focus = std::clamp(focus, lower, upper);
  const double a = std::max(upper - focus, focus - lower) / std::sqrt(grading * grading - 1);
  std::vector<double> edges(cells + 1);
  for (int k = 0; k <= cells; ++k) {
    edges[k] = grading > 1
                   ? focus + a * std::sinh(between(std::asinh((lower - focus) / a),
                                                   std::asinh((upper - focus) / a), k, cells))
                   : between(lower, upper, k, cells);
  }
  edges.front() = lower;
  edges.back() = upper;
  return edges;
}

/// Reads a list of edges as a function of its index, at another number of cells.
std::vector<double> resampled_edges(const std::vector<double>& listed, int cells) {
  std::vector<double> indices(listed.size());
  std::iota(indices.begin(), indices.end(), 0.0);
  const auto resample = [&](std::size_t width) {
    std::vector<double> edges;
    for (int k = 0; k <= cells; ++k) {
      const Stencil at = local_stencil(indices, between(0, indices.back(), k, cells), width);
      edges.push_back(
          std::inner_product(at.weights.begin(), at.weights.end(), listed.data() + at.first, 0.0));
    }
    return edges;
  };
  // A quintic keeps a smooth grading smooth. Where widths jump it may fold; a broken line cannot.
  std::vector<double> edges = resample(6);
  return std::is_sorted(edges.begin(), edges.end(), std::less_equal()) ? edges : resample(2);
}

}  // namespace

Axis::Axis(const MeshSettings& settings, int direction, bool periodic) : periodic_(periodic) {
  const int count = settings.cells[direction];
  const Region& box = settings.box.value();
  const double focus = settings.focus ? (*settings.focus)[direction] : 0;
  edges_ = settings.edges.empty() ? graded_edges(box.lower[direction], box.upper[direction], count,
                                                 settings.grading[direction], focus)
                                  : resampled_edges(settings.edges[direction], count);
  for (int k = 0; k < count; ++k) {
    if (!(edges_[k + 1] > edges_[k])) {
      throw Refusal(Code::bad_mesh,
                    "the mesh's edges along direction {} stop increasing near {}: the box is too "
                    "narrow or too wide for {} cells in double precision",
                    direction + 1, edges_[k], count);
    }
  }
}

double Axis::edge(int vertex) const {
  if (vertex >= 0 && vertex <= cells()) return edges_[vertex];
  const int home = home_vertex(vertex);
  const int periods = periodic_ ? (vertex - home) / cells() : 0;
  return edges_[home] + periods * (upper() - lower());
}

int Axis::home_cell(int cell) const {
  return periodic_ ? (cell % cells() + cells()) % cells() : std::clamp(cell, 0, cells() - 1);
}

int Axis::home_vertex(int vertex) const {
  return periodic_ ? home_cell(vertex) : std::clamp(vertex, 0, cells());
}

int Axis::nearest_vertex(double x) const {
  const auto above = std::lower_bound(edges_.begin() + 1, edges_.end() - 1, x);
  return static_cast<int>(above - edges_.begin()) - (x - *(above - 1) < *above - x ? 1 : 0);
}

}  // namespace mirrorflow
