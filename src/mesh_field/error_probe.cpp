#include "mesh_field/error_probe.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "field/feature_table.hpp"

namespace mirrorflow {
namespace {

constexpr int lumps_a_side = 20;

/// The mass and the first moments in mesh coordinates of each block of a coarse grid.
std::vector<double> lump(const Mesh& mesh, const CellArray& masses) {
  std::vector<double> sums(3 * lumps_a_side * lumps_a_side);
  std::array<std::vector<int>, mesh_dimensions> lump_of;
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (long k = mesh.block().first[d]; k < mesh.block().end(d); ++k) {
      lump_of[d].push_back(static_cast<int>(k * lumps_a_side / mesh.partition().cells()[d]));
    }
  }
  const std::vector<double> columns = mesh.centres(0, 0, mesh.block().count[0]);
  const std::vector<double> rows = mesh.centres(1, 0, mesh.block().count[1]);
  for_each(mesh.cells(), [&](int i, int j) {
    double* sum = &sums[3 * (lump_of[1][j] * lumps_a_side + lump_of[0][i])];
    sum[0] += masses(i, j) * columns[i];
    sum[1] += masses(i, j) * rows[j];
    sum[2] += masses(i, j);
  });
  mesh.ranks().sum(sums);
  // Rounded, so that what is chosen from them does not depend on the order of the sum.
  for (double& sum : sums) sum = std::round(sum * 0x1p26) / 0x1p26;
  return sums;
}

}  // namespace

TestEnsembles::TestEnsembles(const Mesh& mesh, const CellArray& masses) {
  const std::vector<double> sums = lump(mesh, masses);
  std::vector<Point> places;
  Point mean{};
  for (std::size_t k = 0; k < sums.size(); k += 3) {
    if (sums[k + 2] < 1e-5) continue;
    places.push_back({sums[k] / sums[k + 2], sums[k + 1] / sums[k + 2]});
    weights.push_back(sums[k + 2]);
    for (int d = 0; d < mesh_dimensions; ++d) mean[d] += sums[k + d];
  }
  Point reach{};
  for (int d = 0; d < mesh_dimensions; ++d) {
    double variance = 0;
    for (std::size_t k = 0; k < places.size(); ++k)
      variance += weights[k] * std::pow(places[k][d] - mean[d], 2);
    const Axis& axis = mesh.chart().axis(d);
    reach[d] = std::max(std::sqrt(variance), (axis.upper() - axis.lower()) / lumps_a_side);
  }
  for (std::size_t k = 1; k < count; ++k) {
    const double angle = 0.4 + 2.0 * static_cast<double>(k);
    places.push_back({mean[0] + reach[0] * std::cos(angle), mean[1] + reach[1] * std::sin(angle)});
  }

  Points points(places.size());
  for (std::size_t k = 0; k < places.size(); ++k) {
    for (int d = 0; d < mesh_dimensions; ++d) {
      const Axis& axis = mesh.chart().axis(d);
      points.axis(d)[k] = std::clamp(places[k][d], axis.lower(), axis.upper());
    }
  }
  thetas = mesh.chart().theta(points);
  weights.resize(count * places.size());
  for (std::size_t k = 1; k < count; ++k) weights[(k + 1) * places.size() - count + k] = 1;
}

TestEnsembles::TestEnsembles(const Chart& chart) : weights(count * count) {
  constexpr std::array<Point, count> places{{{0.98, 0.9}, {0.12, 0.97}, {0.03, 0.3}, {0.6, 0.05}}};
  Points points(count);
  for (std::size_t k = 0; k < count; ++k) {
    for (int d = 0; d < mesh_dimensions; ++d)
      points.axis(d)[k] = std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), places[k][d]);
    weights[k * count + k] = 1;
  }
  thetas = chart.theta(points);
}

