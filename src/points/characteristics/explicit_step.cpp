#include <algorithm>

#include "points/characteristics/petsc_step.hpp"

namespace mirrorflow {
namespace {

/// Beyond it, it is mostly stability that bounds the step, and the pair of order 3 covers half as
/// much time again for each evaluation.
constexpr double loose_tolerance = 1e-3;

class ExplicitStep final : public PetscStep {
 public:
  ExplicitStep(Dynamics& dynamics, ErrorNorm& norm)
      : PetscStep(dynamics, norm, TSRK),
        fifth_order_(dynamics.smooth() && time_tolerance(dynamics) <= loose_tolerance) {
    check(TSRKSetType(ts_, fifth_order_ ? TSRK5DP : TSRK3BS));
    const auto callback = [](TS, PetscReal offset, Vec omegas, Vec velocities, void* context) {
      auto& self = *static_cast<ExplicitStep*>(context);
      return self.guarded([&] { self.stage(offset, omegas, velocities); });
    };
    check(TSSetRHSFunction(ts_, nullptr, callback, this));
    PetscInt stages = 0;
    const PetscReal* weights = nullptr;
    const PetscReal* fractions = nullptr;
    check(TSRKGetTableau(ts_, &stages, nullptr, &weights, &fractions, nullptr, nullptr, nullptr,
                         nullptr));
    for (PetscInt k = 0; k < stages; ++k) quadrature_.emplace_back(fractions[k], weights[k]);
  }

  int error_order() const override { return fifth_order_ ? 5 : 3; }
  std::vector<std::pair<double, double>> quadrature() const override { return quadrature_; }
  Detail detail() const override { return Detail::state; }

 private:
  /// The first stage is the last one of the step before.
  void stage(double offset, Vec omegas, Vec velocities) {
    const double weight = quadrature_.at(calls_).second;
    const bool first = calls_++ == 0;
    const bool whole = calls_ == quadrature_.size() || (weight != 0 && dynamics_.carries_density());
    if (!first) evaluate(offset, omegas, whole ? Detail::state : Detail::velocity);
    compression_.add(weight, first ? *from_ : *to_);
    store_velocities(first ? *from_ : *to_, velocities);
  }

  double measure(std::span<const double> difference) override {
    std::vector<double> in_theta;
    for (std::size_t r = 0; r < to_->size() && norm_.needs_theta(); ++r) {
      const PointSet& set = (*to_)[r];
      Points omegas = set.omegas;
      const std::size_t size = omegas.coordinates.size();
      for (std::size_t e = 0; e < size; ++e) omegas.coordinates[e] += difference[r * size + e];
      const Points thetas = dynamics_.thetas_of(omegas);
      for (std::size_t e = 0; e < size; ++e)
        in_theta.push_back(thetas.coordinates[e] - set.thetas.coordinates[e]);
    }
    return norm_(*from_, *to_, difference, in_theta);
  }

  bool fifth_order_;
  std::vector<std::pair<double, double>> quadrature_;
};

}  // namespace

std::unique_ptr<TimeStep> explicit_step(Dynamics& dynamics, ErrorNorm& norm) {
  return std::make_unique<ExplicitStep>(dynamics, norm);
}

}  // namespace mirrorflow
