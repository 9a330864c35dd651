#include "points/start_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/block.hpp"
#include "core/failure.hpp"

namespace mirrorflow {
namespace {

using Edges = StartTable::Edges;

/// How far from the origin a formula's mass is looked for, if the case has no box.
constexpr double search_radius = 4096;

/// Chebyshev spacing, which resolves a density that is cut off or singular at the region's sides.
Edges edges_over(const Region& region, std::size_t side) {
  Edges edges(region.lower.size());
  for (std::size_t d = 0; d < edges.size(); ++d) {
    for (std::size_t k = 0; k <= side; ++k) {
      const double fraction = (1 - std::cos(std::numbers::pi * k / side)) / 2;
      edges[d].push_back(std::lerp(region.lower[d], region.upper[d], fraction));
    }
  }
  return edges;
}

/// Cells in proportion to their distance from the origin, to find a density of unknown scale.
std::vector<double> edges_out_to(double radius, std::size_t side) {
  constexpr double stretch = 12;
  std::vector<double> edges(side + 1);
  for (std::size_t k = 0; k <= side; ++k) {
    edges[k] = radius * std::sinh(stretch * (2.0 * k / side - 1)) / std::sinh(stretch);
  }
  // Exactly, since mass that reaches them is found by comparing with the radius.
  edges.front() = -radius;
  edges.back() = radius;
  return edges;
}

/// Each of the regions gets an equal share of the cells, evenly spread over it.
std::vector<double> edges_shared_by(const std::vector<Region>& regions, std::size_t d,
                                    std::size_t side) {
  std::vector<double> ends;
  for (const Region& region : regions) ends.insert(ends.end(), {region.lower[d], region.upper[d]});
  std::ranges::sort(ends);
  std::vector<double> below(ends.size());
  for (std::size_t j = 0; j < ends.size(); ++j) {
    for (const Region& region : regions) {
      below[j] +=
          std::clamp((ends[j] - region.lower[d]) / (region.upper[d] - region.lower[d]), 0.0, 1.0);
    }
  }
  std::vector<double> edges{ends.front()};
  for (std::size_t k = 1; k < side; ++k) {
    const double wanted = below.back() * static_cast<double>(k) / static_cast<double>(side);
    const auto j = std::ranges::upper_bound(below, wanted) - below.begin();
    edges.push_back(
        std::lerp(ends[j - 1], ends[j], (wanted - below[j - 1]) / (below[j] - below[j - 1])));
  }
  edges.push_back(ends.back());
  return edges;
}

std::size_t cells_of(std::size_t side, std::size_t dimensions) {
  return dimensions == 0 ? 1 : side * cells_of(side, dimensions - 1);
}

/// A box in θ around the image of the mesh's boundary.
Region theta_region(const Case& problem, std::size_t side) {
  const Region& box = problem.mesh.box.value();
  if (problem.mesh.coordinates == Coordinates::primal) return box;
  const std::size_t size = box.lower.size();
  Region region{std::vector(size, HUGE_VAL), std::vector(size, -HUGE_VAL)};
  const Edges edges = edges_over(box, side);
  std::vector<double> omega(size);
  std::vector<double> theta(size);
  for (std::size_t vertex = 0; vertex < cells_of(side + 1, size); ++vertex) {
    bool outer = false;
    for (std::size_t d = 0, rest = vertex; d < size; ++d, rest /= side + 1) {
      omega[d] = edges[d][rest % (side + 1)];
      outer = outer || rest % (side + 1) % side == 0;
    }
    if (!outer) continue;
    problem.model().potential->inverse_gradient(omega, theta);
    for (std::size_t d = 0; d < size; ++d) {
      region.lower[d] = std::min(region.lower[d], theta[d]);
      region.upper[d] = std::max(region.upper[d], theta[d]);
    }
  }
  return region;
}

Region searched_region(const Case& problem) {
  const int size = problem.model().parameters;
  if (problem.mesh.box &&
      (problem.mesh.coordinates == Coordinates::primal || size <= StartTable::most_parameters))
    return theta_region(problem, 16);
  return {std::vector(size, -search_radius), std::vector(size, search_radius)};
}

}  // namespace

std::vector<Peak> start_peaks(const Case& problem) {
  const Formula* formula = problem.model().initial->formula();
  if (formula == nullptr) return {};
  std::vector<Peak> peaks = peaks_of(*formula, searched_region(problem));
  std::erase_if(peaks, [&](const Peak& peak) {
    return !may_start_at(problem, peak.at) || !((*formula)(peak.at) > 0);
  });
  return peaks;
}

bool may_start_at(const Case& problem, ConstVector theta) {
  const Potential& potential = *problem.model().potential;
  if (!potential.contains(theta)) return false;
  const MeshSettings& mesh = problem.mesh;
  if (!mesh.box || (problem.model().initial->normalised() && !problem.domain().any_periodic())) {
    return true;
  }
  std::vector<double> omega;
  if (mesh.coordinates == Coordinates::mirror) {
    omega.resize(theta.size());
    potential.gradient(theta, omega);
  }
  const ConstVector point = omega.empty() ? theta : omega;
  for (std::size_t d = 0; d < point.size(); ++d) {
    if (!(point[d] >= mesh.box->lower[d] && point[d] <= mesh.box->upper[d])) return false;
  }
  return true;
}

StartTable::StartTable(const Case& problem, RareParts rare)
    : side_(std::array<std::size_t, most_parameters>{8192, 512, 96}.at(problem.model().parameters -
                                                                       1)) {
  const std::optional<Region> support = problem.model().initial->support(tail);
  if (support) {
    fill(problem, edges_over(*support, side_));
  } else if (problem.mesh.box) {
    fill(problem, edges_over(theta_region(problem, side_), side_));
  } else {
    search(problem);
  }
  const bool known = support && problem.model().initial->normalised();
  for (int zoom = 0; zoom < 3 && !known; ++zoom) fill(problem, edges_over(occupied(), side_));
  if (rare == RareParts::sought) resolve_peaks(problem);
}

bool StartTable::resolves(const Peak& peak) const {
  for (std::size_t d = 0; d < edges_.size(); ++d) {
    const auto above = std::ranges::upper_bound(edges_[d], peak.at[d]);
    if (above == edges_[d].begin() || above == edges_[d].end() ||
        above[0] - above[-1] > peak.widths[d])
      return false;
  }
  return true;
}

/// A grid sees only what is about as wide as its cells, so it may have missed a peak.
void StartTable::resolve_peaks(const Case& problem) {
  peaks_ = start_peaks(problem);
  std::erase_if(
      peaks_, [&](const Peak& peak) { return peak.log_mass < log_total_ + std::log(100 * tail); });
  if (!std::ranges::all_of(peaks_, [&](const Peak& peak) { return resolves(peak); })) {
    const Region limits = searched_region(problem);
    std::vector<Region> regions{occupied()};
    for (const Peak& peak : peaks_) {
      Region& region = regions.emplace_back(peak.within(Peak::reach));
      for (std::size_t d = 0; d < edges_.size(); ++d) {
        region.lower[d] = std::max(region.lower[d], limits.lower[d]);
        region.upper[d] = std::min(region.upper[d], limits.upper[d]);
      }
    }
    // The gaps between them get some cells too.
    Region& whole = regions.emplace_back(Region(regions.front()));
    for (const Region& region : regions) {
      for (std::size_t d = 0; d < edges_.size(); ++d) {
        whole.lower[d] = std::min(whole.lower[d], region.lower[d]);
        whole.upper[d] = std::max(whole.upper[d], region.upper[d]);
      }
    }
    Edges edges;
    for (std::size_t d = 0; d < edges_.size(); ++d)
      edges.push_back(edges_shared_by(regions, d, side_));
    fill(problem, std::move(edges));
  }
  for (Peak& peak : peaks_) peak.log_mass -= log_total_;
}

void StartTable::search(const Case& problem) {
  // A formula may overflow far from its mass, so the search falls back on smaller squares.
  for (const double radius : {search_radius, 256.0, 16.0}) {
    try {
      fill(problem, Edges(problem.model().parameters, edges_out_to(radius, side_)));
    } catch (const InputError& error) {
      if (radius > 16) continue;
      throw Refusal(Code::bad_start,
                    "{}.\nGive `mesh.lower` and mesh.upper to say where it applies",
                    cause_of(error).words());
    }
    const Region found = occupied();
    if (std::max(-std::ranges::min(found.lower), std::ranges::max(found.upper)) < radius) return;
    throw Refusal(
        Code::bad_start,
        "the initial density still has mass `reach={:g}` away from the origin.\nGive `mesh.lower` "
        "and mesh.upper to say where it ends",
        radius);
  }
}

void StartTable::fill(const Case& problem, Edges edges) {
  edges_ = std::move(edges);
  const std::size_t size = edges_.size();
  GridLines middles(size);
  GridLines widths(most_mesh_dimensions, {1});
  for (std::size_t d = 0; d < size; ++d) {
    widths[d].resize(side_);
    for (std::size_t k = 0; k < side_; ++k) {
      middles[d].push_back(std::lerp(edges_[d][k], edges_[d][k + 1], 0.5));
      widths[d][k] = edges_[d][k + 1] - edges_[d][k];
    }
  }
  // A layer at a time, which stays in the cache.
  const Block all = Block::of(middles);
  masses_.assign(all.size(), 0);
  std::vector<double> theta(size);
  std::vector<Index> cells;
  std::vector<double> densities;
  const auto centre_of = [&](const Index& cell) -> const std::vector<double>& {
    for (std::size_t d = 0; d < size; ++d) theta[d] = middles[d][cell[d]];
    return theta;
  };
  for (int layer = 0; layer < all.count[2]; ++layer) {
    cells.clear();
    for_each(all.with(2, layer, 1), [&](const Index& cell) {
      if (may_start_at(problem, centre_of(cell))) cells.push_back(cell);
    });
    Points centres(cells.size(), static_cast<int>(size));
    for (std::size_t k = 0; k < cells.size(); ++k) centres.store(k, centre_of(cells[k]));
    densities.resize(cells.size());
    problem.model().initial->evaluate(centres, densities);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const auto [a, b, c] = cells[k];
      masses_[all.place(cells[k])] = densities[k] * widths[0][a] * widths[1][b] * widths[2][c];
    }
  }
  const double total = std::accumulate(masses_.begin(), masses_.end(), 0.0);
  if (!std::isnormal(total)) {
    throw Refusal(
        Code::bad_start, "no finite, positive mass of the initial density was found {}",
        problem.mesh.box ? "between mesh.lower and mesh.upper" : "inside the potential's domain");
  }
  for (double& mass : masses_) mass /= total;
  log_total_ = std::log(total);
}

