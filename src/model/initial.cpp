#include "model/initial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/sobol.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"
#include "model/region.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

class Gaussians final : public InitialDensity {
 public:
  Gaussians(std::vector<Normal> normals, std::vector<double> weights)
      : normals_(std::move(normals)), weights_(std::move(weights)), chooser_(weights_) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    constexpr std::size_t block = 256;
    double terms[block];
    for (std::size_t start = 0; start < thetas.size(); start += block) {
      const std::size_t count = std::min(block, thetas.size() - start);
      double* sums = &densities[start];
      std::fill_n(sums, count, 0.0);
      for (std::size_t c = 0; c < normals_.size(); ++c) {
        normals_[c].exponents(thetas, start, {terms, count});
        exp_many(count, terms, terms);
        const double height = weights_[c] * normals_[c].peak();
        for (std::size_t k = 0; k < count; ++k) sums[k] += height * terms[k];
      }
    }
  }

  void evaluate_log(const Points& thetas, std::span<double> logarithms) const override {
    std::fill(logarithms.begin(), logarithms.end(), -HUGE_VAL);
    std::vector<double> terms(thetas.size());
    for (std::size_t c = 0; c < normals_.size(); ++c) {
      if (weights_[c] == 0) continue;
      normals_[c].exponents(thetas, 0, terms);
      const double height = std::log(weights_[c]) + normals_[c].log_peak();
      for (std::size_t k = 0; k < terms.size(); ++k)
        logarithms[k] = log_sum(logarithms[k], height + terms[k]);
    }
  }

  std::optional<Region> support(double tail) const override {
    const std::size_t size = normals_[0].size();
    const double reach = tail > 0 ? -normal_quantile(tail / (2.0 * size)) : 40;
    Region box = empty_region(size);
    for (std::size_t c = 0; c < normals_.size(); ++c) {
      for (std::size_t d = 0; d < size && weights_[c] > 0; ++d) {
        const double half_width = reach * std::sqrt(normals_[c].variance(d));
        box.lower[d] = std::min(box.lower[d], normals_[c].mean(d) - half_width);
        box.upper[d] = std::max(box.upper[d], normals_[c].mean(d) + half_width);
      }
    }
    return box;
  }

  bool draw(Uniforms uniforms, Vector theta) const override {
    standard_normals(uniforms, theta);
    normals_[chooser_(uniforms[uniforms_for_normals(theta.size())])].from_standard(theta);
    return true;
  }

  bool transform(Uniforms uniforms, Vector theta) const override {
    const Uniforms rest = uniforms.subspan(normals_.size() > 1 ? 1 : 0, theta.size());
    std::transform(rest.begin(), rest.end(), theta.begin(), normal_quantile);
    normals_[chooser_(uniforms[0])].from_standard(theta);
    return true;
  }

  std::optional<Gaussian> gaussian() const override {
    if (normals_.size() > 1) return std::nullopt;
    return normals_[0].moments();
  }

  Components components() const override {
    Components parts;
    for (std::size_t c = 0; c < normals_.size() && normals_.size() > 1; ++c) {
      parts.emplace_back(weights_[c],
                         std::make_shared<Gaussians>(std::vector{normals_[c]}, std::vector{1.0}));
    }
    return parts;
  }

 private:
  std::vector<Normal> normals_;
  std::vector<double> weights_;
  Chooser chooser_;
};

/// Constant on a set, and zero outside it.
class UniformDensity : public InitialDensity {
 public:
  void evaluate(const Points& thetas, std::span<double> densities) const override {
    fill(thetas, 1 / volume(), 0, densities);
  }
  void evaluate_log(const Points& thetas, std::span<double> logarithms) const override {
    fill(thetas, -log_volume(), -HUGE_VAL, logarithms);
  }
  bool smooth() const override { return false; }

 private:
  virtual bool contains(ConstVector theta) const = 0;
  virtual double log_volume() const = 0;
  virtual double volume() const { return std::exp(log_volume()); }

