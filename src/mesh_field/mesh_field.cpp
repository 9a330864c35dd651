#include "mesh_field/mesh_field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "field/moments.hpp"
#include "field/scores.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// For the table of values; that of the slopes gets twice as much.
constexpr std::size_t table_bytes = 128 << 20;

std::size_t first_broken(const std::vector<double>& values) {
  return std::find_if(values.begin(), values.end(), [](double x) { return !std::isfinite(x); }) -
         values.begin();
}

void require_finite(const Energy& energy, const std::vector<double>& values, const Points& thetas) {
  const std::size_t k = first_broken(values);
  if (k == values.size()) return;
  const Point theta = thetas[k % thetas.size()];
  throw InputError(fmt::format(
      "energy.confinement = \"{}\" or its gradient is not finite at theta = ({:.6g}, {:.6g}): keep "
      "the box inside the region where it is",
      energy.confinement ? energy.confinement->text() : "0", theta[0], theta[1]));
}

}  // namespace

MeshField::MeshField(const Model& model, const Mesh& mesh, FieldPlan plan, int order,
                     bool needs_slopes, Phases& phases, const MeshField* finer)
    : model_(model),
      mesh_(mesh),
      phases_(phases),
      plan_(std::move(plan)),
      reach_(order == 4 ? 1 : 0),
      mass_grid_(NodeGrid::at_cells(mesh, plan_.pieces, order)),
      velocity_grid_(NodeGrid::at_vertices(mesh, plan_.pieces, 1)),
      mass_thetas_(mesh.chart().theta(mass_grid_.points())),
      velocity_thetas_(mesh.chart().theta(velocity_grid_.points())),
      spreader_(mass_grid_),
      interpolators_{Interpolator(velocity_grid_), Interpolator(velocity_grid_)},
      needs_slopes_(needs_slopes) {
  for (Coupling* coupling : {plan_.risk.get(), plan_.interaction.get()}) {
    if (coupling == nullptr) continue;
    const Term* lent = finer != nullptr ? &finer->terms_[terms_.size()] : nullptr;
    terms_.push_back(
        {*coupling,
         lent != nullptr && finer->mass_thetas_.coordinates == mass_thetas_.coordinates
             ? lent->values
             : std::make_shared<FeatureTable>(*coupling, mass_thetas_, UnitTable::values,
                                              table_bytes),
         lent != nullptr && finer->velocity_thetas_.coordinates == velocity_thetas_.coordinates
             ? lent->slopes
             : std::make_shared<FeatureTable>(*coupling, velocity_thetas_, UnitTable::slopes,
                                              mesh_dimensions * table_bytes),
         {}});
  }
  if (plan_.convolution) convolution_ = std::make_unique<Convolution>(mesh, model.energy, order);
  if (model.energy.has_external()) set_external(0);
}

void MeshField::set_external(double time) {
  external_time_ = time;
  const Energy energy = model_.energy.at(time);
  mesh_.ranks().agree([&] {
    external_ = external_values(energy, mass_thetas_);
    external_slopes_ = external_slopes(energy, velocity_thetas_);
    require_finite(energy, external_, mass_thetas_);
    if (needs_slopes_) require_finite(energy, external_slopes_, velocity_thetas_);
  });
  lacks_slopes_ = mesh_.ranks().any(first_broken(external_slopes_) < external_slopes_.size());
  if (lacks_slopes_) external_slopes_.clear();
}

std::vector<double> MeshField::node_velocities(const Snapshot& snapshot) {
  if (model_.flow) {
    if (model_.flow->steady() && !velocities_.empty()) return velocities_;
    Points velocities(velocity_thetas_.size());
    model_.flow->evaluate(velocity_thetas_, snapshot.time, velocities);
    return std::move(velocities.coordinates);
  }
  std::vector<double> velocities(velocity_thetas_.coordinates.size());
  const auto subtract = [&](const std::vector<double>& slopes) {
    for (std::size_t k = 0; k < slopes.size(); ++k) velocities[k] -= slopes[k];
  };
  subtract(external_slopes_);
  for (std::size_t t = 0; t < terms_.size(); ++t)
    subtract(terms_[t].slopes->combine(snapshot.coefficients[t]));
  return velocities;
}

