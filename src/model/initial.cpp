#include "model/initial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/limits.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

/// The z beyond which, on one side, a standard normal has this mass.
double normal_reach(double mass) {
  double inside = 0;
  double outside = 40;
  for (int halving = 0; halving < 50; ++halving) {
    const double z = (inside + outside) / 2;
    (std::erfc(z / std::numbers::sqrt2) / 2 > mass ? inside : outside) = z;
  }
  return outside;
}

class Gaussians final : public InitialDensity {
 public:
  Gaussians(std::vector<Normal> normals, std::vector<double> weights)
      : normals_(std::move(normals)), weights_(std::move(weights)), chooser_(weights_) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    constexpr std::size_t block = 256;
    double terms[block];
    for (std::size_t start = 0; start < thetas.size(); start += block) {
      const std::size_t count = std::min(block, thetas.size() - start);
      const double* first = thetas.axis(0) + start;
      const double* second = thetas.axis(1) + start;
      double* sums = &densities[start];
      std::fill_n(sums, count, 0.0);
      for (std::size_t c = 0; c < normals_.size(); ++c) {
        for (std::size_t k = 0; k < count; ++k) {
          const Point z = normals_[c].to_standard({first[k], second[k]});
          terms[k] = -(z[0] * z[0] + z[1] * z[1]) / 2;
        }
        exp_many(count, terms, terms);
        const double height = weights_[c] * normals_[c].peak();
        for (std::size_t k = 0; k < count; ++k) sums[k] += height * terms[k];
      }
    }
  }

  std::optional<Region> support(double tail) const override {
    const double reach = normal_reach(tail / (2 * mesh_dimensions));
    Region box{{HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL}};
    for (std::size_t c = 0; c < normals_.size(); ++c) {
      if (weights_[c] == 0) continue;
      const Gaussian& moments = normals_[c].moments();
      for (int d = 0; d < mesh_dimensions; ++d) {
        const double half_width = reach * std::sqrt(moments.covariance[3 * d]);
        box.lower[d] = std::min(box.lower[d], moments.mean[d] - half_width);
        box.upper[d] = std::max(box.upper[d], moments.mean[d] + half_width);
      }
    }
    return box;
  }

  std::optional<Point> draw(const Uniforms& uniforms) const override {
    return normals_[chooser_(uniforms[2])].draw(uniforms[0], uniforms[1]);
  }

  std::optional<Gaussian> gaussian() const override {
    if (normals_.size() > 1) return std::nullopt;
    return normals_[0].moments();
  }

 private:
  std::vector<Normal> normals_;
  std::vector<double> weights_;
  Chooser chooser_;
};

class UniformBox final : public InitialDensity {
 public:
  explicit UniformBox(const Region& box) : box_(box) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    const auto& [lower, upper] = box_;
    const double height = 1 / ((upper[0] - lower[0]) * (upper[1] - lower[1]));
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const auto [a, b] = thetas[k];
      densities[k] = a >= lower[0] && a <= upper[0] && b >= lower[1] && b <= upper[1] ? height : 0;
    }
  }
  bool smooth() const override { return false; }
  std::optional<Region> support(double /*tail*/) const override { return box_; }
  std::optional<Point> draw(const Uniforms& uniforms) const override {
    return Point{std::lerp(box_.lower[0], box_.upper[0], uniforms[0]),
                 std::lerp(box_.lower[1], box_.upper[1], uniforms[1])};
  }

 private:
  Region box_;
};

class UniformDisc final : public InitialDensity {
 public:
  explicit UniformDisc(const Section& section)
      : center_(section.point("center", 0)), radius_(section.positive("radius")) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    const double square = radius_ * radius_;
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const double a = thetas[k][0] - center_[0];
      const double b = thetas[k][1] - center_[1];
      densities[k] = a * a + b * b <= square ? std::numbers::inv_pi / square : 0;
    }
  }
  bool smooth() const override { return false; }
  std::optional<Region> support(double /*tail*/) const override {
    return Region{{center_[0] - radius_, center_[1] - radius_},
                  {center_[0] + radius_, center_[1] + radius_}};
  }
  std::optional<Point> draw(const Uniforms& uniforms) const override {
    const double distance = radius_ * std::sqrt(uniforms[0]);
    const double angle = 2 * std::numbers::pi * uniforms[1];
    return Point{center_[0] + distance * std::cos(angle), center_[1] + distance * std::sin(angle)};
  }

 private:
  Point center_;
  double radius_;
};

class FormulaDensity final : public InitialDensity {
 public:
  FormulaDensity(const Section& section, std::string_view key)
      : formula_(read_formula(section, key, {"theta1", "theta2"})),
        place_(fmt::format("{}: initial.{}", section.at(key).origin.describe(), key)) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      const auto [a, b] = thetas[k];
      densities[k] = formula_({a, b});
      if (densities[k] >= 0 && std::isfinite(densities[k])) continue;
      throw InputError(
          fmt::format("{} is {:g} at theta = ({:g}, {:g}). A density must be finite and not "
                      "negative on the whole mesh",
                      place_, densities[k], a, b));
    }
  }
  bool normalised() const override { return false; }
  bool smooth() const override { return formula_.smooth(); }
  std::optional<Region> support(double /*tail*/) const override { return std::nullopt; }
  std::optional<Point> draw(const Uniforms& /*uniforms*/) const override { return std::nullopt; }

 private:
  Formula formula_;
  std::string place_;
};

Shared<InitialDensity> gaussian(const Section& section) {
  return std::make_shared<Gaussians>(std::vector{Normal(section, mesh_dimensions)},
                                     std::vector{1.0});
}

Shared<InitialDensity> mixture(const Section& section) {
  const std::vector<Section> components = section.sections("components", limits::components);
  std::vector<Normal> normals;
  for (const Section& component : components) {
    component.allow({"weight", "mean", "std", "covariance"});
    normals.emplace_back(component, mesh_dimensions);
  }
  return std::make_shared<Gaussians>(std::move(normals), read_weights(section, components));
}

Shared<InitialDensity> uniform(const Section& section) {
  section.either({"lower", "upper"}, {"center", "radius"});
  if (section.has("center") || section.has("radius")) return std::make_shared<UniformDisc>(section);
  if (!section.has("lower") && !section.has("upper")) {
    section.fail("type", "\"uniform\" needs lower and upper (a box) or center and radius (a disc)");
  }
  return std::make_shared<UniformBox>(read_box(section));
}

Shared<InitialDensity> formula(const Section& section) {
  section.either({"density"}, {"formula"});
  return std::make_shared<FormulaDensity>(section, section.has("formula") ? "formula" : "density");
}

}  // namespace

const std::vector<Entry<InitialDensity>>& initial_types() {
  // clang-format off
  static const std::vector<Entry<InitialDensity>> types{
      {"gaussian", "a normal density", {"mean", "std", "covariance"},
       "mean = [1, 0], covariance = [[0.5, 0.2], [0.2, 0.3]]", gaussian},
      {"gaussian-mixture", "a weighted sum of normal densities", {"components"},
       "components = [{ weight = 3, mean = [1, 0], std = 0.3 }, { mean = [-1, 1], std = 0.5 }]",
       mixture},
      {"uniform", "constant on a box or on a disc", {"lower", "upper", "center", "radius"},
       "center = [0, 1], radius = 1.5", uniform},
      {"formula", "a formula in theta1 and theta2, under either key", {"density", "formula"},
       "density = \"exp(-theta1^4 - theta2^2)\"", formula},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
