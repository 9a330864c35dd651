#include "model/periodic_start.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "model/distributions.hpp"
#include "model/inverse_hessian.hpp"
#include "model/region.hpp"
#include "model/stored_start.hpp"

namespace mirrorflow {
namespace {

/// The mass whose images may be left out.
constexpr double negligible = 1e-14;
constexpr double most_images = 1e5;

Points in_box_coordinates(const Periods& periods, const Points& thetas) {
  Points points = thetas;
  if (periods.mirror)
    periods.mirror->gradient_many(thetas.size(), thetas.coordinates, points.coordinates);
  return points;
}

/// log |∂θ/∂ω|, or 0 if the box is in θ.
std::vector<double> log_jacobians(const Periods& periods, const Points& thetas) {
  if (!periods.mirror) return std::vector<double>(thetas.size());
  return inverse_hessian(*periods.mirror, thetas, in_box_coordinates(periods, thetas))
      .log_determinants();
}

/// The start's support in the box's coordinates, if it is a box there too.
std::optional<Region> mapped_support(const InitialDensity& start, const Periods& periods) {
  const Region support = start.support(negligible).value();
  const Potential* mirror = periods.mirror.get();
  if (mirror == nullptr) return support;
  if (!mirror->separable() || !mirror->contains(support.lower) || !mirror->contains(support.upper))
    return std::nullopt;
  Region mapped = support;
  mirror->gradient(support.lower, mapped.lower);
  mirror->gradient(support.upper, mapped.upper);
  return mapped;
}

/// Any other support is taken as three times the range of some draws: 11 deviations of a Gaussian.
Region extent_of(const InitialDensity& start, const Periods& periods) {
  if (const std::optional<Region> mapped = mapped_support(start, periods)) return *mapped;
  const std::size_t size = periods.box.lower.size();
  const KroneckerSequence sequence(uniforms_for_start(size));
  Region range = empty_region(size);
  std::vector<double> theta(size);
  std::vector<double> omega(size);
  for (int k = 0; k < 4096; ++k) {
    start.draw(sequence(k), theta);
    if (!periods.mirror->contains(theta)) continue;
    periods.mirror->gradient(theta, omega);
    widen(range, omega);
  }
  for (std::size_t d = 0; d < size; ++d) {
    const double width = range.upper[d] - range.lower[d];
    range.lower[d] -= width;
    range.upper[d] += width;
  }
  return range;
}

/// Whether it is a Gaussian with no correlation, or is uniform up to a corner of its support.
bool is_product(const InitialDensity& start) {
  if (const std::optional<Gaussian> gaussian = start.gaussian()) {
    return std::ranges::count(gaussian->covariance, 0.0) + gaussian->mean.size() ==
           gaussian->covariance.size();
  }
  if (start.smooth()) return false;
  const std::vector<double> lowest = start.support(0).value().lower;
  Points corner(1, static_cast<int>(lowest.size()));
  corner.store(0, lowest);
  double logarithm = 0;
  start.evaluate_log(corner, {&logarithm, 1});
  return std::isfinite(logarithm);
}

/// Points that span more than a period overlap once they are wrapped, and then the densities that
/// they carried are only parts of the sum.
WeightedSets wrapped_points(WeightedSets points, const Periods& periods) {
  const Points places = in_box_coordinates(periods, points.thetas);
  for (const int d : periods.axes) {
    const auto [lowest, highest] = std::ranges::minmax(std::span(places.axis(d), places.size()));
    if (highest - lowest > periods.length(d)) points.log_densities.clear();
  }
  const std::vector<double> before = log_jacobians(periods, points.thetas);
  std::vector<double> theta(places.dimension());
  for (std::size_t k = 0; k < places.size(); ++k) {
    points.thetas.load(k, theta);
    periods.wrap(theta);
    points.thetas.store(k, theta);
  }
  const std::vector<double> after = log_jacobians(periods, points.thetas);
  for (std::size_t k = 0; k < points.log_densities.size(); ++k)
    points.log_densities[k] += before[k] - after[k];
  return points;
}

/// Draws are moved into the box, and the density is the sum over all images of a point.
class PeriodicStart final : public InitialDensity {
 public:
  PeriodicStart(std::shared_ptr<const InitialDensity> start, Periods periods)
      : start_(std::move(start)),
        periods_(std::move(periods)),
        components_(start_->components()),
        extent_(extent_of(*start_, periods_)),
        product_(mapped_support(*start_, periods_) && is_product(*start_)) {
    for (auto& [weight, component] : components_) component = wrapped_around(component, periods_);
  }

