#include "finite_volume/fluxes/fitted_fluxes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mirrorflow {
namespace {

/// The links from `before` ahead of the cells' own to `after` behind them.
Block links_around(Block cells, const Index& step, int before, int after) {
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    cells.first[d] -= step[d] > 0 ? before * step[d] : -after * step[d];
    cells.count[d] += (before + after) * std::abs(step[d]);
  }
  return cells;
}

}  // namespace

FittedFluxes::FittedFluxes(const Mesh& mesh, const Conductances& conductances,
                           const CellArray& weights, const LinkDrift* drift, bool open_seams)
    : mesh_(mesh),
      conductances_(conductances),
      kernels_(point_kernels(mesh.device())),
      weights_(weights),
      drift_(drift),
      open_seams_(open_seams),
      terms_(conductances.order() == 4 ? FluxTerms::all : FluxTerms::second_order),
      inverse_weights_(mesh.tabulate([&](const Index& cell) { return 1 / weights[cell]; })),
      potential_(mesh.make_array()),
      shrink_(mesh.make_array()),
      storage_(conductances.links().size()),
      on_device_(memory_of(mesh.device())) {
  std::fill_n(shrink_.storage(), ArrayLayout{mesh.block().count}.size(), 1.0);
  for (CellArray& array : fit_) array = mesh.make_array();
  for (std::size_t k = 0; k < storage_.size(); ++k) {
    auto& own = storage_[k];
    for (CellArray& array : own) array = mesh.make_array();
    const Index& step = conductances_.links()[k].step;
    const std::ptrdiff_t offset = shrink_.view().at(step) - shrink_.view().first;
    kinds_.push_back({offset,
                      2 * length_of(step) <= ArrayLayout::ghosts ? offset : 0,
                      conductances.links()[k].conductance.view(),
                      own[6].view(),
                      own[4].view(),
                      own[5].view(),
                      {own[0].view(), own[1].view(), own[2].view(), own[3].view()}});
  }
  on_device_.assign(kinds_.begin(), kinds_.end());
  if (conductances.order() == 4) find_walls();
}

void FittedFluxes::find_walls() {
  for (int k = 0; k < 2 * mesh_.dimension(); ++k) {
    const Block cells = mesh_.along_wall(k / 2, k % 2);
    if (cells.size() == 0) continue;
    const int inward = 1 - 2 * (k % 2);
    double* growths = wall_numbers_.emplace_back(2 * cells.size(), mesh_.device()).data();
    double* factors = growths + cells.size();
    walls_.push_back({cells, k / 2, inward, growths, factors});
    for_each(cells, [&](const Index& cell) {
      const auto weight = [&](int depth) { return weights_[cell + along(k / 2, depth * inward)]; };
      // The wall's own weight holds a correction, so the slope comes from the next three.
      *growths = std::clamp(
          3 * std::log(weight(2) / weight(1)) - 2 * std::log(weight(3) / weight(2)), -1.0, 1.0);
      *factors++ = wall_factor(-*growths++);
    });
  }
}

void FittedFluxes::open_seams() {
  for (int k = 0; k < 2 * mesh_.dimension(); ++k) {
    const Block cells = mesh_.along_seam(k / 2, k % 2);
    if (cells.size() == 0) continue;
    kernels_.open_seam(mesh_.with_ghosts().with(k / 2, cells.first[k / 2], 1),
                       along(k / 2, 1 - 2 * (k % 2)), potential_);
  }
}

void FittedFluxes::set_potential(const CellArray& potential, double temperature) {
  temperature_ = temperature;
  mesh_.kernels().combine(mesh_.with_ghosts(), potential_, {{1, potential}});
  if (open_seams_) open_seams();
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const Index& step = conductances_.links()[k].step;
    const bool within_ghosts = length_of(step) == 1;
    kernels_.find_rises(
        within_ghosts ? links_around(mesh_.cells(), step, 3, 2) : mesh_.cells(), potential_.view(),
        drift_ != nullptr ? drift_->falls()[k].view() : ConstView{}, temperature, kinds_[k]);
    if (!within_ghosts) mesh_.fill_ghosts(storage_[k][6]);
  }
  weigh_walls();
  if (drift_ != nullptr) add_curl_at_walls();
  weigh();
}

void FittedFluxes::set_terms(FluxTerms terms) {
  if (std::exchange(terms_, terms) != terms && temperature_ > 0) weigh();
}

void FittedFluxes::weigh_walls() {
  for (const PointWall& wall : walls_) mesh_.kernels().fill(wall.cells, shrink_, 1);
  for (const PointWall& wall : walls_) kernels_.weigh_wall(wall, kinds_[wall.normal].rise, shrink_);
  mesh_.fill_open_ghosts(shrink_);
}

