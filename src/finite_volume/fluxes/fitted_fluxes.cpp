#include "finite_volume/fluxes/fitted_fluxes.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// Both ends of a link compute the same number, so what one loses the other gains.
template <class Flux>
void add_divergence(const Block& cells, const Index& step, double factor, View<double> out,
                    const Flux& flux) {
  for_each(cells,
           [&](const Index& cell) { out[cell] += factor * (flux(cell - step) - flux(cell)); });
}

}  // namespace

double bernoulli(double rise) {
  if (std::abs(rise) < 1e-4) return 1 - rise / 2 + rise * rise / 12;
  return rise > 700 ? 0 : rise / std::expm1(rise);
}

FittedFluxes::FittedFluxes(const Mesh& mesh, const Conductances& conductances)
    : mesh_(mesh), conductances_(conductances) {
  for (const Conductances::Links& links : conductances.links())
    rates_.push_back({links.step, mesh.make_array(), mesh.make_array(), mesh.make_array()});
}

void FittedFluxes::set_potential(const CellArray& potential, double temperature) {
  temperature_ = temperature;
  for (std::size_t k = 0; k < rates_.size(); ++k) {
    Rates& rates = rates_[k];
    const CellArray& conductance = conductances_.links()[k].conductance;
    for_each(mesh_.cells(), [&](const Index& cell) {
      if (conductance[cell] == 0) return;
      const double rise = potential[cell + rates.step] - potential[cell];
      // B(−r) = B(r) + r.
      const double uphill = temperature * bernoulli(std::abs(rise) / temperature);
      rates.forward[cell] = conductance[cell] * (uphill + std::max(-rise, 0.0));
      rates.backward[cell] = conductance[cell] * (uphill + std::max(rise, 0.0));
    });
    conductances_.fill_ghosts(rates.step, rates.forward);
    conductances_.fill_ghosts(rates.step, rates.backward);
  }
}

void FittedFluxes::add_inflow(double factor, const CellArray& density, View<double> out) const {
  for (const Rates& rates : rates_) {
    const Index step = rates.step;
    add_divergence(mesh_.cells(), step, factor, out, [&](const Index& cell) {
      return rates.forward[cell] * density[cell] - rates.backward[cell] * density[cell + step];
    });
  }
}

double FittedFluxes::outflow_rate(const Index& cell) const {
  double sum = 0;
  for (const Rates& rates : rates_) sum += rates.forward[cell] + rates.backward[cell - rates.step];
  return sum;
}

void FittedFluxes::linearise(const CellArray& density) {
  for (std::size_t k = 0; k < rates_.size(); ++k) {
    Rates& rates = rates_[k];
    const CellArray& conductance = conductances_.links()[k].conductance;
    for_each(mesh_.cells(), [&](const Index& cell) {
      const double c = conductance[cell];
      if (c == 0) return;
      const double rise = (rates.backward[cell] - rates.forward[cell]) / c / temperature_;
      const double size = std::abs(rise);
      const double b = std::min(rates.backward[cell], rates.forward[cell]) / c / temperature_;
      // −B′(r) is the weight of the near end, and those of both add up to 1.
      const double uphill = size < 1e-4 ? 0.5 - size / 6 : b * (b + size - 1) / size;
      const double near = rise > 0 ? uphill : 1 - uphill;
      rates.response[cell] = -c * (near * density[cell] + (1 - near) * density[cell + rates.step]);
    });
    conductances_.fill_ghosts(rates.step, rates.response);
  }
}

void FittedFluxes::add_response(double factor, const CellArray& change, View<double> out) const {
  for (const Rates& rates : rates_) {
    const Index step = rates.step;
    add_divergence(mesh_.cells(), step, factor, out, [&](const Index& cell) {
      return rates.response[cell] * (change[cell + step] - change[cell]);
    });
  }
}

}  // namespace mirrorflow
