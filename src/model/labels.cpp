#include "model/labels.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace mirrorflow {
namespace {

/// Predictions of both signs from 10^-decades to 10^decades, and as near to 1.
std::vector<double> predictions(int decades) {
  std::vector<double> all;
  for (int k = -8 * decades; k <= 8 * decades; ++k) {
    const double h = std::pow(10, k / 8.0);
    all.insert(all.end(), {h, -h, 1 - h});
  }
  return all;
}

/// Whether ℓ(y, h) = ℓ(1, sign·h).
bool is_like_one(const Loss& loss, double y, double sign) {
  return std::ranges::all_of(predictions(1), [&](double h) {
    const double other = loss.value(1, sign * h);
    return std::abs(loss.value(y, h) - other) <= 1e-8 * (1 + std::abs(other));
  });
}

/// The least of 0 and of ℓ(y, ·).
double least(const Loss& loss, double y, int decades) {
  double found = 0;
  for (const double h : predictions(decades)) {
    if (const double value = loss.value(y, h); std::isfinite(value)) found = std::min(found, value);
  }
  return found < -1e-6 ? found : 0;
}

/// Whether it goes on falling as the range of h grows.
bool is_unbounded(const Loss& loss, double y) { return least(loss, y, 8) < 2 * least(loss, y, 2); }

}  // namespace

double negative_label_of(const Loss& loss) {
  if (loss.margin() || is_like_one(loss, -1, -1)) return -1;
  // As in "y ? a : b", a loss may not tell −1 from +1 at all.
  const bool blind = is_like_one(loss, -1, 1) && !is_like_one(loss, 0, 1);
  const bool negative = least(loss, -1, 2) < 0 && least(loss, 0, 2) == 0 && least(loss, 1, 2) == 0;
  const bool unbounded = is_unbounded(loss, -1) && !is_unbounded(loss, 0);
  return is_like_one(loss, 0, -1) || blind || negative || unbounded ? 0 : -1;
}

double read_negative_label(const Section& data, const Loss& loss) {
  if (!data.has("negative") && negative_label_of(loss) == -1) return -1;
  const double label = data.number("negative", 0);
  data.require(label == -1 || (label == 0 && !loss.margin()), "negative",
               loss.margin() ? "-1 for a loss of the margin" : "-1 or 0");
  return label;
}

}  // namespace mirrorflow