std::vector<double> TestEnsembles::coefficients(Coupling& coupling) const {
  const std::vector<double> moments =
      FeatureTable(coupling, thetas, UnitTable::values).integrate(weights);
  std::vector<double> all;
  for (std::size_t k = 0; k < count; ++k) {
    const auto response =
        coupling.respond(std::span(moments).subspan(k * coupling.size(), coupling.size()));
    all.insert(all.end(), response.coefficients.begin(), response.coefficients.end());
  }
  return all;
}

std::vector<double> ensemble_slopes(const Coupling& coupling, std::span<const double> coefficients,
                                    const Points& thetas) {
  return FeatureTable(coupling, thetas, UnitTable::slopes).combine(coefficients);
}

std::vector<double> scales_of(std::span<const double> fields, std::size_t sets) {
  std::vector<double> scales(sets, std::numeric_limits<double>::min());
  for (std::size_t k = 0; k < fields.size(); ++k) {
    double& scale = scales[k / (fields.size() / sets)];
    scale = std::max(scale, std::abs(fields[k]));
  }
  const double floor = *std::max_element(scales.begin(), scales.end()) / 100;
  for (double& scale : scales) scale = std::max(scale, floor);
  return scales;
}

double relative_error(std::span<const double> approximate, std::span<const double> exact) {
  const std::vector<double> scales = scales_of(exact, TestEnsembles::count);
  double worst = 0;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    const double error =
        std::abs(approximate[k] - exact[k]) / scales[k / (exact.size() / TestEnsembles::count)];
    if (std::isnan(error)) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, error);
  }
  return worst;
}

MassSample::MassSample(const Chart& chart, const TestEnsembles& ensembles) {
  // The binomial weights have a deviation of 0.35 of the box's half width.
  constexpr std::array<double, 9> bell{1, 8, 28, 56, 70, 56, 28, 8, 1};
  std::array<std::vector<double>, mesh_dimensions> along;
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (std::size_t k = 0; k < bell.size(); ++k)
      along[d].push_back(std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), k / 8.0));
  }
  const Points grid = chart.theta(tensor_points(along[0], along[1]));
  thetas = Points(grid.size() + ensembles.thetas.size());
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const bool in_bell = k < grid.size();
    thetas.set(k, in_bell ? grid[k] : ensembles.thetas[k - grid.size()]);
    weights.push_back(in_bell ? bell[k % bell.size()] * bell[k / bell.size()] / (2 * 256 * 256)
                              : ensembles.weights[k - grid.size()] / 2);
  }
}

double MassSample::error(std::span<const double> approximate, std::span<const double> exact) const {
  const std::vector<double> scales = scales_of(exact, TestEnsembles::count);
  const std::size_t size = thetas.size();
  double worst = 0;
  for (std::size_t ensemble = 0; ensemble < TestEnsembles::count; ++ensemble) {
    double mean = 0;
    for (std::size_t k = 0; k < size; ++k) {
      const std::size_t at = mesh_dimensions * ensemble * size + k;
      mean += weights[k] *
              std::hypot(approximate[at] - exact[at], approximate[at + size] - exact[at + size]);
    }
    if (std::isnan(mean)) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, mean / scales[ensemble]);
  }
  return worst;
}

Points spread_points(const Chart& chart, std::size_t count, int series) {
  // An additive sequence of low discrepancy: the steps are 1/g and 1/g² for g³ = g + 1.
  constexpr Point steps{0.7548776662466927, 0.5698402909980532};
  Points points(count);
  for (std::size_t k = 0; k < count; ++k) {
    for (int d = 0; d < mesh_dimensions; ++d) {
      const double even =
          k < 4 ? static_cast<double>(k >> d & 1)
                : std::fmod(0.5 + steps[d] * (static_cast<double>(k) + 10007.0 * series), 1.0);
      const double along = (even + (1 - std::cos(std::numbers::pi * even)) / 2) / 2;
      points.axis(d)[k] = std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), along);
    }
  }
  return chart.theta(points);
}

}  // namespace mirrorflow
