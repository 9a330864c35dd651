#include "velocity/cross_approximation.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "core/communicator.hpp"
#include "core/dense.hpp"

namespace mirrorflow {
namespace {

std::size_t place_of_largest(const std::vector<double>& values) {
  return std::max_element(values.begin(), values.end(),
                          [](double a, double b) { return std::abs(a) < std::abs(b); }) -
         values.begin();
}

/// The first example in each occupied box of a grid with `side` boxes along each input.
Samples binned(const Samples& samples, std::span<const double> lower, std::span<const double> upper,
               double side, std::size_t most) {
  Samples chosen{samples.inputs, {}, {}, {}};
  std::unordered_map<std::size_t, std::size_t> place;
  for (std::size_t q = 0; q < samples.size() && chosen.size() <= most; ++q) {
    std::size_t box = 0;  // a hash of its place, which for three inputs would not fit
    for (std::size_t d = 0; d < samples.inputs; ++d) {
      const double along =
          upper[d] > lower[d] ? (samples.x(q)[d] - lower[d]) / (upper[d] - lower[d]) : 0;
      box = box * 0x9E3779B97F4A7C15 + static_cast<std::size_t>(along * side);
    }
    const auto [entry, fresh] = place.try_emplace(box, chosen.size());
    if (fresh) {
      std::ranges::copy(samples.x(q), std::back_inserter(chosen.coordinates.edit()));
      chosen.labels.push_back(samples.labels[q]);
      chosen.weights.push_back(0);
    }
    chosen.weights[entry->second] += samples.weights[q];
  }
  return chosen;
}

}  // namespace

struct CrossMatrix::Factors : Eigen::PartialPivLU<Eigen::MatrixXd> {
  using PartialPivLU::PartialPivLU;
};

CrossMatrix::CrossMatrix(const Unit& unit, const CrossApproximation& cross) {
  const std::size_t rank = cross.thetas.size();
  Eigen::MatrixXd transposed(rank, rank);
  for (std::size_t s = 0; s < rank; ++s) {
    unit.evaluate_many(std::span(cross.inputs).subspan(s * unit.inputs(), unit.inputs()), rank,
                       cross.thetas.coordinates, {transposed.data() + s * rank, rank}, {});
  }
  factors_ = std::make_shared<Factors>(transposed);
}

std::vector<double> CrossMatrix::solve_transposed(std::span<const double> vectors) const {
  const Eigen::Index rank = factors_->rows();
  const Eigen::MatrixXd solved = factors_->solve(Eigen::Map<const Eigen::MatrixXd>(
      vectors.data(), rank, static_cast<Eigen::Index>(vectors.size()) / rank));
  return {solved.data(), solved.data() + solved.size()};
}

Samples representatives(const Samples& samples, std::size_t most) {
  if (samples.size() <= most) return samples;
  std::vector<double> lower(samples.x(0).begin(), samples.x(0).end());
  std::vector<double> upper = lower;
  for (std::size_t q = 0; q < samples.size(); ++q) {
    for (std::size_t d = 0; d < samples.inputs; ++d) {
      lower[d] = std::min(lower[d], samples.x(q)[d]);
      upper[d] = std::max(upper[d], samples.x(q)[d]);
    }
  }
  // From fine to coarse, since a grid that is too fine is given up after a few thousand examples.
  for (double side = 0x1p30;; side /= 1.2) {
    Samples chosen = binned(samples, lower, upper, side, most);
    if (chosen.size() <= most) return chosen;
  }
}

CrossSearch::CrossSearch(const Unit& unit, Samples candidates, Points probes,
                         std::size_t highest_rank)
    : unit_(unit),
      candidates_(std::move(candidates)),
      probes_(std::move(probes)),
      highest_rank_(highest_rank),
      rows_(highest_rank * probes_.size()),
      columns_(highest_rank * candidates_.size()) {
  for (double& weight : candidates_.weights) weight = std::sqrt(weight);
}

std::vector<double> CrossSearch::remaining_row(std::size_t candidate) const {
  const int n = static_cast<int>(probes_.size());
  std::vector<double> row(n);
  unit_.evaluate_many(candidates_.x(candidate), n, probes_.coordinates, row, {});
  for (double& entry : row) entry *= candidates_.weights[candidate];
  std::vector<double> factors(pivot_probes_.size());
  for (std::size_t k = 0; k < factors.size(); ++k) {
    factors[k] = -columns_.data()[k * candidates_.size() + candidate];
  }
  add_transposed_product(static_cast<int>(factors.size()), n, {rows_.data(), n}, factors.data(),
                         row.data());
  return row;
}

std::vector<double> CrossSearch::remaining_column(std::size_t probe) const {
  const int n = static_cast<int>(candidates_.size());
  const Point theta = probes_[probe];
  std::vector<double> column(n);
  for (int q = 0; q < n; ++q)
    column[q] = candidates_.weights[q] * unit_.value(candidates_.x(q), theta);
  std::vector<double> factors(pivot_probes_.size());
  for (std::size_t k = 0; k < factors.size(); ++k)
    factors[k] = -rows_.data()[k * probes_.size() + probe];
  add_transposed_product(static_cast<int>(factors.size()), n, {columns_.data(), n}, factors.data(),
                         column.data());
  return column;
}

bool CrossSearch::refine(double threshold) {
  constexpr int quiet_starts = 16;  // in a row, before the remainder is believed to be small
  for (int quiet = 0; quiet < quiet_starts;) {
    // Starts at multiples of the golden ratio cover the candidates evenly.
    const double turn = std::fmod(static_cast<double>(++starts_) * std::numbers::phi, 1.0);
    const auto start = static_cast<std::size_t>(turn * static_cast<double>(candidates_.size()));
    const std::size_t lead = place_of_largest(remaining_row(start));
    std::vector<double> column = remaining_column(lead);
    const std::size_t candidate = place_of_largest(column);
    const std::vector<double> row = remaining_row(candidate);
    const std::size_t probe = place_of_largest(row);
    const double pivot = row[probe];
    if (!std::isfinite(pivot)) return false;
    largest_ = std::max(largest_, std::abs(pivot));
    if (std::abs(pivot) <= threshold * largest_) {
      ++quiet;
      continue;
    }
    const std::size_t rank = pivot_probes_.size();
    if (rank == highest_rank_) return false;
    if (probe != lead) column = remaining_column(probe);
    std::transform(row.begin(), row.end(), rows_.data() + rank * row.size(),
                   [&](double entry) { return entry / pivot; });
    std::copy(column.begin(), column.end(), columns_.data() + rank * column.size());
    pivot_candidates_.push_back(candidate);
    pivot_probes_.push_back(probe);
    quiet = 0;
  }
  return !pivot_probes_.empty();
}

CrossApproximation CrossSearch::cross(const Communicator& ranks) const {
  CrossApproximation chosen{{}, Points(pivot_probes_.size(), probes_.dimension())};
  for (std::size_t k = 0; k < pivot_probes_.size(); ++k) {
    const auto x = candidates_.x(pivot_candidates_[k]);
    chosen.inputs.insert(chosen.inputs.end(), x.begin(), x.end());
    chosen.thetas.set(k, probes_[pivot_probes_[k]]);
  }
  ranks.broadcast(chosen.inputs);
  ranks.broadcast(chosen.thetas.coordinates);
  return chosen;
}

}  // namespace mirrorflow
