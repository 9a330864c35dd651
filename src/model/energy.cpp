#include "model/energy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/failure.hpp"
#include "core/point.hpp"

namespace mirrorflow {
namespace {

double length_of(ConstVector vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

using KernelArguments = std::array<double, 1 + kernel_components>;  // r, z1, z2, …

KernelArguments kernel_arguments(ConstVector gap) {
  KernelArguments arguments{length_of(gap)};
  std::copy_n(gap.begin(), std::min(gap.size(), kernel_components), arguments.begin() + 1);
  return arguments;
}

double scheduled_value(const Formula& schedule, const char* key, double time) {
  const double value = schedule({time});
  // 1 + cos(πt) may round to just below zero.
  if (std::isfinite(value) && value > -1e-14) return std::max(value, 0.0);
  throw Refusal(Code::undefined_value,
                "`energy.{}` = \"{}\" is `value={:.6g}` at t = `at={:.6g}`, and must be finite and "
                "not negative",
                key, schedule.text(), value, time);
}

}  // namespace

Energy Energy::at(double now) const {
  Energy energy = *this;
  energy.time = now;
  if (weight_decay_schedule)
    energy.weight_decay = scheduled_value(*weight_decay_schedule, "weight_decay", now);
  if (temperature_schedule)
    energy.temperature = scheduled_value(*temperature_schedule, "temperature", now);
  return energy;
}

double Energy::external(ConstVector theta) const {
  const double decay =
      weight_decay * std::inner_product(theta.begin(), theta.end(), theta.begin(), 0.0) / 2;
  return confinement ? decay + (*confinement)(theta, time) : decay;
}

std::vector<double> Energy::external(const Points& thetas) const {
  std::vector<double> values(thetas.size());
  if (confinement) confinement->evaluate(thetas, time, values);
  for (int d = 0; d < thetas.dimension() && weight_decay != 0; ++d) {
    const double* theta = thetas.axis(d);
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] += weight_decay * (theta[k] * theta[k]) / 2;
  }
  return values;
}

double Energy::kernel(ConstVector gap) const {
  return interaction ? (*interaction)(kernel_arguments(gap)) : 0;
}

void Energy::kernel_gradient(ConstVector gap, Vector gradient) const {
  const KernelArguments arguments = kernel_arguments(gap);
  const double r = arguments[0];
  KernelArguments slopes{};
  if (interaction && r > 0)
    interaction->gradient(arguments, 0, std::span(slopes).first(directional ? slopes.size() : 1));
  const double pull = r > 0 ? slopes[0] / r : 0;
  for (std::size_t d = 0; d < gap.size(); ++d)
    gradient[d] = pull * gap[d] + (d < kernel_components ? slopes[d + 1] : 0);
}

double Energy::interaction_slope(double r) const {
  double slope = 0;
  kernel_gradient({&r, 1}, {&slope, 1});
  return slope;
}

}  // namespace mirrorflow
