#include "method/kinked_dissipation.hpp"

#include <algorithm>
#include <cmath>

#include "method/wrapper.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

/// The most by which the dissipation may exceed the energy's rate of fall in the last step.
constexpr double most_excess = 1.5;

class DissipationChecked final : public MethodWrapper {
 public:
  DissipationChecked(std::unique_ptr<Method> inner, bool scheduled)
      : MethodWrapper(std::move(inner)), scheduled_(scheduled) {}

  void advance() override {
    before_ = MethodWrapper::measure();
    excess_before_ = excess_;
    MethodWrapper::advance();
    check();
  }

  void shorten_step(double time) override {
    MethodWrapper::shorten_step(time);
    check();
  }

  const Record& measure() const override { return emptied_ ? *emptied_ : MethodWrapper::measure(); }

  Json save(const std::filesystem::path& file) const override {
    Json description = MethodWrapper::save(file);
    if (emptied_) description["dissipation_unknown"] = true;
    description["dissipation_excess"] = excess_;
    return description;
  }

  bool restore(const std::filesystem::path& file, const Json& description) override {
    if (!MethodWrapper::restore(file, description)) return false;
    excess_ = description.at("dissipation_excess");
    set_known(!description.contains("dissipation_unknown"));
    return true;
  }

 private:
  /// An energy that depends on t also changes by itself, so its fall shows nothing.
  void check() {
    const Record& now = MethodWrapper::measure();
    const double claimed = now.dissipation * (now.time - before_.time);
    const double rounding = 1e-14 * std::abs(now.energy);
    // Points that cross a kink back and forth make the energy fall in some steps by chance. So what
    // earlier steps have claimed in excess must be made good first.
    excess_ = std::max(
        excess_before_ + claimed - most_excess * (before_.energy - now.energy) - rounding, 0.0);
    set_known(!scheduled_ && excess_ == 0);
  }

  void set_known(bool known) {
    emptied_.reset();
    if (!known) emptied_.emplace(MethodWrapper::measure()).dissipation = NAN;
  }

  bool scheduled_;
  double excess_before_ = 0;
  double excess_ = 0;
  Record before_;
  std::optional<Record> emptied_;
};

}  // namespace

std::unique_ptr<Method> with_dissipation_checked(const Model& model,
                                                 std::unique_ptr<Method> inner) {
  const Energy& energy = model.energy;
  const bool kinked = (model.data && !model.unit->smooth()) ||
                      (energy.confinement && !energy.confinement->smooth_in_theta()) ||
                      (energy.interaction && !energy.interaction->smooth());
  const bool cusped = exponent_at_zero(*model.potential) < 1 && !energy.scheduled();
  if (model.flow || energy.temperature > 0 || !(kinked || cusped)) return inner;
  return std::make_unique<DissipationChecked>(std::move(inner), energy.scheduled());
}

}  // namespace mirrorflow
