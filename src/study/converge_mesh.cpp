// The levels of a convergence study on the mesh.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "finite_volume/error_estimate.hpp"
#include "finite_volume/footprint.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/upwind.hpp"
#include "finite_volume/velocity/tolerance.hpp"
#include "input/flow_time.hpp"
#include "mesh/integrate.hpp"
#include "method/richardson.hpp"
#include "model/region.hpp"
#include "refinement/box.hpp"
#include "run/methods.hpp"
#include "study/exact.hpp"
#include "study/level_sequence.hpp"
#include "study/levels.hpp"
#include "study/reference.hpp"

namespace mirrorflow {
namespace {

/// While the monitors doubt the finest level, --target refines up to this.
constexpr int most_cells_in_doubt = 1024;
/// A first level with fewer cells a side smears the density too far to say what box it needs.
constexpr int fewest_cells_to_place = 24;

class MeshLevels final : public LevelSequence {
 public:
  MeshLevels(Case shared, const Refinement& refinement, const Job& job)
      : LevelSequence(std::move(shared)),
        job_(job),
        successive_(refinement.successive || !refinement.substeps.empty()),
        target_(refinement.target),
        reference_case_(refinement.reference) {
    table.in_time = !refinement.substeps.empty();
    amounts = table.in_time ? refinement.substeps : refinement.cells;
    if (table.in_time && kernel_of(problem) == Kernel::hancock) {
      problem.scheme.integrator = Integrator::runge_kutta;
      problem.notes.emplace_back(
          "the levels use scheme.integrator = \"runge-kutta\", since the one-stage scheme has no "
          "error in time apart from that in space");
    }
    for (const int amount : amounts) require_room(refined(amount), job.ranks);
    placed_ = std::ranges::min(refined(amounts[0]).mesh.cells) < fewest_cells_to_place;
    if (!target_) return;
    if (table.followed.empty())
      throw Refusal(Code::unsupported,
                    "`--target` bounds the risk or the energy, and this case has neither");
    if (problem.field.tolerance || *target_ >= 1e-5) return;
    problem.field.tolerance = std::max(*target_ / 20, limits::field_tolerance);
    problem.refine.given.emplace_back("field.tolerance");
  }

  std::vector<std::string> check(const StudyFolder& folder) override {
    adopt_stored_levels(folder);
    table.design_order = problem.scheme.order;
    if (!problem.field.tolerance) problem.field.tolerance = tolerance_for_all_levels();
    problem = with_box(std::move(problem), job_);
    if (reference_case_) {
      reference_case_ = reference_case(*reference_case_, problem);
      folder.check(reference_name, *reference_case_);
    }
    find_exact_solution();
    check_levels(folder);
    if (!reference_case_) return {};
    return {std::string(reference_name) + '/'};
  }

  bool prepare() override {
    if (!reference_case_) return true;
    reference_ = solve_reference(*reference_case_, !successive_, job_);
    if (!reference_) return false;
    reference_->enter_in(table);
    exact_ = reference_->density;
    return true;
  }

  RunOutcome add_level(int amount, const Solve& solve) override {
    Case level = refined(amount);
    if (step_by_cells_ > 0) level.steps.max_step = step_by_cells_ / amount;
    Level found{name_of(amount), {}, {}};
    RunOutcome outcome = solve(level, [&](const Solver& solver) {
      if (table.levels.empty()) follow_first(solver);
      measure(*solver.on_mesh, found);
    });
    found.seconds = outcome.solve_seconds;
    if (outcome.finished) table.levels.push_back(found);
    return outcome;
  }