void MeshField::respond(const CellArray& masses, double time) {
  if (convolution_) {
    const auto timer = phases_.time(Phase::convolution);
    convolution_->update(masses);
  }
  const auto timer = phases_.time(Phase::field);
  const std::span<const double> spread = spreader_.finish();
  node_masses_.assign(spread.begin(), spread.end());
  snapshot_ = {time, {}};
  for (Term& term : terms_) {
    term.moments = term.values->integrate(node_masses_);
    mesh_.ranks().sum(term.moments);
    Coupling::Response response = term.coupling.respond(term.moments);
    term.energy = response.energy;
    if (path_ && &term.coupling == plan_.risk.get()) response = term.coupling.respond(path_(time));
    snapshot_.coefficients.push_back(std::move(response.coefficients));
  }
}

void MeshField::update(const CellArray& masses, double time) {
  respond(masses, time);
  const auto timer = phases_.time(Phase::field);
  if (model_.energy.external_scheduled() && time != external_time_) set_external(time);
  velocities_ = node_velocities(snapshot_);
  for (int d = 0; d < mesh_dimensions; ++d)
    interpolators_[d].use(&velocities_[d * velocity_thetas_.size()]);
}

/// At order 4 the masses, being averages, meet Φ − δ²Φ/24.
double MeshField::convolution_at(int i, int j) const {
  const CellArray& phi = convolution_->potential();
  const double around = phi(i - 1, j) + phi(i + 1, j) + phi(i, j - 1) + phi(i, j + 1);
  return phi(i, j) - reach_ / 24.0 * (around - 4 * phi(i, j));
}

double MeshField::couple(const CellArray& masses, double time, CellArray& potential) {
  respond(masses, time);
  const auto timer = phases_.time(Phase::field);
  interpolate_to_cells(first_variation_at_nodes(false), potential);
  double energy = 0;
  if (convolution_) {
    for_each(mesh_.cells(), [&](int i, int j) {
      const double part = convolution_at(i, j);
      potential(i, j) += part;
      energy += masses(i, j) * part / 2;
    });
    energy = mesh_.ranks().sum(energy);
  }
  for (const Term& term : terms_) energy += term.energy;
  return energy;
}

TileVelocity MeshField::velocity(const Block& tile) {
  TileVelocity velocity;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Rows<double> rows = interpolators_[d].at(tile, reach_, 1 + reach_);
    if (convolution_) {
      const ConstRows extra = convolution_->velocity(d).rows().from(tile.first[1], tile.first[0]);
      for_each(
          {{-reach_, -reach_}, {tile.count[0] + 1 + 2 * reach_, tile.count[1] + 1 + 2 * reach_}},
          [&](int i, int j) { rows[j][i] += extra[j][i]; });
    }
    velocity[d] = rows;
  }
  return velocity;
}

std::optional<Point> MeshField::broken_node() const {
  const std::size_t k = first_broken(velocities_);
  if (k == velocities_.size()) return std::nullopt;
  return velocity_grid_.points()[k % velocity_thetas_.size()];
}

Moments MeshField::moments(const CellArray& masses) {
  // Powers are taken about a point in the box, lest a distant box lose the variance to rounding.
  const Chart& chart = mesh_.chart();
  const auto middle = [&](int d) {
    return std::vector{(chart.axis(d).lower() + chart.axis(d).upper()) / 2};
  };
  const Point origin = chart.theta(tensor_points(middle(0), middle(1)))[0];
  std::vector<double> sums = power_sums(mass_thetas_, node_masses_, origin);
  double interaction = 0;
  for_each(convolution_ ? mesh_.cells() : Block{},
           [&](int i, int j) { interaction += masses(i, j) * convolution_at(i, j) / 2; });
  sums.push_back(interaction);
  sums.push_back(std::inner_product(external_.begin(), external_.end(), node_masses_.begin(), 0.0));
  mesh_.ranks().sum(sums);

  const auto [mean, covariance] = moments_from(sums, origin);
  Moments result{0,
                 sums[sums.size() - 2] + sums.back(),
                 sums.back(),
                 {mean[0], mean[1]},
                 {covariance[0], covariance[3]},
                 covariance[1]};
  for (const Term& term : terms_) {
    (&term.coupling == plan_.risk.get() ? result.risk : result.potential_energy) += term.energy;
  }
  return result;
}

