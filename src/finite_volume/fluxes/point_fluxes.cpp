#include "finite_volume/fluxes/point_fluxes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mirrorflow {
namespace {

/// The integral of exp(−p x) from the wall, less the midpoint rule's sum over the other points,
/// over the value at the first. A layer that is thinner still lies in the wall's cell in any case.
double wall_factor(double p) {
  p = std::clamp(p, -100.0, 12.0);
  const double root = std::exp(p / 2);
  if (std::abs(p) < 0.05) return 1 + root * p / 24 * (1 - 7 * p * p / 240);
  return 1 + root * (1 / p - 1 / (root - 1 / root));
}

/// The links from `before` ahead of the cells' own to `after` behind them.
Block links_around(Block cells, const Index& step, int before, int after) {
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    cells.first[d] -= step[d] > 0 ? before * step[d] : -after * step[d];
    cells.count[d] += (before + after) * std::abs(step[d]);
  }
  return cells;
}

std::size_t storage_size(const Mesh& mesh) { return ArrayLayout{mesh.block().count}.size(); }

double largest_size(const Mesh& mesh, const CellArray& values) {
  double most = 0;
  for_each(mesh.cells(), [&](const Index& cell) { most = std::max(most, std::abs(values[cell])); });
  return mesh.ranks().max(most);
}

}  // namespace

PointFluxes::PointFluxes(const Mesh& mesh, const Conductances& conductances,
                         const CellArray& weights, const LinkDrift* drift, bool open_seams)
    : FittedFluxes(mesh, conductances),
      weights_(weights),
      drift_(drift),
      open_seams_(open_seams),
      inverse_weights_(mesh.make_array()),
      potential_(mesh.make_array()),
      shrink_(mesh.make_array()),
      storage_(rates_.size()) {
  for_each(mesh.cells(), [&](const Index& cell) { inverse_weights_[cell] = 1 / weights[cell]; });
  std::fill_n(shrink_.storage(), storage_size(mesh), 1.0);
  for (CellArray& array : fit_) array = mesh.make_array();
  for (std::size_t k = 0; k < rates_.size(); ++k) {
    auto& own = storage_[k];
    for (CellArray& array : own) array = mesh.make_array();
    const Index& step = rates_[k].step;
    const std::ptrdiff_t offset = shrink_.view().at(step) - shrink_.view().first;
    kinds_.push_back({offset,
                      2 * length_of(step) <= ArrayLayout::ghosts ? offset : 0,
                      conductances.links()[k].conductance.view(),
                      own[4].view(),
                      rates_[k].forward.view(),
                      rates_[k].backward.view(),
                      {own[0].view(), own[1].view(), own[2].view(), own[3].view()}});
  }
  find_walls();
}

void PointFluxes::find_walls() {
  for (int k = 0; k < 2 * mesh_.dimension(); ++k) {
    const auto [d, side] = std::div(k, 2);
    if (!mesh_.at_wall(d, side)) continue;
    const int direction = d;
    const int inward = 1 - 2 * side;
    for_each(mesh_.cells().with(d, side * (mesh_.block().count[d] - 1), 1), [&](const Index& cell) {
      const auto weight = [&](int depth) {
        return weights_[cell + along(direction, depth * inward)];
      };
      // The wall's own weight holds a correction, so the slope comes from the next three.
      const double growth = std::clamp(
          3 * std::log(weight(2) / weight(1)) - 2 * std::log(weight(3) / weight(2)), -1.0, 1.0);
      walls_.push_back({cell, direction, inward, growth, wall_factor(-growth)});
    });
  }
}

/// The tilt is the gap at the seam between the cubics through the four points on each side.
void PointFluxes::open_seams() {
  constexpr std::array to_seam{35.0 / 16, -35.0 / 16, 21.0 / 16, -5.0 / 16};
  const Block all =
      mesh_.cells().grown(mesh_.dimension(), ArrayLayout::ghosts, ArrayLayout::ghosts);
  for (int d = 0; d < mesh_.dimension(); ++d) {
    const std::array at_seam{mesh_.block().first[d] == 0,
                             mesh_.block().end(d) == mesh_.partition().cells()[d]};
    for (int side = 0; side < 2 && mesh_.chart().axis(d).periodic(); ++side) {
      if (!at_seam[side]) continue;
      const int inward = 1 - 2 * side;
      for_each(all.with(d, side * (mesh_.block().count[d] - 1), 1), [&](const Index& cell) {
        const auto at = [&](int depth) -> double& {
          return potential_[cell + along(d, depth * inward)];
        };
        double tilt = 0;
        for (int k = 0; k < 4; ++k) tilt += to_seam[k] * (at(-1 - k) - at(k));
        for (int k = 0; k < 4; ++k) at(-1 - k) -= tilt;
      });
    }
  }
}

void PointFluxes::set_potential(const CellArray& potential, double temperature) {
  temperature_ = temperature;
  std::copy_n(potential.storage(), storage_size(mesh_), potential_.storage());
  if (open_seams_) open_seams();
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const Index& step = rates_[k].step;
    const bool within_ghosts = length_of(step) == 1;
    find_rises(within_ghosts ? links_around(mesh_.cells(), step, 3, 2) : mesh_.cells(),
               potential_.view(), drift_ != nullptr ? drift_->falls()[k].view() : ConstView{},
               temperature, kinds_[k]);
    if (!within_ghosts) mesh_.fill_ghosts(storage_[k][4]);
  }
  weigh_walls();
  if (drift_ != nullptr) add_curl_at_walls();
  weigh();
}

void PointFluxes::set_terms(FluxTerms terms) {
  if (std::exchange(terms_, terms) != terms && temperature_ > 0) weigh();
}

