// The rotation and the swirl are the tests of LeVeque, SIAM J. Numer. Anal. 33 (1996).
#include "model/flow.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/catalogue.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

using std::numbers::pi;

class Rotation final : public PrescribedFlow {
 public:
  explicit Rotation(const Section& section)
      : center_(section.point("center", 0.5)), period_(section.positive("period", 1)) {}

  void evaluate(const Points& thetas, double /*time*/, Points& velocities) const override {
    const double rate = 2 * pi / period_;
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const Point theta = thetas[k];
      velocities.set(k, {rate * (center_[1] - theta[1]), rate * (theta[0] - center_[0])});
    }
  }
  bool steady() const override { return true; }
  std::optional<Point> origin(const Point& theta, double time) const override {
    const double angle = 2 * pi * std::remainder(time / period_, 1.0);
    if (angle == 0) return theta;
    const double a = theta[0] - center_[0];
    const double b = theta[1] - center_[1];
    return Point{center_[0] + a * std::cos(angle) + b * std::sin(angle),
                 center_[1] - a * std::sin(angle) + b * std::cos(angle)};
  }

 private:
  Point center_;
  double period_;
};

class Swirl final : public PrescribedFlow {
 public:
  explicit Swirl(const Section& section) : period_(section.positive("period", 1.5)) {}

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    constexpr std::size_t block = 256;
    double sines[mesh_dimensions][block];
    double cosines[mesh_dimensions][block];
    const double strength = std::cos(pi * time / period_);
    for (std::size_t start = 0; start < thetas.size(); start += block) {
      const std::size_t count = std::min(block, thetas.size() - start);
      for (int d = 0; d < mesh_dimensions; ++d) {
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
  std::optional<Point> origin(const Point& theta, double time) const override {
    if (std::abs(std::remainder(time / period_, 1.0)) > 1e-12) return std::nullopt;
    return theta;
  }

 private:
  double period_;
};

class Constant final : public PrescribedFlow {
 public:
  explicit Constant(const Section& section) : value_(section.point("value")) {}

  void evaluate(const Points& thetas, double /*time*/, Points& velocities) const override {
    for (int d = 0; d < mesh_dimensions; ++d)
      std::fill_n(velocities.axis(d), thetas.size(), value_[d]);
  }
  bool steady() const override { return true; }
  std::optional<Point> origin(const Point& theta, double time) const override {
    return Point{theta[0] - time * value_[0], theta[1] - time * value_[1]};
  }

 private:
  Point value_;
};

class FormulaFlow final : public PrescribedFlow {
 public:
  explicit FormulaFlow(const Section& section)
      : first_(read_formula(section, "v1", {"theta1", "theta2", "t"})),
        second_(read_formula(section, "v2", {"theta1", "theta2", "t"})),
        steady_(!first_.uses("t") && !second_.uses("t")) {}

  void evaluate(const Points& thetas, double time, Points& velocities) const override {
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const auto [a, b] = thetas[k];
      velocities.set(k, {first_({a, b, time}), second_({a, b, time})});
    }
  }
  bool steady() const override { return steady_; }
  std::optional<Point> origin(const Point& /*theta*/, double /*time*/) const override {
    return std::nullopt;
  }

 private:
  Formula first_;
  Formula second_;
  bool steady_;
};

template <class Part>
Shared<PrescribedFlow> make(const Section& section) {
  return std::make_shared<Part>(section);
}

}  // namespace

const std::vector<Entry<PrescribedFlow>>& flow_types() {
  // clang-format off
  static const std::vector<Entry<PrescribedFlow>> types{
      {"rotation", "one counter-clockwise turn about the center in each period",
       {"center", "period"}, "center = [0.5, 0.5], period = 1", make<Rotation>},
      {"swirl", "(sin²(πθ₁) sin(2πθ₂), −sin²(πθ₂) sin(2πθ₁)) cos(πt / period)",
       {"period"}, "period = 1.5", make<Swirl>},
      {"constant", "the same everywhere", {"value"}, "value = [1, -0.5]", make<Constant>},
      {"formula", "two formulas in theta1, theta2 and t",
       {"v1", "v2"}, "v1 = \"-theta2\", v2 = \"theta1 * cos(t)\"", make<FormulaFlow>},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
