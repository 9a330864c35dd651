#include "finite_volume/fluxes/exponential.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

/// The most by which a term may exceed the sum.
constexpr double most_cancellation = 1e4;

/// By the backward recurrence for the ratios of the Iₖ, and since the coefficients add up to 1.
std::vector<double> coefficients_of(double z, std::size_t count) {
  std::vector<double> values(count + 1);
  for (std::size_t k = count; k-- > 1;)
    values[k] = 1 / (2 * static_cast<double>(k) / z + values[k + 1]);
  values[0] = 2;
  std::partial_sum(values.begin(), values.end(), values.begin(), std::multiplies());
  values[0] = 1;
  const double sum = std::accumulate(values.rbegin(), values.rend(), 0.0);
  for (double& value : values) value /= sum;
  return values;
}

}  // namespace

Exponential::Exponential(const Mesh& mesh)
    : mesh_(mesh), current_(mesh.make_array()), previous_(mesh.make_array()) {}

double Exponential::terms(double radius_times_time, double tolerance) {
  return std::sqrt(-radius_times_time * std::log(tolerance)) + 6;
}

/// The powers of s are three more unknowns, which make the equation homogeneous.
bool Exponential::solve(const Equation& equation, double time, double tolerance,
                        CellArray& result) {
  const double radius = std::max(equation.radius, 1 / time);
  const auto most = static_cast<std::size_t>(3 * terms(radius * time, tolerance) + 30);
  const std::vector<double> coefficients = coefficients_of(radius * time / 2, most + most / 4);
  std::vector<double> tails(coefficients.size());
  std::partial_sum(coefficients.rbegin(), coefficients.rend(), tails.rbegin());

  for (CellArray* array : {&current_, &previous_, &result})
    mesh_.kernels().fill(mesh_.with_ghosts(), *array, 0);
  std::array<double, 3> powers{1, 0, 0};
  std::array<double, 3> earlier{};
  double largest = 0;
  for (std::size_t k = 1; k < most; ++k, ++count_) {
    const double twice = k > 1 ? 2 : 1;
    const double reach = twice * 2 / radius;
    if (k > 1) mesh_.fill_open_ghosts(current_);
    std::array<ConstView, 4> arrays{current_.view()};
    std::array<double, 4> factors{twice};
    for (std::size_t j = 0; j < equation.forcing.size(); ++j) {
      arrays[1 + j] = equation.forcing[j]->view();
      factors[1 + j] = reach * powers[j];
    }
    equation.fluxes.add_term({current_.view(), k > 1 ? reach : 0, arrays, factors, coefficients[k],
                              previous_.view(), result.view()});
    std::swap(current_, previous_);
    for (std::size_t j = 0; j < powers.size(); ++j)
      earlier[j] =
          twice * powers[j] + (j > 0 ? reach * powers[j - 1] / equation.step : 0) - earlier[j];
    std::swap(powers, earlier);

    // The norms cost a reduction, and decide nothing while the coefficients are large.
    const std::size_t stride = 2 * tails[k + 1] > tolerance ? 16 : k > 32 ? 3 : 1;
    if (k % stride != 0) continue;
    const double size = equation.fluxes.size_of(current_);
    const double sum = equation.fluxes.size_of(result);
    largest = std::max(largest, coefficients[k] * size);
    if (!std::isfinite(size)) return false;
    if (2 * tails[k + 1] * size <= tolerance * sum) return largest <= most_cancellation * sum;
  }
  return false;
}

}  // namespace mirrorflow
