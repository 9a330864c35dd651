#include "finite_volume/narrow_peaks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "finite_volume/narrow_start.hpp"
#include "formula/peaks.hpp"

namespace mirrorflow {
namespace {

/// The boxes in which a formula is above `threshold` times its largest value, on a grid of the box:
/// the products of the stretches along each direction in which it is.
std::vector<Region> patches(const InitialDensity& initial, const Region& box, int count,
                            double threshold) {
  const int dimension = static_cast<int>(box.lower.size());
  GridLines lines(dimension);
  for (int d = 0; d < dimension; ++d) lines[d] = midpoints(box.lower[d], box.upper[d], count);
  std::vector largest(dimension, std::vector<double>(count));
  std::vector<double> values(count);
  GridLines row_lines = lines;
  for_each_row(Block::of(lines), [&](const Index& row) {
    for (int d = 1; d < dimension; ++d) row_lines[d] = {lines[d][row[d]]};
    initial.evaluate(tensor_points(row_lines), values);
    for (int i = 0; i < count; ++i) largest[0][i] = std::max(largest[0][i], values[i]);
    for (int d = 1; d < dimension; ++d)
      largest[d][row[d]] = std::max(largest[d][row[d]], std::ranges::max(values));
  });
  std::vector<std::vector<std::array<double, 2>>> stretches(dimension);
  Block choices = Block::cube(dimension, 1);
  const double least = threshold * std::ranges::max(largest[0]);
  for (int d = 0; d < dimension; ++d) {
    const auto edge = [&](int k) {
      return std::lerp(box.lower[d], box.upper[d], std::clamp(1.0 * k / count, 0.0, 1.0));
    };
    for (int k = 0; k < count; ++k) {
      if (!(largest[d][k] > least)) continue;
      if (stretches[d].empty() || stretches[d].back()[1] < edge(k - 1))
        stretches[d].push_back({edge(k - 1), 0});
      stretches[d].back()[1] = edge(k + 2);
    }
    choices.count[d] = static_cast<int>(stretches[d].size());
  }
  std::vector<Region> found;
  for_each(choices, [&](const Index& choice) {
    Region& patch = found.emplace_back();
    for (int d = 0; d < dimension; ++d) {
      patch.lower.push_back(stretches[d][choice[d]][0]);
      patch.upper.push_back(stretches[d][choice[d]][1]);
    }
  });
  return found;
}

/// A box in θ around the mesh.
Region theta_box(const Chart& chart) {
  std::array<double, 17> fractions{};
  for (std::size_t k = 0; k < fractions.size(); ++k) fractions[k] = k / 16.0;
  const Points points = chart.theta(chart.at_fractions(fractions));
  Region box;
  for (int d = 0; d < chart.dimension(); ++d) {
    const auto [lower, upper] = std::ranges::minmax(std::span(points.axis(d), points.size()));
    box.lower.push_back(lower);
    box.upper.push_back(upper);
  }
  return box;
}

bool overlap(const Region& a, const Region& b) {
  for (std::size_t d = 0; d < a.lower.size(); ++d) {
    if (a.upper[d] < b.lower[d] || b.upper[d] < a.lower[d]) return false;
  }
  return true;
}

}  // namespace

WithoutNarrowPeaks::WithoutNarrowPeaks(const InitialDensity& start, const Chart& chart)
    : start_(start) {
  const Region whole = theta_box(chart);
  for (const Peak& peak : peaks_of(*start.formula(), whole)) {
    const Frame core = frame_of(peak.within(0.5));
    std::vector<double> cells(chart.dimension());
    for (int d = 0; d < chart.dimension(); ++d) cells[d] = core.cells_along(d, 1, chart);
    const auto thinnest = std::ranges::min_element(cells);
    if (!(*thinnest < narrow_deviation) || !lies_on(chart, Point(peak.at))) continue;
    Region box = peak.within(Peak::reach);
    const auto meets = [&](const Patch& patch) { return overlap(patch.box, box); };
    for (auto other = std::ranges::find_if(patches_, meets); other != patches_.end();
         other = std::ranges::find_if(patches_, meets)) {
      for (int d = 0; d < chart.dimension(); ++d) {
        box.lower[d] = std::min(box.lower[d], other->box.lower[d]);
        box.upper[d] = std::max(box.upper[d], other->box.upper[d]);
      }
      patches_.erase(other);
    }
    for (int d = 0; d < chart.dimension(); ++d) {
      box.lower[d] = std::max(box.lower[d], whole.lower[d]);
      box.upper[d] = std::min(box.upper[d], whole.upper[d]);
    }
    patches_.push_back({std::move(box), static_cast<int>(thinnest - cells.begin())});
  }
}

/// Within a patch, the surroundings are the straight line between two of its faces.
void WithoutNarrowPeaks::evaluate(const Points& thetas, std::span<double> densities) const {
  start_.evaluate(thetas, densities);
  const Formula& formula = *start_.formula();
  std::vector<double> theta(thetas.dimension());
  for (const auto& [box, across] : patches_) {
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      thetas.load(k, theta);
      bool inside = true;
      for (std::size_t d = 0; d < theta.size(); ++d)
        inside = inside && box.lower[d] <= theta[d] && theta[d] <= box.upper[d];
      if (!inside) continue;
      const double x = std::exchange(theta[across], box.lower[across]);
      const double below = formula(theta);
      theta[across] = box.upper[across];
      const double fraction = (x - box.lower[across]) / (box.upper[across] - box.lower[across]);
      const double line = std::lerp(below, formula(theta), fraction);
      if (line >= 0) densities[k] = std::min(densities[k], line);
    }
  }
}

