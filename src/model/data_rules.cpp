#include "model/data_rules.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/failure.hpp"
#include "core/gauss.hpp"
#include "core/limits.hpp"
#include "core/sobol.hpp"

namespace mirrorflow {
namespace {

/// The tensor product of a rule, without the corners whose weight is lost in rounding.
Samples tensor_nodes(const Rule& rule, std::size_t inputs) {
  const std::size_t order = rule.nodes.size();
  Samples nodes{inputs, {}, {}, {}};
  std::vector<double> x(inputs);
  for (std::size_t node = 0; node < std::pow(order, inputs); ++node) {
    double weight = 1;
    for (std::size_t d = 0, rest = node; d < inputs; ++d, rest /= order) {
      x[d] = rule.nodes[rest % order];
      weight *= rule.weights[rest % order];
    }
    if (weight >= 1e-14) append(nodes, x, 0, weight);
  }
  return nodes;
}

/// Sets x to the image of a point of the unit cube, and returns its weight. For a normal
/// distribution the cube holds polar coordinates, so the nodes crowd round the mean, where units
/// with large weights bend. Every weight vanishes on the faces across which the map is not
/// periodic, as a lattice rule needs (Sloan and Joe 1994, section 2.12).
double from_cube(Weight weight, std::span<const double> u, std::span<double> x) {
  using std::numbers::pi;
  double factor = 1;
  if (weight == Weight::uniform) {
    for (std::size_t d = 0; d < x.size(); ++d) {
      x[d] = (1 - std::cos(pi * u[d])) / 2;
      factor *= std::sin(pi * u[d]);
    }
    return factor;
  }
  constexpr double widening = 1.75;
  const double z = normal_quantile(x.size() == 1 ? u[0] : (1 + u[0]) / 2);
  double radius = widening * z;
  factor = std::pow(radius, x.size() - 1) * std::exp((z * z - radius * radius) / 2);
  if (x.size() == 3) {
    x[2] = radius * std::cos(pi * u[2]);
    radius *= std::sin(pi * u[2]);
    factor *= std::sin(pi * u[2]);
  }
  x[0] = x.size() == 1 ? radius : radius * std::cos(2 * pi * u[1]);
  if (x.size() > 1) x[1] = radius * std::sin(2 * pi * u[1]);
  return factor;
}

/// Moves the nodes so that their mean and covariance are exactly the standard normal's. A unit
/// whose kinks miss a narrow cluster is then summed as well as by a Gauss rule.
Samples whitened(Samples nodes) {
  const std::size_t size = nodes.inputs;
  std::vector<double>& xs = nodes.coordinates.edit();
  const auto mean = [&](const auto& term) {
    double sum = 0;
    for (std::size_t q = 0; q < nodes.size(); ++q) sum += nodes.weights[q] * term(&xs[q * size]);
    return sum;
  };
  const auto change = [&](const auto& edit) {
    for (std::size_t q = 0; q < nodes.size(); ++q) edit(&xs[q * size]);
  };
  for (std::size_t d = 0; d < size; ++d) {
    change(
        [d, centre = mean([=](const double* x) { return x[d]; })](double* x) { x[d] -= centre; });
    if (nodes.size() <= size) continue;
    for (std::size_t j = 0; j < d; ++j) {
      const double overlap = mean([=](const double* x) { return x[d] * x[j]; });
      change([=](double* x) { x[d] -= overlap * x[j]; });
    }
    const double deviation = std::sqrt(mean([=](const double* x) { return x[d] * x[d]; }));
    change([=](double* x) { x[d] /= deviation; });
  }
  return nodes;
}

/// Across a kink a Gauss rule gains nothing from its degree, and whole rows of its nodes cross
/// together. These nodes are a Kronecker lattice, which is equally even in all directions: its
/// steps are those of the golden ratio, or with three inputs of the plastic number.
Samples lattice_nodes(Weight weight, int order, std::size_t inputs, int scrambling) {
  const auto count = static_cast<std::size_t>(inputs == 1 ? 8 * order : std::pow(order, inputs));
  const std::array steps = inputs == 2 ? std::array{0.6180339887498949, 0.0}
                                       : std::array{0.7548776662466927, 0.5698402909980532};
  const double shift = 0.5 + scrambling * std::numbers::sqrt2;
  Samples nodes{inputs, {}, {}, {}};
  std::vector<double> x(inputs);
  for (std::size_t node = 0; node < count; ++node) {
    const auto k = static_cast<double>(node);
    const std::array u{(k + 0.5) / static_cast<double>(count), std::fmod(shift + k * steps[0], 1.0),
                       std::fmod(shift + k * steps[1], 1.0)};
    const double factor = from_cube(weight, u, x);
    append(nodes, x, 0, factor);
  }
  return weight == Weight::normal ? whitened(normalised(std::move(nodes))) : nodes;
}

}  // namespace

void append(Samples& samples, Input x, std::span<const double> y, double weight) {
  if (weight == 0) return;
  std::ranges::copy(x, std::back_inserter(samples.coordinates.edit()));
  std::ranges::copy(y, std::back_inserter(samples.labels));
  samples.weights.push_back(weight);
}

void append(Samples& samples, Input x, double label, double weight) {
  append(samples, x, std::array{label}, weight);
}

void require_within_limit(std::size_t points, std::size_t inputs) {
  const std::size_t most = 2 * limits::quadrature_points / std::max<std::size_t>(inputs, 2);
  if (points <= most) return;
  throw Refusal(Code::over_limit,
                "the data's quadrature has {} points, and the limit is {}.\nLower field.quadrature",
                points, most);
}

Samples standard_nodes(Weight weight, int order, std::size_t inputs, int scrambling, bool kinked) {
  if (order < 1 || order > limits::quadrature_order) {
    throw Refusal(Code::bad_value, "`field.quadrature` must be from 1 to `highest={}`, not {}",
                  limits::quadrature_order, order);
  }
  const bool normal = weight == Weight::normal;
  if (inputs <= most_tensor_inputs) {
    if (kinked) return lattice_nodes(weight, order, inputs, scrambling);
    return tensor_nodes(normal ? gauss_hermite(order) : gauss_legendre(order), inputs);
  }
  const std::size_t count = std::bit_ceil(16U * order * order);
  require_within_limit(count, inputs);
  // No case can choose this seed for its start.
  ScrambledSobol sequence(inputs, limits::seed + 1, scrambling);
  Samples nodes{inputs, {}, {}, {}};
  std::vector<double> x(inputs);
  for (std::size_t node = 0; node < count; ++node) {
    sequence.next(x);
    if (normal) std::transform(x.begin(), x.end(), x.begin(), normal_quantile);
    append(nodes, x, 0, 1.0 / count);
  }
  return nodes;
}

Samples normalised(Samples samples) {
  long double total = 0;
  for (const double weight : samples.weights) total += weight;
  for (double& weight : samples.weights) weight = static_cast<double>(weight / total);
  return samples;
}

}  // namespace mirrorflow
