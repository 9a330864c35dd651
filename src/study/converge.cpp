#include "study/converge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "case/case_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "mesh/integrate.hpp"
#include "run/box.hpp"
#include "run/run_case.hpp"
#include "study/convergence_table.hpp"
#include "study/exact.hpp"
#include "study/study_folder.hpp"
#include "upwind/footprint.hpp"
#include "upwind/scheme.hpp"
#include "upwind/upwind.hpp"

namespace mirrorflow {
namespace {

constexpr const char* table_name = "convergence.csv";

Case refined(Case problem, bool in_time, int amount) {
  if (in_time) {
    problem.scheme.cfl /= amount;
    if (problem.time.max_step) *problem.time.max_step /= amount;
    return problem;
  }
  const Index cells = problem.mesh.cells;
  const double other = std::round(1.0 * amount * cells[1] / cells[0]);
  if (std::min<double>(amount, other) < limits::fewest_cells ||
      std::max<double>(amount, other) > limits::cells_a_side) {
    throw InputError(fmt::format("--cells {} gives {} x {} cells, and a side must have {} to {}",
                                 amount, amount, other, limits::fewest_cells,
                                 limits::cells_a_side));
  }
  problem.mesh.cells = {amount, static_cast<int>(other)};
  return problem;
}

class Study {
 public:
  Study(Case problem, const Refinement& refinement, const Job& job)
      : problem_(std::move(problem)),
        job_(job),
        in_time_(!refinement.substeps.empty()),
        amounts_(in_time_ ? refinement.substeps : refinement.cells),
        successive_(refinement.successive || in_time_) {
    if (in_time_ && kernel_of(problem_) == Kernel::hancock) {
      problem_.scheme.integrator = Integrator::runge_kutta;
      problem_.notes.emplace_back(
          "the levels use scheme.integrator = \"runge-kutta\", since the one-stage scheme has no "
          "error in time apart from that in space");
    }
    for (const int amount : amounts_) require_room(refined(problem_, in_time_, amount), job.ranks);
    const Model& model = problem_.model;
    table_.in_time = in_time_;
    table_.design_order = std::min(problem_.scheme.order, model.energy.temperature > 0 ? 2 : 4);
    table_.has_risk = model.data != nullptr;
    table_.has_energy =
        model.energy.has_external() || model.energy.interaction || model.energy.temperature > 0;
  }

  bool operator()() {
    StudyFolder folder(job_, "converge");
    for (const std::string& note : problem_.notes) job_.console.line("note      " + note);
    adopt_earlier_choices(folder);
    problem_ = with_choices(problem_, with_box(choices_of(problem_), problem_, job_));
    if (!successive_) exact_ = exact_solution(problem_, job_.ranks);
    if (exact_) {
      table_.exact_name = exact_->name;
      table_.exact_risk = exact_->risk;
    }
    check_levels(folder);
    std::vector<std::string> names{summary_name, table_name, "case.toml"};
    for (const int amount : amounts_) names.push_back(level_name(amount) + '/');
    folder.begin(names, inputs_of(problem_, folder.path() / "case.toml"));
    if (!folder.summary()) write_summary(folder, "converge", "running", Json::object());
    try {
      for (const int amount : amounts_) {
        const bool finished = run_level(folder, amount);
        save(folder, finished ? "running" : "stopped");
        if (!finished) return false;
      }
    } catch (const std::exception& error) {
      mark_failed(folder, error.what(), Json::object());
      throw;
    }
    job_.console.line('\n' + table_.text());
    for (const std::string& notice : table_.notices()) job_.console.warning(notice);
    save(folder, "finished");
    return true;
  }

 private:
  std::string level_name(int amount) const {
    return fmt::format("{}-{}", in_time_ ? "substeps" : "cells", amount);
  }

  /// Every stored level must be of this case, also one that is no longer asked for. A box chosen
  /// anew would follow any change in the case, and be blamed in its place.
  void adopt_earlier_choices(const StudyFolder& folder) {
    for (const std::string& name : folder.stored_members()) {
      const std::optional<double> amount = to_number(name.substr(name.find('-') + 1));
      if (!amount) continue;
      const Case level = refined(problem_, name.starts_with("substeps"), static_cast<int>(*amount));
      problem_ = with_choices(problem_, folder.stored_choices(name, level));
    }
  }