  int next(double target) const override {
    const double floor = table.followed.front().floor;
    const double uncertainty = table.limit(table.followed.front()).uncertainty;
    const int cells = amounts.back();
    const double factor =
        std::isnan(uncertainty) ? INFINITY : (uncertainty - floor) / (target - floor);
    const double needed = cells * std::pow(factor, 1 / order_of_uncertainty());
    if (std::isnan(uncertainty)) {
      if (cells >= most_cells_in_doubt)
        throw Refusal(Code::out_of_reach, "the finest level is in doubt, as its warning says");
    } else if (floor > 0.9 * target) {
      // The mass at the walls falls with the numerical diffusion, so a coarse level is no guide.
      if (uncertainty < 3 * floor) {
        throw Refusal(Code::out_of_reach,
                      "the box and the velocity leave an error of {:.1e}, which more cells do not "
                      "lessen.\nWiden `mesh.lower` and mesh.upper, or lower field.tolerance",
                      floor);
      }
    } else if (8 * cells >= most_cells_for_target() && needed > most_cells_for_target()) {
      throw Refusal(Code::out_of_reach,
                    "it would take about {:.1g} cells a side.\nRaise scheme.order or "
                    "refine.budget, or let mirrorflow run choose the method, with refine.tolerance",
                    needed);
    }
    // Levels that are closer would show their order poorly. An even number keeps the middle on an
    // edge.
    const double wanted = factor > 0 ? 1.1 * std::pow(factor, 1 / table.design_order) : 2;
    const int more = 2 * static_cast<int>(std::ceil(cells * std::clamp(wanted, 1.5, 2.0) / 2));
    require_room(refined(more), job_.ranks);
    return more;
  }

  void report(Json& details, Diagnostics& notices) const override {
    if (reference_) reference_->report(table, details, notices);
  }

 private:
  /// As the last level has shown it, between 1 and the scheme's.
  double order_of_uncertainty() const {
    const std::size_t count = table.levels.size();
    if (count < 4) return table.design_order;
    const Followed& main = table.followed.front();
    const std::optional<double> order =
        order_of_errors({table.spacing(count - 2), table.spacing(count - 1)},
                        {table.limit(main, count - 1).uncertainty, table.limit(main).uncertainty});
    return std::clamp(order.value_or(table.design_order), 1.0, table.design_order);
  }

  /// Along a side: some minutes of one core for each `refine.budget`.
  double most_cells_for_target() const {
    const int dimension = problem.mesh.dimension();
    return std::array{1 << 16, 4096, 384}.at(dimension - 1) *
           std::pow(problem.refine.budget, 1.0 / (dimension + 1));
  }

  /// The study is the estimate of the error, so its levels make none of their own.
  Case refined(int amount) const {
    Case level =
        table.in_time ? with_substeps(problem, amount) : on_cells(problem, amount, amounts);
    level.output.errors = false;
    return placed_ ? with_box_given(level) : level;
  }

  /// The extrapolated limit is more accurate than the finest level, so the velocity gets a tenth of
  /// that level's tolerance. With a target the finest level is not yet known, and a study in time
  /// measures errors far below the mesh's.
  double tolerance_for_all_levels() const {
    if (target_ || table.in_time) return tightest_default_tolerance(problem);
    return default_tolerance(refined(amounts.back()), 0.1);
  }

  /// What one level chose holds for all, so that they solve the same equation.
  void adopt(const Case& level) { problem = with_chosen(std::move(problem), chosen_keys(level)); }

  /// Every stored level must be of this case, also one that is no longer asked for. A box chosen
  /// anew would follow any change in the case, and be blamed in its place.
  void adopt_stored_levels(const StudyFolder& folder) {
    for (const std::string& name : folder.stored_members()) {
      const std::optional<double> amount = to_number(name.substr(name.find('-') + 1));
      if (!amount) continue;
      const int count = static_cast<int>(*amount);
      adopt(folder.stored_case(name, name.starts_with("substeps")
                                         ? with_substeps(problem, count)
                                         : on_cells(problem, count, {count, count})));
      placed_ = placed_ || name != name_of(amounts[0]);
    }
  }

  void find_exact_solution() {
    if (successive_ || reference_case_) return;
    exact_ = exact_solution(exact_case_.emplace(in_flow_time(problem)), job_.ranks);
    if (!exact_) return;
    table.exact_name = exact_->name;
    if (exact_->risk) table.followed.front().exact = exact_->risk;
  }

