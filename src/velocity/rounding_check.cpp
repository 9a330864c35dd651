#include "velocity/rounding_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backend/broken_line_sums.hpp"
#include "core/array_passes.hpp"

namespace mirrorflow {
namespace {

constexpr double unit_roundoff = std::numeric_limits<float>::epsilon() / 2;

double squares_of(std::span<const double> numbers) {
  return for_all<passes::product>({Device::cpu, numbers.size()}, numbers, numbers)[0];
}

}  // namespace

/// A smaller sum takes a fraction of a millisecond. An activation costs some 30 products.
bool RoundingCheck::worthwhile(const Unit& unit, std::size_t rows, std::size_t points,
                               double tolerance) {
  const std::optional<UnitForm> form = form_of(unit);
  return form && !form->width && !BrokenLineSums::pay(unit, rows, points) &&
         tolerance > 50 * unit_roundoff && 1.0 * rows * points * (form->parameters() + 30) > 4e6;
}

RoundingCheck::RoundingCheck(const Unit& unit, const Samples& examples, double tolerance)
    : tolerance_(tolerance) {
  const UnitForm form = form_of(unit).value();
  const auto rows = static_cast<double>(examples.size());
  scale_ = form.scale;
  input_size_ = std::sqrt(squares_of(examples.coordinates) / rows + (form.bias ? 1 : 0));
  label_size_ = std::sqrt(squares_of(examples.labels) / rows);
}

/// Roundings add up as a random walk. The first points show the size of all.
bool RoundingCheck::allows(const Points& thetas, std::size_t total,
                           const Communicator& ranks) const {
  const auto count = static_cast<double>(total);
  const passes::Range first = first_points(thetas, ranks.share(total).first, 2048);
  const std::vector<double> squares = for_all<passes::product>(first, thetas, thetas);
  std::array sums{std::reduce(squares.begin(), squares.end()), 1.0 * first.count * first.axes};
  ranks.sum(sums);
  const double size = std::sqrt(sums[0] / sums[1]);
  const double in_unit = unit_roundoff * (1 + input_size_ * size);
  const double in_prediction = in_unit * scale_ * size / std::sqrt(count) / label_size_;
  // Products of three such numbers stay in the range of a float.
  const auto moderate = [](double x) { return x > 1e-10 && x < 1e10; };
  return std::max(in_unit, in_prediction) < tolerance_ &&
         std::ranges::all_of(std::array{size, input_size_, label_size_, scale_}, moderate);
}

}  // namespace mirrorflow
