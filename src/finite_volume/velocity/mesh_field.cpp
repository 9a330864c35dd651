#include "finite_volume/velocity/mesh_field.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.hpp"
#include "finite_volume/velocity/shared_set_up.hpp"
#include "mesh/point_masses.hpp"
#include "velocity/moments.hpp"
#include "velocity/scores.hpp"

namespace mirrorflow {
namespace {

std::size_t first_broken(const std::vector<double>& values) {
  return std::find_if(values.begin(), values.end(), [](double x) { return !std::isfinite(x); }) -
         values.begin();
}

void require_finite(const Energy& energy, const std::vector<double>& values, const Points& thetas) {
  const std::size_t k = first_broken(values);
  if (k == values.size()) return;
  const Point theta = thetas[k % thetas.size()];
  throw Refusal(Code::undefined_value,
                "`energy.confinement` = \"{}\" or its gradient is not finite at theta = "
                "({:.6g}):\nkeep the box inside the region where it is",
                energy.confinement ? energy.confinement->text() : "0", fmt::join(theta, ", "));
}

}  // namespace

MeshField::MeshField(const Model& model, const Mesh& mesh, FieldPlan plan, int order,
                     bool needs_slopes, Phases& phases, const MeshField* finer)
    : model_(model),
      mesh_(mesh),
      phases_(phases),
      plan_(std::move(plan)),
      reach_(order == 4 ? 1 : 0),
      at_points_(holds_point_values(model, order)),
      mass_grid_(at_points_ ? NodeGrid::at_points(mesh, plan_.pieces)
                            : NodeGrid::at_cells(mesh, plan_.pieces, order)),
      velocity_grid_(NodeGrid::at_vertices(mesh, plan_.pieces)),
      mass_thetas_(mesh.chart().theta(mass_grid_.points())),
      velocity_thetas_(mesh.chart().theta(velocity_grid_.points())),
      spreader_(Spreader::make(mass_grid_)),
      interpolator_(velocity_grid_),
      needs_slopes_(needs_slopes) {
  // The coarser runs of the error estimate must not displace the tables that a study keeps.
  const auto table = [&](const Coupling& coupling, const Points& thetas, UnitTable::Kind kind,
                         std::size_t bytes) {
    return plan_.shared != nullptr && finer == nullptr
               ? plan_.shared->table(coupling, thetas, kind, bytes, mesh.device())
               : std::make_shared<FeatureTable>(coupling, thetas, kind, bytes, mesh.device());
  };
  for (Coupling* coupling : {plan_.risk.get(), plan_.interaction.get()}) {
    if (coupling == nullptr) continue;
    const Term* lent = finer != nullptr ? &finer->terms_[terms_.size()] : nullptr;
    terms_.push_back(
        {*coupling,
         lent != nullptr && finer->mass_thetas_.coordinates == mass_thetas_.coordinates
             ? lent->values
             : table(*coupling, mass_thetas_, UnitTable::values, most_table_bytes),
         at_points_ ? nullptr
         : lent != nullptr && finer->velocity_thetas_.coordinates == velocity_thetas_.coordinates
             ? lent->slopes
             : table(*coupling, velocity_thetas_, UnitTable::slopes,
                     mesh.dimension() * most_table_bytes),
         {}});
  }
  if (at_points_) {
    const Points thetas = mesh.chart().theta(tensor_points(grid_points(mesh, mesh.cells())));
    const Point centre = origin();
    for (int d = 0; d < mesh.dimension(); ++d) {
      const double* theta = thetas.axis(d);
      point_offsets_.push_back(mesh.tabulate([&](const Index&) { return *theta++ - centre[d]; }));
    }
  }
  if (plan_.convolution)
    convolution_ = std::make_unique<Convolution>(mesh, model.energy, order, at_points_);
  if (model.energy.has_external()) set_external(0);
}

void MeshField::set_external(double time) {
  external_time_ = time;
  const Energy energy = model_.energy.at(time);
  mesh_.ranks().agree([&] {
    external_ = energy.external(mass_thetas_);
    external_slopes_ = external_slopes(energy, velocity_thetas_);
    require_finite(energy, external_, mass_thetas_);
    if (needs_slopes_) require_finite(energy, external_slopes_, velocity_thetas_);
  });
  lacks_slopes_ = mesh_.ranks().any(first_broken(external_slopes_) < external_slopes_.size());
  if (lacks_slopes_) external_slopes_.clear();
}

std::vector<double> MeshField::node_velocities(const Snapshot& snapshot) {
  if (model_.flow && (prescribed_.empty() || !model_.flow->steady())) {
    Points prescribed(velocity_thetas_.size(), mesh_.dimension());
    model_.flow->evaluate(velocity_thetas_, snapshot.time, prescribed);
    prescribed_ = std::move(prescribed.coordinates);
  }
  std::vector<double> velocities = prescribed_;
  velocities.resize(velocity_thetas_.coordinates.size());
  const auto subtract = [&](const std::vector<double>& slopes) {
    for (std::size_t k = 0; k < slopes.size(); ++k) velocities[k] -= slopes[k];
  };
  subtract(external_slopes_);
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    Term& term = terms_[t];
    // Point values move without a velocity, so only a frame asks for it.
    if (!term.slopes)
      term.slopes =
          std::make_shared<FeatureTable>(term.coupling, velocity_thetas_, UnitTable::slopes,
                                         mesh_.dimension() * most_table_bytes, mesh_.device());
    subtract(term.slopes->combine(snapshot.coefficients[t]));
  }
  return velocities;
}