  Points shifts(int /*dimension*/) const override {
    GridLines lines(extent_.lower.size(), {0.0});
    for (const int d : periods_.axes) {
      const double length = periods_.length(d);
      lines[d] = {std::floor((extent_.lower[d] - periods_.box.lower[d]) / length) * length};
      while (periods_.box.upper[d] + lines[d].back() < extent_.upper[d])
        lines[d].push_back(lines[d].back() + length);
    }
    return tensor_points(lines);
  }

  void evaluate_log(const Points& thetas, std::span<double> logarithms) const override {
    std::ranges::fill(logarithms, -HUGE_VAL);
    for (const auto& [weight, component] : components_) {
      std::vector<double> part(thetas.size());
      component->evaluate_log(thetas, part);
      for (std::size_t k = 0; k < part.size(); ++k)
        logarithms[k] = log_sum(logarithms[k], std::log(weight) + part[k]);
    }
    if (!components_.empty()) return;

    Points nearest = in_box_coordinates(periods_, thetas);
    for (const int d : periods_.axes) {
      const double lower = (extent_.lower[d] + extent_.upper[d] - periods_.length(d)) / 2;
      for (double& x : std::span(nearest.axis(d), nearest.size()))
        x = wrapped(x, lower, lower + periods_.length(d));
    }
    // A product's images are summed along one axis at a time, each of which changes one factor.
    const std::span<const int> axes = periods_.axes;
    std::vector<double> sums = log_sum_of_images(nearest, product_ ? axes.first(1) : axes);
    if (product_ && axes.size() > 1) {
      const std::vector<double> own = log_density_in_box_coordinates(nearest);
      for (std::size_t a = 1; a < axes.size(); ++a) {
        const std::vector<double> along = log_sum_of_images(nearest, axes.subspan(a, 1));
        for (std::size_t k = 0; k < sums.size(); ++k)
          sums[k] += std::isfinite(own[k]) ? along[k] - own[k] : 0;
      }
    }
    const std::vector<double> stretch = log_jacobians(periods_, thetas);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      if (std::isfinite(stretch[k])) logarithms[k] = sums[k] - stretch[k];
    }
  }

  void evaluate(const Points& thetas, std::span<double> densities) const override {
    evaluate_log(thetas, densities);
    for (double& value : densities) value = std::exp(value);
  }

  std::optional<Region> support(double tail) const override {
    Region sides = periods_.box;
    if (const Potential* mirror = periods_.mirror.get()) {
      if (!mirror->separable()) return std::nullopt;
      mirror->inverse_gradient(periods_.box.lower, sides.lower);
      mirror->inverse_gradient(periods_.box.upper, sides.upper);
    }
    Region box = start_->support(tail).value();
    for (const int d : periods_.axes) {
      box.lower[d] = sides.lower[d];
      box.upper[d] = sides.upper[d];
    }
    return box;
  }

  bool draw(Uniforms uniforms, Vector theta) const override {
    start_->draw(uniforms, theta);
    periods_.wrap(theta);
    return true;
  }

  bool transform(Uniforms uniforms, Vector theta) const override {
    start_->transform(uniforms, theta);
    periods_.wrap(theta);
    return true;
  }

  std::optional<std::vector<double>> point() const override {
    std::optional<std::vector<double>> theta = start_->point();
    if (theta) periods_.wrap(*theta);
    return theta;
  }

