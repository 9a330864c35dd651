#include "finite_volume/velocity/cell_average.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/gauss.hpp"

namespace mirrorflow {
namespace {

double mean_over(const Energy& energy, const Point& lower, const Point& widths, const Rule& rule) {
  const int dimension = static_cast<int>(widths.size());
  double sum = 0;
  for_each(Block::cube(dimension, static_cast<int>(rule.nodes.size())), [&](const Index& node) {
    Point point = lower;
    double weight = 1;
    for (int d = 0; d < dimension; ++d) {
      point[d] += rule.nodes[node[d]] * widths[d];
      weight *= rule.weights[node[d]];
    }
    sum += weight * energy.kernel(point);
  });
  return sum;
}

/// Halves an orthant of the cell toward the origin again and again. For W ~ r⁻ᵃ the shells fall
/// geometrically, so the rest of the series is known.
double mean_around_origin(const Energy& energy, Point widths) {
  static const Rule rule = gauss_legendre(16);
  const int dimension = static_cast<int>(widths.size());
  double sum = 0;
  double shell = 0;
  double previous = 0;
  for (double& width : widths) width /= 2;
  for (int level = 1; level <= 40; ++level) {
    for (double& width : widths) width /= 2;
    previous = shell;
    shell = 0;
    for_each(Block::cube(dimension, 2), [&](const Index& part) {
      if (part == Index{}) return;
      Point lower = widths;
      for (int d = 0; d < dimension; ++d) lower[d] *= part[d];
      shell += std::ldexp(mean_over(energy, lower, widths, rule), -dimension * level);
    });
    sum += shell;
  }
  if (std::abs(shell) <= 1e-16 * std::abs(sum)) return sum;
  const double ratio = shell / previous;
  if (ratio >= 0.999) {
    throw Refusal(Code::not_integrable,
                  "`energy.interaction` = \"{}\" is not integrable at r = 0: it must grow more "
                  "slowly than 1/r^`power={}`",
                  energy.interaction.value().text(), dimension);
  }
  return sum + shell * ratio / (1 - ratio);
}

}  // namespace

double cell_average(const Energy& energy, const Index& offset, const Point& widths) {
  static const std::array rules{gauss_legendre(16), gauss_legendre(4), gauss_legendre(2)};
  const int dimension = static_cast<int>(widths.size());
  Point lower = widths;
  for (int d = 0; d < dimension; ++d) lower[d] = offset[d] * widths[d] - widths[d] / 2;
  const double distance =
      std::hypot(offset[0] * widths[0], offset[1] * widths[1], offset[2] * widths[2]);
  const double cells_away = distance / std::ranges::max(widths);
  double mean = 0;
  if (distance > 0) {
    mean = mean_over(energy, lower, widths, rules[cells_away < 4 ? 0 : cells_away < 48 ? 1 : 2]);
  } else {
    // Since W(−z) = W(z), half of the orthants stand for all.
    const Block orthants =
        Block::cube(dimension, energy.directional ? 2 : 1).with(dimension - 1, 0, 1);
    for_each(orthants, [&](const Index& flipped) {
      Point signed_widths = widths;
      for (int d = 0; d < dimension; ++d) signed_widths[d] *= 1 - 2 * flipped[d];
      mean += mean_around_origin(energy, signed_widths) / static_cast<double>(orthants.size());
    });
  }
  if (!std::isfinite(mean)) {
    throw Refusal(Code::undefined_value,
                  "`energy.interaction` = \"{}\" is not finite near r = {:.6g}",
                  energy.interaction.value().text(), distance);
  }
  return mean;
}

}  // namespace mirrorflow
