#include "points/characteristics/characteristics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/array_sums.hpp"
#include "core/failure.hpp"
#include "model/mirror_map.hpp"
#include "output/state.hpp"
#include "points/characteristics/error_estimate.hpp"
#include "points/characteristics/jumps.hpp"
#include "points/characteristics/mesh_frame.hpp"
#include "points/characteristics/set_up.hpp"
#include "points/characteristics/step_passes.hpp"
#include "points/particle_frames.hpp"
#include "points/stored_points.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(IntegratorState, time, step, step_size,
                                                linear_iterations, was_implicit, proposed_step,
                                                first_step, previous_error, peaks, implicit,
                                                other_step, explicit_pace, credit, patience,
                                                until_switch, span_start, span_end, level,
                                                pieces_done, evaluations, retaken, implicit_steps,
                                                seconds)

namespace {

const Method::Series point_frames{"particles", ".pvtp"};
const Method::Series mesh_frames{"density", ".pvtr"};

/// What a checkpoint holds: each set's ω and log-densities, and then the path's predictions.
template <class Number, class Sets>
PointArrays<Number> stored_arrays(Sets& sets, std::span<Number> path) {
  PointArrays<Number> points{sets.front().masses.size(), {}, path};
  for (auto& set : sets)
    points.arrays.insert(points.arrays.end(), {set.omegas.coordinates, set.log_densities});
  return points;
}

int stored_sets(const Model& model, const Json& description) {
  return is_one_point(model) && !samples_data(model) ? 1 : description.at("sets").get<int>();
}

}  // namespace

Characteristics::Characteristics(Case problem, const Communicator& ranks)
    : problem_(std::move(problem)),
      start_(problem_),
      dynamics_(std::make_unique<Dynamics>(problem_, choose_resolution(problem_, start_), ranks,
                                           phases_)),
      integrator_(std::make_unique<PointIntegrator>(*dynamics_, time_tolerance(*dynamics_))) {
  const bool finite = integrator_->restart(first_sets(*dynamics_, start_));
  if (finite) take_measurement();
  if (!finite || !std::isfinite(measure().risk + potential_energy(problem_.model(), measure()))) {
    throw Refusal(Code::bad_start,
                  "the velocity or the energy is not finite at some points of the start.\nKeep the "
                  "start inside the region where the potential and the formulas are defined");
  }
  const Model& model = problem_.model();
  if (model.parameters <= most_mesh_dimensions && dynamics_->carries_density() &&
      !dynamics_->cusped() && !model.energy.interaction &&
      model.initial->stored_points() == nullptr) {
    path_ = {{0}, measurement_.predictions};
  }
}

void Characteristics::describe(const Say& say, Warnings& /*warnings*/) const {
  say(fmt::format("points    {}, with {} parameter(s), on {} rank(s); time.tolerance {:g}",
                  dynamics_->resolution().set_size, problem_.model().parameters,
                  dynamics_->ranks().size(), time_tolerance(*dynamics_)));
  if (!problem_.model().data) return;
  say(fmt::format("field     summed over {} examples", dynamics_->examples(0).size()));
}

void Characteristics::take_measurement() {
  // The points carry their densities on, so an entropy that is lost stays so.
  const bool lost = std::isnan(measure().entropy) && measure().step > 0;
  measurement_ = measure_sets(*dynamics_, *integrator_);
  if (lost) measurement_.pooled.entropy = NAN;
  log_.note(integrator_->state(), measure());
}

void Characteristics::extend_path() {
  if (path_.times.empty()) return;
  const std::vector<double>& latest = measurement_.predictions;
  if (path_.times.back() >= measure().time) path_.times.pop_back();
  path_.predictions.resize(path_.times.size() * latest.size());
  path_.times.push_back(measure().time);
  path_.predictions.insert(path_.predictions.end(), latest.begin(), latest.end());
  if (path_.predictions.size() > PredictionHistory::most_numbers ||
      path_.times.size() > PredictionHistory::most_times)
    path_ = {};
}

/// The mean over the points of ‖Δθ‖ / Δt.
double Characteristics::speed_in_last_step() const {
  double sum = 0;
  for (std::size_t r = 0; r < sets().size(); ++r) {
    Points way = sets()[r].thetas;
    add_multiple(-1, integrator_->previous_sets()[r].thetas, way);
    sum +=
        for_all<passes::weighted_root>(points_of(way), sets()[r].masses, dot_products(way, way))[0];
  }
  return dynamics_->ranks().sum(sum) / static_cast<double>(sets().size()) / measure().step_size;
}

