#include "model/energy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// f'(x) from one side, where f ends at x, as x^1.5 does at 0. The quotients' error is then an
/// unknown power of the step, which Aitken's delta-squared process removes. NaN if they diverge.
template <class Function>
double differentiate_at_edge(const Function& f, double x, double step) {
  if (!std::isfinite(f(x + step))) step = -step;
  const double here = f(x);
  const auto quotient = [&](double h) { return (f(x + h) - here) / h; };
  double best = no_value;
  double previous = no_value;
  double least_doubt = HUGE_VAL;
  for (int attempt = 0; attempt < 12; ++attempt, step /= 4) {
    const double q[] = {quotient(step), quotient(step / 4), quotient(step / 16)};
    const double rounding = 64 * epsilon * (std::abs(here / step) + std::abs(q[0]));
    const double change = q[2] - q[1];
    if (std::abs(change) <= rounding) return least_doubt < rounding ? best : q[2];
    if (!(std::abs(change) < 0.99 * std::abs(q[1] - q[0]))) break;
    const double slope = q[2] - change * change / (change - (q[1] - q[0]));
    if (const double doubt = std::abs(slope - previous) + rounding; doubt < least_doubt) {
      least_doubt = doubt;
      best = slope;
    }
    previous = slope;
  }
  return least_doubt <= 1e-3 * (1 + std::abs(best)) ? best : no_value;
}

/// f'(x) by central differences of order 4. The step shrinks from `scale` / 1024 until the two
/// differences of order 2 agree to five digits, which leaves about ten in their extrapolation.
template <class Function>
double differentiate(const Function& f, double x, double scale) {
  double best = no_value;
  bool beside_edge = false;
  double least_doubt = HUGE_VAL;
  // A power of two, so that x ± step is rarely rounded.
  const double first_step = std::ldexp(1.0, std::ilogb(scale) - 10);
  double step = first_step;
  for (int attempt = 0; attempt < 30 && step > epsilon * std::abs(x); ++attempt, step /= 8) {
    const double near[] = {f(x - step), f(x + step)};
    const double far[] = {f(x - 2 * step), f(x + 2 * step)};
    const double fine = (near[1] - near[0]) / (2 * step);
    const double coarse = (far[1] - far[0]) / (4 * step);
    const double slope = (4 * fine - coarse) / 3;
    beside_edge = beside_edge || !std::isfinite(slope);
    if (!std::isfinite(slope)) continue;
    // The change of slope across the stencil sets the scale where the slope itself vanishes.
    const double size = std::abs(slope) + std::abs(far[0] + far[1] - near[0] - near[1]) / step;
    const double rounding = 4 * epsilon * (std::abs(near[0]) + std::abs(near[1])) / step;
    const double gap = std::abs(fine - coarse);
    if (beside_edge && rounding > 1e-5 * std::max(size, 1.0)) {
      // So short a stencil is swamped by rounding, and x is as good as on the edge.
      const double at_edge = differentiate_at_edge(f, x, first_step);
      if (std::isfinite(at_edge)) return at_edge;
    }
    if (gap <= 1e-5 * size + rounding) return slope;
    if (gap / size < least_doubt) {
      least_doubt = gap / size;
      best = slope;
    }
  }
  return std::isnan(best) ? differentiate_at_edge(f, x, first_step) : best;
}

double length_of(ConstVector vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

/// The stencil around a separation of length r stays clear of zero.
double kernel_scale(double r) { return std::min(std::max(1.0, r), 256 * r); }

std::vector<double> confinement_arguments(const Energy& energy, ConstVector theta) {
  std::vector<double> arguments(theta.size() + (energy.moving_confinement ? 1 : 0), energy.time);
  std::ranges::copy(theta, arguments.begin());
  return arguments;
}

double scheduled_value(const Formula& schedule, const char* key, double time) {
  const double value = schedule({time});
  // 1 + cos(πt) may round to just below zero.
  if (std::isfinite(value) && value > -1e-14) return std::max(value, 0.0);
  throw InputError(
      fmt::format("energy.{} = \"{}\" is {:.6g} at t = {:.6g}, and must be finite and not negative",
                  key, schedule.text(), value, time));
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
  if (!confinement) return decay;
  return decay + (moving_confinement ? (*confinement)(confinement_arguments(*this, theta))
                                     : (*confinement)(theta));
}

void Energy::external_gradient(ConstVector theta, Vector gradient) const {
  for (std::size_t d = 0; d < theta.size(); ++d) gradient[d] = weight_decay * theta[d];
  if (!confinement) return;
  std::vector<double> moved = confinement_arguments(*this, theta);
  for (std::size_t d = 0; d < theta.size(); ++d) {
    const auto along = [&](double coordinate) {
      moved[d] = coordinate;
      return (*confinement)(moved);
    };
    gradient[d] += differentiate(along, theta[d], std::max(1.0, std::abs(theta[d])));
    moved[d] = theta[d];
  }
}

double Energy::kernel(ConstVector gap) const {
  if (!interaction) return 0;
  std::array<double, 1 + kernel_components> arguments{length_of(gap)};
  const std::size_t seen = directional ? std::min(gap.size(), kernel_components) : 0;
  std::copy_n(gap.begin(), seen, arguments.begin() + 1);
  return (*interaction)(std::span(arguments).first(directional ? arguments.size() : 1));
}

void Energy::kernel_gradient(ConstVector gap, Vector gradient) const {
  const double r = length_of(gap);
  if (r == 0 || !directional) {
    const double pull = r > 0 ? interaction_slope(r) / r : 0;
    for (std::size_t d = 0; d < gap.size(); ++d) gradient[d] = pull * gap[d];
    return;
  }
  std::vector<double> moved(gap.begin(), gap.end());
  for (std::size_t d = 0; d < gap.size(); ++d) {
    const auto along = [&](double coordinate) {
      moved[d] = coordinate;
      return kernel(moved);
    };
    gradient[d] = differentiate(along, gap[d], kernel_scale(r));
    moved[d] = gap[d];
  }
}

double Energy::interaction_slope(double r) const {
  if (!interaction || r == 0) return 0;
  return differentiate([&](double distance) { return kernel({&distance, 1}); }, r, kernel_scale(r));
}

}  // namespace mirrorflow