  const InitialDensity& unwrapped() const override { return *start_; }
  bool smooth() const override { return start_->smooth(); }
  Components components() const override { return components_; }
  bool has_density() const override { return start_->has_density(); }

 private:
  std::vector<double> log_density_in_box_coordinates(const Points& points) const {
    Points thetas = points;
    const Potential* mirror = periods_.mirror.get();
    if (mirror != nullptr)
      mirror->inverse_gradient_many(points.size(), points.coordinates, thetas.coordinates);
    std::vector<double> logarithms(points.size());
    start_->evaluate_log(thetas, logarithms);
    if (mirror == nullptr) return logarithms;
    const std::vector<double> stretch = inverse_hessian(*mirror, thetas, points).log_determinants();
    std::vector<double> omega(points.dimension());
    for (std::size_t k = 0; k < logarithms.size(); ++k) {
      points.load(k, omega);
      logarithms[k] += stretch[k];
      if (!mirror->contains_mirror(omega) || !std::isfinite(logarithms[k]))
        logarithms[k] = -HUGE_VAL;
    }
    return logarithms;
  }

  /// Over the images along the given axes, on both sides of those nearest to the start's middle.
  std::vector<double> log_sum_of_images(const Points& nearest, std::span<const int> axes) const {
    GridLines offsets;
    double count = 1;
    for (const int d : axes) {
      const double length = periods_.length(d);
      const double reach = std::ceil((extent_.upper[d] - extent_.lower[d] - length) / (2 * length));
      if (!((count *= 2 * reach + 1) <= most_images)) {
        throw Refusal(Code::over_limit,
                      "[initial] lies over more than {:g} copies of the periodic box.\nMake it "
                      "narrower, or use initial.type = \"uniform\" on the box",
                      most_images);
      }
      offsets.emplace_back();
      for (int k = -static_cast<int>(reach); k <= reach; ++k) offsets.back().push_back(k * length);
    }
    const Points shifts = tensor_points(offsets);
    std::vector sums(nearest.size(), -HUGE_VAL);
    for (std::size_t s = 0; s < shifts.size(); ++s) {
      Points images = nearest;
      for (int a = 0; a < shifts.dimension(); ++a) {
        for (double& x : std::span(images.axis(axes[a]), images.size())) x += shifts.axis(a)[s];
      }
      std::ranges::transform(sums, log_density_in_box_coordinates(images), sums.begin(), log_sum);
    }
    return sums;
  }

  std::shared_ptr<const InitialDensity> start_;
  Periods periods_;
  Components components_;
  Region extent_;  // of the unwrapped start, in the box's coordinates
  bool product_;   // whether the density has a factor for each of those coordinates
};

}  // namespace

void Periods::wrap(Vector theta) const {
  if (mirror && !mirror->contains(theta)) return;
  std::vector<double> point(theta.begin(), theta.end());
  if (mirror) mirror->gradient(theta, point);
  const auto outside = [&](int d) { return point[d] < box.lower[d] || point[d] > box.upper[d]; };
  if (std::ranges::none_of(axes, outside)) return;
  for (const int d : axes) point[d] = wrapped(point[d], box.lower[d], box.upper[d]);
  std::ranges::copy(point, theta.begin());
  if (mirror) mirror->inverse_gradient(point, theta);
}

std::shared_ptr<const InitialDensity> wrapped_around(std::shared_ptr<const InitialDensity> start,
                                                     const Periods& periods) {
  if (periods.axes.empty() || !start->normalised()) return start;
  const Region extent = extent_of(*start, periods);
  const auto crosses_seam = [&](int d) {
    const double rounding = 1e-12 * periods.length(d);
    return extent.lower[d] < periods.box.lower[d] - rounding ||
           extent.upper[d] > periods.box.upper[d] + rounding;
  };
  if (std::ranges::none_of(periods.axes, crosses_seam)) return start;
  if (const WeightedSets* stored = start->stored_points())
    return std::make_shared<StoredPoints>(wrapped_points(*stored, periods));
  return std::make_shared<PeriodicStart>(std::move(start), periods);
}

}  // namespace mirrorflow
