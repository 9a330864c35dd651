#include "backend/relu_sectors.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

using Pair = std::array<double, 2>;

void add(double factor, const Pair& term, Pair& sum) {
  sum[0] += factor * term[0];
  sum[1] += factor * term[1];
}

/// Division rounds correctly, so parallel vectors get the same bits.
double slope_of(double first, double second) { return first == 0 ? -HUGE_VAL : second / first; }

/// Entry k is the sum of the terms before k, or of those after it. Differences of one running sum
/// would not leave an exact zero where no unit is active.
std::vector<Pair> sums_beside(std::span<const Pair> terms, bool after) {
  std::vector<Pair> sums(terms.size());
  Pair sum{};
  for (std::size_t step = 0; step < terms.size(); ++step) {
    const std::size_t k = after ? terms.size() - 1 - step : step;
    sums[k] = sum;
    add(1, terms[k], sum);
  }
  return sums;
}

/// The place of a slope among sorted lines, which is odd on a line and even between two.
class PlaceFinder {
 public:
  explicit PlaceFinder(const std::vector<double>& lines) : lines_(lines), line_(lines.begin()) {}

  /// Neighbouring θ of a mesh mostly have the same place, which saves the search.
  std::uint32_t operator()(double slope) {
    if ((line_ != lines_.end() && *line_ < slope) ||
        (line_ != lines_.begin() && line_[-1] >= slope))
      line_ = std::ranges::lower_bound(lines_, slope);
    const bool on_it = line_ != lines_.end() && *line_ == slope;
    return static_cast<std::uint32_t>(2 * (line_ - lines_.begin()) + (on_it ? 1 : 0));
  }

 private:
  const std::vector<double>& lines_;
  std::vector<double>::const_iterator line_;
};

/// The two weights and the amplitude of each θ. A missing weight is 0, and a missing amplitude 1.
class UnitParts {
 public:
  UnitParts(const Points& thetas, int weights)
      : first_(thetas.axis(0)),
        second_(weights > 1 ? thetas.axis(1) : nullptr),
        amplitudes_(thetas.dimension() > weights ? thetas.axis(weights) : nullptr) {}

  Pair weights(std::size_t k) const { return {first_[k], second_ != nullptr ? second_[k] : 0}; }
  double amplitude(std::size_t k) const { return amplitudes_ != nullptr ? amplitudes_[k] : 1; }

 private:
  const double* first_;
  const double* second_;
  const double* amplitudes_;
};

double dot(const Pair& a, const Pair& b) { return a[0] * b[0] + a[1] * b[1]; }

}  // namespace

bool ReluSectors::serve(const Unit& unit) {
  const std::optional<UnitForm> form = form_of(unit);
  return form && !form->width && form->activation == Activation::relu && form->weights() <= 2 &&
         form->outputs == 1;
}

/// Once the inputs are sorted, each costs about 40 terms, and placing a θ about 60.
bool ReluSectors::pay(const Unit& unit, std::size_t inputs, std::size_t thetas) {
  return inputs * thetas > 40 * inputs + 60 * thetas && serve(unit);
}

ReluSectors::ReluSectors(const Unit& unit, std::span<const double> inputs, const Points& thetas)
    : form_(form_of(unit).value()),
      weights_(static_cast<int>(form_.inputs) + (form_.bias ? 1 : 0)) {
  for (std::size_t first = 0; first < inputs.size(); first += form_.inputs) {
    const Pair x{inputs[first], form_.inputs > 1 ? inputs[first + 1] : form_.bias ? 1 : 0};
    kinks_.push_back({x, 0, x[1] != 0 ? x[1] > 0 : x[0] > 0});
    lines_.push_back(slope_of(x[1], -x[0]));
  }
  std::ranges::sort(lines_);
  lines_.erase(std::unique(lines_.begin(), lines_.end()), lines_.end());
  places_ = 2 * lines_.size() + 1;
  PlaceFinder place_of(lines_);
  for (Kink& kink : kinks_) kink.place = place_of(slope_of(kink.x[1], -kink.x[0]));
  place(thetas);
}

void ReluSectors::place(const Points& thetas) {
  PlaceFinder place_of(lines_);
  const UnitParts at(thetas, weights_);
  sectors_.resize(thetas.size());
  for (std::size_t k = 0; k < sectors_.size(); ++k) {
    const auto [first, second] = at.weights(k);
    const bool left = first != 0 ? first < 0 : second > 0;
    sectors_[k] = first == 0 && second == 0
                      ? 2 * places_
                      : place_of(slope_of(first, second)) + (left ? places_ : 0);
  }
}

void ReluSectors::integrate(const Points& thetas, const double* weights, double* sums) const {
  std::vector<Pair> moments(2 * places_ + 1);
  const UnitParts at(thetas, weights_);
  for (std::size_t k = 0; k < sectors_.size(); ++k)
    add(weights[k] * at.amplitude(k), at.weights(k), moments[sectors_[k]]);
  const std::span<const Pair> right = std::span(moments).first(places_);
  const std::span<const Pair> left = std::span(moments).subspan(places_, places_);
  const std::array on_right{sums_beside(right, false), sums_beside(right, true)};
  const std::array on_left{sums_beside(left, true), sums_beside(left, false)};
  for (std::size_t q = 0; q < kinks_.size(); ++q) {
    const Kink& kink = kinks_[q];
    const int side = kink.active_above ? 1 : 0;
    sums[q] = form_.scale *
              (dot(kink.x, on_right[side][kink.place]) + dot(kink.x, on_left[side][kink.place]));
  }
}

std::vector<ReluSectors::Pair> ReluSectors::gradients(const double* coefficients) const {
  std::vector<Pair> above(places_);
  std::vector<Pair> below(places_);
  for (std::size_t q = 0; q < kinks_.size(); ++q) {
    const Kink& kink = kinks_[q];
    add(form_.scale * coefficients[q], kink.x, (kink.active_above ? above : below)[kink.place]);
  }
  std::vector<Pair> sums(2 * places_ + 1);
  for (const bool left : {false, true}) {
    const std::vector<Pair> from_above = sums_beside(above, left);
    const std::vector<Pair> from_below = sums_beside(below, !left);
    for (std::uint32_t place = 0; place < places_; ++place) {
      Pair& sum = sums[place + (left ? places_ : 0)] = from_above[place];
      add(1, from_below[place], sum);
      for (const Pair& on_it : {above[place], below[place]}) {
        add(0.5, on_it, sum);
        if (left) add(0.5, on_it, sums.back());
      }
    }
  }
  return sums;
}

void ReluSectors::combine_values(const Points& thetas, const double* coefficients,
                                 double* sums) const {
  const std::vector<Pair> slopes = gradients(coefficients);
  const UnitParts at(thetas, weights_);
  for (std::size_t k = 0; k < sectors_.size(); ++k)
    sums[k] = at.amplitude(k) * dot(slopes[sectors_[k]], at.weights(k));
}

void ReluSectors::combine_slopes(const Points& thetas, const double* coefficients,
                                 double* sums) const {
  const std::vector<Pair> slopes = gradients(coefficients);
  const UnitParts at(thetas, weights_);
  const std::size_t count = sectors_.size();
  for (int d = 0; d < weights_; ++d) {
    for (std::size_t k = 0; k < count; ++k)
      sums[d * count + k] = at.amplitude(k) * slopes[sectors_[k]][d];
  }
  for (std::size_t k = 0; k < count && form_.amplitude; ++k)
    sums[weights_ * count + k] = dot(slopes[sectors_[k]], at.weights(k));
}

}  // namespace mirrorflow
