// With ν = δ/2 − 1 for the dimension δ, and t = xy, the density of a step from x to y is
//   exp(−(x² + y²)/2) |t|^(−ν) (I_ν(|t|) + sign(t) I_(−ν)(|t|)) |y|^(δ − 1) / 2.
// The part in I_ν is the reflected process, and that in I_(−ν) the one that is killed on the axis:
// Borodin and Salminen, Handbook of Brownian Motion (2002), appendix 1.21.
#include "points/characteristics/axis_crossing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace mirrorflow {
namespace {

using Table = passes::CrossingTable;
constexpr int columns = Table::columns;
constexpr double z_spacing = Table::z_spacing;
/// On each side of the axis, over which the density is summed.
constexpr int cells = 256;

/// Σ s^m / (m! Γ(m + order + 1)), which is I_order(2√s) / s^(order/2).
class BesselSeries {
 public:
  explicit BesselSeries(double order) : first_(1 / std::tgamma(order + 1)), ratios_(128) {
    for (int m = 1; m <= std::ssize(ratios_); ++m) ratios_[m - 1] = 1 / (m * (m + order));
  }
  double operator()(double s) const {
    double term = first_;
    double sum = term;
    for (std::size_t m = 0; m < ratios_.size() && term > 1e-13 * sum; ++m)
      sum += term *= s * ratios_[m];
    return sum;
  }

 private:
  double first_;
  std::vector<double> ratios_;
};

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

}  // namespace

AxisCrossing::AxisCrossing(double exponent, Device device)
    : exponent_(exponent),
      power_(2 / (exponent + 1)),
      spacing_(std::pow(Table::reach, power_) / Table::rows) {
  const double dimension = 2 - power_;
  const BesselSeries reflected(-power_ / 2);
  const BesselSeries killed(power_ / 2);
  // The cells are finer toward the axis. Each has the integral of |y|^(δ − 1) up to its edge.
  const auto place = [](double cell) { return (Table::reach + 6) * std::pow(cell / cells, 1.5); };
  std::vector<double> measures(2 * cells + 1);
  for (int j = 0; j <= cells; ++j)
    measures[cells - j] = -(measures[cells + j] = std::pow(place(j), dimension));
  std::vector<double> middles(cells);
  for (int j = 0; j < cells; ++j) middles[j] = place(j + 0.5);

  std::vector<double> ends;
  std::vector<double> below(measures.size());
  for (int row = 0; row <= Table::rows; ++row) {
    const double omega = row * spacing_;
    const double x = std::pow(omega, 1 / power_);
    below[0] = 0;
    for (int j = 0; j < cells; ++j) {
      const double y = middles[j];
      const double factor =
          std::exp(-(x * x + y * y) / 2) * (measures[cells + j + 1] - measures[cells + j]);
      const double s = x * y * x * y / 4;
      const double even = reflected(s);
      const double odd = omega * std::pow(y / 2, power_) * killed(s);
      below[cells + j + 1] = factor * (even + odd);
      below[cells - j] = factor * std::max(even - odd, 0.0);
    }
    std::partial_sum(below.begin(), below.end(), below.begin());

    double mean = 0;
    double size = 0;
    double total = 0;
    for (int column = 0; column <= columns; ++column) {
      const double z = column * z_spacing - Table::widest_normal;
      const double wanted = normal_below(z) * below.back();
      const auto j = std::ranges::lower_bound(below, wanted) - below.begin();
      const double measure = std::lerp(measures[j - 1], measures[j],
                                       (wanted - below[j - 1]) / (below[j] - below[j - 1]));
      ends.push_back(std::copysign(std::pow(std::abs(measure), power_ / dimension), measure));
      // The normal density's integral against the hat function of this column.
      const double weight = std::exp(-z * z / 2) * (1 + z_spacing * z_spacing * (z * z - 1) / 12);
      mean += weight * ends.back();
      size += weight * std::abs(ends.back());
      total += weight;
    }
    // The mean is ω but for the table's error, which would act as a drift.
    for (auto entry = ends.end() - columns - 1; entry != ends.end(); ++entry)
      *entry += (omega * total - mean) / size * std::abs(*entry);
  }
  ends_ = {ends, device};
}

}  // namespace mirrorflow