void MeshField::integrate(Reduction& reduction) {
  const auto timer = phases_.time(Phase::field);
  const std::span<const double> spread = spreader_->finish();
  next_node_masses_.assign(spread.begin(), spread.end());
  for (Term& term : terms_) {
    term.next_moments = term.values->integrate(next_node_masses_);
    reduction.sum(term.next_moments);
  }
}

void MeshField::weigh(const CellArray& masses, double time) {
  if (convolution_) {
    const auto timer = phases_.time(Phase::convolution);
    convolution_->update(masses);
  }
  const auto timer = phases_.time(Phase::field);
  node_masses_ = next_node_masses_;
  snapshot_ = {time, {}};
  for (Term& term : terms_) {
    term.moments = term.next_moments;
    Coupling::Response response = term.coupling.respond(term.moments);
    term.energy = response.energy;
    if (path_ && &term.coupling == plan_.risk.get()) response = term.coupling.respond(path_(time));
    snapshot_.coefficients.push_back(std::move(response.coefficients));
  }
}

void MeshField::update(const CellArray& masses, double time) {
  weigh(masses, time);
  if (convolution_) {
    const auto timer = phases_.time(Phase::convolution);
    convolution_->find_velocity();
  }
  const auto timer = phases_.time(Phase::field);
  if (model_.energy.external_scheduled() && time != external_time_) set_external(time);
  velocities_ = node_velocities(snapshot_);
  interpolator_.use(velocities_);
}

double MeshField::convolution_energy(const CellArray& masses) const {
  return convolution_ ? mesh_.kernels().dot(mesh_.cells(), masses, convolution_->felt()) / 2 : 0;
}

double MeshField::couple(const CellArray& masses, double time, CellArray& potential) {
  weigh(masses, time);
  const auto timer = phases_.time(Phase::field);
  if (terms_.empty()) {
    mesh_.kernels().fill(mesh_.cells(), potential, 0);
  } else {
    interpolate_to_cells(first_variation_at_nodes(false), potential);
  }
  double energy = 0;
  if (convolution_) {
    mesh_.combine(potential, {{1, potential}, {1, convolution_->felt()}});
    energy = mesh_.ranks().sum(convolution_energy(masses));
  }
  for (const Term& term : terms_) energy += term.energy;
  return energy;
}

TileVelocity MeshField::velocity(const Block& tile) {
  const auto v = interpolator_.at(tile, reach_, 1 + reach_);
  for (int d = 0; d < mesh_.dimension() && convolution_; ++d) {
    const ConstView extra = convolution_->velocity(d).view().from(tile.first);
    mesh_.kernels().combine(Block{{}, tile.count}.grown(mesh_.dimension(), reach_, 1 + reach_),
                            v[d], {{1, v[d]}, {1, extra}});
  }
  return {v[0], v[1], v[2]};
}

std::optional<Point> MeshField::broken_node() const {
  const std::size_t k = first_broken(velocities_);
  if (k == velocities_.size()) return std::nullopt;
  return velocity_grid_.points()[k % velocity_thetas_.size()];
}

/// Powers are taken about a point in the box, lest a distant box lose the variance to rounding.
Point MeshField::origin() const {
  const Chart& chart = mesh_.chart();
  return chart.theta(chart.at_fractions(std::array{0.5})[0]);
}

std::vector<double> MeshField::moment_sums(const CellArray& masses) const {
  // Points give the moments themselves, however steep θ is in the mesh's coordinates.
  if (at_points_) {
    const int last = mesh_.dimension() - 1;
    const std::array found = mesh_.kernels().power_sums(
        mesh_.cells(), masses,
        {point_offsets_[0], point_offsets_[last > 0 ? 1 : 0], point_offsets_[last]});
    std::vector<double> sums(found.data(), &found[last] + 1);
    sums.insert(sums.end(), &found[3], &found[3] + last + 1);
    sums.insert(sums.end(), &found[6], &found[6] + last * (last + 1) / 2);
    sums.resize(sums.size() + 2);
    return sums;
  }
  std::vector<double> sums = power_sums(mass_thetas_, node_masses_, origin());
  sums.push_back(convolution_energy(masses));
  sums.push_back(std::inner_product(external_.begin(), external_.end(), node_masses_.begin(), 0.0));
  return sums;
}

