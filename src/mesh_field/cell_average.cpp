#include "mesh_field/cell_average.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/gauss.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

double mean_over(const Energy& energy, const Point& lower, const Point& widths, const Rule& rule) {
  double sum = 0;
  for (std::size_t b = 0; b < rule.nodes.size(); ++b) {
    for (std::size_t a = 0; a < rule.nodes.size(); ++a) {
      const double x = lower[0] + rule.nodes[a] * widths[0];
      const double y = lower[1] + rule.nodes[b] * widths[1];
      sum += rule.weights[a] * rule.weights[b] * energy.kernel(Point{x, y});
    }
  }
  return sum;
}

/// Halves a quarter of the cell toward the origin again and again. For W ~ r⁻ᵃ the shells fall
/// geometrically, so the rest of the series is known.
double mean_around_origin(const Energy& energy, Point widths) {
  static const Rule rule = gauss_legendre(16);
  double sum = 0;
  double shell = 0;
  double previous = 0;
  widths = {widths[0] / 2, widths[1] / 2};
  for (int level = 1; level <= 40; ++level) {
    widths = {widths[0] / 2, widths[1] / 2};
    previous = shell;
    shell = 0;
    for (const Point& lower : {Point{widths[0], 0}, Point{0, widths[1]}, widths}) {
      shell += std::ldexp(mean_over(energy, lower, widths, rule), -2 * level);
    }
    sum += shell;
  }
  if (std::abs(shell) <= 1e-16 * std::abs(sum)) return sum;
  const double ratio = shell / previous;
  if (ratio >= 0.999) {
    throw InputError(
        fmt::format("energy.interaction = \"{}\" is not integrable at r = 0: it must grow more "
                    "slowly than 1/r^2",
                    energy.interaction.value().text()));
  }
  return sum + shell * ratio / (1 - ratio);
}

}  // namespace

double cell_average(const Energy& energy, const Index& offset, const Point& widths) {
  static const std::array rules{gauss_legendre(16), gauss_legendre(4), gauss_legendre(2)};
  const Point centre{offset[0] * widths[0], offset[1] * widths[1]};
  const double distance = std::hypot(centre[0], centre[1]);
  const double cells_away = distance / std::max(widths[0], widths[1]);
  const double mean =
      distance == 0
          ? (mean_around_origin(energy, widths) +
             mean_around_origin(energy, {-widths[0], widths[1]})) /
                2
          : mean_over(energy, {centre[0] - widths[0] / 2, centre[1] - widths[1] / 2}, widths,
                      rules[cells_away < 4    ? 0
                            : cells_away < 48 ? 1
                                              : 2]);
  if (!std::isfinite(mean)) {
    throw InputError(fmt::format("energy.interaction = \"{}\" is not finite near r = {:.6g}",
                                 energy.interaction.value().text(), distance));
  }
  return mean;
}

}  // namespace mirrorflow