  /// What only a mesh can show must show before anything is written.
  void check_levels(const StudyFolder& folder) {
    const auto inspect = [&](const Solver& solver) {
      if (exact_) exact_masses(solver.on_mesh->mesh());
    };
    FieldSettings field = problem.field;
    for (const int amount : amounts) {
      Case level = refined(amount);
      level.field = field;
      field = folder.check(name_of(amount), level, inspect).field;
    }
    if (exact_) inspect(make_solver(refined(amounts[0]), job_));
  }

  CellArray exact_masses(const Mesh& mesh) const {
    CellArray masses;
    job_.ranks.agree([&] { masses = exact_.value().masses(mesh); });
    const double total = normalise(mesh, masses);
    if (!std::isnormal(total) || total < 0) {
      throw Refusal(
          Code::undefined_value,
          "at the end time `exact={}` has no finite, positive mass on the mesh:\ncorrect it, "
          "move the box, or measure between levels with `--successive`",
          table.exact_name);
    }
    return masses;
  }

  /// The first level may have moved the box, if mass met its walls.
  void follow_first(const Solver& first) {
    const Region box = problem.mesh.box.value();
    adopt(first.problem);
    placed_ = true;
    if (const Region& now = problem.mesh.box.value();
        now.lower != box.lower || now.upper != box.upper) {
      const bool mirror = problem.mesh.coordinates == Coordinates::mirror;
      job_.console.line(fmt::format("box       moved, for all levels, to {} in {}",
                                    box_text(now, 6), mirror ? "omega" : "theta"));
      find_exact_solution();
    }
    // A whole number of steps fits between outputs. Where they are few, as in 2, 3 and 6, that
    // rounding would spoil the orders, and where they are 1, 1 and 1 it would hide the error in
    // time. So the steps are tied to the cells.
    if (!table.in_time) step_by_cells_ = first.on_mesh->stepper().state().peak_step * amounts[0];
  }

  void measure(Upwind& solver, Level& level) {
    const Mesh& mesh = solver.mesh();
    const Index cells = mesh.partition().cells();
    level.size = {{"cells", cells[0]}, {"cells_2", cells[1] > 1 ? cells[1] : NAN}};
    if (mesh.dimension() == 3) level.size.emplace_back("cells_3", cells[2]);
    level.last = solver.measure();
    if (exact_) {
      level.error = distance(mesh, solver.masses(), exact_masses(mesh));
    } else {
      if (mesh_) level.error = distance(*mesh_, masses_, restricted(mesh, solver.masses(), *mesh_));
      mesh_ = mesh;
      masses_ = mesh.copy_of(solver.masses());
    }

    const SystematicErrors errors = systematic_errors(solver);
    for (Followed& followed : table.followed) {
      followed.floor = value_in(errors.velocity, followed.name);
      followed.order = table.design_order;
      if (table.in_time) continue;  // whose limit is that on this mesh, whatever its faults
      const Quantity quantity(followed.name, mesh.dimension());
      followed.floor += value_in(errors.box, followed.name);
      followed.order = highest_order(solver, quantity);
      followed.in_doubt = solver.monitored().entropy_in_doubt &&
                          quantity.needs_entropy(problem.model().energy.temperature > 0);
    }
    if (table.in_time) return;
    table.all_in_doubt = solver.monitored().all_in_doubt;
    table.has_old_levels = table.has_old_levels || !solver.monitored_from_start();
  }

  const Job& job_;
  bool successive_;
  bool placed_ = false;  // whether the box is final
  std::optional<double> target_;
  std::optional<Case> reference_case_;
  std::optional<Reference> reference_;
  double step_by_cells_ = 0;        // the levels' longest step times their cells, if it is tied
  std::optional<Case> exact_case_;  // which the exact solution refers to
  std::optional<ExactSolution> exact_;
  std::optional<Mesh> mesh_;  // and the masses of the level before
  CellArray masses_;
};

}  // namespace

std::unique_ptr<LevelSequence> mesh_levels(Case problem, const Refinement& refinement,
                                           const Job& job) {
  return std::make_unique<MeshLevels>(std::move(problem), refinement, job);
}

}  // namespace mirrorflow