std::vector<double> StartTable::marginal(std::size_t d) const {
  std::vector<double> sums(side_);
  const Block all = Block::cube(static_cast<int>(edges_.size()), static_cast<int>(side_));
  const double* mass = masses_.data();
  for_each(all, [&](const Index& cell) { sums[cell[d]] += *mass++; });
  return sums;
}

/// With a cell to spare on each side.
Region StartTable::occupied() const {
  Region region;
  for (std::size_t d = 0; d < edges_.size(); ++d) {
    const std::vector<double> marginal = this->marginal(d);
    std::size_t first = 0;
    std::size_t last = side_ - 1;
    for (double cut = marginal[first]; cut < tail / 16;) cut += marginal[++first];
    for (double cut = marginal[last]; cut < tail / 16;) cut += marginal[--last];
    region.lower.push_back(edges_[d][std::max<std::size_t>(first, 1) - 1]);
    region.upper.push_back(edges_[d][std::min(last + 2, side_)]);
  }
  return region;
}

void StartTable::within(std::size_t cell, ConstVector fractions, Vector theta) const {
  for (std::size_t d = 0; d < edges_.size(); ++d, cell /= side_) {
    theta[d] = std::lerp(edges_[d][cell % side_], edges_[d][cell % side_ + 1], fractions[d]);
  }
}

std::vector<double> StartTable::centre(std::size_t cell) const {
  std::vector theta(edges_.size(), 0.5);
  within(cell, theta, theta);
  return theta;
}

}  // namespace mirrorflow
