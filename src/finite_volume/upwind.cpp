#include "finite_volume/upwind.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "core/failure.hpp"
#include "core/subnormals.hpp"
#include "finite_volume/density_frame.hpp"
#include "finite_volume/error_estimate.hpp"
#include "finite_volume/footprint.hpp"
#include "finite_volume/messages.hpp"
#include "finite_volume/monitors.hpp"
#include "finite_volume/start.hpp"
#include "finite_volume/work.hpp"
#include "mesh/natural_order.hpp"
#include "mesh/point_masses.hpp"
#include "output/checkpoint.hpp"
#include "output/state.hpp"

namespace mirrorflow {
namespace {

/// Opposite sides are joined vertex to vertex, so they must look alike in ω, and with noise in θ
/// too.
Chart chart_of(const Case& problem) {
  Chart chart(problem.mesh, *problem.posed);
  if (!chart.periodic() || chart.potential().quadratic() || chart.separable()) return chart;
  if (problem.model().energy.temperature > 0) {
    throw Refusal(Code::unsupported,
                  "with a temperature, a periodic axis needs a separable or a quadratic potential. "
                  "Under any other the noise differs between the sides that are joined");
  }
  if (!chart.mirror()) {
    throw Refusal(
        Code::unsupported,
        "under this potential the opposite sides of a primal mesh differ in shape, and cannot be "
        "joined.\nFor mesh.boundary = \"periodic\" use mesh.coordinates = \"mirror\"");
  }
  return chart;
}

Mesh mesh_of(const Case& problem, const Communicator& ranks) {
  Chart chart = chart_of(problem);
  const bool long_links = problem.model().energy.temperature > 0 && !chart.separable();
  const int halo = problem.scheme.order == 4 || long_links ? ArrayLayout::ghosts : 2;
  return {std::move(chart), ranks, halo, problem.device};
}

void check_seams(const Case& problem, const MeshEnergy& energy, Diagnostics& warnings) {
  if (problem.model().energy.temperature == 0) return;
  if (energy.external_potential().value().jumps_at_seam()) {
    warnings.push_back({Code::jump_at_seam});
  }
  if (has_potential_values(problem)) return;
  if (problem.steps.method == TimeMethod::steady) {
    throw Refusal(
        Code::unsupported,
        "`time.method` = \"steady\" needs the drift to be a gradient, which it need not be with a "
        "[velocity], or with data on a periodic axis.\nUse \"march\" with time.steady_tolerance");
  }
  if (problem.scheme.drift == Drift::with_diffusion && !holds_point_values(problem))
    warnings.push_back({Code::drift_overruled});
}

/// A sum over the cells of a hash of each one's place and bits, so the same on any ranks.
std::string checksum_of(const Mesh& mesh, const CellArray& masses) {
  std::uint64_t sum = 0;

  for_each(mesh.cells(), [&](const Index& cell) {
    const auto bits = std::bit_cast<std::uint64_t>(masses[cell]);
    const auto [i, j, k] = mesh.block().first + cell;
    const std::uint64_t place = i + (std::uint64_t{1} << 32) * j + 0x9E3779B97F4A7C15 * k;
    sum += XXH3_64bits_withSeed(&bits, sizeof bits, place);
  });
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, mesh.ranks().handle());
  return fmt::format("{:016x}", sum);
}

}  // namespace

Upwind::Upwind(Case problem, const Communicator& ranks, SharedSetUp* shared, const Upwind* finer)
    : problem_(std::move(problem)),
      mesh_(mesh_of(problem_, ranks)),
      geometry_(mesh_, problem_.scheme.order) {
  auto [masses, cut_off, narrow] = initial_masses(problem_, mesh_, setup_warnings_);
  mass_cut_off_ = cut_off;
  narrow_mass_ = narrow;
  const bool noisy = problem_.model().energy.temperature > 0;
  const bool upwind_only =
      !holds_point_values(problem_) &&
      (!noisy || problem_.scheme.drift == Drift::with_transport || !has_potential_values(problem_));
  FieldPlan plan =
      finer != nullptr ? finer->rhs_->field().plan() : plan_field(problem_, mesh_, masses, shared);
  if (finer == nullptr) require_room(problem_, ranks, &plan.report);
  rhs_ = std::make_unique<RightHandSide>(problem_, mesh_, geometry_, std::move(plan), upwind_only,
                                         phases_, finer != nullptr ? finer->rhs_.get() : nullptr);
  energy_ = std::make_unique<MeshEnergy>(problem_, *rhs_);
  check_seams(problem_, *energy_, setup_warnings_);
  row_sums_ = std::make_unique<RowSums>(problem_, *rhs_, *energy_);
  problem_.field.tolerance = field().report().tolerance;
  problem_.field.quadrature = field().report().quadrature;
  const StepControl control =
      finer != nullptr ? finer->stepper().control().coarsened(problem_) : StepControl(problem_);
  stepper_ = std::make_unique<Stepper>(problem_, *rhs_, *energy_,
                                       unknowns_of_start(problem_, mesh_, std::move(masses)),
                                       control, *row_sums_);
  take_record();
  if (finer == nullptr) first_range_of_phi_ = field().first_variation_range();
}

void Upwind::start_again(const StepperState& state) {
  Diagnostics repeated_warnings;
  restart(
      unknowns_of_start(problem_, mesh_, initial_masses(problem_, mesh_, repeated_warnings).masses),
      state);
}

double Upwind::work() const {
  return run_seconds(problem_, rhs_->field().report(), stepper_->state());
}

