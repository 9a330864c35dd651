#include "finite_volume/messages.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "model/region.hpp"

namespace mirrorflow {

std::string mesh_text(const Case& problem, const Partition& partition) {
  return fmt::format(
      "mesh      {} cells on {} in {}, order {}\n"
      "ranks     {} as {}, with up to {} cells each",
      problem.mesh.cells_text(), box_text(problem.mesh.box.value(), 6),
      problem.mesh.coordinates == Coordinates::mirror ? "omega" : "theta", problem.scheme.order,
      partition.ranks(), partition.text(partition.grid()),
      partition.text(partition.block(partition.ranks() - 1).count));
}

std::string field_text(const FieldReport& report) {
  std::string text = "velocity  " + report.method;
  if (report.method == "interpolated") {
    text += fmt::format(" from {} nodes, error {:.1e} (tolerance {:g})",
                        fmt::join(report.nodes, " x "), report.error, report.tolerance);
  }
  if (report.method == "direct") text += " sum, with no interpolation error";
  if (!report.reason.empty()) text += ": " + report.reason;
  if (!report.interaction.empty()) {
    text += report.interaction == "fft" ? "; interaction by FFT" : "; interaction interpolated";
  }
  if (report.examples == 0) return text;
  text += fmt::format("\ndata      {} points", report.examples);
  if (report.modes > 0) text += fmt::format(" as {} modes", report.modes);
  if (report.quadrature_error > 0)
    text += fmt::format(", quadrature error {:.1e}", report.quadrature_error);
  return text;
}

void fail_not_finite(const RightHandSide& rhs, const CellArray& masses, double time) {
  const Mesh& mesh = rhs.mesh();
  double certainty = 0;
  std::string place;
  for_each(mesh.cells(), [&](const Index& cell) {
    if (certainty > 0 || std::isfinite(masses[cell])) return;
    certainty = 1;
    place = mesh.describe(cell);
  });
  if (const std::optional<Point> node = rhs.field().broken_node()) {
    certainty = 2;
    place = mesh.chart().describe(*node);
  }
  place = mesh.ranks().text_of_highest(certainty, place);
  throw SolverFailure({Code::not_finite,
                       {{"located", !place.empty()},
                        {"quantity", mesh.ranks().any(certainty > 1) ? "velocity" : "density"},
                        {"place", place},
                        {"time", time}}});
}

void fail_step_collapsed(const Case& problem, RightHandSide& rhs, double time, double longest) {
  const Mesh& mesh = rhs.mesh();
  std::string where;
  if (longest != problem.steps.max_step) {
    double fastest = -1;
    Index place{};
    rhs.for_each_velocity([&](const Index& cell, const Point& v) {
      const double rate = std::hypot(v[0], v[1], v[2]) /
                          std::pow(rhs.geometry().capacity(cell), 1.0 / mesh.dimension());
      if (rate > fastest) place = cell;
      fastest = std::max(fastest, rate);
    });
    where = mesh.ranks().text_of_highest(fastest, mesh.describe(place));
  }
  throw SolverFailure({Code::step_collapsed,
                       {{"step", longest},
                        {"time", time},
                        {"most_steps", limits::steps},
                        {"by_max_step", longest == problem.steps.max_step},
                        {"place", where}}});
}

}  // namespace mirrorflow
