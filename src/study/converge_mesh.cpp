// The levels of a convergence study on the mesh.

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "finite_volume/error_estimate.hpp"
#include "finite_volume/footprint.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/upwind.hpp"
#include "finite_volume/velocity/shared_set_up.hpp"
#include "finite_volume/velocity/tolerance.hpp"
#include "input/flow_time.hpp"
#include "mesh/integrate.hpp"
#include "method/richardson.hpp"
#include "refinement/box.hpp"
#include "study/convergence_table.hpp"
#include "study/exact.hpp"
#include "study/level_sequence.hpp"
#include "study/levels.hpp"
#include "study/reference.hpp"

namespace mirrorflow {
namespace {

/// While the monitors doubt the finest level, --target refines up to this.
constexpr int most_cells_in_doubt = 1024;

class MeshLevels final : public LevelSequence {
 public:
  MeshLevels(Case problem, const Refinement& refinement, const Job& job)
      : problem_(std::move(problem)),
        job_(job),
        in_time_(!refinement.substeps.empty()),
        successive_(refinement.successive || in_time_),
        target_(refinement.target),
        reference_case_(refinement.reference) {
    amounts = in_time_ ? refinement.substeps : refinement.cells;
    if (in_time_ && kernel_of(problem_) == Kernel::hancock) {
      problem_.scheme.integrator = Integrator::runge_kutta;
      problem_.notes.emplace_back(
          "the levels use scheme.integrator = \"runge-kutta\", since the one-stage scheme has no "
          "error in time apart from that in space");
    }
    for (const int amount : amounts) require_room(refined(problem_, amount), job.ranks);
    const Model& model = problem_.model();
    table_.in_time = in_time_;
    table_.design_order = design_order(problem_);
    table_.has_risk = model.data != nullptr;
    table_.has_energy =
        model.energy.has_external() || model.energy.interaction || model.energy.temperature > 0;
    if (!target_) return;
    if (!table_.has_risk && !table_.has_energy)
      throw Refusal(Code::unsupported,
                    "`--target` bounds the risk or the energy, and this case has neither");
    if (!problem_.field.tolerance && *target_ < 1e-5)
      problem_.field.tolerance = std::max(*target_ / 20, limits::field_tolerance);
  }

  const Case& problem() const override { return problem_; }
  std::string refines() const override { return in_time_ ? "substeps" : "cells"; }

  std::vector<std::string> check(const StudyFolder& folder) override {
    adopt_earlier_choices(folder);
    if (!problem_.field.tolerance) problem_.field.tolerance = tolerance_for_all_levels();
    problem_ = with_choices(problem_, with_box(choices_of(problem_), problem_, job_));
    if (reference_case_) {
      reference_case_ = reference_case(*reference_case_, problem_);
      folder.check(reference_name, *reference_case_);
    }
    if (!successive_ && !reference_case_)
      exact_ = exact_solution(exact_case_.emplace(in_flow_time(problem_)), job_.ranks);
    if (exact_) {
      table_.exact_name = exact_->name;
      table_.exact_risk = exact_->risk;
    }
    check_levels(folder);
    if (!reference_case_) return {};
    return {std::string(reference_name) + '/'};
  }

  bool prepare() override {
    if (!reference_case_) return true;
    reference_ = solve_reference(*reference_case_, !successive_, job_);
    if (!reference_) return false;
    reference_->enter_in(table_);
    exact_ = reference_->density;
    return true;
  }

  RunOutcome solve(int amount, const std::string& name) override {
    Level level{name};
    Case problem = refined(problem_, amount);
    if (step_by_cells_ > 0) problem.steps.max_step = step_by_cells_ / amount;
    RunOutcome outcome =
        run_case(problem, job_.member(name, &shared_),
                 {.at_end = [&](Method& method) { measure(dynamic_cast<Upwind&>(method), level); },
                  .brief = true,
                  .silent_warnings = true});
    level.seconds = outcome.solve_seconds;
    if (outcome.finished) table_.levels.push_back(level);
    return outcome;
  }

  std::optional<int> next(double target) const override {
    const Limit limit = table_.main_limit();
    const int cells = amounts.back();
    if (limit.uncertainty <= target && table_.levels.size() > 2) return std::nullopt;
    const double factor = std::isnan(limit.uncertainty)
                              ? INFINITY
                              : (limit.uncertainty - limit.floor) / (target - limit.floor);
    const double needed = cells * std::pow(factor, 1 / order_of_uncertainty());
    if (std::isnan(limit.uncertainty)) {
      if (cells >= most_cells_in_doubt)
        throw Refusal(Code::out_of_reach, "the finest level is in doubt, as its warning says");
    } else if (limit.floor > 0.9 * target) {
      // The mass at the walls falls with the numerical diffusion, so a coarse level is no guide.
      if (limit.uncertainty < 3 * limit.floor) {
        throw Refusal(Code::out_of_reach,
                      "the box and the velocity leave an error of {:.1e}, which more cells do not "
                      "lessen.\nWiden mesh.lower and mesh.upper, or lower field.tolerance",
                      limit.floor);
      }
    } else if (8 * cells >= most_cells_for_target() && needed > most_cells_for_target()) {
      throw Refusal(Code::out_of_reach,
                    "it would take about {:.1g} cells a side.\nRaise scheme.order or "
                    "refine.budget, or let mirrorflow run choose the method, with refine.tolerance",
                    needed);
    }
    const int more = next_cells(cells, table_.design_order, factor > 0 ? factor : INFINITY);
    require_room(refined(problem_, more), job_.ranks);
    return more;
  }