void Upwind::describe(const Say& say, Warnings& warnings) const {
  const FieldReport& report = rhs_->field().report();
  say(mesh_text(problem_, mesh_.partition()));
  say(field_text(report));
  for (const Diagnostic& each : setup_warnings_) warnings.add(each);
  for (const Diagnostic& each : report.warnings) warnings.add(each);
}

void Upwind::restart(CellArray masses, const StepperState& state) {
  stepper_->restart(std::move(masses), state);
  take_record();
}

/// The steady state counts as one step, to the end time.
void Upwind::settle() {
  StepperState state = stepper_->state();
  state.step_size = problem_.times().end - state.time;
  state.time = problem_.times().end;
  const FlushSubnormals flush;
  SteadyState found = stepper_->schemes().steady_state(stepper_->masses(), state.time);
  ++state.step;
  state.linear_iterations = found.iterations;
  state.steady_error = found.error;
  restart(std::move(found.masses), state);
}

void Upwind::advance() {
  if (problem_.steps.method == TimeMethod::steady) return settle();
  if (problem_.times().stop_risk) {
    if (previous_masses_.empty()) previous_masses_ = mesh_.make_array();
    mesh_.combine(previous_masses_, {{1, stepper_->masses()}});
    previous_state_ = stepper_->state();
  }
  stepper_->step();
  take_record();
}

void Upwind::shorten_step(double time) {
  stepper_->restart(mesh_.copy_of(previous_masses_), previous_state_, time);
  stepper_->step();
  take_record();
}

Columns Upwind::error_row() const {
  Columns row = bounded_columns(record_);
  row.emplace(row.begin(), "time", record_.time);
  return row;
}

void Upwind::monitor(Warnings& warnings) {
  const auto timer = phases_.time(Phase::output);
  if (record_.step != monitored_.step && samples_.wants(record_.step))
    samples_.add(record_.step, error_row());
  monitor_state(*this, monitored_, warnings);
}

std::optional<ErrorBounds> Upwind::estimate_errors(Warnings& warnings,
                                                   const std::function<bool()>& stop) {
  return estimate_mesh_errors(*this, warnings, stop);
}

Json Upwind::save(const std::filesystem::path& file) const {
  write_numbers(file, to_natural_order(mesh_, stepper_->masses()), mesh_.ranks());
  return {{"cells", problem_.mesh.cells},
          {"findings", stored_form(monitored_)},
          {"sampled_rows", samples_.to_json()},
          {"monitored_from_start", monitored_from_start_},
          {"checksum", checksum_of(mesh_, stepper_->masses())},
          {"point_masses", holds_point_values(problem_)},
          {"clock", stepper_->state()},
          {"tally", {{"first_order_steps", stepper_->state().first_order_steps}}}};
}

bool Upwind::restore(const std::filesystem::path& file, const Json& description) {
  std::vector<double> share(natural_share(mesh_));
  if (!read_numbers(file, share, mesh_.ranks())) return false;
  CellArray stored = from_natural_order(mesh_, share);
  if (description.at("checksum") != checksum_of(mesh_, stored)) return false;
  monitored_from_start_ = description.at("monitored_from_start");
  monitored_ = monitor_state_from(description.at("findings"));
  samples_ = ThinnedHistory(description.at("sampled_rows"));
  auto clock = description.at("clock").get<StepperState>();
  clock.first_order_steps = description.at("tally").at("first_order_steps");
  if (holds_point_values(problem_) && description.at("point_masses") == false)
    stored = to_point_masses(mesh_, stored);
  restart(std::move(stored), clock);
  return true;
}

std::vector<Method::Series> Upwind::series() const {
  return {{"density", density_frame_extension(mesh_)}};
}

void Upwind::write_frame(const Series& /*series*/, OutputFolder& folder, const std::string& stem) {
  if (std::ranges::count(problem_.output.fields, "velocity") > 0)
    stepper_->schemes().update_velocity(record_.time);
  write_density_frame(*this, folder, stem);
}

State Upwind::state() {
  const Block whole{Index{} - mesh_.block().first, mesh_.partition().cells()};
  State state{
      {},
      MeshMasses{mesh_.chart().mirror(), mesh_.edges(whole), to_natural_order(mesh_, masses())}};
  if (problem_.model().data) state.points = {field().mass_thetas(), field().node_masses()};
  return state;
}

std::vector<double> Upwind::predict(std::span<const double> inputs) {
  return field().predict(inputs);
}

Json Upwind::details() {
  const auto most = [&](std::size_t count) {
    return std::llround(mesh_.ranks().max(static_cast<double>(count)));
  };
  const FieldReport& report = field().report();
  const StepperState& state = stepper_->state();
  Json details{
      {"retaken_steps", state.retaken},
      {"corrected_steps", state.corrected},
      {"cells", problem_.mesh.cells},
      {"rank_grid", mesh_.partition().list(mesh_.partition().grid())},
      {"field",
       {{"method", report.method},
        {"reason", report.reason},
        {"interaction", report.interaction},
        {"tolerance", report.tolerance},
        {"error", report.error},
        {"quadrature_error", report.quadrature_error},
        {"examples", report.examples},
        {"modes", report.modes},
        {"nodes", report.nodes}}},
      {"busiest_rank",
       {{"cells", most(mesh_.block().size())}, {"node_multiply_adds", most(field().node_work())}}}};
  for (const auto& [kind, steps] : stepper_->schemes().diffusion_steps(state))
    details["diffusion"][kind] = steps;
  if (state.change >= 0 && problem_.times().steady_tolerance)
    details["steady_change"] = state.change;
  return details;
}

}  // namespace mirrorflow