  void fill(const Points& thetas, double inside, double outside, std::span<double> values) const {
    std::vector<double> theta(thetas.dimension());
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      thetas.load(k, theta);
      values[k] = contains(theta) ? inside : outside;
    }
  }
};

class UniformBox : public UniformDensity {
 public:
  explicit UniformBox(Region box) : box_(std::move(box)) {}

  std::optional<Region> support(double /*tail*/) const override { return box_; }
  bool draw(Uniforms uniforms, Vector theta) const override {
    for (std::size_t d = 0; d < theta.size(); ++d) {
      theta[d] = std::lerp(box_.lower[d], box_.upper[d], uniforms[d]);
    }
    return true;
  }

 private:
  bool contains(ConstVector theta) const override {
    for (std::size_t d = 0; d < theta.size(); ++d) {
      if (!(theta[d] >= box_.lower[d] && theta[d] <= box_.upper[d])) return false;
    }
    return true;
  }
  double log_volume() const override {
    double sum = 0;
    for (std::size_t d = 0; d < box_.lower.size(); ++d) {
      sum += std::log(box_.upper[d] - box_.lower[d]);
    }
    return sum;
  }
  double volume() const override {
    return std::transform_reduce(box_.upper.begin(), box_.upper.end(), box_.lower.begin(), 1.0,
                                 std::multiplies(), std::minus());
  }

  Region box_;
};

/// Particles start at the point itself. A mesh sees a box that is far smaller than any cell.
class PointStart final : public UniformBox {
 public:
  explicit PointStart(const std::vector<double>& at) : UniformBox(around(at)), at_(at) {}
  bool draw(Uniforms /*uniforms*/, Vector theta) const override {
    std::ranges::copy(at_, theta.begin());
    return true;
  }
  bool has_density() const override { return false; }
  std::optional<std::vector<double>> point() const override { return at_; }

 private:
  static Region around(const std::vector<double>& at) {
    Region box;
    for (const double x : at) {
      const double room = 1e-6 * (x != 0 ? std::abs(x) : 1);
      box.lower.push_back(x - room);
      box.upper.push_back(x + room);
    }
    return box;
  }

  std::vector<double> at_;
};

class UniformBall final : public UniformDensity {
 public:
  UniformBall(const Section& section, std::size_t size)
      : center_(section.coordinates("center", size, 0)), radius_(section.positive("radius")) {}

  std::optional<Region> support(double /*tail*/) const override {
    Region box{center_, center_};
    for (double& side : box.lower) side -= radius_;
    for (double& side : box.upper) side += radius_;
    return box;
  }
  /// The first number gives the distance from the centre, and the others the direction.
  bool draw(Uniforms uniforms, Vector theta) const override {
    const std::size_t size = theta.size();
    double distance = 0;
    if (size == 2) {
      distance = radius_ * std::sqrt(uniforms[0]);
      theta[0] = std::cos(2 * std::numbers::pi * uniforms[1]);
      theta[1] = std::sin(2 * std::numbers::pi * uniforms[1]);
    } else {
      std::transform(&uniforms[1], &uniforms[1] + size, theta.begin(), normal_quantile);
      distance = radius_ * std::pow(uniforms[0], 1.0 / size) /
                 std::sqrt(std::inner_product(theta.begin(), theta.end(), theta.begin(), 0.0));
    }
    for (std::size_t d = 0; d < size; ++d) theta[d] = center_[d] + distance * theta[d];
    return true;
  }

 private:
  bool contains(ConstVector theta) const override {
    double square = 0;
    for (std::size_t d = 0; d < theta.size(); ++d) {
      square += (theta[d] - center_[d]) * (theta[d] - center_[d]);
    }
    return square <= radius_ * radius_;
  }
  double log_volume() const override {
    const double half = static_cast<double>(center_.size()) / 2;
    return half * std::log(std::numbers::pi * radius_ * radius_) - std::lgamma(half + 1);
  }

  std::vector<double> center_;
  double radius_;
};

