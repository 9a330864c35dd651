#include "upwind/solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "upwind/scheme.hpp"
#include "upwind/start.hpp"

namespace mirrorflow {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Opposite sides are joined vertex to vertex, so they must look alike in ω.
Chart chart_of(const Case& problem) {
  Chart chart(problem.mesh, problem.model.potential);
  if (chart.periodic() && !chart.potential().quadratic()) {
    if (problem.model.energy.temperature > 0) {
      throw InputError(
          "with a temperature, mesh.boundary = \"periodic\" needs a quadratic potential");
    }
    if (!chart.rectangular_in_omega()) {
      throw InputError(
          "under this potential the opposite sides of a primal mesh differ in shape, and cannot be "
          "joined. For mesh.boundary = \"periodic\" use mesh.coordinates = \"mirror\"");
    }
  }
  return chart;
}

double boundary_mass(const Geometry& geometry, const Plane& masses) {
  const Index cells = geometry.cells;
  double sum = 0;
  for (int j = 0; j < cells[1]; ++j) {
    const double* row = masses.rows()[j];
    if ((j == 0 && geometry.wall[1][0]) || (j == cells[1] - 1 && geometry.wall[1][1])) {
      sum += std::reduce(row, row + cells[0]);
    } else {
      sum += (geometry.wall[0][0] ? row[0] : 0) + (geometry.wall[0][1] ? row[cells[0] - 1] : 0);
    }
  }
  return sum;
}

}  // namespace

Solver::Solver(Case problem, const Communicator& ranks)
    : problem_(std::move(problem)),
      mesh_(chart_of(problem_), ranks, Transport::halo(problem_.scheme.order)),
      geometry_(mesh_, problem_.scheme.order),
      masses_(initial_masses(problem_, mesh_, warnings_)),
      diffusion_(problem_.model.energy.temperature > 0
                     ? std::make_unique<Diffusion>(mesh_, geometry_, problem_.model.energy, masses_,
                                                   problem_.scheme.drift)
                     : nullptr),
      field_(problem_.model, mesh_, plan_field(problem_, mesh_, masses_), problem_.scheme.order,
             !diffusion_ || problem_.scheme.drift == Drift::with_transport, phases_),
      transport_(geometry_, kernel_of(problem_), problem_.scheme.limiter),
      method_(stages_of(problem_)),
      tiles_(make_tiles(geometry_.cells)) {
  for (int k = 1; k < method_.planes; ++k) work_.push_back(mesh_.make_plane());
  if (diffusion_) middle_ = mesh_.make_plane();
  if (kernel_of(problem_) == Kernel::hancock) forecast_.emplace(field_, mesh_.ranks());
  warnings_.insert(warnings_.end(), field_.report().warnings.begin(),
                   field_.report().warnings.end());
  restart(std::move(masses_), {});
}

void Solver::restart(Plane masses, const StepperState& clock) {
  const FlushSubnormals flush;
  masses_ = std::move(masses);
  clock_ = clock;
  if (clock_.step == 0 && clock_.rate == 0) {
    // A prescribed flow may start from rest, so it is also sampled at later times.
    const int samples = problem_.model.flow && !problem_.model.flow->steady() ? 7 : 1;
    for (int k = 0; k < samples; ++k) {
      take_masses(masses_, problem_.time.end * k / samples);
      if (forecast_) forecast_->restart({});
      clock_.rate = std::max(clock_.rate, sweep(masses_, method_.stages[0], 0, nullptr));
    }
    clock_.peak_rate = std::max(clock_.peak_rate, clock_.rate);
  }
  take_masses(masses_, clock_.time);
  if (forecast_) forecast_->restart(clock_.snapshots);
  look_ahead();
}

bool Solver::steady() const {
  return problem_.time.steady_tolerance && clock_.change >= 0 &&
         clock_.change < *problem_.time.steady_tolerance;
}

bool Solver::at_output_time() const {
  return finished() || std::binary_search(problem_.output.times.begin(),
                                          problem_.output.times.end(), clock_.time);
}

/// Updates the field for masses that no sweep has spread.
void Solver::take_masses(Plane& masses, double time) {
  field_.spreader().restart();
  for (const Block& tile : tiles_) field_.spreader().add(tile, masses.rows());
  field_.update(masses, time);
}

