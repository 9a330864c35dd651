#include "finite_volume/fluxes/link_drift.hpp"

#include "mesh/point_masses.hpp"

namespace mirrorflow {

LinkDrift::LinkDrift(const Mesh& mesh, const Conductances& conductances, const PrescribedFlow& flow)
    : mesh_(mesh),
      conductances_(conductances),
      flow_(flow),
      points_(mesh.chart().theta(tensor_points(grid_points(mesh, mesh.cells())))) {
  const Block all = mesh.with_ghosts();
  const GridLines lines = grid_points(mesh, all);
  const Points thetas =
      mesh.chart().mirror() ? mesh.chart().continued_image(lines) : tensor_points(lines);
  for (int d = 0; d < mesh.dimension(); ++d) {
    CellArray& theta = thetas_.emplace_back(mesh.make_array());
    for_each(all, [&](const Index& cell) { theta[cell] = thetas.axis(d)[all.place(cell)]; });
    velocities_.push_back(mesh.make_array());
  }
  for (std::size_t k = 0; k < conductances.links().size(); ++k) falls_.push_back(mesh.make_array());
}

void LinkDrift::set_time(double time) {
  if (time == time_ || (time_ >= 0 && flow_.steady())) return;
  time_ = time;
  Points values(points_.size(), mesh_.dimension());
  flow_.evaluate(points_, time, values);
  for (int d = 0; d < mesh_.dimension(); ++d) {
    const double* value = values.axis(d);
    for_each(mesh_.cells(), [&](const Index& cell) { velocities_[d][cell] = *value++; });
    mesh_.fill_open_ghosts(velocities_[d]);
  }
  for (std::size_t k = 0; k < falls_.size(); ++k) {
    integrate(conductances_.links()[k], falls_[k]);
    mesh_.fill_open_ghosts(falls_[k]);
  }
}

/// The trapezoid rule, and its correction (δv δ²θ − δ²v δθ) / 12 where the links go on.
void LinkDrift::integrate(const Conductances::Links& links, CellArray& falls) const {
  const Index step = links.step;
  const bool wide = length_of(step) <= ArrayLayout::ghosts / 2;
  for_each(mesh_.cells(), [&](const Index& cell) {
    const Index next = cell + step;
    const bool inner =
        wide && conductances_.inside(cell - step) && conductances_.inside(next + step);
    const auto bend = [&](const CellArray& f) {
      return inner ? (f[cell - step] - f[cell] - f[next] + f[next + step]) / 2 : 0;
    };
    double sum = 0;
    for (int d = 0; d < mesh_.dimension(); ++d) {
      const CellArray& v = velocities_[d];
      const CellArray& theta = thetas_[d];
      sum += ((v[cell] + v[next]) / 2 - bend(v) / 12) * (theta[next] - theta[cell]) +
             (v[next] - v[cell]) * bend(theta) / 12;
    }
    falls[cell] = sum;
  });
}

}  // namespace mirrorflow
