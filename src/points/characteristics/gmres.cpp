#include "points/characteristics/gmres.hpp"

#include <cmath>
#include <complex>

#include "core/array_sums.hpp"

namespace mirrorflow {

double Gmres::normalise(DeviceArray& vector) const {
  const double length = std::sqrt(ranks_.sum(dot_product(vector, vector)));
  if (length > 0) combine_arrays({{{1 / length, vector.data()}}}, vector);
  return length;
}

void Gmres::add_basis(double sign, const std::vector<double>& factors, DeviceArray& sums) const {
  for (std::size_t j = 0; j < factors.size();) {
    std::vector<ScaledArray> terms{{1, sums.data()}};
    for (; j < factors.size() && terms.size() < 7; ++j)
      terms.push_back({sign * factors[j], basis_[j].data()});
    combine_arrays(terms, sums);
  }
}

bool Gmres::solve(const Product& product, const DeviceArray& right, double tolerance, int most,
                  DeviceArray& solution) {
  constexpr std::size_t restart = 30;
  basis_.resize(restart + 1);
  basis_[0] = right;
  solution = DeviceArray(right.size(), right.device());
  double left = normalise(basis_[0]);
  const double enough = tolerance * left;
  while (left > enough) {
    // Givens's rotations keep the least-squares problem triangular. As complex numbers, they turn
    // two neighbouring entries.
    std::vector<std::vector<double>> columns;
    std::vector<std::complex<double>> rotations;
    std::vector<double> factors;
    for (std::size_t j = 0; j < restart && std::abs(left) > enough && most > 0; ++j, --most) {
      DeviceArray& next = basis_[j + 1];
      if (next.size() != right.size()) next = DeviceArray::blank(right.size(), right.device());
      product(basis_[j], next);
      std::vector<double>& column = columns.emplace_back();
      for (std::size_t i = 0; i <= j; ++i) column.push_back(dot_product(basis_[i], next));
      ranks_.sum(column);
      add_basis(-1, column, next);
      for (std::size_t i = 0; i < j; ++i) {
        const std::complex turned = rotations[i] * std::complex(column[i], column[i + 1]);
        column[i] = turned.real();
        column[i + 1] = turned.imag();
      }
      const std::complex last(column[j], -normalise(next));
      column[j] = std::abs(last);
      factors.push_back(left * rotations.emplace_back(last / column[j]).real());
      left *= rotations[j].imag();
    }
    for (std::size_t j = factors.size(); j-- > 0;) {
      factors[j] /= columns[j][j];
      for (std::size_t i = 0; i < j; ++i) factors[i] -= columns[j][i] * factors[j];
    }
    add_basis(1, factors, solution);
    left = std::abs(left);
    if (!(left > enough) || most == 0) break;
    product(solution, basis_[0]);
    combine_arrays({{{1, right.data()}, {-1, basis_[0].data()}}}, basis_[0]);
    left = normalise(basis_[0]);
  }
  if (!std::isfinite(left)) fill_array(NAN, solution);
  return left <= enough;
}

}  // namespace mirrorflow
