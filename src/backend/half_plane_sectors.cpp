// In the plane of the normals, each row has a kink along one line through the origin. Those lines
// cut the plane into sectors, in each of which every term is linear. So the normals of a sector act
// through one sum, and share one gradient.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "backend/half_spaces.hpp"

namespace mirrorflow {
namespace {

using Pair [[gnu::vector_size(16)]] = double;

/// Division rounds correctly, so parallel vectors get the same bits.
double slope_of(double first, double second) { return first == 0 ? -HUGE_VAL : second / first; }

/// Which of `steps` roughly equal angles a slope falls in.
std::size_t step_of(double slope, std::size_t steps) {
  const double share = 0.5 + 0.5 * slope / (1 + std::abs(slope));
  return share > 0 ? static_cast<std::uint32_t>(share * static_cast<std::uint32_t>(steps - 1)) : 0;
}

class Sectors final : public HalfSpaces {
 public:
  explicit Sectors(const Points& rows) {
    for (std::size_t q = 0; q < rows.size(); ++q) {
      rows_.push_back({Pair{rows.axis(0)[q], rows.axis(1)[q]}, 0});
      lines_.push_back(slope_of(rows_[q].x[1], -rows_[q].x[0]));
    }
    std::ranges::sort(lines_);
    lines_.erase(std::unique(lines_.begin(), lines_.end()), lines_.end());
    places_ = 2 * lines_.size() + 1;
    lines_below_.resize(4 * lines_.size() + 1);
    for (const double slope : lines_) ++lines_below_[step_of(slope, lines_below_.size())];
    std::exclusive_scan(lines_below_.begin(), lines_below_.end(), lines_below_.begin(), 0U);
    lines_.push_back(NAN);
    for (auto& [x, side] : rows_)
      side = place_of(slope_of(x[1], -x[0])) - ((x[1] != 0 ? x[1] : x[0]) > 0 ? 0 : 1);
  }

  void place(const Points& normals) override {
    normals_ = &normals;
    sectors_.resize(normals.size());
    const double* first = normals.axis(0);
    const double* second = normals.axis(1);
    for (std::size_t k = 0; k < sectors_.size(); ++k) {
      const bool left = (first[k] != 0 ? first[k] : -second[k]) < 0;
      sectors_[k] = first[k] == 0 && second[k] == 0
                        ? 2 * places_
                        : place_of(slope_of(first[k], second[k])) +
                              static_cast<std::uint32_t>(left) * places_;
    }
  }

  /// The sums run from both ends. Differences of one running sum would not leave an exact zero.
  void integrate(std::span<const double> amounts, double* sums) const override {
    std::vector<Pair> moments(2 * places_ + 1);
    const double* first = normals_->axis(0);
    const double* second = normals_->axis(1);
    for (std::size_t k = 0; k < sectors_.size(); ++k)
      moments[sectors_[k]] += amounts[k] * Pair{first[k], second[k]};
    // Side 0 of a line sees the right half below it and the left half above it, and side 1 the
    // rest.
    std::vector<Pair> active(places_ - 1);
    const Pair* right = moments.data();
    const Pair* left = right + places_;
    Pair below[2]{right[0], left[0]};
    for (std::size_t place = 1; place < places_; place += 2) {
      active[place - 1] = below[0];
      active[place] = below[1];
      below[0] += right[place] + right[place + 1];
      below[1] += left[place] + left[place + 1];
    }
    Pair above[2]{left[places_ - 1], right[places_ - 1]};
    for (std::ptrdiff_t place = std::ptrdiff_t{places_} - 2; place > 0; place -= 2) {
      active[place - 1] += above[0];
      active[place] += above[1];
      above[0] += left[place] + left[place - 1];
      above[1] += right[place] + right[place - 1];
    }
    for (const auto& [x, side] : rows_) *sums++ = x[0] * active[side][0] + x[1] * active[side][1];
  }

  void gradients(std::span<const double> coefficients, Points& sums) const override {
    std::vector<Pair> sides(places_ - 1);
    for (std::size_t q = 0; q < rows_.size(); ++q)
      sides[rows_[q].side] += coefficients[q] * rows_[q].x;
    // First between the lines, in the right half and in the left. On a line it is the mean.
    std::vector<Pair> between(places_ + 1);
    Pair below[2]{};
    for (std::size_t side = 0; side < sides.size(); side += 2) {
      between[side + 2] = below[0] += sides[side + 1];
      between[side + 3] = below[1] += sides[side];
    }
    Pair above[2]{};
    for (std::size_t side = sides.size(); side > 0; side -= 2) {
      between[side - 2] += above[0] += sides[side - 2];
      between[side - 1] += above[1] += sides[side - 1];
    }
    double* first = sums.axis(0);
    double* second = sums.axis(1);
    for (std::size_t k = 0; k < sectors_.size(); ++k) {
      const std::uint32_t half = sectors_[k] >= places_ ? 1 : 0;
      const std::uint32_t place = sectors_[k] - half * places_;
      Pair sum = between[(place & ~1U) + half];
      if (place % 2 != 0)
        sum = 0.5 * (place == places_ ? between[0] + between[1] : sum + between[place + 1 + half]);
      first[k] = sum[0];
      second[k] = sum[1];
    }
  }

 private:
  struct Row {
    Pair x;
    /// Twice the number of its line, plus 1 if n·x > 0 at the greater places of the right half.
    std::uint32_t side;
  };

  /// The table of angles mostly saves the search.
  std::uint32_t place_of(double slope) const {
    std::size_t line = lines_below_[step_of(slope, lines_below_.size())];
    line += static_cast<std::size_t>(lines_[line] < slope);
    if (lines_[line] < slope || (line > 0 && lines_[line - 1] >= slope))
      line = std::lower_bound(lines_.begin(), lines_.end() - 1, slope) - lines_.begin();
    return static_cast<std::uint32_t>(2 * line + (lines_[line] == slope ? 1 : 0));
  }

  /// Each half of the plane has so many places, in the order of n₂/n₁: the odd ones are the lines,
  /// and the even ones lie between them.
  std::uint32_t places_ = 0;
  std::vector<double> lines_;  // the slopes of the different kinks, sorted, and then a NaN
  /// For each of many even steps of the angle, the number of lines below it.
  std::vector<std::uint32_t> lines_below_;
  std::vector<Row> rows_;
  const Points* normals_ = nullptr;
  /// Of each normal: its place, plus `places_` in the left half. The origin comes after both.
  std::vector<std::uint32_t> sectors_;
};

}  // namespace

std::unique_ptr<HalfSpaces> sectors_of(const Points& rows) {
  return std::make_unique<Sectors>(rows);
}

}  // namespace mirrorflow