/// No flux crosses a wall, so the density's slope there is that of the Gibbs state.
void PointFluxes::weigh_walls() {
  for (const Wall& wall : walls_) shrink_[wall.cell] = 1;
  for (const Wall& wall : walls_) {
    const auto rise = [&](int depth) {
      const int link = wall.inward > 0 ? depth : -1 - depth;
      return wall.inward * kinds_[wall.direction].rise[wall.cell + along(wall.direction, link)];
    };
    const double first = rise(0);
    const double most = 1 + std::abs(first);  // a jump may lie on the second link
    const double slope = first + std::max(-most, std::min(first - rise(1), most));
    shrink_[wall.cell] *= wall.factor / wall_factor(slope - wall.growth);
  }
  mesh_.fill_open_ghosts(shrink_);
}

/// The end correction of the flux along a wall is minus a 24th of its inward slope. The walls'
/// factor gives all of that for a gradient. Any other drift adds its curl times the density, which
/// counts once at the wall and once more on the way from there to the first point.
void PointFluxes::add_curl_at_walls() {
  for (int k = 0; k < 2 * mesh_.dimension() * mesh_.dimension(); ++k) {
    const int side = k % 2;
    const int normal = k / 2 % mesh_.dimension();
    const int tangent = k / 2 / mesh_.dimension();
    if (normal == tangent || !mesh_.at_wall(normal, side)) continue;
    const Index inward = along(normal, 1 - 2 * side);
    const Index step = along(tangent);
    const auto across = [&](const Index& cell) {
      const CellArray& falls = drift_->falls()[normal];
      return side == 0 ? falls[cell] : -falls[cell + inward];
    };
    const auto curl = [&](const Index& cell) {
      const CellArray& falls = drift_->falls()[tangent];
      return (falls[cell + inward] - falls[cell]) - (across(cell + step) - across(cell));
    };
    const Block row = mesh_.cells().with(normal, side * (mesh_.block().count[normal] - 1), 1);
    for_each(links_around(row, step, 3, 2), [&](const Index& cell) {
      const double factor = 2 / (shrink_[cell] + shrink_[cell + step]);
      kinds_[tangent].rise[cell] += std::clamp(24 * factor - 23, 0.0, 3.0) *
                                    (2 * curl(cell) - curl(cell + inward)) / (24 * temperature_);
    });
  }
}

/// A rank works out the short links around its cells itself, and is sent the long ones.
void PointFluxes::weigh() {
  const LinkFit fit{fit_[0].view(), fit_[1].view(), fit_[2].view(), fit_[3].view(), fit_[4].view()};
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    const Index& step = rates_[k].step;
    const int extra = length_of(step) == 1 ? 1 : 0;
    const auto share = [&](CellArray& array) {
      if (extra == 0) conductances_.fill_ghosts(step, array, ArrayLayout::ghosts);
    };
    fit_links(links_around(mesh_.cells(), step, 2 * extra, extra), kinds_[k],
              kinds_[k].outer_step != 0 ? terms_ : FluxTerms::second_order, fit);
    for (int m = 0; m < 4; ++m) share(fit_[m]);
    weigh_links(links_around(mesh_.cells(), step, extra, 0), fit, shrink_.view(), temperature_,
                kinds_[k]);
    for (int m = 0; m < 4; ++m) share(storage_[k][m]);
    share(rates_[k].forward);
    share(rates_[k].backward);
  }
}

void PointFluxes::rate(CellArray& density, CellArray& out) const {
  mesh_.fill_open_ghosts(density);
  net_inflow(mesh_.cells(), kinds_, density.view(), inverse_weights_.view(), out.view());
}

void PointFluxes::add_inflow(double factor, const CellArray& density, View<double> out) const {
  if (scratch_.storage() == nullptr) scratch_ = mesh_.make_array();
  net_inflow(mesh_.cells(), kinds_, density.view(), inverse_weights_.view(), scratch_.view());
  for_each(mesh_.cells(),
           [&](const Index& cell) { out[cell] += factor * weights_[cell] * scratch_[cell]; });
}

void PointFluxes::linearise(const CellArray& density) {
  if (!shifted_) {
    shifted_ = std::make_unique<PointFluxes>(mesh_, conductances_, weights_, drift_, open_seams_);
    linearised_ = mesh_.make_array();
  }
  std::copy_n(density.storage(), storage_size(mesh_), linearised_.storage());
  shifted_->terms_ = terms_;
  double sum = 0;
  for_each(mesh_.cells(), [&](const Index& cell) {
    sum += weights_[cell] * std::abs(density[cell] * potential_[cell]);
  });
  typical_potential_ = mesh_.ranks().sum(sum);
}

/// By a finite difference, which is small beside the temperature but well above Φ's rounding.
void PointFluxes::add_response(double factor, const CellArray& change, View<double> out) const {
  const double distance =
      (1e-4 * temperature_ + 1e-8 * typical_potential_) / largest_size(mesh_, change);
  if (!std::isfinite(distance)) return;
  CellArray shifted = mesh_.make_array();
  for (std::size_t k = 0; k < storage_size(mesh_); ++k)
    shifted.storage()[k] = potential_.storage()[k] + distance * change.storage()[k];
  shifted_->set_potential(shifted, temperature_);
  shifted_->add_inflow(factor / distance, linearised_, out);
  add_inflow(-factor / distance, linearised_, out);
}

double PointFluxes::spectral_radius() const {
  return mesh_.ranks().max(largest_row_sum(mesh_.cells(), kinds_, inverse_weights_.view()));
}

double PointFluxes::size_of(const CellArray& density) const {
  return mesh_.ranks().sum(weighted_size(mesh_.cells(), weights_.view(), density.view()));
}

}  // namespace mirrorflow