void FittedFluxes::add_curl_at_walls() {
  for (const PointWall& wall : walls_) {
    for (int tangent = 0; tangent < mesh_.dimension(); ++tangent) {
      if (tangent == wall.normal) continue;
      kernels_.add_curl(links_around(wall.cells, along(tangent), 3, 2),
                        {wall.normal, wall.inward, tangent, drift_->falls()[wall.normal],
                         drift_->falls()[tangent], shrink_, temperature_, kinds_[tangent].rise});
    }
  }
}

/// A rank works out the short links around its cells itself, and is sent the long ones.
void FittedFluxes::weigh() {
  const LinkFit fit{fit_[0].view(), fit_[1].view(), fit_[2].view(), fit_[3].view(), fit_[4].view()};
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const Index& step = conductances_.links()[k].step;
    const int extra = length_of(step) == 1 ? 1 : 0;
    const auto share = [&](CellArray& array) {
      if (extra == 0) conductances_.fill_ghosts(step, array);
    };
    kernels_.fit_links(links_around(mesh_.cells(), step, 2 * extra, extra), kinds_[k],
                       kinds_[k].outer_step != 0 ? terms_ : FluxTerms::second_order, fit);
    for (int m = 0; m < 4; ++m) share(fit_[m]);
    kernels_.weigh_links(links_around(mesh_.cells(), step, extra, 0), fit, shrink_.view(),
                         temperature_, kinds_[k]);
    for (int m = 0; m < 6; ++m) share(storage_[k][m]);
  }
}

void FittedFluxes::rate(CellArray& density, CellArray& out) const {
  mesh_.fill_open_ghosts(density);
  kernels_.net_inflow(mesh_.cells(), on_device_, density.view(), inverse_weights_.view(),
                      out.view());
}

void FittedFluxes::add_inflow(double factor, const CellArray& density, View<double> out) const {
  if (scratch_.empty()) scratch_ = mesh_.make_array();
  kernels_.net_inflow(mesh_.cells(), on_device_, density.view(), inverse_weights_.view(),
                      scratch_.view());
  for_each(mesh_.cells(),
           [&](const Index& cell) { out[cell] += factor * weights_[cell] * scratch_[cell]; });
}

void FittedFluxes::find_outflow_rates(CellArray& rates) const {
  std::vector<ScaledView> terms;
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const Index back = Index{} - conductances_.links()[k].step;
    terms.insert(terms.end(), {{1, kinds_[k].forward}, {1, kinds_[k].backward.from(back)}});
  }
  mesh_.combine(rates, terms);
}

void FittedFluxes::linearise(const CellArray& density) {
  if (!shifted_) {
    shifted_ = std::make_unique<FittedFluxes>(mesh_, conductances_, weights_, drift_, open_seams_);
    for (CellArray* array : {&linearised_, &linearised_inflow_}) *array = mesh_.make_array();
  }
  mesh_.kernels().combine(mesh_.with_ghosts(), linearised_, {{1, density}});
  mesh_.kernels().fill(mesh_.cells(), linearised_inflow_, 0);
  add_inflow(1, density, linearised_inflow_);
  shifted_->terms_ = terms_;
  double sum = 0;
  for_each(mesh_.cells(), [&](const Index& cell) {
    sum += weights_[cell] * std::abs(density[cell] * potential_[cell]);
  });
  typical_potential_ = mesh_.ranks().sum(sum);
}

/// By a finite difference, which is small beside the temperature but well above Φ's rounding.
void FittedFluxes::add_response(double factor, const CellArray& change, View<double> out) const {
  const double largest = mesh_.largest([&](const Index& cell) { return std::abs(change[cell]); });
  const double distance = (1e-4 * temperature_ + 1e-8 * typical_potential_) / largest;
  if (!std::isfinite(distance)) return;
  CellArray& shifted = shifted_->potential_;
  mesh_.kernels().combine(mesh_.with_ghosts(), shifted, {{1, potential_}, {distance, change}});
  shifted_->set_potential(shifted, temperature_);
  shifted_->add_inflow(factor / distance, linearised_, out);
  mesh_.combine(out, {{1, out}, {-factor / distance, linearised_inflow_}});
}

double FittedFluxes::spectral_radius() const {
  return mesh_.ranks().max(
      kernels_.largest_row_sum(mesh_.cells(), on_device_, inverse_weights_.view()));
}

double FittedFluxes::size_of(const CellArray& density) const {
  return mesh_.ranks().sum(kernels_.weighted_size(mesh_.cells(), weights_.view(), density.view()));
}

}  // namespace mirrorflow
