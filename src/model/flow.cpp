// The rotation and the swirl are the tests of LeVeque, SIAM J. Numer. Anal. 33 (1996).
#include "model/flow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/catalogue.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

using std::numbers::pi;
using Place = std::optional<std::vector<double>>;

const Section& planar(const Section& section, std::size_t size) {
  if (size == 2) return section;
  section.fail("type", fmt::format("is a flow in the plane, but there are {} parameter(s)", size));
}

class Rotation final : public PrescribedFlow {
 public:
  Rotation(const Section& section, std::size_t size)
      : center_(planar(section, size).coordinates("center", 2, 0.5)),
        period_(section.positive("period", 1)) {}

  void evaluate(const Points& thetas, double /*time*/, Points& velocities) const override {
    const double rate = 2 * pi / period_;
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const Point theta = thetas[k];
      velocities.set(k, {rate * (center_[1] - theta[1]), rate * (theta[0] - center_[0])});
    }
  }
  bool steady() const override { return true; }
  Place origin(std::vector<double> theta, double time) const override {
    const double angle = 2 * pi * std::remainder(time / period_, 1.0);
    if (angle == 0) return theta;
    const double a = theta[0] - center_[0];
    const double b = theta[1] - center_[1];
    return std::vector{center_[0] + a * std::cos(angle) + b * std::sin(angle),
                       center_[1] - a * std::sin(angle) + b * std::cos(angle)};
  }

 private:
  std::vector<double> center_;
  double period_;
};

class Swirl final : public PrescribedFlow {
 public:
  Swirl(const Section& section, std::size_t size)
      : period_(planar(section, size).positive("period", 1.5)) {}

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    constexpr std::size_t block = 256;
    double sines[2][block];
    double cosines[2][block];
    const double strength = std::cos(pi * time / period_);
    for (std::size_t start = 0; start < thetas.size(); start += block) {
      const std::size_t count = std::min(block, thetas.size() - start);
      for (int d = 0; d < 2; ++d) {
        for (std::size_t k = 0; k < count; ++k) sines[d][k] = pi * thetas.axis(d)[start + k];
        sincos_many(count, sines[d], sines[d], cosines[d]);
      }
      for (std::size_t k = 0; k < count; ++k) {
        const double common = 2 * strength * sines[0][k] * sines[1][k];
        velocities.set(start + k, {common * sines[0][k] * cosines[1][k],
                                   -common * sines[1][k] * cosines[0][k]});
      }
    }
  }
  bool steady() const override { return false; }
  /// The flow retraces its path, and is back where it began at each multiple of the period.
  Place origin(std::vector<double> theta, double time) const override {
    if (std::abs(std::remainder(time / period_, 1.0)) > 1e-12) return std::nullopt;
    return theta;
  }

 private:
  double period_;
};

class Constant final : public PrescribedFlow {
 public:
  Constant(const Section& section, std::size_t size) : value_(section.coordinates("value", size)) {}

  void evaluate(const Points& thetas, double /*time*/, Points& velocities) const override {
    for (int d = 0; d < thetas.dimension(); ++d) {
      std::fill_n(velocities.axis(d), thetas.size(), value_[d]);
    }
  }
  bool steady() const override { return true; }
  Place origin(std::vector<double> theta, double time) const override {
    for (std::size_t d = 0; d < theta.size(); ++d) theta[d] -= time * value_[d];
    return theta;
  }

 private:
  std::vector<double> value_;
};

class FormulaFlow final : public PrescribedFlow {
 public:
  FormulaFlow(const Section& section, std::size_t size) {
    if (size == 1 && section.has("v2")) section.fail("v2", "does not apply to one parameter");
    for (std::size_t d = 1; d <= size; ++d) {
      components_.push_back(
          read_formula(section, fmt::format("v{}", d), theta_variables(size, {"t"})));
      steady_ = steady_ && !components_.back().uses("t");
    }
  }

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    for (int d = 0; d < thetas.dimension(); ++d)
      components_[d].evaluate(thetas, time, {velocities.axis(d), thetas.size()});
  }
  bool steady() const override { return steady_; }
  std::span<const Formula> formulas() const override { return components_; }
  Place origin(std::vector<double> /*theta*/, double /*time*/) const override {
    return std::nullopt;
  }

 private:
  std::vector<Formula> components_;
  bool steady_ = true;
};

template <class Part>
Shared<PrescribedFlow> make(const Section& section, const std::size_t& size) {
  return std::make_shared<Part>(section, size);
}

}  // namespace

const std::vector<Entry<PrescribedFlow, std::size_t>>& flow_types() {
  // clang-format off
  static const std::vector<Entry<PrescribedFlow, std::size_t>> types{
      {"rotation", "one counter-clockwise turn about the center in each period",
       {"center", "period"}, "center = [0.5, 0.5], period = 1", make<Rotation>},
      {"swirl", "(sin²(πθ₁) sin(2πθ₂), −sin²(πθ₂) sin(2πθ₁)) cos(πt / period)",
       {"period"}, "period = 1.5", make<Swirl>},
      {"constant", "the same everywhere", {"value"}, "value = [1, -0.5]", make<Constant>},
      {"formula", "for each coordinate, a formula in theta1, theta2, … and t",
       {"v1", "v2"}, "v1 = \"-theta2\", v2 = \"theta1 * cos(t)\"", make<FormulaFlow>},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
