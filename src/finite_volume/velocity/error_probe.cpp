#include "finite_volume/velocity/error_probe.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "velocity/feature_table.hpp"

namespace mirrorflow {
namespace {

int lumps_a_side(int dimension) { return std::array{64, 20, 8}[dimension - 1]; }

/// The first moments in mesh coordinates, and then the mass, of each block of a coarse grid.
std::vector<double> lump(const Mesh& mesh, const CellArray& masses) {
  const int dimension = mesh.dimension();
  const Block lumps = Block::cube(dimension, lumps_a_side(dimension));
  std::vector<double> sums((dimension + 1) * lumps.size());
  std::array<std::vector<int>, most_mesh_dimensions> lump_of;
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    for (long k = mesh.block().first[d]; k < mesh.block().end(d); ++k) {
      lump_of[d].push_back(static_cast<int>(k * lumps.count[d] / mesh.partition().cells()[d]));
    }
  }
  const GridLines centres = mesh.centres(mesh.cells());
  for_each(mesh.cells(), [&](const Index& cell) {
    const Index owner{lump_of[0][cell[0]], lump_of[1][cell[1]], lump_of[2][cell[2]]};
    double* sum = &sums[(dimension + 1) * lumps.place(owner)];
    for (int d = 0; d < dimension; ++d) sum[d] += masses[cell] * centres[d][cell[d]];
    sum[dimension] += masses[cell];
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
  const int dimension = mesh.dimension();
  Point mean = Point::filled(dimension);
  for (std::size_t k = 0; k < sums.size(); k += dimension + 1) {
    const double mass = sums[k + dimension];
    if (mass < 1e-5) continue;
    weights.push_back(mass);
    Point& place = places.emplace_back(mean);
    for (int d = 0; d < dimension; ++d) {
      place[d] = sums[k + d] / mass;
      mean[d] += sums[k + d];
    }
  }
  Point reach = mean;
  for (int d = 0; d < dimension; ++d) {
    double variance = 0;
    for (std::size_t k = 0; k < places.size(); ++k)
      variance += weights[k] * std::pow(places[k][d] - mean[d], 2);
    const Axis& axis = mesh.chart().axis(d);
    reach[d] =
        std::max(std::sqrt(variance), (axis.upper() - axis.lower()) / lumps_a_side(dimension));
  }
  for (std::size_t k = 1; k < count; ++k) {
    const double angle = 0.4 + 2.0 * static_cast<double>(k);
    const std::array offsets{std::cos(angle), std::sin(angle), std::cos(2.5 * angle)};
    Point& place = places.emplace_back(mean);
    for (int d = 0; d < dimension; ++d) place[d] += reach[d] * offsets[d];
  }

  Points points(places.size(), dimension);
  for (std::size_t k = 0; k < places.size(); ++k) {
    for (int d = 0; d < dimension; ++d) {
      const Axis& axis = mesh.chart().axis(d);
      points.axis(d)[k] = std::clamp(places[k][d], axis.lower(), axis.upper());
    }
  }
  thetas = mesh.chart().theta(points);
  weights.resize(count * places.size());
  for (std::size_t k = 1; k < count; ++k) weights[(k + 1) * places.size() - count + k] = 1;
}

TestEnsembles::TestEnsembles(const Chart& chart) : weights(count * count) {
  constexpr double places[count][most_mesh_dimensions]{
      {0.98, 0.9, 0.15}, {0.12, 0.97, 0.9}, {0.03, 0.3, 0.04}, {0.6, 0.05, 0.96}};
  Points points(count, chart.dimension());
  for (std::size_t k = 0; k < count; ++k) {
    for (int d = 0; d < chart.dimension(); ++d)
      points.axis(d)[k] = std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), places[k][d]);
    weights[k * count + k] = 1;
  }
  thetas = chart.theta(points);
}

std::vector<double> TestEnsembles::coefficients(Coupling& coupling) const {
  // The coefficients take the moments' place, since there may be one for each row of a large table.
  std::vector<double> all = FeatureTable(coupling, thetas, UnitTable::values).integrate(weights);
  for (std::size_t k = 0; k < count; ++k) {
    const std::span moments = std::span(all).subspan(k * coupling.size(), coupling.size());
    std::ranges::copy(coupling.respond(moments).coefficients, moments.begin());
  }
  return all;
}

std::vector<double> ensemble_slopes(const Coupling& coupling, std::span<const double> coefficients,
                                    const Points& thetas) {
  return FeatureTable(coupling, thetas, UnitTable::slopes).combine(coefficients);
}

std::vector<double> evaluate_in_shares(
    const std::function<std::vector<double>(const Points&)>& fields, const Points& points,
    const Communicator& ranks) {
  if (ranks.size() == 1) return fields(points);
  const auto [first, last] = ranks.share(points.size());
  // A rank without a share still learns the number of fields.
  Points mine(std::max<std::size_t>(last - first, 1), points.dimension());
  for (int d = 0; d < points.dimension(); ++d)
    std::copy_n(points.axis(d) + first, mine.size(), mine.axis(d));
  std::vector<double> values;
  ranks.agree([&] { values = fields(mine); });
  const std::size_t count = values.size() / mine.size();
  std::vector<double> all(count * points.size());
  for (std::size_t f = 0; f < count; ++f)
    std::copy_n(&values[f * mine.size()], last - first, &all[f * points.size() + first]);
  ranks.sum(all);
  return all;
}

std::vector<double> ErrorProbe::slopes(Coupling& coupling, const Points& thetas) const {
  const std::vector<double> coefficients = ensembles.coefficients(coupling);
  return evaluate_in_shares(
      [&](const Points& some) { return ensemble_slopes(coupling, coefficients, some); }, thetas,
      mesh.ranks());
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
  const std::vector<double> bell{1, 8, 28, 56, 70, 56, 28, 8, 1};
  std::vector<double> fractions(bell.size());
  for (std::size_t k = 0; k < bell.size(); ++k) fractions[k] = k / 8.0;
  const Points grid = chart.theta(chart.at_fractions(fractions));
  const Points factors = tensor_points(GridLines(chart.dimension(), bell));
  thetas = Points(grid.size() + ensembles.thetas.size(), chart.dimension());
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const bool in_bell = k < grid.size();
    thetas.set(k, in_bell ? grid[k] : ensembles.thetas[k - grid.size()]);
    double& weight = weights.emplace_back(in_bell ? 0.5 : ensembles.weights[k - grid.size()] / 2);
    for (int d = 0; d < chart.dimension() && in_bell; ++d) weight *= factors.axis(d)[k] / 256;
  }
}