void Characteristics::advance() {
  const std::vector<double>& times = problem_.times().outputs;
  integrator_->advance(*std::ranges::upper_bound(times, measure().time),
                       problem_.steps.max_step.value_or(HUGE_VAL));
  take_measurement();
  extend_path();
  if (!problem_.times().steady_tolerance || dynamics_->noisy()) return;
  const double speed = speed_in_last_step();
  slowing_ = speed <= speed_;
  speed_ = speed;
}

void Characteristics::shorten_step(double time) {
  integrator_->shorten_step(time);
  if (!path_.times.empty()) path_.times.back() = time;
  take_measurement();
  extend_path();
}

/// A speed that grows may be an instability that has yet to show.
bool Characteristics::steady() const {
  const std::optional<double>& wanted = problem_.times().steady_tolerance;
  return wanted && slowing_ && speed_ < *wanted && !dynamics_->depends_on_time();
}

void Characteristics::monitor(Warnings& warnings) {
  if (!met_jump_ && crossed_jump(*dynamics_, *integrator_)) {
    met_jump_ = true;
    warnings.add({Code::jump_on_points, {{"time", measure().time}}});
  }
  if (!(measure().boundary_mass > 0.01)) return;
  warnings.add({Code::outside_the_box,
                {{"time", measure().time}, {"percent", 100 * measure().boundary_mass}}});
}

std::optional<ErrorBounds> Characteristics::estimate_errors(Warnings& warnings,
                                                            const std::function<bool()>& stop) {
  if (met_jump_) {
    Columns unknown{{"time", measure().time}};
    for (const auto& column : bounded_columns(measure())) unknown.emplace_back(column.first, NAN);
    return ErrorBounds{{unknown}};
  }
  integrator_->release();
  std::optional<ErrorBounds> bounds =
      estimate_point_errors(*dynamics_, start_, log_.ending_with(integrator_->state(), measure()),
                            measure(), sets(), warnings, stop);
  if (warnings.given(Code::entropy_unresolved)) measurement_.pooled.entropy = NAN;
  return bounds;
}

Json Characteristics::save(const std::filesystem::path& file) const {
  integrator_->release_stages();
  const auto points = stored_arrays<const double>(sets(), path_.predictions);
  Json description{{"checksum", write_points(file, points, dynamics_->ranks())},
                   {"clock", nlohmann::json(integrator_->state())},
                   {"path", {{"times", path_.times}, {"numbers", path_.predictions.size()}}},
                   {"error_samples", log_.to_json()},
                   {"sets", sets().size()},
                   {"matched_moments", start_.matches_moments()},
                   {"speed", speed_},
                   {"slowing", slowing_},
                   {"met_jump", met_jump_},
                   {"entropy_lost", std::isnan(measure().entropy)},
                   {"rare_parts", start_.rare_parts() == RareParts::sought}};
  if (traced_until_) description["traced_until"] = *traced_until_;
  return description;
}

bool Characteristics::restore(const std::filesystem::path& file, const Json& description) {
  start_.set_rare_parts(RareParts{description.at("rare_parts").get<bool>()});
  start_.set_matches_moments(description.at("matched_moments"));
  // Stored points may be divided into sets that do not feel each other. Those go on so.
  std::unique_ptr<Dynamics> divided;
  if (PointResolution resolution = dynamics_->resolution();
      (resolution.sets = stored_sets(problem_.model(), description)) !=
      dynamics_->resolution().sets) {
    resolution.set_size =
        is_one_point(problem_.model()) ? 1 : problem_.scheme.points / resolution.sets;
    resolution.own_examples = samples_data(problem_.model());
    divided = std::make_unique<Dynamics>(problem_, resolution, dynamics_->ranks(), phases_);
  }
  PointSets stored = first_sets(divided ? *divided : *dynamics_, start_);
  PredictionHistory path{description.at("path").at("times").get<std::vector<double>>(), {}};
  path.predictions.resize(description.at("path").at("numbers"));
  if (!read_points(file, description.at("checksum"),
                   stored_arrays<double>(stored, path.predictions), dynamics_->ranks()))
    return false;
  path_ = std::move(path);
  if (divided) {
    integrator_ = std::make_unique<PointIntegrator>(*divided, time_tolerance(*divided));
    dynamics_ = std::move(divided);
  }
  integrator_->restart(std::move(stored),
                       nlohmann::json(description.at("clock")).get<IntegratorState>());
  measurement_ = measure_sets(*dynamics_, *integrator_);
  if (description.at("entropy_lost")) measurement_.pooled.entropy = NAN;
  log_ = StepLog(description.at("error_samples"));
  speed_ = description.at("speed");
  slowing_ = description.at("slowing");
  met_jump_ = description.at("met_jump");
  if (description.contains("traced_until"))
    traced_until_ = description.at("traced_until").get<double>();
  return true;
}