class FormulaDensity final : public InitialDensity {
 public:
  FormulaDensity(const Section& section, std::string_view key, std::size_t size)
      : formula_(read_formula(section, key, theta_variables(size))), place_(section.place(key)) {}

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    formula_.evaluate(thetas, 0, densities);
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      if (densities[k] >= 0 && std::isfinite(densities[k])) continue;
      std::vector<double> theta(thetas.dimension());
      thetas.load(k, theta);
      throw Refusal(
          Code::bad_start,
          "{} is `value={:g}` at theta = `at=({:g})`. A density must be finite and not negative on "
          "the whole mesh",
          place_, densities[k], fmt::join(theta, ", "));
    }
  }
  bool normalised() const override { return false; }
  bool smooth() const override { return formula_.smooth(); }
  std::optional<Region> support(double /*tail*/) const override { return std::nullopt; }
  bool draw(Uniforms /*uniforms*/, Vector /*theta*/) const override { return false; }
  const Formula* formula() const override { return &formula_; }

 private:
  Formula formula_;
  Message place_;
};

Shared<InitialDensity> gaussian(const Section& section, const std::size_t& size) {
  return std::make_shared<Gaussians>(std::vector{Normal(section, size)}, std::vector{1.0});
}

Shared<InitialDensity> mixture(const Section& section, const std::size_t& size) {
  const std::vector<Section> components = section.sections("components", limits::components);
  std::vector<Normal> normals;
  for (const Section& component : components) {
    component.allow({"weight", "mean", "std", "covariance"});
    normals.emplace_back(component, size);
  }
  return std::make_shared<Gaussians>(std::move(normals), read_weights(section, components));
}

Shared<InitialDensity> uniform(const Section& section, const std::size_t& size) {
  section.either({"lower", "upper"}, {"center", "radius"});
  if (section.has("center") || section.has("radius"))
    return std::make_shared<UniformBall>(section, size);
  if (!section.has("lower") && !section.has("upper")) {
    section.fail(Code::missing_key, "type",
                 "\"uniform\" needs lower and upper (a box) or center and radius (a disc)");
  }
  return std::make_shared<UniformBox>(read_box(section, size));
}

Shared<InitialDensity> at_point(const Section& section, const std::size_t& size) {
  return std::make_shared<PointStart>(section.coordinates("at", size));
}

Shared<InitialDensity> by_formula(const Section& section, const std::size_t& size) {
  section.either({"density"}, {"formula"});
  return std::make_shared<FormulaDensity>(section, section.has("formula") ? "formula" : "density",
                                          size);
}

/// The model reads no files, so the reader of the case makes this start.
Shared<InitialDensity> earlier_run(const Section& /*section*/, const std::size_t& /*size*/) {
  return nullptr;
}

}  // namespace

void InitialDensity::evaluate_log(const Points& thetas, std::span<double> logarithms) const {
  evaluate(thetas, logarithms);
  for (double& value : logarithms) value = std::log(value);
}

const std::vector<Entry<InitialDensity, std::size_t>>& initial_types() {
  // clang-format off
  static const std::vector<Entry<InitialDensity, std::size_t>> types{
      {"gaussian", "a normal density", {"mean", "std", "covariance"},
       "mean = [1, 0], covariance = [[0.5, 0.2], [0.2, 0.3]]", gaussian},
      {"gaussian-mixture", "a weighted sum of normal densities", {"components"},
       "components = [{ weight = 3, mean = [1, 0], std = 0.3 }, { mean = [-1, 1], std = 0.5 }]",
       mixture},
      {"uniform", "constant on a box or in a ball", {"lower", "upper", "center", "radius"},
       "center = [0, 1], radius = 1.5", uniform},
      {"point", "all the mass at one θ", {"at"}, "at = [0.5, -1]", at_point},
      {"formula", "a formula in theta1, theta2, …, under either key", {"density", "formula"},
       "density = \"exp(-theta1^4 - theta2^2)\"", by_formula},
      {"run", "the state of an earlier run or training", {"folder", "time"},
       "folder = \"results/first\", time = 4", earlier_run},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
