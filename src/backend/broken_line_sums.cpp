#include "backend/broken_line_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/piecewise.hpp"

namespace mirrorflow {
namespace {

std::optional<BrokenLine> line_of(const UnitForm& form) {
  if (form.activation == Activation::relu) return BrokenLine{0, {0}, {0, 1}};
  return form.formula ? form.formula->line : std::nullopt;
}

/// Of a row and a normal. A row ends in a 1 unless two inputs have their kinks through the origin.
int coordinates_of(const UnitForm& form) {
  const bool central =
      form.inputs == 2 && !form.bias && line_of(form).value().kinks == std::vector{0.0};
  return static_cast<int>(form.inputs) + (central ? 0 : 1);
}

const double* amplitudes_of(const Points& thetas) { return thetas.axis(thetas.dimension() - 1); }

void multiply(double* values, const double* factors, std::size_t count) {
  std::transform(values, values + count, factors, values, std::multiplies());
}

/// Adds the product of one vector with each of many, which may have further coordinates.
void add_products(std::span<const double> vector, const Points& others, double* sums) {
  for (int d = 0; d < std::ssize(vector); ++d) {
    std::transform(sums, sums + others.size(), others.axis(d), sums,
                   [factor = vector[d]](double sum, double x) { return sum + factor * x; });
  }
}

}  // namespace

bool BrokenLineSums::serve(const Unit& unit) {
  const std::optional<UnitForm> form = form_of(unit);
  if (!form || form->width || form->outputs > 1 || form->inputs > 3) return false;
  const std::optional<BrokenLine> line = line_of(*form);
  return line && !line->kinks.empty();
}

/// Once the inputs are sorted, each costs a few terms, and a θ at least 60.
bool BrokenLineSums::pay(const Unit& unit, std::size_t inputs, std::size_t thetas) {
  return inputs * thetas > 3 * inputs + 60 * thetas && serve(unit);
}

Cost BrokenLineSums::cost(const Unit& unit, std::size_t inputs) {
  const UnitForm form = form_of(unit).value();
  const auto rows = static_cast<double>(inputs);
  const int size = coordinates_of(form);
  const double a_hinge = 7 + (size == 2 ? 0 : 2.2 * std::pow(rows, (size - 2.0) / (size - 1)));
  return {.a_point = a_hinge * static_cast<double>(hinges_of(form).size()),
          .a_row = size == 2 ? 7.0 : 4.0};
}

/// Every hinge opens away from zero, so that a small z keeps its digits.
std::vector<BrokenLineSums::Hinge> BrokenLineSums::hinges_of(const UnitForm& form) {
  const BrokenLine line = line_of(form).value();
  std::vector<Hinge> hinges;
  hinges.reserve(line.kinks.size());
  for (std::size_t j = 0; j < line.kinks.size(); ++j) {
    hinges.push_back({form.scale * (line.slopes[j + 1] - line.slopes[j]),
                      line.kinks[j] < 0 ? -1.0 : 1.0, line.kinks[j]});
  }
  return hinges;
}

BrokenLineSums::BrokenLineSums(const Unit& unit, std::span<const double> inputs,
                               const Points& thetas)
    : form_(form_of(unit).value()),
      hinges_(hinges_of(form_)),
      rows_(inputs.size() / form_.inputs, coordinates_of(form_)) {
  const BrokenLine line = line_of(form_).value();
  constant_ = form_.scale * line.at_zero;
  slope_ = form_.scale * line.slopes[std::ranges::lower_bound(line.kinks, 0) - line.kinks.begin()];
  std::ranges::fill(rows_.coordinates, 1.0);
  for (std::size_t e = 0; e < inputs.size(); ++e)
    rows_.coordinates[e % form_.inputs * rows_.size() + e / form_.inputs] = inputs[e];
  half_spaces_ = rows_.dimension() == 2 ? sectors_of(rows_) : tree_of(rows_);
  *normals_ = Points(0, rows_.dimension());
  gradients_ = *normals_;
  place(thetas);
}

void BrokenLineSums::place(const Points& thetas) {
  const std::size_t count = thetas.size();
  const int size = normals_->dimension();
  normals_->coordinates.resize(size * hinges_.size() * count);
  for (int d = 0; d < size; ++d) {
    double* normals = normals_->axis(d);
    for (const Hinge hinge : hinges_) {
      const double shift = d < form_.inputs ? 0 : hinge.shift;
      const auto entry = [=](double weight) { return hinge.sign * (weight - shift); };
      normals = d < form_.weights()
                    ? std::transform(thetas.axis(d), thetas.axis(d) + count, normals, entry)
                    : std::fill_n(normals, count, entry(0));
    }
  }
  half_spaces_->place(*normals_);
}

void BrokenLineSums::integrate(const Points& thetas, const double* weights, double* sums) {
  const std::size_t count = thetas.size();
  amounts_.resize(hinges_.size() * count);
  std::copy_n(weights, count, amounts_.begin());
  if (form_.amplitude) multiply(amounts_.data(), amplitudes_of(thetas), count);
  // The zero keeps a θ that is not a number from being taken for an inactive one.
  const double constant = constant_ * std::reduce(amounts_.data(), amounts_.data() + count) +
                          0 * std::reduce(thetas.coordinates.begin(), thetas.coordinates.end());
  const std::vector<double> linear = linear_part(thetas, amounts_.data());
  for (std::size_t j = hinges_.size(); j-- > 0;) {
    std::transform(amounts_.data(), amounts_.data() + count, amounts_.data() + j * count,
                   [factor = hinges_[j].factor](double amount) { return factor * amount; });
  }
  half_spaces_->integrate(amounts_, sums);
  for (double& sum : std::span(sums, rows_.size())) sum += constant;
  add_products(linear, rows_, sums);
}

std::vector<double> BrokenLineSums::linear_part(const Points& vectors,
                                                const double* factors) const {
  std::vector<double> sums(slope_ != 0 ? form_.weights() : 0);
  for (int d = 0; d < std::ssize(sums); ++d)
    sums[d] =
        slope_ * std::transform_reduce(factors, factors + vectors.size(), vectors.axis(d), 0.0);
  return sums;
}

std::vector<double> BrokenLineSums::pull_back(const Points& thetas, const double* coefficients,
                                              double* values) {
  const std::size_t count = thetas.size();
  std::vector<double> linear = linear_part(rows_, coefficients);
  gradients_.coordinates.resize(normals_->coordinates.size());
  half_spaces_->gradients({coefficients, rows_.size()}, gradients_);
  if (values == nullptr) return linear;
  std::fill_n(values, count, constant_ * std::reduce(coefficients, coefficients + rows_.size()));
  add_products(linear, thetas, values);
  for (std::size_t j = 0; j < hinges_.size(); ++j) {
    for (int d = 0; d < gradients_.dimension(); ++d) {
      const double* normals = normals_->axis(d) + j * count;
      const double* gradients = gradients_.axis(d) + j * count;
      const double factor = hinges_[j].factor;
      for (std::size_t k = 0; k < count; ++k) values[k] += factor * normals[k] * gradients[k];
    }
  }
  return linear;
}

void BrokenLineSums::combine_values(const Points& thetas, const double* coefficients,
                                    double* sums) {
  pull_back(thetas, coefficients, sums);
  if (form_.amplitude) multiply(sums, amplitudes_of(thetas), thetas.size());
}

void BrokenLineSums::combine_slopes(const Points& thetas, const double* coefficients,
                                    double* sums) {
  const std::size_t count = thetas.size();
  const std::vector<double> linear =
      pull_back(thetas, coefficients, form_.amplitude ? sums + form_.weights() * count : nullptr);
  for (int d = 0; d < form_.weights(); ++d, sums += count) {
    std::fill_n(sums, count, linear.empty() ? 0 : linear[d]);
    for (std::size_t j = 0; j < hinges_.size(); ++j) {
      const double* gradients = gradients_.axis(d) + j * count;
      const double factor = hinges_[j].factor * hinges_[j].sign;
      for (std::size_t k = 0; k < count; ++k) sums[k] += factor * gradients[k];
    }
    if (form_.amplitude) multiply(sums, amplitudes_of(thetas), count);
  }
}

}  // namespace mirrorflow
