#include "model/interaction_kernel.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/point.hpp"

namespace mirrorflow {
namespace {

double square_of(ConstVector x) { return std::inner_product(x.begin(), x.end(), x.begin(), 0.0); }

}  // namespace

InteractionKernel::InteractionKernel(Energy energy, std::vector<double> period, double step)
    : energy_(std::move(energy)),
      period_(std::move(period)),
      step_(step),
      smooth_(is_smooth()),
      gap_(period_.size()) {}

ConstVector InteractionKernel::gap_between(ConstVector x, ConstVector theta) const {
  for (std::size_t d = 0; d < gap_.size(); ++d) gap_[d] = nearest_image(d, theta[d] - x[d]);
  return gap_;
}

double InteractionKernel::value(ConstVector x, ConstVector theta) const {
  return energy_.kernel(gap_between(x, theta));
}

void InteractionKernel::gradient(ConstVector x, ConstVector theta, Vector slope) const {
  energy_.kernel_gradient(gap_between(x, theta), slope);
  if (step_ == 0 || square_of(gap_) == 0) return;
  const double divisor = softening(std::sqrt(square_of(slope) / square_of(gap_)));
  for (double& entry : slope) entry /= divisor;
}

void InteractionKernel::evaluate_many(ConstVector x, std::size_t n, ConstVector thetas,
                                      Vector values, Vector slopes) const {
  if (!slopes.empty()) return Unit::evaluate_many(x, n, thetas, values, slopes);
  Points arguments(n, 1 + kernel_components);  // r, z1, z2, …
  double* r = arguments.axis(0);
  for (std::size_t d = 0; d < x.size(); ++d) {
    for (std::size_t k = 0; k < n; ++k) {
      const double gap = nearest_image(d, thetas[d * n + k] - x[d]);
      if (d < kernel_components) r[(1 + d) * n + k] = gap;
      r[k] += gap * gap;
    }
  }
  for (double& square : std::span(r, n)) square = std::sqrt(square);
  energy_.interaction.value().evaluate(arguments, 0, values.first(n));
}

bool InteractionKernel::is_smooth() const {
  // The largest component of the force, over the length of the gap.
  const auto stiffness = [&](std::vector<double> gap) {
    std::vector<double> force(gap.size());
    energy_.kernel_gradient(gap, force);
    double largest = 0;
    for (const double entry : force) largest = std::max(std::abs(entry), largest);
    return largest / std::sqrt(square_of(gap));
  };
  const auto on_diagonal = [&](double length) {
    return stiffness(std::vector(period_.size(), length));
  };
  double largest = 0;
  for (int halving = 0; halving < 11; ++halving)
    largest = std::max(largest, on_diagonal(std::ldexp(1.0, -halving)));
  const double near = std::sqrt(smallest_resolved_square);
  if (!(std::abs(on_diagonal(near) - on_diagonal(10 * near)) <= 0.01 * largest)) return false;
  // The force must not jump where the nearest image changes.
  for (std::size_t d = 0; d < period_.size(); ++d) {
    if (!periodic(d)) continue;
    std::array<std::vector<double>, 2> forces;
    for (int side = 0; side < 2; ++side) {
      std::vector gap(period_.size(), 0.1 * period_[d]);
      gap[d] = (side - 0.5) * period_[d];
      forces[side].resize(period_.size());
      energy_.kernel_gradient(gap, forces[side]);
    }
    for (std::size_t j = 0; j < period_.size(); ++j) {
      if (!(std::abs(forces[0][j] - forces[1][j]) <= 1e-5 * largest * period_[d])) return false;
    }
  }
  return energy_.interaction.value().smooth();
}

}  // namespace mirrorflow