Moments MeshField::moments(const std::vector<double>& sums) const {
  Moments result{0, sums[sums.size() - 2] + sums.back(), sums.back(), moments_from(sums, origin())};
  for (const Term& term : terms_) {
    (&term.coupling == plan_.risk.get() ? result.risk : result.potential_energy) += term.energy;
  }
  return result;
}

std::vector<double> MeshField::first_variation_at_nodes(bool with_external) {
  if (with_external && model_.energy.external_scheduled() && snapshot_.time != external_time_)
    set_external(snapshot_.time);
  std::vector<double> at_nodes = with_external ? external_ : std::vector<double>();
  at_nodes.resize(mass_thetas_.size());
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const std::vector<double> part = terms_[t].values->combine(snapshot_.coefficients[t]);
    std::transform(part.begin(), part.end(), at_nodes.begin(), at_nodes.begin(), std::plus());
  }
  return at_nodes;
}

double MeshField::first_variation_range() {
  const auto [lowest, highest] = std::ranges::minmax(first_variation_at_nodes(true));
  std::array ends{-lowest, highest};
  mesh_.ranks().max(ends);
  return ends[0] + ends[1] + (convolution_ ? mesh_.range(convolution_->potential()) : 0);
}

void MeshField::interpolate_to_cells(const std::vector<double>& at_nodes, CellArray& result) {
  if (!to_cells_) to_cells_ = Interpolator::make(mass_grid_);
  to_cells_->use(at_nodes.data());
  for (const Block& tile : make_tiles(mesh_.dimension(), mesh_.block().count, mesh_.device()))
    mesh_.kernels().combine({{}, tile.count}, result.view().from(tile.first),
                            {{1, to_cells_->at(tile, 0, 0)}});
}

CellArray MeshField::first_variation() {
  CellArray result = mesh_.make_array();
  interpolate_to_cells(first_variation_at_nodes(true), result);
  if (convolution_) mesh_.combine(result, {{1, result}, {1, convolution_->potential()}});
  wait_for(mesh_.device());
  return result;
}

std::vector<double> MeshField::predict(std::span<const double> inputs) {
  // Most nodes lie far out in the tails; those that hold a tolerance of mass in all are left out.
  double negligible = report().tolerance;
  for (const int count : report().nodes) negligible /= count;
  std::vector<std::size_t> kept{0};
  for (std::size_t k = 1; k < node_masses_.size(); ++k) {
    if (std::abs(node_masses_[k]) > negligible) kept.push_back(k);
  }
  Points thetas(kept.size(), mesh_.dimension());
  std::vector<double> weights;
  for (const std::size_t k : kept) {
    thetas.set(weights.size(), mass_thetas_[k]);
    weights.push_back(node_masses_[k]);
  }
  return predictions_of(*model_.unit, {model_.unit->inputs(), inputs}, thetas, weights,
                        mesh_.ranks());
}

Columns MeshField::scores(bool thorough) {
  if (!model_.test && !model_.classifies()) return {};
  constexpr std::size_t few_rows = 8192;
  const Samples& examples = *plan_.risk->examples();
  std::vector<double> training;
  if (model_.classifies() && (thorough || report().modes == 0 || examples.size() <= few_rows))
    training = plan_.risk->predictions(predictions());
  if (model_.classifies() && thorough && model_.data->finite() && report().modes > 0) {
    // The modes are right on average, and the margin needs the worst rows summed in full.
    const std::vector<std::size_t> rows = least_margins(examples, training, few_rows);
    std::vector<double> inputs;
    for (const std::size_t q : rows) std::ranges::copy(examples.x(q), std::back_inserter(inputs));
    const std::vector<double> exact = predictions_of(*model_.unit, {examples.inputs, inputs},
                                                     mass_thetas_, node_masses_, mesh_.ranks());
    const std::size_t outputs = examples.outputs();
    for (std::size_t e = 0; e < exact.size(); ++e)
      training[rows[e / outputs] * outputs + e % outputs] = exact[e];
  }
  std::vector<double> test;
  if (model_.test && (thorough || model_.test->size() <= few_rows)) {
    if (!test_table_)
      test_table_.emplace(*model_.unit, model_.test->coordinates, mass_thetas_, UnitTable::values,
                          most_table_bytes / 4);
    test = test_table_->integrate(node_masses_);
    mesh_.ranks().sum(test);
  }
  return scores_of(model_, examples, training, test);
}

std::size_t MeshField::node_work() const {
  std::size_t work = 0;
  for (const Term& term : terms_)
    work += term.values->entries() + (at_points_ ? 0 : term.slopes->entries());
  return work;
}

}  // namespace mirrorflow
