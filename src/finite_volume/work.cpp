#include "finite_volume/work.hpp"

#include <functional>
#include <numeric>

#include "backend/broken_line_sums.hpp"
#include "finite_volume/scheme_choice.hpp"

namespace mirrorflow {
namespace {

double node_count(const FieldReport& field) {
  return std::accumulate(field.nodes.begin(), field.nodes.end(), 1.0, std::multiplies());
}

/// The entries of the tables of values and slopes that have a row for each of `rows`.
double table_entries(const Case& problem, const FieldReport& field, double rows) {
  if (problem.model().data && BrokenLineSums::serve(*problem.model().unit))
    rows = std::min(rows, 100.0);
  if (field.interaction == "interpolated") rows += 100;
  return (1 + problem.mesh.dimension()) * rows * node_count(field);
}

}  // namespace

double coupling_seconds(const Case& problem, const FieldReport& field) {
  const auto features = static_cast<double>(field.modes > 0 ? field.modes : field.examples);
  const double padding = problem.domain().any_periodic() ? 1 : 1 << problem.mesh.dimension();
  return 2e-10 * table_entries(problem, field, features) + 2e-9 * node_count(field) +
         (field.interaction == "fft" ? 1.5e-8 * padding : 2e-9) * problem.mesh.cell_count();
}

PointCosts::PointCosts(const Case& problem, const FieldReport& field, int kinds) {
  const Model& model = problem.model();
  const double cells = problem.mesh.cell_count();
  const bool coupled = model.data || model.energy.interaction;
  const double coupling =
      coupled ? coupling_seconds(problem, field) / (1 + problem.mesh.dimension()) : 0;
  product = 3e-7 + 5e-10 * (1 + kinds) * cells;
  evaluation = 3e-6 + 12 * product + coupling;
  step = 2e-5 + 3e-8 * cells;
  const double iteration = 3e-6 + (problem.mesh.dimension() < 3 ? 3e-8 : 5e-8) * kinds * cells;
  implicit_step = coupled ? 50 * (iteration + evaluation) : 50 * iteration;
}

double run_seconds(const Case& problem, const FieldReport& field, const StepperState& state) {
  const double cells = problem.mesh.cell_count();
  const double set_up = 3e-3 + 2e-7 * cells +
                        5e-9 * table_entries(problem, field, static_cast<double>(field.examples));
  if (holds_point_values(problem)) return set_up + state.pace.work;
  const double a_cell = (problem.scheme.order == 4 ? 5e-9 : 1.5e-9) * problem.mesh.dimension();
  const double stage = 5e-6 + a_cell * cells + coupling_seconds(problem, field);
  double step = static_cast<double>(stages_of(problem).stages.size()) * stage;
  if (problem.model().energy.temperature > 0) step = 4 * step + 3e-6 * cells;
  return set_up + static_cast<double>(state.step + state.retaken) * step;
}

}  // namespace mirrorflow