void WithoutNarrowPeaks::deposit_peaks(const Mesh& mesh, CellArray& masses) const {
  for (const Patch& patch : patches_) {
    const Frame frame = frame_of(patch.box);
    WeightedPoints points = sampled(start_, frame, mesh.chart());
    const std::vector<double> rest = sampled(*this, frame, mesh.chart()).weights;
    for (std::size_t k = 0; k < rest.size(); ++k) points.weights[k] -= rest[k];
    deposit(points, mesh, masses);
  }
}

bool may_hide_spikes(const Mesh& mesh, const CellArray& masses) {
  if (!mesh.chart().rectangular_in_theta()) return false;
  for (int d = 0; d < mesh.dimension(); ++d) {
    std::vector<double> marginal(mesh.partition().cells()[d]);
    for_each(mesh.cells(),
             [&](const Index& cell) { marginal[mesh.block().first[d] + cell[d]] += masses[cell]; });
    mesh.ranks().sum(marginal);
    if (marginal.size() >= 8 &&
        std::ranges::max(marginal) >= 0.3 * std::accumulate(marginal.begin(), marginal.end(), 0.0))
      return true;
  }
  return false;
}

std::optional<CellArray> deposited_spikes(const InitialDensity& initial, const Mesh& mesh) {
  const Chart& chart = mesh.chart();
  const Region box = theta_box(chart);
  const int first_search = std::array{1 << 20, 2048, 192}.at(mesh.dimension() - 1);
  const int closer_search = std::array{4096, 256, 48}.at(mesh.dimension() - 1);
  // The first grid may only graze a spike, so there any value counts.
  std::vector<Region> found = patches(initial, box, first_search, 0);
  constexpr std::size_t most_patches = 256;
  for (int zoom = 0; zoom < 2 && found.size() <= most_patches; ++zoom) {
    std::vector<Region> closer;
    for (const Region& patch : found) {
      for (Region& part : patches(initial, patch, closer_search, 1e-14))
        closer.push_back(std::move(part));
    }
    found = std::move(closer);
  }
  if (found.empty() || found.size() > most_patches) return std::nullopt;
  CellArray masses = mesh.make_array();
  for (const Region& patch : found) deposit(sampled(initial, frame_of(patch), chart), mesh, masses);
  return masses;
}

}  // namespace mirrorflow