/// One stage over the whole mesh, which leaves its result spread. Returns the rate.
double Solver::sweep(Plane& start, const RungeKutta::Stage& stage, double step, CellSums* sums) {
  Plane& in = plane(start, stage.in);
  Plane& out = plane(start, stage.result.out);
  const auto blend = [&](const RungeKutta::Result& result) {
    if (result.out == 0) return Blend{};
    return Blend{result.keep, plane(start, result.base).rows(), plane(start, result.out).rows()};
  };
  const Stage work{stage.step * step, in.rows(), blend(stage.result), blend(stage.second_output)};
  {
    const auto timer = phases_.time(Phase::halo);
    mesh_.fill_ghosts(in);
  }
  double rate = 0;
  {
    const auto timer = phases_.time(Phase::sweep);
    Spreader& spreader = field_.spreader();
    spreader.restart();
    for (const Block& tile : tiles_) {
      const TileVelocity velocity = forecast_ ? forecast_->velocity(tile) : field_.velocity(tile);
      rate = std::max(rate, transport_.advance(tile, velocity, work));
      if (sums != nullptr) {
        add_cell_sums(geometry_, tile, forecast_ ? field_.velocity(tile) : velocity, in.rows(),
                      *sums);
      }
      spreader.add(tile, out.rows());
    }
    // Whatever is not finite in a cell reaches a node.
    const std::span<const double> nodes = spreader.finish();
    if (!std::isfinite(std::reduce(nodes.begin(), nodes.end())) || field_.broken_node())
      rate = infinity;
  }
  const auto timer = phases_.time(Phase::reduce);
  rate = mesh_.ranks().max(rate);
  if (rate == infinity) fail_not_finite(out);
  return rate;
}

/// Chooses the next step and takes its first stage.
void Solver::begin_step(CellSums* sums) {
  next_ = next_step(problem_, clock_.time, allowed_step());
  if (forecast_) forecast_->predict(next_.size);
  first_rate_ = sweep(masses_, method_.stages[0], transport_step(), sums);
}

/// Describes the present state, for which the field is up to date, and takes the next first stage.
void Solver::look_ahead() {
  const Moments moments = field_.moments(masses_);
  Diffusion::Activity activity;
  if (diffusion_) {
    const auto timer = phases_.time(Phase::diffusion);
    activity = diffusion_->activity(masses_, field_.first_variation());
    diffusion_rate_ = activity.rate;
  }
  if (forecast_) clock_.snapshots = forecast_->snapshots();
  CellSums sums;
  begin_step(&sums);

  const auto timer = phases_.time(Phase::reduce);
  std::array totals{sums.mass, sums.dissipation, sums.entropy, boundary_mass(geometry_, masses_)};
  mesh_.ranks().sum(totals);
  record_ = {.time = clock_.time,
             .step = clock_.step,
             .step_size = clock_.step_size,
             .risk = moments.risk,
             .energy = moments.risk + moments.potential_energy -
                       problem_.model.energy.temperature * totals[2],
             .dissipation = diffusion_ ? activity.dissipation : totals[1],
             .entropy = totals[2],
             .mass = totals[0],
             .min_density = 0 - mesh_.ranks().max(-sums.min_density),
             .boundary_mass = totals[3],
             .mean = {moments.mean[0], moments.mean[1]},
             .covariance = {moments.variance[0], moments.covariance, moments.covariance,
                            moments.variance[1]},
             .linear_iterations = clock_.linear_iterations};
  if (!std::isfinite(record_.energy)) {
    throw SolverFailure(
        fmt::format("the energy is not finite at t = {:.9g}: the loss or the potential "
                    "overflows on this density",
                    clock_.time));
  }
}

/// The stages from `first_stage` on. False as soon as one breaks the bound. `rate` is the last
/// seen.
bool Solver::transport(Plane& start, double time, std::size_t first_stage, double& rate) {
  const double step = transport_step();
  for (std::size_t k = 0; k < method_.stages.size(); ++k) {
    const RungeKutta::Stage& stage = method_.stages[k];
    if (k > 0) field_.update(plane(start, stage.in), time + stage.time * step);
    const double seen = k < first_stage ? first_rate_ : sweep(start, stage, step, nullptr);
    rate = std::max(rate, seen);
    if (seen * stage.step * step > 1 - 1e-10) return false;
  }
  return true;
}

/// Leaves the field up to date for the step's result.
bool Solver::try_step(double& rate, long& iterations) {
  if (!transport(masses_, clock_.time, 1, rate)) return false;
  if (diffusion_) {
    // Strang's splitting: half the transport, the diffusion, and the other half.
    std::swap(middle_, result());
    {
      const auto timer = phases_.time(Phase::diffusion);
      iterations = diffusion_->advance(middle_, next_.size);
    }
    const double time = clock_.time + transport_step();
    take_masses(middle_, time);
    if (!transport(middle_, time, 0, rate)) return false;
  }
  field_.update(result(), next_.end);
  if (forecast_ && forecast_->correct()) {
    ++clock_.corrected;
    if (!transport(masses_, clock_.time, 0, rate)) return false;
    field_.update(result(), next_.end);
  }
  return true;
}