  /// What only a mesh can show must show before anything is written.
  void check_levels(const StudyFolder& folder) const {
    const auto inspect = [&](Method& method) {
      if (exact_) exact_masses(dynamic_cast<Upwind&>(method).mesh());
    };
    Case problem = problem_;
    for (const int amount : amounts_) {
      problem = with_choices(
          problem, folder.check(level_name(amount), refined(problem, in_time_, amount), inspect));
    }
    if (!exact_) return;
    Upwind first(refined(problem_, in_time_, amounts_[0]), job_.ranks);
    inspect(first);
  }

  Plane exact_masses(const Mesh& mesh) const {
    Plane masses;
    job_.ranks.agree([&] { masses = exact_.value().masses(mesh); });
    const double total = normalise(mesh, masses);
    if (!std::isnormal(total) || total < 0) {
      throw InputError(fmt::format(
          "at the end time {} has no finite, positive mass on the mesh: correct it, move the box, "
          "or measure between levels with --successive",
          table_.exact_name));
    }
    return masses;
  }

  bool run_level(OutputFolder& folder, int amount) {
    const std::string name = level_name(amount);
    job_.console.line("level     " + name);
    folder.claim({name + '/'});
    Level level{name};
    Case problem = refined(problem_, in_time_, amount);
    if (step_by_cells_ > 0) problem.time.max_step = step_by_cells_ / amount;
    const RunOutcome outcome =
        run_case(problem, job_.member(name),
                 {.at_end = [&](Method& method) { measure(dynamic_cast<Upwind&>(method), level); },
                  .brief = true});
    for (const std::string& text : outcome.warnings)
      warnings_.push_back(fmt::format("{}: {}", name, text));
    if (!outcome.finished) return false;
    level.seconds = outcome.solve_seconds;
    table_.levels.push_back(level);
    return true;
  }

  void measure(Upwind& solver, Level& level) {
    const Mesh& mesh = solver.mesh();
    const Record& record = solver.measure();
    level.cells = mesh.partition().cells();
    level.steps = record.step;
    level.step_size = record.time / static_cast<double>(std::max(record.step, 1L));
    level.spacing = in_time_ ? level.step_size : 1.0 / level.cells[0];
    level.risk = record.risk;
    level.energy = record.energy;
    if (exact_) {
      level.error = distance(mesh, solver.masses(), exact_masses(mesh));
    } else {
      if (mesh_) level.error = distance(*mesh_, masses_, restricted(mesh, solver.masses(), *mesh_));
      mesh_ = mesh;
      masses_ = mesh.copy_of(solver.masses());
    }

    // What the first level chose holds for all, so that they solve the same equation.
    problem_ = with_choices(problem_, solver.choices());
    if (table_.levels.empty()) tie_steps_to_cells(solver);
    const FieldReport& field = solver.field().report();
    const double size = std::max(std::abs(record.risk), std::abs(record.energy));
    table_.floor = std::max(table_.floor, (field.error + field.quadrature_error + 1e-13) * size);
  }

  /// A whole number of steps fits between outputs. Where they are few, as in 2, 3 and 6, that
  /// rounding would spoil the orders. A step that dense outputs have cut short is no guide, and
  /// neither is one that follows the diffusion.
  void tie_steps_to_cells(const Upwind& first) {
    if (in_time_ || problem_.time.max_step || problem_.model.energy.temperature > 0) return;
    const double step =
        std::max(first.stepper().state().peak_step, 0.4 * first.stepper().allowed_step());
    if (std::isfinite(step)) step_by_cells_ = step * amounts_[0];
  }

  void save(OutputFolder& folder, std::string_view status) const {
    Json details = Json::object();
    std::vector<std::string> warnings = warnings_;
    if (!table_.levels.empty()) {
      folder.write(table_name, table_.csv());
      folder.write("case.toml", to_toml(problem_));
      details = table_.details();
      for (const std::string& notice : table_.notices()) warnings.push_back(notice);
    }
    details["warnings"] = warnings;
    write_summary(folder, "converge", status, details);
  }

  Case problem_;
  const Job& job_;
  bool in_time_;
  std::vector<int> amounts_;
  bool successive_;
  double step_by_cells_ = 0;  // the levels' longest step times their cells, if it is tied
  std::optional<ExactSolution> exact_;
  ConvergenceTable table_;
  std::vector<std::string> warnings_;
  std::optional<Mesh> mesh_;  // and the masses of the level before
  Plane masses_;
};

}  // namespace

bool converge(Case problem, const Refinement& refinement, const Job& job) {
  return Study(std::move(problem), refinement, job)();
}

}  // namespace mirrorflow
