#include "finite_volume/velocity/external_potential.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "mesh/integrate.hpp"

namespace mirrorflow {
namespace {

/// Halves the interval again and again toward the larger second difference. That falls 4 times with
/// each halving where f is smooth, 2 times at a kink, and not at all at a jump.
template <class Function>
bool jumps_within(const Function& f, double lower, double upper, double unit) {
  std::array values{f(lower), f((lower + upper) / 2), f(upper)};
  const double size = std::max(std::abs(values[0]), std::abs(values[2]));
  const double least = unit > 0 ? 1e-6 * unit + 1e-12 * size : 1e-6 * size;
  double bend = std::abs(values[0] - 2 * values[1] + values[2]);
  double earlier = 0;
  for (int halving = 1; halving <= 32; ++halving) {
    const double left = f(std::lerp(lower, upper, 0.25));
    const double right = f(std::lerp(lower, upper, 0.75));
    const double left_bend = std::abs(values[0] - 2 * left + values[1]);
    const double right_bend = std::abs(values[1] - 2 * right + values[2]);
    const bool leftward = left_bend > right_bend;
    (leftward ? upper : lower) = (lower + upper) / 2;
    values =
        leftward ? std::array{values[0], left, values[1]} : std::array{values[1], right, values[2]};
    bend = leftward ? left_bend : right_bend;
    if (!std::isfinite(left_bend + right_bend) || bend <= least) return false;
    if (halving == 20) earlier = bend;
  }
  return bend > earlier / 2;
}

}  // namespace

ExternalPotential::ExternalPotential(const Mesh& mesh, const Energy& energy,
                                     const GridLines& points)
    : mesh_(mesh),
      schedule_(energy),
      thetas_(mesh.chart().theta(tensor_points(points))),
      values_(mesh.make_array()) {
  evaluate(0);
}

void ExternalPotential::set_time(double time) {
  const bool changes = schedule_.external_scheduled() || (schedule_.scheduled() && has_jumps_);
  if (changes && time != energy_.time) evaluate(time);
}

double ExternalPotential::value_at(const Point& point) const {
  Point theta = point;
  if (mesh_.chart().mirror()) mesh_.chart().potential().inverse_gradient(point, theta);
  return energy_.external(theta);
}

void ExternalPotential::evaluate(double time) {
  energy_ = schedule_.at(time);
  const bool rough = energy_.confinement && !energy_.confinement->smooth_in_theta();
  const std::vector<double> at_points = energy_.external(thetas_);
  if (rough) jumps_ = mesh_.make_array();
  bool found = false;
  mesh_.ranks().agree([&] {
    for_each(mesh_.cells(), [&](const Index& cell) {
      values_[cell] = at_points[mesh_.cells().place(cell)];
      if (rough && holds_jump(cell)) {
        jumps_[cell] = 1;
        found = true;
        if (energy_.temperature > 0) values_[cell] = gibbs_mean(cell);
      }
      if (!std::isfinite(values_[cell])) {
        throw Refusal(
            Code::undefined_value,
            "`energy.confinement` is not finite at {}:\nkeep the box inside the region where it is",
            mesh_.describe(cell));
      }
    });
  });
  has_jumps_ = mesh_.ranks().any(found);
  mesh_.fill_open_ghosts(values_);
  if (mesh_.chart().periodic()) continue_across_seams();
}

bool ExternalPotential::holds_jump(const Index& cell) const {
  for (int d = 0; d < mesh_.dimension(); ++d) {
    Point point = mesh_.centre(cell);
    const auto on_line = [&](double x) {
      point[d] = x;
      return value_at(point);
    };
    if (jumps_within(on_line, mesh_.edge(d, cell[d]), mesh_.edge(d, cell[d] + 1),
                     energy_.temperature))
      return true;
  }
  return false;
}

/// The value that gives the cell its right share of the Gibbs state, wherever in it the jump lies.
double ExternalPotential::gibbs_mean(const Index& cell) const {
  const Points points = lattice_in_cell(mesh_, cell, large_lattice);
  std::vector<double> values(points.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = value_at(points[k]);
  const double least = std::ranges::min(values);
  double sum = 0;
  for (const double value : values) sum += std::exp((least - value) / energy_.temperature);
  return least - energy_.temperature * std::log(sum / large_lattice.count);
}

void ExternalPotential::continue_across_seams() {
  const Chart& chart = mesh_.chart();
  bool differs = false;
  const auto tilt_ghost = [&](const Index& cell) {
    const Index global = mesh_.block().first + cell;
    const Index home = mesh_.home_cell(cell);
    for (int d = 0; d < mesh_.dimension(); ++d) {
      const Axis& axis = chart.axis(d);
      if (!axis.periodic() || global[d] == home[d]) continue;
      Point point = mesh_.centre(home - mesh_.block().first);
      point[d] = axis.lower();
      const double first = value_at(point);
      point[d] = axis.upper();
      const double tilt = value_at(point) - first;
      if (!std::isfinite(tilt) || std::abs(tilt) <= 1e-9 * (1 + std::abs(first))) continue;
      differs = true;
      if (!has_jumps_) values_[cell] += global[d] > home[d] ? tilt : -tilt;
    }
  };
  for (const Block& side : mesh_.ghosts(ArrayLayout::ghosts)) for_each(side, tilt_ghost);
  differs = mesh_.ranks().any(differs);
  tilted_ = differs && !has_jumps_;
  jumps_at_seam_ = differs && has_jumps_;
}

double ExternalPotential::mass_at_jumps(const CellArray& masses) const {
  return has_jumps_ ? mesh_.dot(masses, jumps_) : 0;
}

}  // namespace mirrorflow