  std::string csv() const override { return table_.csv(); }
  std::string text() const override { return table_.text(); }
  bool measures_density() const override { return true; }

  Json details() const override {
    Json details = table_.details();
    if (reference_) details.update(reference_->details());
    return details;
  }

  Diagnostics notices() const override {
    Diagnostics all = table_.notices();
    if (reference_) std::ranges::copy(reference_->warnings(table_), std::back_inserter(all));
    return all;
  }

 private:
  /// As the last level has shown it, between 1 and the scheme's.
  double order_of_uncertainty() const {
    if (table_.levels.size() < 4) return table_.design_order;
    ConvergenceTable earlier = table_;
    earlier.levels.pop_back();
    const std::optional<double> order =
        order_of_errors({earlier.levels.back().spacing, table_.levels.back().spacing},
                        {earlier.main_limit().uncertainty, table_.main_limit().uncertainty});
    return std::clamp<double>(order.value_or(table_.design_order), 1, table_.design_order);
  }

  /// Along a side: some minutes of one core for each `refine.budget`.
  double most_cells_for_target() const {
    const int dimension = problem_.mesh.dimension();
    return std::array{1 << 16, 4096, 384}.at(dimension - 1) *
           std::pow(problem_.refine.budget, 1.0 / (dimension + 1));
  }

  /// The study is the estimate of the error, so its levels make none of their own.
  Case refined(Case problem, int amount) const {
    problem.output.errors = false;
    return in_time_ ? with_substeps(std::move(problem), amount)
                    : on_cells(std::move(problem), amount, amounts);
  }

  /// The extrapolated limit is more accurate than the finest level, so the velocity gets a tenth of
  /// that level's tolerance. With a target the finest level is not yet known, and a study in time
  /// measures errors far below the mesh's.
  double tolerance_for_all_levels() const {
    if (target_ || in_time_) return tightest_default_tolerance(problem_);
    return default_tolerance(refined(problem_, amounts.back()), 0.1);
  }

  /// Every stored level must be of this case, also one that is no longer asked for. A box chosen
  /// anew would follow any change in the case, and be blamed in its place.
  void adopt_earlier_choices(const StudyFolder& folder) {
    for (const std::string& name : folder.stored_members()) {
      const std::optional<double> amount = to_number(name.substr(name.find('-') + 1));
      if (!amount) continue;
      const int count = static_cast<int>(*amount);
      const Case level = name.starts_with("substeps") ? with_substeps(problem_, count)
                                                      : on_cells(problem_, count, {count, count});
      problem_ = with_choices(problem_, folder.stored_choices(name, level));
    }
  }

  /// What only a mesh can show must show before anything is written.
  void check_levels(const StudyFolder& folder) const {
    const auto inspect = [&](Method& method) {
      if (exact_) exact_masses(dynamic_cast<Upwind&>(method).mesh());
    };
    Case problem = problem_;
    for (const int amount : amounts) {
      problem =
          with_choices(problem, folder.check(name_of(amount), refined(problem, amount), inspect));
    }
    if (!exact_) return;
    Upwind first(refined(problem_, amounts[0]), job_.ranks);
    inspect(first);
  }

  CellArray exact_masses(const Mesh& mesh) const {
    CellArray masses;
    job_.ranks.agree([&] { masses = exact_.value().masses(mesh); });
    const double total = normalise(mesh, masses);
    if (!std::isnormal(total) || total < 0) {
      throw Refusal(Code::undefined_value,
                    "at the end time {} has no finite, positive mass on the mesh:\ncorrect it, "
                    "move the box, or measure between levels with `--successive`",
                    table_.exact_name);
    }
    return masses;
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
    table_.risk = assess(solver, "risk");
    table_.energy = assess(solver, "energy");
  }

  Assessment assess(Upwind& finest, const std::string& column) {
    const Quantity quantity(column, problem_.model().parameters);
    const SystematicErrors errors = systematic_errors(finest);
    const double velocity = value_in(errors.velocity, column);
    if (in_time_) return {velocity, static_cast<double>(table_.design_order)};
    if (!finest.monitored_from_start()) table_.has_old_levels = true;
    return {velocity + value_in(errors.box, column), highest_order(finest, quantity),
            finest.monitored().all_in_doubt ||
                (finest.monitored().entropy_in_doubt &&
                 quantity.needs_entropy(problem_.model().energy.temperature > 0))};
  }

  /// A whole number of steps fits between outputs. Where they are few, as in 2, 3 and 6, that
  /// rounding would spoil the orders, and where they are 1, 1 and 1 it would hide the error in
  /// time.
  void tie_steps_to_cells(const Upwind& first) {
    if (!in_time_) step_by_cells_ = first.stepper().state().peak_step * amounts[0];
  }

  Case problem_;
  const Job& job_;
  SharedSetUp shared_;
  bool in_time_;
  bool successive_;
  std::optional<double> target_;
  std::optional<Case> reference_case_;
  std::optional<Reference> reference_;
  double step_by_cells_ = 0;        // the levels' longest step times their cells, if it is tied
  std::optional<Case> exact_case_;  // which the exact solution refers to
  std::optional<ExactSolution> exact_;
  ConvergenceTable table_;
  std::optional<Mesh> mesh_;  // and the masses of the level before
  CellArray masses_;
};

}  // namespace

std::unique_ptr<LevelSequence> mesh_levels(Case problem, const Refinement& refinement,
                                           const Job& job) {
  return std::make_unique<MeshLevels>(std::move(problem), refinement, job);
}

}  // namespace mirrorflow
