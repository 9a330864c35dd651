#include "backend/backend.hpp"

#include <algorithm>

#include "backend/ridge_sums.hpp"
#include "backend/unit_table.hpp"

namespace mirrorflow {
namespace {

/// For any unit, through its own `evaluate_many`.
class PlainSums final : public Backend {
 public:
  explicit PlainSums(const Unit& unit) : unit_(unit) {}

  void start(const Points& thetas, std::span<const double> masses, Curvature* curvature) override {
    thetas_ = &thetas;
    masses_ = masses;
    curvature_ = curvature;
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    block_ = block;
    std::ranges::fill(sums, 0.0);
    if (!masses_.empty()) std::ranges::copy(values_at(*thetas_).integrate(masses_), sums.begin());
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    const Points& thetas = *thetas_;
    if (thetas.size() == 0) return;
    Points slopes = thetas;
    std::vector<double> values(thetas.size());
    for (std::size_t q = 0; q < block_.size(); ++q) {
      unit_.evaluate_many(block_[q], thetas.size(), thetas.coordinates, values, slopes.coordinates);
      add_multiple(-coefficients[q], slopes, velocities);
    }
    if (curvature_ == nullptr || !unit_.smooth()) return;
    const auto first_variation = [&](const Points& at) {
      return values_at(at).combine(coefficients);
    };
    add_curvature_of_values(first_variation, thetas, *curvature_);
  }

 private:
  UnitTable values_at(const Points& thetas) const {
    return {unit_, block_.coordinates, thetas, UnitTable::values};
  }

  const Unit& unit_;
  const Points* thetas_ = nullptr;
  std::span<const double> masses_;
  Curvature* curvature_ = nullptr;
  Inputs block_{};
};

/// Through `ReluSectors`. Between its kinks a ReLU unit adds nothing to the diagonal of Φ's
/// Hessian.
class SectorSums final : public Backend {
 public:
  explicit SectorSums(const Unit& unit) : unit_(unit) {}

  void start(const Points& thetas, std::span<const double> masses, Curvature* /*unused*/) override {
    thetas_ = &thetas;
    masses_ = masses;
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    sectors_.emplace(unit_, block.coordinates, *thetas_);
    std::ranges::fill(sums, 0.0);
    if (!masses_.empty()) sectors_->integrate(*thetas_, masses_.data(), sums.data());
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    Points slopes(thetas_->size(), thetas_->dimension());
    sectors_.value().combine_slopes(*thetas_, coefficients.data(), slopes.coordinates.data());
    add_multiple(-1, slopes, velocities);
  }

 private:
  const Unit& unit_;
  const Points* thetas_ = nullptr;
  std::span<const double> masses_;
  std::optional<ReluSectors> sectors_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(const Unit& unit, std::size_t rows, std::size_t points) {
  if (ReluSectors::pay(unit, rows, points)) return std::make_unique<SectorSums>(unit);
  if (const std::optional<UnitForm> form = form_of(unit); form && !form->width)
    return std::make_unique<RidgeSums>(*form, points);
  return std::make_unique<PlainSums>(unit);
}

void add_multiple(double factor, const Points& points, Points& sums) {
  add_transposed_product(1, static_cast<int>(points.coordinates.size()),
                         {points.coordinates.data(), 0}, &factor, sums.coordinates.data());
}

}  // namespace mirrorflow
