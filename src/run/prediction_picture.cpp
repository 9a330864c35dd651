// Interpolation in a tensor grid of Chebyshev points. Its error is measured at some of the
// picture's own points.
#include "run/prediction_picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "model/distributions.hpp"

namespace mirrorflow {
namespace {

/// The points of the second degree include those of the first.
constexpr int first_degree = 20;
constexpr int last_degree = 40;
/// A prime, so that the probes spread over the rows and the columns.
constexpr std::size_t probe_stride = 37;

/// The angle whose cosine is the Chebyshev point j.
double angle(int j, int degree) { return std::numbers::pi * j / degree; }

/// Applies the matrix entry(i, j) along both axes of a square array with `from` entries a side.
std::vector<double> along_both_axes(std::vector<double> square, int from, int to,
                                    const std::function<double(int, int)>& entry) {
  std::vector<double> matrix(to * from);
  for (int k = 0; k < to * from; ++k) matrix[k] = entry(k / from, k % from);
  // Each pass also exchanges the axes.
  for (const int rows : {from, to}) {
    std::vector<double> result(to * rows);
    for (int k = 0; k < to * rows; ++k) {
      for (int j = 0; j < from; ++j)
        result[k] += matrix[k / rows * from + j] * square[k % rows * from + j];
    }
    square = std::move(result);
  }
  return square;
}

/// The discrete cosine transform of the first kind.
std::vector<double> coefficients_of(const std::vector<double>& values, int degree) {
  const auto weight = [&](int j) { return j % degree == 0 ? 0.5 : 1; };
  return along_both_axes(values, degree + 1, degree + 1, [&](int k, int j) {
    return 2 * weight(k) * weight(j) * std::cos(k * angle(j, degree)) / degree;
  });
}

/// h at the Chebyshev points in the grid's box. `coarse` is empty, or has it for half the degree.
std::vector<double> sample(std::span<const double> grid, int degree,
                           const std::vector<double>& coarse, const Predictor& predict) {
  const int side = degree + 1;
  std::vector<double> values(side * side);
  std::vector<int> places;
  std::vector<double> inputs;
  for (int k = 0; k < side * side; ++k) {
    const std::array at{k % side, k / side};
    if (!coarse.empty() && at[0] % 2 == 0 && at[1] % 2 == 0) {
      values[k] = coarse[at[1] / 2 * (degree / 2 + 1) + at[0] / 2];
      continue;
    }
    places.push_back(k);
    for (int d = 0; d < 2; ++d) {
      const double along = (1 + std::cos(angle(at[d], degree))) / 2;
      inputs.push_back(std::lerp(grid.first(2)[d], grid.last(2)[d], along));
    }
  }
  const std::vector<double> found = predict(inputs);
  for (std::size_t k = 0; k < places.size(); ++k) values[places[k]] = found[k];
  return values;
}

double largest(const std::vector<double>& values) {
  return std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
}

}  // namespace

std::vector<double> prediction_picture(const Case& problem, std::span<const double> grid,
                                       const Predictor& predict) {
  const Model& model = problem.model();
  if (model.unit->inputs() != 2 || model.unit->outputs() > 1 || !model.unit->smooth())
    return predict(grid);
  const double tolerance = problem.field.tolerance.value_or(1e-6);
  // An h that has not yet grown is measured against the labels.
  const double least_size = std::min(largest(even_sample(*model.data, 64).labels), 1.0);
  const auto side = static_cast<int>(std::lround(std::sqrt(grid.size() / 2)));

  std::vector<double> probes;
  for (std::size_t k = 0; k < grid.size(); k += 2 * probe_stride)
    probes.insert(probes.end(), {grid[k], grid[k + 1]});
  const std::vector<double> exact = predict(probes);

  std::vector<double> values;
  for (const int degree : {first_degree, last_degree}) {
    values = sample(grid, degree, values, predict);
    std::vector<double> picture = along_both_axes(
        coefficients_of(values, degree), degree + 1, side,
        [&](int i, int k) { return std::cos(k * std::acos(2.0 * i / (side - 1) - 1)); });
    std::vector<double> misses = exact;
    for (std::size_t k = 0; k < misses.size(); ++k) misses[k] -= picture[k * probe_stride];
    const double error = largest(misses) / std::max(largest(values), least_size);
    if (error <= tolerance) return picture;
    // Twice the degree gives about the square of the error.
    if (!(error * error <= tolerance)) break;
  }
  return predict(grid);
}

}  // namespace mirrorflow
