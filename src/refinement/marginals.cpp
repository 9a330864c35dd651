#include "refinement/marginals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mesh/axis.hpp"
#include "model/inverse_hessian.hpp"
#include "output/state.hpp"
#include "refinement/box.hpp"

namespace mirrorflow {
namespace {

GridLines marginals_of(const MeshMasses& mesh, const Communicator& ranks) {
  GridLines sums;
  for (const std::vector<double>& edges : mesh.edges) sums.emplace_back(edges.size() - 1);
  // A rank has an even share of the last direction.
  const std::size_t first = ranks.share(sums.back().size()).first;
  for (std::size_t k = 0; k < mesh.masses.size(); ++k) {
    std::size_t rest = k;
    for (std::size_t d = 0; d + 1 < sums.size(); rest /= sums[d++].size())
      sums[d][rest % sums[d].size()] += mesh.masses[k];
    sums.back()[first + rest] += mesh.masses[k];
  }
  for (std::vector<double>& line : sums) ranks.sum(line);
  return sums;
}

/// How far the mass reaches beyond the first of these slabs, which go inward. Negative if it ends
/// before the wall.
double reach_beyond(const std::vector<double>& masses, const std::vector<double>& widths,
                    double tail) {
  const double whole = std::reduce(widths.begin(), widths.end());
  if (masses[0] <= tail) {
    const auto held = std::ranges::find_if(masses, [&](double mass) { return mass > tail; });
    const auto empty = std::max<std::ptrdiff_t>(held - masses.begin() - 1, 0);
    double inward = std::reduce(widths.begin(), widths.begin() + empty);
    // On a coarse mesh a slab is much of a deviation. Where the tail is smooth, the wall goes as
    // far into the last light slab as the tail's logarithm allows.
    if (held != masses.end() && *held < 1e3 * masses[empty])
      inward +=
          widths[empty] * (0.5 + std::log(tail / masses[empty]) / std::log(*held / masses[empty]));
    return -inward;
  }
  // A tail that falls toward the wall is taken to go on at that rate, which few tails fall short
  // of.
  const double rate = std::log(masses[1] / widths[1] / (masses[0] / widths[0])) / widths[0];
  return rate > 0 ? std::clamp(std::log(masses[0] / tail) / rate, whole / 20, whole) : whole;
}

/// To two digits of the width, so that the case file stays readable.
double rounded(double place, double width) {
  const double power = std::pow(10.0, 2 - std::floor(std::log10(width)));
  return 0.0 + std::round(place * power) / power;
}

}  // namespace

Marginals::Marginals(const Json& stored)
    : step_(stored.at("step")),
      time_(stored.at("time")),
      most_(stored.at("most").get<GridLines>()),
      roughness_(stored.at("roughness").get<GridLines>()),
      last_roughness_(stored.at("last_roughness").get<GridLines>()) {}

Json Marginals::to_json() const {
  return {{"step", step_},
          {"time", time_},
          {"most", most_},
          {"roughness", roughness_},
          {"last_roughness", last_roughness_}};
}

bool Marginals::wants(const Record& record, double end) const {
  return record.step > step_ + step_ / 4 || record.time > time_ + end / 32;
}

void Marginals::add(Method& method, const Communicator& ranks) {
  const Record& record = method.measure();
  if (record.step == step_) return;
  const GridLines masses = marginals_of(method.state().mesh.value(), ranks);
  if (step_ < 0) {
    for (const std::vector<double>& line : masses) most_.emplace_back(line.size());
    roughness_ = last_roughness_ = most_;
  }
  for (std::size_t d = 0; d < masses.size(); ++d) {
    const std::vector<double>& m = masses[d];
    for (std::size_t i = 0; i < m.size(); ++i) {
      most_[d][i] = std::max(most_[d][i], m[i]);
      if (i < 2 || i + 2 >= m.size()) continue;
      last_roughness_[d][i] = std::abs(m[i - 2] + m[i + 2] - 4 * (m[i - 1] + m[i + 1]) + 6 * m[i]);
      roughness_[d][i] += (record.time - time_) * last_roughness_[d][i];
    }
  }
  step_ = record.step;
  time_ = record.time;
}

Region Marginals::box(const Case& level, double tail, bool may_shrink) const {
  const Region& box = level.mesh.box.value();
  Region wanted = box;
  for (int d = 0; d < level.mesh.dimension(); ++d) {
    const Axis axis(level.mesh, d, false);
    std::vector<double> masses = most_[d];
    std::vector<double> widths(masses.size());
    for (int i = 0; i < axis.cells(); ++i) widths[i] = axis.edge(i + 1) - axis.edge(i);
    const double below = reach_beyond(masses, widths, tail);
    std::ranges::reverse(masses);
    std::ranges::reverse(widths);
    const double above = reach_beyond(masses, widths, tail);
    const bool shrinks =
        may_shrink && below + above < -0.1 / level.mesh.dimension() * (axis.upper() - axis.lower());
    wanted.lower[d] -= shrinks ? below : std::max(below, 0.0);
    wanted.upper[d] += shrinks ? above : std::max(above, 0.0);
  }
  return moved_toward(level, box, wanted);
}

double Marginals::error_on(const Case& level, const MeshSettings& other, int d) const {
  const Axis own(level.mesh, d, false);
  const Axis axis(other, d, false);
  double sum = 0;
  for (int i = 0; i < own.cells(); ++i) {
    const int vertex = std::clamp(axis.nearest_vertex(own.centre(i)), 1, axis.cells() - 1);
    const double width = (axis.edge(vertex + 1) - axis.edge(vertex - 1)) / 2;
    // The end counts as much as all the way there.
    const double roughness = last_roughness_[d][i] + (time_ > 0 ? roughness_[d][i] / time_ : 0);
    sum += roughness * std::pow(width / (own.edge(i + 1) - own.edge(i)), 4);
  }
  return sum;
}

Case Marginals::graded(Case level, const Region& box, std::vector<double>& needed) const {
  const int dimension = level.mesh.dimension();
  // The FFT needs cells of one size in θ, and a period has no ends.
  const bool open = !level.refine.gives("mesh.grading") && !level.refine.gives("mesh.focus") &&
                    !level.model().energy.interaction;
  MeshSettings mesh = level.mesh;
  mesh.box = box;
  double worst = 0;
  needed.assign(dimension, 0);
  for (int d = 0; d < dimension; ++d) {
    worst = std::max(worst, error_on(level, level.mesh, d));
    // The work at a given error, if all axes were like this one: the cells, times the steps that
    // the narrowest of them sets.
    const auto work_on = [&](const MeshSettings& other) {
      const Axis axis(other, d, false);
      double narrowest = HUGE_VAL;
      for (int i = 0; i < axis.cells(); ++i)
        narrowest = std::min(narrowest, axis.edge(i + 1) - axis.edge(i));
      return std::pow(error_on(level, other, d), (dimension + 1) / 4.0) / narrowest;
    };
    const Axis own(level.mesh, d, false);
    const double width = box.upper[d] - box.lower[d];
    const std::vector<double>& weights = last_roughness_[d];
    double centre = 0;
    for (int i = 0; i < own.cells(); ++i) centre += weights[i] * own.centre(i);
    centre /= std::reduce(weights.begin(), weights.end());
    if (open && !level.domain().periodic(d) && std::isfinite(centre)) {
      MeshSettings other = mesh;
      other.focus = mesh.focus.value_or(Point::filled(dimension));
      // Only a focus at zero leaves an edge on the cusp there.
      const bool holds_cusp =
          box.lower[d] == -box.upper[d] && exponent_at_zero(*level.model().potential) != 1;
      if (holds_cusp) (*other.focus)[d] = 0;
      if (holds_cusp && mesh.focus) mesh = other;
      // A change must pay, since the measure is rough.
      double least = work_on(mesh);
      // On even cells many errors cancel, so they are kept unless half as many graded ones would
      // do.
      const double most_error = mesh.grading[d] == 1 ? error_on(level, mesh, d) / 16 : HUGE_VAL;
      for (const double grading : {1, 2, 3, 5, 10, 20, 50, 100, 300, 1000}) {
        for (const double focus : {0.0, rounded(centre, width / grading)}) {
          if (focus != 0 && holds_cusp) continue;
          other.grading[d] = grading;
          (*other.focus)[d] = focus;
          if (const double work = work_on(other);
              work < least / 1.3 && error_on(level, other, d) < most_error) {
            least = work;
            mesh = other;
          }
        }
      }
    }
    needed[d] = error_on(level, mesh, d);
  }
  for (int d = 0; d < dimension; ++d)
    needed[d] = mesh.cells[d] * (worst > 0 ? std::pow(needed[d] / worst, 0.25) : 1);
  if (mesh.focus == Point::filled(dimension) && open) mesh.focus.reset();
  level.mesh = mesh;
  return level;
}

}  // namespace mirrorflow
