#include "points/characteristics/mesh_density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

Region box_for(const Dynamics& dynamics, const PointSets& sets) {
  const MeshSettings& mesh = dynamics.problem().mesh;
  if (mesh.box && mesh.coordinates == Coordinates::primal) return *mesh.box;
  Region box;
  for (int d = 0; d < dynamics.problem().model().parameters; ++d) {
    std::array<double, 2> reach{-HUGE_VAL, -HUGE_VAL};
    for (const PointSet& set : sets) {
      for (const double x : std::span(set.thetas.axis(d), set.masses.size()))
        reach = {std::max(reach[0], -x), std::max(reach[1], x)};
    }
    dynamics.ranks().max(reach);
    const double room =
        std::max((reach[0] + reach[1]) / 16, 1e-6 * std::max(std::abs(reach[1]), 1e-100));
    box.lower.push_back(-reach[0] - room);
    box.upper.push_back(reach[1] + room);
  }
  return box;
}

MeshDensity mesh_for(const Dynamics& dynamics, const PointSets& sets) {
  return {box_for(dynamics, sets), frame_cells(dynamics.problem())};
}

/// Linear weights on the cells' centres: the cloud-in-cell rule of Hockney and Eastwood (1988).
void deposit(const Points& thetas, std::span<const double> masses, double share,
             MeshDensity& mesh) {
  const int size = thetas.dimension();
  std::vector<double> place(size);
  mesh.densities.resize(mesh.size());
  const double factor = share / mesh.cell_volume();
  for (std::size_t k = 0; k < masses.size(); ++k) {
    thetas.load(k, place);
    bool inside = true;
    for (int d = 0; d < size; ++d) {
      const double fraction =
          (place[d] - mesh.box.lower[d]) / (mesh.box.upper[d] - mesh.box.lower[d]);
      inside = inside && fraction >= 0 && fraction <= 1;
      place[d] = std::clamp(fraction * mesh.cells[d] - 0.5, 0.0, mesh.cells[d] - 1.0);
    }
    for (int corner = 0; corner < 1 << size && inside; ++corner) {
      std::size_t cell = 0;
      double weight = factor * masses[k];
      for (int d = size - 1; d >= 0; --d) {
        const int index =
            std::min(static_cast<int>(place[d]), mesh.cells[d] - 2) + (corner >> d & 1);
        weight *= 1 - std::abs(place[d] - index);
        cell = cell * mesh.cells[d] + index;
      }
      mesh.densities[cell] += weight;
    }
  }
}

MeshDensity counted_on(MeshDensity mesh, const PointSets& sets, const Communicator& ranks) {
  for (const PointSet& set : sets)
    deposit(set.thetas, set.masses, 1.0 / static_cast<double>(sets.size()), mesh);
  ranks.sum(mesh.densities);
  return mesh;
}

/// Whether the masses of some coarse cells are the points', up to the noise in those.
bool agrees_with_points(const MeshDensity& mesh, const Dynamics& dynamics, const PointSets& sets) {
  const MeshDensity blank{mesh.box, std::vector(mesh.cells.size(), 12)};
  const MeshDensity counted = counted_on(blank, sets, dynamics.ranks());
  MeshDensity traced = blank;
  for (std::size_t first = 0; first < mesh.size(); first += cells_at_once) {
    const std::size_t count = std::min(cells_at_once, mesh.size() - first);
    deposit(mesh.centres(first, count), std::span(mesh.densities).subspan(first, count),
            mesh.cell_volume(), traced);
  }
  const double points = 1.0 * dynamics.resolution().set_size * dynamics.resolution().sets;
  double distance = 0;
  double noise = 0;
  for (std::size_t cell = 0; cell < blank.size(); ++cell) {
    distance += std::abs(traced.densities[cell] - counted.densities[cell]) * blank.cell_volume();
    noise += std::sqrt(counted.densities[cell] * blank.cell_volume() / points);
  }
  return !dynamics.ranks().any(!(distance <= 0.01 + noise));
}

}  // namespace

std::vector<int> frame_cells(const Case& problem) {
  std::vector<int> cells = problem.mesh.cells;
  // Unless the case asks for more, a frame is only as fine as a figure needs.
  const bool asked = problem.refine.gives("mesh.cells") || problem.refine.gives("mesh.file");
  const std::array most = asked ? std::array{2048, 2048, 48} : std::array{1024, 128, 32};
  for (int& count : cells) count = std::min(count, most.at(cells.size() - 1));
  return cells;
}

std::size_t MeshDensity::size() const {
  return std::accumulate(cells.begin(), cells.end(), std::size_t{1}, std::multiplies());
}

double MeshDensity::cell_volume() const {
  double volume = 1;
  for (std::size_t d = 0; d < cells.size(); ++d) volume *= (box.upper[d] - box.lower[d]) / cells[d];
  return volume;
}

Points MeshDensity::centres(std::size_t first, std::size_t count, std::size_t gap) const {
  Points points(count, static_cast<int>(cells.size()));
  for (std::size_t d = 0, stride = 1; d < cells.size(); stride *= cells[d++]) {
    double* x = points.axis(static_cast<int>(d));
    for (std::size_t k = 0; k < count; ++k) {
      const auto index = static_cast<double>((first + k * gap) / stride % cells[d]);
      x[k] = std::lerp(box.lower[d], box.upper[d], (index + 0.5) / cells[d]);
    }
  }
  return points;
}

MeshDensity counted_density(const Dynamics& dynamics, const PointSets& sets) {
  MeshDensity mesh = mesh_for(dynamics, sets);
  const std::size_t points = dynamics.resolution().set_size * sets.size();
  const std::size_t most = mesh.cells.size() == 1 ? points / 64 : points;
  while (mesh.size() > most && std::ranges::min(mesh.cells) >= 32) {
    for (int& cells : mesh.cells) cells /= 2;
  }
  return counted_on(std::move(mesh), sets, dynamics.ranks());
}

std::optional<MeshDensity> traced_density(const Dynamics& dynamics, const PointSets& sets,
                                          const DensityTracer& tracer) {
  const Communicator& ranks = dynamics.ranks();
  MeshDensity mesh = mesh_for(dynamics, sets);
  mesh.densities.resize(mesh.size());
  // Each batch is spread over the whole mesh, so that all take about the same steps.
  const std::size_t batches = (mesh.size() + cells_at_once - 1) / cells_at_once;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const auto [first, last] = ranks.share((mesh.size() - batch + batches - 1) / batches);
    const std::optional<std::vector<double>> mine =
        tracer(mesh.centres(batch + first * batches, last - first, batches), ranks);
    if (!mine) return std::nullopt;
    for (std::size_t k = first; k < last; ++k)
      mesh.densities[batch + k * batches] = (*mine)[k - first];
  }
  ranks.sum(mesh.densities);
  if (!agrees_with_points(mesh, dynamics, sets)) return std::nullopt;
  return mesh;
}

}  // namespace mirrorflow
