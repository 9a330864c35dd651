#include "finite_volume/exponential_step.hpp"

#include <cmath>

namespace mirrorflow {

ExponentialStep::ExponentialStep(FokkerPlanck& equation, double tolerance)
    : equation_(equation), mesh_(equation.rhs().mesh()), tolerance_(tolerance), series_(mesh_) {
  for (CellArray* array : {&slope_, &change_, &density_, &linear_, &quadratic_, &scratch_})
    *array = mesh_.make_array();
  for (CellArray& array : remainders_) array = mesh_.make_array();
}

void ExponentialStep::start_from(const CellArray& masses, double time, const PointFluxes& frozen) {
  masses_ = &masses;
  frozen_ = &frozen;
  const CellArray& weights = equation_.weights();
  for_each(mesh_.cells(),
           [&](const Index& cell) { density_[cell] = masses[cell] / weights[cell]; });
  frozen.rate(density_, slope_);
  if (equation_.rhs().source() != nullptr) {
    source_ = mesh_.make_array();
    equation_.add_source(time, 1, true, source_);
    for_each(mesh_.cells(), [&](const Index& cell) { slope_[cell] += source_[cell]; });
  }
  radius_ = frozen.spectral_radius();
  speed_ = frozen.size_of(slope_);
}

double ExponentialStep::acceleration() {
  frozen_->rate(slope_, scratch_);
  return frozen_->size_of(scratch_);
}

bool ExponentialStep::integrate(const Step& step, double time,
                                std::initializer_list<const CellArray*> forcing, double tolerance) {
  const auto timer = equation_.rhs().phases().time(Phase::diffusion);
  if (exponential_)
    return series_.solve({*frozen_, radius_, step.size, forcing}, time, tolerance, change_);
  double factor = time;
  for (int power = 0; const CellArray* part : forcing) {
    if (power == 0) std::fill_n(change_.storage(), ArrayLayout{mesh_.block().count}.size(), 0.0);
    for_each(mesh_.cells(), [&](const Index& cell) { change_[cell] += factor * (*part)[cell]; });
    factor *= time / step.size / (++power + 1);
  }
  return true;
}

void ExponentialStep::advance_to(CellArray& masses) {
  const CellArray& weights = equation_.weights();
  for_each(mesh_.cells(), [&](const Index& cell) {
    masses[cell] = (*masses_)[cell] + weights[cell] * change_[cell];
    density_[cell] = masses[cell] / weights[cell];
  });
}

/// What the linear part leaves of the rate at the density of the last `advance_to`.
void ExponentialStep::find_remainder(double time, const PointFluxes& moving, CellArray& remainder) {
  const auto timer = equation_.rhs().phases().time(Phase::diffusion);
  moving.rate(density_, remainder);
  if (exponential_) frozen_->rate(density_, scratch_);
  const CellArray& known = exponential_ ? scratch_ : slope_;
  for_each(mesh_.cells(), [&](const Index& cell) { remainder[cell] -= known[cell]; });
  if (equation_.rhs().source() == nullptr) return;
  equation_.add_source(time, 1, true, remainder);
  for_each(exponential_ ? mesh_.cells() : Block{},
           [&](const Index& cell) { remainder[cell] -= source_[cell]; });
}

bool ExponentialStep::take(const Step& step, bool exponential, PointFluxes& moving,
                           CellArray& result) {
  exponential_ = exponential;
  if (equation_.constant()) {
    if (!integrate(step, step.size, {&slope_}, tolerance_)) return false;
    advance_to(result);
    return true;
  }
  const double half = step.size / 2;
  // A stage's error reaches the result only through the change of the fluxes over the step.
  const double of_stages = 1000 * tolerance_;
  for (std::size_t k = 0; k < remainders_.size(); ++k) {
    const double span = k < 2 ? half : step.size;
    for_each(k > 0 ? mesh_.cells() : Block{}, [&](const Index& cell) {
      linear_[cell] = (k == 1 ? 4 : 2) * remainders_[k - 1][cell];
    });
    if (!(k == 0 ? integrate(step, span, {&slope_}, of_stages)
                 : integrate(step, span, {&slope_, &linear_}, of_stages)))
      return false;
    advance_to(result);
    const double time = k < 2 ? step.start + half : step.end;
    equation_.update(result, time, moving);
    find_remainder(time, moving, remainders_[k]);
  }
  for_each(mesh_.cells(), [&](const Index& cell) {
    const double middle = remainders_[0][cell] + remainders_[1][cell];
    linear_[cell] = 2 * middle - remainders_[2][cell];
    quadratic_[cell] = 4 * (remainders_[2][cell] - middle);
  });
  if (!integrate(step, step.size, {&slope_, &linear_, &quadratic_}, tolerance_)) return false;
  advance_to(result);
  return true;
}

double ExponentialStep::error(const Step& step, const PointFluxes& moving) {
  if (equation_.constant()) return 0;
  find_remainder(step.end, moving, linear_);
  for_each(mesh_.cells(),
           [&](const Index& cell) { linear_[cell] = remainders_[2][cell] - linear_[cell]; });
  // Over a step that is hardly stiff, the fluxes damp little of the gap.
  if (!exponential_ || radius_ * step.size <= 12) return step.size / 6 * moving.size_of(linear_);
  CellArray& nothing = remainders_[0];
  for_each(mesh_.cells(), [&](const Index& cell) {
    quadratic_[cell] = -4 * linear_[cell];
    nothing[cell] = 0;
  });
  if (!integrate(step, step.size, {&nothing, &linear_, &quadratic_}, 0.1)) return INFINITY;
  return moving.size_of(change_);
}

}  // namespace mirrorflow
