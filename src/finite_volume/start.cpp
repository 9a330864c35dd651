#include "finite_volume/start.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "finite_volume/mesh_energy.hpp"
#include "finite_volume/narrow_peaks.hpp"
#include "finite_volume/narrow_start.hpp"
#include "finite_volume/remap.hpp"
#include "mesh/integrate.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

/// Whether the box holds the region, given in θ.
bool covers(const Chart& chart, const Region& region) {
  constexpr int steps = 16;
  GridLines lines(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) {
    for (int k = 0; k <= steps; ++k)
      lines[d].push_back(std::lerp(region.lower[d], region.upper[d], 1.0 * k / steps));
  }
  const Points thetas = tensor_points(lines);
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    if (!lies_on(chart, thetas[k])) return false;
  }
  return true;
}

/// The least tail for which the box holds the start's support, to within a factor of 2.
double tail_outside(const Chart& chart, const InitialDensity& initial) {
  if (covers(chart, initial.support(1e-17).value())) return 0;
  double tail = 1;
  while (covers(chart, initial.support(tail / 2).value())) tail /= 2;
  return tail;
}

CellArray averaged(const InitialDensity& initial, const Mesh& mesh, int order) {
  const int gauss_points = !initial.smooth() ? 6 : order == 4 ? 3 : 2;
  return cell_masses(
      mesh,
      [&](const Points& thetas, std::span<double> values) { initial.evaluate(thetas, values); },
      gauss_points);
}

/// A start that is uniform on a box, on cells that are boxes too. Gauss points would misplace its
/// sides by a sixth of a cell. Empty for any other start or mesh.
std::optional<CellArray> overlaps(const InitialDensity& initial, const Mesh& mesh) {
  const Chart& chart = mesh.chart();
  if (initial.smooth() || !initial.normalised() || !initial.components().empty() ||
      &initial.unwrapped() != &initial || !chart.rectangular_in_theta())
    return std::nullopt;
  const Region box = initial.support(0).value();
  GridLines near_ends(chart.dimension());
  GridLines shares(chart.dimension());
  double volume = 1;
  for (int d = 0; d < chart.dimension(); ++d) {
    const double width = box.upper[d] - box.lower[d];
    volume *= width;
    near_ends[d] = {box.lower[d] + width / 100, box.upper[d] - width / 100};
    const auto below = [&](int vertex) {
      return std::clamp((chart.theta_along(d, chart.axis(d).edge(vertex)) - box.lower[d]) / width,
                        0.0, 1.0);
    };
    for (int i = 0; i < chart.axis(d).cells(); ++i) shares[d].push_back(below(i + 1) - below(i));
  }
  const Points corners = tensor_points(near_ends);
  std::vector<double> densities(corners.size());
  initial.evaluate(corners, densities);
  if (!std::ranges::all_of(densities, [&](double x) { return std::abs(x * volume - 1) < 1e-12; }))
    return std::nullopt;
  return mesh.tensor_product(shares);
}

bool is_stored(const InitialDensity& initial) {
  return initial.unwrapped().stored_density() != nullptr;
}

/// Not yet normalised. Gauss points can miss what is narrower than a cell, so that is deposited.
CellArray masses_of(const InitialDensity& initial, const Mesh& mesh, int order) {
  if (is_stored(initial)) return remapped(initial, mesh);
  const auto narrow = [&](const InitialDensity& part) {
    return is_narrow(part.unwrapped(), mesh.chart());
  };
  if (std::optional<CellArray> exact = narrow(initial) ? std::nullopt : overlaps(initial, mesh))
    return std::move(*exact);
  const auto components = initial.components();
  if (std::ranges::none_of(components, [&](const auto& part) { return narrow(*part.second); }))
    return narrow(initial) ? deposited(initial.unwrapped(), mesh) : averaged(initial, mesh, order);
  CellArray masses = mesh.make_array();
  for (const auto& component : components) {
    const CellArray part = masses_of(*component.second, mesh, order);
    for_each(mesh.cells(),
             [&](const Index& cell) { masses[cell] += component.first * part[cell]; });
  }
  return masses;
}

/// Not yet normalised. All ranks call it.
Start start_of_formula(const InitialDensity& initial, const Mesh& mesh, int order) {
  const WithoutNarrowPeaks broad(initial, mesh.chart());
  CellArray masses;
  mesh.ranks().agree([&] { masses = averaged(broad, mesh, order); });
  // There may be more peaks than the search by ranges finds.
  const bool spiky = may_hide_spikes(mesh, masses);
  mesh.ranks().agree([&] {
    if (std::optional<CellArray> spikes = spiky ? deposited_spikes(broad, mesh) : std::nullopt)
      masses = std::move(*spikes);
  });
  const double without_peaks = mesh.total(masses);
  mesh.ranks().agree([&] { broad.deposit_peaks(mesh, masses); });
  const double narrow = 1 - without_peaks / mesh.total(masses);
  return {std::move(masses), 0, narrow};
}

}  // namespace

Start initial_masses(const Case& problem, const Mesh& mesh, Diagnostics& warnings) {
  const InitialDensity& initial = *problem.model().initial;
  Start start;
  if (initial.formula() != nullptr) {
    start = start_of_formula(initial, mesh, problem.scheme.order);
  } else {
    mesh.ranks().agree([&] { start.masses = masses_of(initial, mesh, problem.scheme.order); });
    for (const auto& [weight, part] : initial.components())
      start.narrow += is_narrow(part->unwrapped(), mesh.chart()) ? weight : 0;
  }
  const double captured = normalise(mesh, start.masses);
  if (!std::isnormal(captured)) {
    throw Refusal(Code::bad_start,
                  "the initial density has no finite, positive mass on the mesh:\nmove mesh.lower "
                  "and mesh.upper over it, or use more cells if it is narrower than one");
  }
  if (!initial.normalised()) return start;
  // What the cells have captured tells the same, but only down to the error of their averages.
  start.cut_off = is_stored(initial)
                      ? std::abs(1 - captured)
                      : std::min(tail_outside(mesh.chart(), initial.unwrapped()),
                                 std::max(1 - captured, 0.0) + (initial.smooth() ? 1e-7 : 1e-2));
  if (std::abs(captured - 1) < 1e-4) return start;

  const std::optional<Region> support = initial.unwrapped().support(1e-5);
  if (captured < 1 && !(support && covers(mesh.chart(), *support))) {
    warnings.push_back(
        {Code::start_cut_off,
         {{"percent", 100 * (1 - captured)}, {"given_box", problem.domain().box.has_value()}}});
  } else if (std::abs(captured - 1) > 1e-2) {
    warnings.push_back({Code::start_too_coarse, {{"mass", captured}}});
  }
  return start;
}

/// A narrow start is shared among the centres, so its masses are point masses as they are.
CellArray unknowns_of_start(const Case& problem, const Mesh& mesh, CellArray masses) {
  if (!holds_point_values(problem) || is_narrow(problem.model().initial->unwrapped(), mesh.chart()))
    return masses;
  return to_point_masses(mesh, masses);
}

}  // namespace mirrorflow
