#include "backend/pair_sums.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace mirrorflow {
namespace {

// W'(r)/r is tabulated at the values of r² whose mantissa has ten bits, so that the bits of r² are
// the index. Linear interpolation then leaves about seven digits.
constexpr int dropped_bits = 42;
constexpr double least_square = 0x1p-60;
constexpr double most_square = 0x1p40;

std::uint64_t node_below(double square) {
  return std::bit_cast<std::uint64_t>(square) >> dropped_bits;
}
double square_at(std::uint64_t node) { return std::bit_cast<double>(node << dropped_bits); }

/// For a kernel in the distance alone, through a table that is filled as it is used.
class RadialSums final : public Backend {
 public:
  explicit RadialSums(const InteractionKernel& kernel)
      : kernel_(kernel),
        table_(node_below(most_square) - node_below(least_square) + 1, std::nan("")),
        values_(table_) {
    cost = {.a_row = 50, .a_term = 3 + 0.5 * static_cast<double>(kernel.inputs()), .curved = 1.15};
  }

  std::size_t block_rows(bool /*keep*/) const override { return 1; }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    separate(block[0]);
    sums[0] = 0;
    if (masses_.empty() && curvature_ == nullptr) {
      for (double& entry : slopes_) entry = slope_over_distance(entry);
      return;
    }
    bends_.resize(slopes_.size());
    double sum = 0;
    for (std::size_t k = 0; k < slopes_.size(); ++k) {
      const Radial found = radial(slopes_[k]);
      if (!masses_.empty()) sum += masses_[k] * found.value;
      slopes_[k] = found.slope;
      bends_[k] = 2 * found.bend;
    }
    sums[0] = sum;
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    const double weight = coefficients[0];
    for (int d = 0; d < gaps_.dimension(); ++d) {
      const double* gaps = gaps_.axis(d);
      double* sums = velocities.axis(d);
      for (std::size_t k = 0; k < slopes_.size(); ++k) sums[k] -= weight * slopes_[k] * gaps[k];
    }
    if (curvature_ != nullptr) add_curvature(weight, *curvature_);
  }

 private:
  struct Radial {
    double value;  // W
    double slope;  // g = W′(r)/r
    double bend;   // its derivative by r²
  };

  /// Sets `gaps_` to θ − partner, and `slopes_` for now to their squared lengths.
  void separate(Input partner) {
    const std::size_t count = thetas_->size();
    gaps_.make_like(*thetas_);
    slopes_.assign(count, 0);
    for (int d = 0; d < gaps_.dimension(); ++d) {
      const double* thetas = thetas_->axis(d);
      double* gaps = gaps_.axis(d);
      const double origin = partner[d];
      for (std::size_t k = 0; k < count; ++k) gaps[k] = thetas[k] - origin;
      for (std::size_t k = 0; k < count && kernel_.periodic(d); ++k)
        gaps[k] = kernel_.nearest_image(d, gaps[k]);
      for (std::size_t k = 0; k < count; ++k) slopes_[k] += gaps[k] * gaps[k];
    }
  }

  double slope_over_distance(double square) {
    const auto exact = [&](double at) {
      const double slope = kernel_.energy().interaction_slope(std::sqrt(at)) / std::sqrt(at);
      return slope / kernel_.softening(slope);
    };
    if (!(square >= least_square && square < most_square)) return square == 0 ? 0 : exact(square);
    const std::uint64_t node = node_below(square);
    double* values = &table_[node - node_below(least_square)];
    for (int k = 0; k < 2; ++k) {
      if (std::isnan(values[k])) values[k] = exact(square_at(node + k));
    }
    const double fraction = (square - square_at(node)) / (square_at(node + 1) - square_at(node));
    return values[0] + fraction * (values[1] - values[0]);
  }

