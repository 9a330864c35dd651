#include "finite_volume/exponential_step.hpp"

#include <cmath>

namespace mirrorflow {

ExponentialStep::ExponentialStep(FokkerPlanck& equation, double tolerance)
    : equation_(equation), mesh_(equation.rhs().mesh()), tolerance_(tolerance), series_(mesh_) {
  for (CellArray* array : {&slope_, &change_, &density_, &linear_, &quadratic_, &scratch_})
    *array = mesh_.make_array();
  for (CellArray& array : remainders_) array = mesh_.make_array();
}

CellArray ExponentialStep::source_at(double time) const {
  CellArray source = equation_.source(time);
  if (!source.empty()) mesh_.kernels().divide(mesh_.cells(), source, source, equation_.weights());
  return source;
}

void ExponentialStep::start_from(const CellArray& masses, double time, const FittedFluxes& frozen) {
  masses_ = &masses;
  frozen_ = &frozen;
  mesh_.kernels().divide(mesh_.cells(), density_, masses, equation_.weights());
  frozen.rate(density_, slope_);
  source_ = source_at(time);
  if (!source_.empty()) mesh_.combine(slope_, {{1, slope_}, {1, source_}});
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
  std::vector<ScaledView> terms;
  for (const CellArray* part : forcing) {
    terms.push_back({factor, *part});
    factor *= time / step.size / static_cast<double>(terms.size() + 1);
  }
  mesh_.combine(change_, terms);
  return true;
}

void ExponentialStep::advance_to(CellArray& masses) {
  point_kernels(mesh_.device())
      .advance(mesh_.cells(), *masses_, equation_.weights(), change_, masses, density_);
}

/// What the linear part leaves of the rate at the density of the last `advance_to`.
void ExponentialStep::find_remainder(double time, const FittedFluxes& moving,
                                     CellArray& remainder) {
  const auto timer = equation_.rhs().phases().time(Phase::diffusion);
  moving.rate(density_, remainder);
  if (exponential_) frozen_->rate(density_, scratch_);
  mesh_.combine(remainder, {{1, remainder}, {-1, exponential_ ? scratch_ : slope_}});
  if (source_.empty()) return;
  mesh_.combine(remainder,
                {{1, remainder}, {1, source_at(time)}, {exponential_ ? -1.0 : 0, source_}});
}

bool ExponentialStep::take(const Step& step, bool exponential, FittedFluxes& moving,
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
    if (k > 0) mesh_.combine(linear_, {{k == 1 ? 4.0 : 2.0, remainders_[k - 1]}});
    if (!(k == 0 ? integrate(step, span, {&slope_}, of_stages)
                 : integrate(step, span, {&slope_, &linear_}, of_stages)))
      return false;
    advance_to(result);
    const double time = k < 2 ? step.start + half : step.end;
    equation_.update(result, time, moving);
    find_remainder(time, moving, remainders_[k]);
  }
  mesh_.combine(linear_, {{2, remainders_[0]}, {2, remainders_[1]}, {-1, remainders_[2]}});
  mesh_.combine(quadratic_, {{-4, remainders_[0]}, {-4, remainders_[1]}, {4, remainders_[2]}});
  if (!integrate(step, step.size, {&slope_, &linear_, &quadratic_}, tolerance_)) return false;
  advance_to(result);
  return true;
}

double ExponentialStep::error(const Step& step, const FittedFluxes& moving) {
  if (equation_.constant()) return 0;
  find_remainder(step.end, moving, linear_);
  mesh_.combine(linear_, {{1, remainders_[2]}, {-1, linear_}});
  // Over a step that is hardly stiff, the fluxes damp little of the gap.
  if (!exponential_ || radius_ * step.size <= 12) return step.size / 6 * moving.size_of(linear_);
  CellArray& nothing = remainders_[0];
  mesh_.combine(quadratic_, {{-4, linear_}});
  mesh_.kernels().fill(mesh_.cells(), nothing, 0);
  if (!integrate(step, step.size, {&nothing, &linear_, &quadratic_}, 0.1)) return INFINITY;
  return moving.size_of(change_);
}

}  // namespace mirrorflow