std::optional<DensityTracer> Characteristics::density_tracer() const {
  if (path_.times.empty()) return std::nullopt;
  DensityTracer tracer(*dynamics_, start_, path_);
  if (!traced_density(*dynamics_, sets(), tracer)) return std::nullopt;
  return tracer;
}

std::vector<Method::Series> Characteristics::series() const {
  if (problem_.model().parameters > most_mesh_dimensions) return {point_frames};
  return {mesh_frames, point_frames};
}

void Characteristics::write_frame(const Series& series, OutputFolder& folder,
                                  const std::string& stem) {
  integrator_->release_stages();
  if (series.name == mesh_frames.name) {
    std::optional<MeshDensity> mesh;
    if (!path_.times.empty())
      mesh = traced_density(*dynamics_, sets(), {*dynamics_, start_, path_});
    if (mesh) traced_until_ = measure().time;
    // A start may be too narrow for the cells, and spread. What has since grown thin stays so.
    if (!mesh && measure().step > 0) path_ = {};
    if (!mesh) mesh = counted_density(*dynamics_, sets());
    return write_mesh_frame(problem_, *mesh,
                            frame_fields(*dynamics_, sets(), measure().time, *mesh), folder, stem);
  }
  PointValues values{{"weight", pooled_masses(sets())}};
  for (std::size_t r = 0; r < sets().size() && dynamics_->carries_density(); ++r) {
    const DeviceArray logarithms = log_densities_in_theta(*dynamics_, sets()[r]);
    std::vector<double>& all = values["log_density"];
    all.insert(all.end(), logarithms.begin(), logarithms.end());
  }
  const bool periodic = problem_.domain().any_periodic();
  if (sets().size() == 1 && !periodic)  // which spares the memory of two copies
    return write_point_frame(folder, stem, sets()[0].thetas, sets()[0].omegas, values);
  const Points thetas = pooled_points(sets(), &PointSet::thetas);
  const Points omegas = periodic ? omegas_at(*problem_.model().potential, thetas)
                                 : pooled_points(sets(), &PointSet::omegas);
  write_point_frame(folder, stem, thetas, omegas, values);
}

State Characteristics::state() {
  integrator_->release_stages();
  WeightedSets points{
      pooled_points(sets(), &PointSet::thetas), pooled_masses(sets()), {}, sets().size(), true};
  for (const PointSet& set : sets()) {
    // A later run takes its entropy from these alone, so they carry the set's correction.
    const double correction = dynamics_->ranks().sum(set.entropy_correction);
    for (const double logarithm : log_densities_in_theta(*dynamics_, set))
      points.log_densities.push_back(logarithm - correction);
  }
  return {std::move(points)};
}

std::vector<double> Characteristics::predict(std::span<const double> inputs) {
  const Unit& unit = *problem_.model().unit;
  return predictions_of(unit, {unit.inputs(), inputs}, pooled_points(sets(), &PointSet::thetas),
                        pooled_masses(sets()), dynamics_->ranks());
}

double Characteristics::work() const { return integrator_->state().seconds; }

Json Characteristics::details() {
  const IntegratorState& state = integrator_->state();
  const PointResolution& resolution = dynamics_->resolution();
  Json details{{"method", "characteristics"},
               {"parameters", problem_.model().parameters},
               {"points", resolution.sets * resolution.set_size},
               {"scramblings", problem_.scheme.scramblings},
               {"time_tolerance", time_tolerance(*dynamics_)},
               {"retaken_steps", state.retaken},
               {"implicit_steps", state.implicit_steps},
               {"evaluations", state.evaluations}};
  if (problem_.model().data)
    details["field"] = {{"method", dynamics_->has_interpolated() ? "interpolated" : "direct"},
                        {"examples", dynamics_->examples(0).size()}};
  if (traced_until_) details["density_traced_until"] = *traced_until_;
  if (speed_ >= 0) details["steady_change"] = speed_;
  return details;
}

}  // namespace mirrorflow