std::vector<double> MeshField::first_variation_at_nodes(bool with_external) {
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
  std::array<double, 4> ends{-lowest, highest, -INFINITY, -INFINITY};
  for_each(convolution_ ? mesh_.cells() : Block{}, [&](int i, int j) {
    ends[2] = std::max(ends[2], -convolution_->potential()(i, j));
    ends[3] = std::max(ends[3], convolution_->potential()(i, j));
  });
  mesh_.ranks().max(ends);
  return ends[0] + ends[1] + (convolution_ ? ends[2] + ends[3] : 0);
}

void MeshField::interpolate_to_cells(const std::vector<double>& at_nodes, CellArray& result) {
  Interpolator interpolator(mass_grid_);
  interpolator.use(at_nodes.data());
  for (const Block& tile : make_tiles(mesh_.block().count)) {
    const ConstRows rows = interpolator.at(tile, 0, 0);
    for_each(tile,
             [&](int i, int j) { result(i, j) = rows[j - tile.first[1]][i - tile.first[0]]; });
  }
}

CellArray MeshField::first_variation() {
  CellArray result = mesh_.make_array();
  interpolate_to_cells(first_variation_at_nodes(true), result);
  for_each(convolution_ ? mesh_.cells() : Block{},
           [&](int i, int j) { result(i, j) += convolution_->potential()(i, j); });
  return result;
}

std::vector<double> MeshField::predict(std::span<const double> inputs) {
  // Most nodes lie far out in the tails; those that hold a tolerance of mass in all are left out.
  const double negligible = report().tolerance / report().nodes[0] / report().nodes[1];
  std::vector<std::size_t> kept{0};
  for (std::size_t k = 1; k < node_masses_.size(); ++k) {
    if (std::abs(node_masses_[k]) > negligible) kept.push_back(k);
  }
  Points thetas(kept.size());
  std::vector<double> weights;
  for (const std::size_t k : kept) {
    thetas.set(weights.size(), mass_thetas_[k]);
    weights.push_back(node_masses_[k]);
  }
  return predictions_of(*model_.unit, {model_.unit->inputs(), inputs}, std::move(thetas), weights,
                        mesh_.ranks());
}

Columns MeshField::scores(bool thorough) {
  if (!model_.test && !(model_.data && model_.signed_labels)) return {};
  constexpr std::size_t few_rows = 8192;
  const Samples& examples = *plan_.risk->examples();
  std::vector<double> training;
  if (model_.signed_labels && (thorough || report().modes == 0 || examples.size() <= few_rows))
    training = plan_.risk->predictions(predictions());
  if (model_.signed_labels && thorough && model_.data->finite() && report().modes > 0) {
    // The modes are right on average, and the margin needs the worst rows summed in full.
    const std::vector<std::size_t> rows = least_margins(examples, training, few_rows);
    std::vector<double> inputs;
    for (const std::size_t q : rows) std::ranges::copy(examples.x(q), std::back_inserter(inputs));
    const std::vector<double> exact = predictions_of(*model_.unit, {examples.inputs, inputs},
                                                     mass_thetas_, node_masses_, mesh_.ranks());
    for (std::size_t k = 0; k < rows.size(); ++k) training[rows[k]] = exact[k];
  }
  std::vector<double> test;
  if (model_.test && (thorough || model_.test->size() <= few_rows)) {
    if (!test_table_)
      test_table_.emplace(*model_.unit, model_.test->coordinates, mass_thetas_, UnitTable::values,
                          table_bytes / 4);
    test = test_table_->integrate(node_masses_);
    mesh_.ranks().sum(test);
  }
  return scores_of(model_, examples, training, test);
}

std::size_t MeshField::node_work() const {
  std::size_t work = 0;
  for (const Term& term : terms_) work += term.values->entries() + term.slopes->entries();
  return work;
}

}  // namespace mirrorflow