double MassSample::error(std::span<const double> approximate, std::span<const double> exact) const {
  const std::vector<double> scales = scales_of(exact, TestEnsembles::count);
  const std::size_t size = thetas.size();
  double worst = 0;
  for (std::size_t ensemble = 0; ensemble < TestEnsembles::count; ++ensemble) {
    double mean = 0;
    for (std::size_t k = 0; k < size; ++k) {
      double square = 0;
      for (int d = 0; d < thetas.dimension(); ++d) {
        const std::size_t at = (thetas.dimension() * ensemble + d) * size + k;
        square += (approximate[at] - exact[at]) * (approximate[at] - exact[at]);
      }
      mean += weights[k] * std::sqrt(square);
    }
    if (std::isnan(mean)) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, mean / scales[ensemble]);
  }
  return worst;
}

Points spread_points(const Chart& chart, std::size_t count, int series) {
  // An additive sequence of low discrepancy: the steps are the powers of 1/g for gᵈ⁺¹ = g + 1.
  const Point steps = std::array{
      Point{0.6180339887498949}, Point{0.7548776662466927, 0.5698402909980532},
      Point{0.8191725133961645, 0.6710436067037893, 0.5497004779019703}}[chart.dimension() - 1];
  Points points(count, chart.dimension());
  for (std::size_t k = 0; k < count; ++k) {
    for (int d = 0; d < chart.dimension(); ++d) {
      const double even =
          k < 1U << chart.dimension()
              ? static_cast<double>(k >> d & 1)
              : std::fmod(0.5 + steps[d] * (static_cast<double>(k) + 10007.0 * series), 1.0);
      const double along = (even + (1 - std::cos(std::numbers::pi * even)) / 2) / 2;
      points.axis(d)[k] = std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), along);
    }
  }
  return chart.theta(points);
}

}  // namespace mirrorflow
