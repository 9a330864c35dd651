#include "finite_volume/manufactured_source.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/gauss.hpp"
#include "core/lagrange.hpp"
#include "finite_volume/right_hand_side.hpp"
#include "mesh/integrate.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

/// Along each side of a cell or a face. Their error is of order 4, and far below any scheme's.
constexpr int gauss_points = 2;

Case without_noise(Case problem) {
  Problem posed = *problem.posed;
  posed.model.manufactured = false;
  posed.model.energy.temperature = 0;
  posed.model.energy.temperature_schedule.reset();
  problem.posed = std::make_shared<Problem>(std::move(posed));
  problem.scheme.order = 4;
  return problem;
}

/// A point of the faces' quadrature along one direction, with its weights on the vertices.
struct Sample {
  int cell;  // or the vertex, across the faces
  double weight;
  int first_vertex;
  std::vector<double> on_vertices;
};

/// The faces across a direction, but for the walls. Where H is singular at zero, the flux is taken
/// just beside it.
std::vector<Sample> samples_across(const Mesh& mesh, int d, std::vector<double>& line) {
  std::vector<Sample> samples;
  const int last = mesh.block().count[d] - (mesh.at_wall(d, 1) ? 1 : 0);
  for (int k = mesh.at_wall(d, 0) ? 1 : 0; k <= last; ++k) {
    const double x =
        mesh.chart().axis(d).edge(mesh.chart().axis(d).home_vertex(mesh.block().first[d] + k));
    line.push_back(x != 0 ? x : 1e-30);
    samples.push_back({k, 1, k, {1}});
  }
  return samples;
}

std::vector<Sample> samples_along(const Mesh& mesh, int d, std::vector<double>& line) {
  const int count = mesh.block().count[d];
  const int first = mesh.at_wall(d, 0) ? 0 : -1;
  std::vector<double> vertices;
  for (int k = first; k <= count + (mesh.at_wall(d, 1) ? 0 : 1); ++k)
    vertices.push_back(mesh.edge(d, k));
  const Rule rule = gauss_legendre(gauss_points);
  std::vector<Sample> samples;
  for (int k = 0; k < count; ++k) {
    const double width = mesh.edge(d, k + 1) - mesh.edge(d, k);
    for (int q = 0; q < gauss_points; ++q) {
      Stencil at =
          local_stencil(vertices, line.emplace_back(mesh.edge(d, k) + rule.nodes[q] * width), 4);
      samples.push_back(
          {k, rule.weights[q] * width, first + static_cast<int>(at.first), std::move(at.weights)});
    }
  }
  return samples;
}

}  // namespace

ManufacturedSource::ManufacturedSource(const Case& problem, const Mesh& mesh,
                                       const Geometry& geometry, const FieldPlan& plan,
                                       Phases& phases)
    : model_(problem.model()),
      mesh_(mesh),
      rate_(model_.exact.value().time_derivative()),
      cold_(without_noise(problem)) {
  FieldPlan own = plan;
  own.shared = nullptr;
  rhs_ =
      std::make_unique<RightHandSide>(cold_, mesh, geometry, std::move(own), true, phases, nullptr);
  for (int d = 0; d < mesh.dimension(); ++d) velocity_.push_back(mesh.make_array());
  for (auto& entry : latest_) entry = {NAN, mesh.make_array()};
}

ManufacturedSource::~ManufacturedSource() = default;

const CellArray& ManufacturedSource::at(double time) {
  for (const auto& [when, source] : latest_) {
    if (when == time) return source;
  }
  std::swap(latest_[0], latest_[1]);
  latest_[0].first = NAN;
  evaluate(time, latest_[0].second);
  latest_[0].first = time;
  return latest_[0].second;
}