void Solver::step() {
  const FlushSubnormals flush;
  const std::vector<double> velocities = field_.node_velocities();
  double rate = 0;
  long iterations = 0;
  for (;; rate = 0) {
    const double longest = allowed_step();
    if (!(problem_.time.end - clock_.time <= longest * limits::steps)) fail_collapsed(longest);
    if (try_step(rate, iterations)) break;
    // A step that was far too long sees rates that a proper one never meets.
    ++clock_.retaken;
    clock_.rate = std::min(1.02 * rate, 4 * gain() / next_.size);
    take_masses(masses_, clock_.time);
    begin_step(nullptr);
  }

  measure_change(result(), velocities);
  std::swap(masses_, result());
  if (forecast_) forecast_->remember();
  ++clock_.step;
  clock_.time = next_.end;
  clock_.step_size = next_.size;
  clock_.peak_step = std::max(clock_.peak_step, next_.size);
  clock_.rate = rate;
  clock_.peak_rate = std::max(clock_.peak_rate, rate);
  clock_.linear_iterations = iterations;
  look_ahead();
}

void Solver::measure_change(const Plane& result, const std::vector<double>& velocities) {
  const auto timer = phases_.time(Phase::reduce);
  if (problem_.time.steady_tolerance) {
    double sum = 0;
    for_each(mesh_.cells(), [&](int i, int j) { sum += std::abs(result(i, j) - masses_(i, j)); });
    clock_.change = mesh_.ranks().sum(sum) / next_.size;
  }
  // Near a minimum the velocity is small, but its answer to the density may still be fast.
  if (problem_.model.flow || diffusion_ || problem_.time.method == TimeMethod::picard) return;
  std::array<double, 2> largest{};
  for (std::size_t k = 0; k < velocities.size(); ++k) {
    largest[0] = std::max(largest[0], std::abs(field_.node_velocities()[k] - velocities[k]));
    largest[1] =
        std::max({largest[1], std::abs(velocities[k]), std::abs(field_.node_velocities()[k])});
  }
  mesh_.ranks().max(largest);
  // A velocity that has all but died changes by its rounding errors, which mean nothing.
  const bool alive = clock_.rate > 1e-6 * clock_.peak_rate && clock_.rate * next_.size > 1e-9;
  if (alive && std::isnormal(largest[1])) clock_.stiffness = largest[0] / largest[1] / next_.size;
}

void Solver::for_each_velocity(const std::function<void(int, int, const Point&)>& visit) {
  for (const Block& tile : tiles_) {
    const TileVelocity v = field_.velocity(tile);
    for_each({{0, 0}, tile.count}, [&](int i, int j) {
      const auto mean = [&](int d) {
        return (v[d][j][i] + v[d][j][i + 1] + v[d][j + 1][i] + v[d][j + 1][i + 1]) / 4;
      };
      visit(tile.first[0] + i, tile.first[1] + j, {mean(0), mean(1)});
    });
  }
}

void Solver::fail_not_finite(const Plane& masses) {
  double certainty = 0;
  std::string what = "the velocity overflows";
  for_each(mesh_.cells(), [&](int i, int j) {
    if (certainty > 0 || std::isfinite(masses(i, j))) return;
    certainty = 1;
    what = "the density is not finite at " + mesh_.describe(i, j);
  });
  if (const std::optional<Point> node = field_.broken_node()) {
    certainty = 2;
    what = "the velocity is not finite at " + mesh_.chart().describe(*node);
  }
  throw SolverFailure(fmt::format("{}, in the step from t = {:.9g}",
                                  mesh_.ranks().text_of_highest(certainty, what), clock_.time));
}

void Solver::fail_collapsed(double longest) {
  std::string cause = "Raise time.max_step";
  if (longest != problem_.time.max_step) {
    double fastest = -1;
    Index place{};
    for_each_velocity([&](int i, int j, const Point& v) {
      const double rate = std::hypot(v[0], v[1]) / std::sqrt(geometry_.capacity(i, j));
      if (rate > fastest) place = {i, j};
      fastest = std::max(fastest, rate);
    });
    cause = fmt::format(
        "The flow crosses cells fastest at {}: keep the box away from there, switch "
        "mesh.coordinates, or lower time.end",
        mesh_.ranks().text_of_highest(fastest, mesh_.describe(place[0], place[1])));
  }
  throw SolverFailure(
      fmt::format("the time step has collapsed to {:.3g} at t = {:.9g}, so the run would take more "
                  "than {:.0e} further steps. {}",
                  longest, clock_.time, limits::steps, cause));
}

}  // namespace mirrorflow