  Radial radial(double square) {
    const auto kernel = [&](double r) { return kernel_.energy().kernel({&r, 1}); };
    constexpr double least = InteractionKernel::smallest_resolved_square;
    if (square < least && kernel_.smooth()) {
      const Radial near = radial(least);
      return {near.value - near.slope * (least - square) / 2, near.slope, 0};
    }
    const double slope = slope_over_distance(square);
    if (!(square >= least_square && square < most_square)) {
      const double value = kernel(std::sqrt(square));
      return {square == 0 && !std::isfinite(value) ? 0 : value, slope, 0};
    }
    const std::uint64_t node = node_below(square);
    const std::size_t index = node - node_below(least_square);
    const double below = square_at(node);
    if (std::isnan(values_[index])) values_[index] = kernel(std::sqrt(below));
    // dW/d(r²) is half the slope, which the table makes linear between two nodes.
    return {values_[index] + (table_[index] + slope) * (square - below) / 4, slope,
            (table_[index + 1] - table_[index]) / (square_at(node + 1) - below)};
  }

  /// ∇²W = g I + 2 g′ z zᵀ, where z = θ − partner.
  void add_curvature(double weight, Curvature& curvature) {
    const std::size_t count = slopes_.size();
    diagonal_.resize(count);
    for (int d = 0; d < gaps_.dimension(); ++d) {
      const double* gaps = gaps_.axis(d);
      for (std::size_t k = 0; k < count; ++k)
        diagonal_[k] = slopes_[k] + bends_[k] * gaps[k] * gaps[k];
      curvature.add_diagonal(d, weight, diagonal_.data());
    }
    for (const Points& direction : curvature.metric.directions) {
      for (std::size_t k = 0; k < count; ++k) {
        double square = 0;
        double along = 0;
        for (int d = 0; d < gaps_.dimension(); ++d) {
          const double entry = curvature.entry(direction, d, k);
          square += entry * entry;
          along += entry * gaps_.coordinates[d * count + k];
        }
        curvature.rest[k] +=
            weight * curvature.metric.factor * (slopes_[k] * square + bends_[k] * along * along);
      }
    }
  }

  const InteractionKernel& kernel_;
  std::vector<double> table_;
  std::vector<double> values_;  // W at the table's nodes
  // Of the last partner, at each point.
  Points gaps_;
  std::vector<double> slopes_;  // g
  std::vector<double> bends_;   // 2 g′
  std::vector<double> diagonal_;
};

/// For a kernel in the components of θ − partner, which no table holds.
class DirectedSums final : public Backend {
 public:
  explicit DirectedSums(const InteractionKernel& kernel) : kernel_(kernel) {
    const auto size = static_cast<double>(kernel.inputs());
    cost = {.a_term = 35 + 3.5 * nanoseconds_of(kernel.energy().interaction.value()),
            .curved = kernel.smooth() ? 1.3 + 0.25 * size : 1};
  }

  std::size_t block_rows(bool /*keep*/) const override { return 1; }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    partner_ = block[0];
    sums[0] = masses_.empty() ? 0
                              : std::inner_product(masses_.begin(), masses_.end(),
                                                   values_at(*thetas_, 1).begin(), 0.0);
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    std::vector<double> theta(partner_.size());
    std::vector<double> slope(partner_.size());
    for (std::size_t k = 0, count = thetas_->size(); k < count; ++k) {
      thetas_->load(k, theta);
      kernel_.gradient(partner_, theta, slope);
      for (std::size_t d = 0; d < slope.size(); ++d)
        velocities.coordinates[d * count + k] -= coefficients[0] * slope[d];
    }
    if (curvature_ == nullptr || !kernel_.smooth()) return;
    add_curvature_of_values([&](const Points& at) { return values_at(at, coefficients[0]); },
                            *thetas_, *curvature_);
  }

 private:
  /// It leaves out a singular centre.
  DeviceArray values_at(const Points& thetas, double weight) const {
    DeviceArray values(thetas.size());
    kernel_.evaluate_many(partner_, values.size(), thetas.coordinates, values, {});
    std::vector<double> theta(partner_.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] *= weight;
      if (std::isfinite(values[k])) continue;
      thetas.load(k, theta);
      if (std::ranges::equal(theta, partner_)) values[k] = 0;
    }
    return values;
  }

  const InteractionKernel& kernel_;
  Input partner_;
};

}  // namespace

std::unique_ptr<Backend> pair_sums(const InteractionKernel& kernel) {
  if (kernel.energy().directional) return std::make_unique<DirectedSums>(kernel);
  return std::make_unique<RadialSums>(kernel);
}

}  // namespace mirrorflow