void ManufacturedSource::evaluate(double time, CellArray& source) {
  CellArray masses = cell_masses(
      mesh_,
      [&](const Points& thetas, std::span<double> values) {
        model_.exact.value().evaluate(thetas, time, values);
      },
      gauss_points);
  const CellArray rates = cell_masses(
      mesh_,
      [&](const Points& thetas, std::span<double> values) { rate_.evaluate(thetas, time, values); },
      gauss_points);
  const double total = normalise(mesh_, masses);
  const double growth = mesh_.total(rates);
  for_each(mesh_.cells(), [&](const Index& cell) {
    source[cell] = (rates[cell] - growth * masses[cell]) / total;
  });
  if (total > 0 && std::isfinite(total)) {
    find_velocity(masses, time);
    for (int d = 0; d < mesh_.dimension(); ++d) add_outflow(d, time, total, source);
    if (std::isfinite(mesh_.total(source))) return;
  }
  throw Refusal(Code::undefined_value,
                "`exact.manufactured` needs an exact.density with a positive mass on the mesh, and "
                "with finite values and slopes there. At t = {:.6g} it is not so",
                time);
}

void ManufacturedSource::find_velocity(const CellArray& masses, double time) {
  rhs_->set_masses(masses, time);
  for (const Block& tile : make_tiles(mesh_.dimension(), mesh_.block().count)) {
    const TileVelocity v = rhs_->field().velocity(tile);
    for (int d = 0; d < mesh_.dimension(); ++d) {
      for_each(tile.grown(mesh_.dimension(), 1, 2),
               [&](const Index& vertex) { velocity_[d][vertex] = v[d][vertex - tile.first]; });
    }
  }
}

/// With A = ρ v − τ ∇ρ, the flux is H⁻¹ A in θ, and A / det H in ω.
void ManufacturedSource::add_outflow(int d, double time, double total, CellArray& source) const {
  const Chart& chart = mesh_.chart();
  const int dimension = mesh_.dimension();
  GridLines lines(dimension);
  std::array<std::vector<Sample>, most_mesh_dimensions> samples;
  samples.fill({{0, 1, 0, {1}}});
  for (int a = 0; a < dimension; ++a)
    samples[a] = a == d ? samples_across(mesh_, a, lines[a]) : samples_along(mesh_, a, lines[a]);
  const Block all = Block::of(lines);
  const Points points = tensor_points(lines);
  const Points thetas = chart.theta(points);
  std::vector<double> density(points.size());
  model_.exact.value().evaluate(thetas, time, density);

  Points flux(points.size(), dimension);
  for_each(all, [&](const Index& at) {
    const std::array here{&samples[0][at[0]], &samples[1][at[1]], &samples[2][at[2]]};
    Block stencil;
    for (int a = 0; a < most_mesh_dimensions; ++a)
      stencil.count[a] = static_cast<int>(here[a]->on_vertices.size());
    const Index first{here[0]->first_vertex, here[1]->first_vertex, here[2]->first_vertex};
    const std::size_t k = all.place(at);
    for_each(stencil, [&](const Index& j) {
      const double weight = here[0]->on_vertices[j[0]] * here[1]->on_vertices[j[1]] *
                            here[2]->on_vertices[j[2]] * density[k];
      for (int a = 0; a < dimension; ++a) flux.axis(a)[k] += weight * velocity_[a][first + j];
    });
  });
  if (const double temperature = model_.energy.at(time).temperature; temperature > 0)
    model_.exact.value().add_gradient(thetas, time, -temperature, flux);
  const InverseHessian inverse = inverse_hessian(chart.potential(), thetas, chart.omega(points));
  if (chart.mirror()) {
    const std::vector<double> logarithms = inverse.log_determinants();
    for (std::size_t k = 0; k < logarithms.size(); ++k) flux.axis(d)[k] *= std::exp(logarithms[k]);
  } else {
    flux = inverse.times(flux);
  }

  for_each(all, [&](const Index& at) {
    const std::array here{&samples[0][at[0]], &samples[1][at[1]], &samples[2][at[2]]};
    const Index above{here[0]->cell, here[1]->cell, here[2]->cell};
    const double crossing =
        here[0]->weight * here[1]->weight * here[2]->weight * flux.axis(d)[all.place(at)] / total;
    if (above[d] > 0) source[above - along(d)] += crossing;
    if (above[d] < mesh_.block().count[d]) source[above] -= crossing;
  });
}

}  // namespace mirrorflow
