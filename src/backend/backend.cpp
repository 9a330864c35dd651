#include "backend/backend.hpp"

#include <algorithm>
#include <cstring>

#include "backend/backend_passes.hpp"
#include "backend/broken_line_sums.hpp"
#include "backend/formula_sums.hpp"
#include "backend/pair_sums.hpp"
#include "backend/ridge_sums.hpp"
#include "backend/unit_table.hpp"
#include "core/array_sums.hpp"
#include "model/diagonal_unit.hpp"
#include "model/formula_unit.hpp"

namespace mirrorflow {
namespace {

/// For any unit, through its own `evaluate_many`.
class PlainSums final : public Backend {
 public:
  explicit PlainSums(const Unit& unit) : unit_(unit) {
    const auto size = static_cast<double>(unit.parameters());
    const double a_term = form_of(unit) ? 0.9 + 0.2 * size : 9 * size;
    cost = {.a_row = 30 * a_term, .a_term = a_term * unit.outputs(), .curved = 1.5 + 0.7 * size};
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
    std::vector<double> values(slopes.size());
    for (std::size_t e = 0, outputs = unit_.outputs(); e < coefficients.size(); ++e) {
      unit_.output(e % outputs)
          .evaluate_many(block_[e / outputs], values.size(), thetas.coordinates, values,
                         slopes.coordinates);
      add_multiple(-coefficients[e], slopes, velocities);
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
  Inputs block_{};
};

/// Through `BrokenLineSums`. Between its kinks a ReLU unit adds nothing to the diagonal of Φ's
/// Hessian.
class SectorSums final : public Backend {
 public:
  SectorSums(const Unit& unit, std::size_t rows) : unit_(unit) {
    cost = BrokenLineSums::cost(unit, rows);
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    if (sectors_ && block.coordinates.size() == inputs_.size() &&
        std::memcmp(inputs_.data(), block.coordinates.data(), block.coordinates.size_bytes()) ==
            0) {
      sectors_->place(*thetas_);
    } else {
      inputs_.assign(block.coordinates.begin(), block.coordinates.end());
      sectors_.emplace(unit_, inputs_, *thetas_);
    }
    if (!masses_.empty()) return sectors_->integrate(*thetas_, masses_.data(), sums.data());
    std::ranges::fill(sums, 0.0);
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    Points slopes(thetas_->size(), thetas_->dimension());
    sectors_.value().combine_slopes(*thetas_, coefficients.data(), slopes.coordinates.data());
    add_multiple(-1, slopes, velocities);
  }

 private:
  const Unit& unit_;
  std::vector<double> inputs_;
  std::optional<BrokenLineSums> sectors_;
};

/// The prediction is linear in x, and Φ = Σ gᵢ (uᵢ² − vᵢ²) with g = scale · Σ coefficient · x. So
/// the work is the sum of that for the rows and that for the points, and not their product.
class DiagonalSums final : public Backend {
 public:
  explicit DiagonalSums(const DiagonalUnit& unit)
      : inputs_(static_cast<int>(unit.inputs())), scale_(unit.scale()) {
    cost = {.a_point = 0.5 * inputs_, .a_row = 3 + 0.1 * inputs_};
  }

  void prepare() override {
    predictor_.assign(inputs_, 0);
    pull_.assign(inputs_, 0);
    if (masses_.empty()) return;
    predictor_ = for_all<passes::difference_of_squares>(
        {thetas_->device(), thetas_->size(), inputs_}, masses_, *thetas_, thetas_->axis(inputs_));
    for (double& entry : predictor_) entry *= scale_;
  }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    block_ = {block.coordinates.data(), inputs_};
    std::ranges::fill(sums, 0.0);
    add_product(static_cast<int>(sums.size()), inputs_, block_, predictor_.data(), sums.data());
  }

  void pull_back(std::span<const double> coefficients, Points& /*velocities*/) override {
    add_transposed_product(static_cast<int>(coefficients.size()), inputs_, block_,
                           coefficients.data(), pull_.data());
  }

  void finish(Points& velocities) override {
    std::vector<double> bends(2 * inputs_);
    for (int d = 0; d < inputs_; ++d) bends[inputs_ + d] = -(bends[d] = 2 * scale_ * pull_[d]);
    const DeviceArray there(bends, velocities.device());
    for_all<passes::add_products>(axes_of(velocities), -1, passes::Coefficients{there.data(), true},
                                  *thetas_, velocities);
    if (curvature_ != nullptr) curvature_->add_constant(bends);
  }

 private:
  int inputs_;
  double scale_;
  ConstRows block_;
  std::vector<double> predictor_;  // scale · Σ mass · (u² − v²)
  std::vector<double> pull_;       // Σ coefficient · x
};

}  // namespace

std::unique_ptr<Backend> backend_for(const Unit& unit, const Workload& workload) {
  if (const auto* diagonal = dynamic_cast<const DiagonalUnit*>(&unit))
    return std::make_unique<DiagonalSums>(*diagonal);
  if (const auto* kernel = dynamic_cast<const InteractionKernel*>(&unit)) return pair_sums(*kernel);
  const std::optional<UnitForm> form = form_of(unit);
  if (workload.device == Device::cuda) {
    std::unique_ptr<Backend> card = cuda_part<CardBackend>().make(form.value(), workload);
    // Its work is counted as the CPU's, so that a run chooses its size alike on both.
    card->cost = backend_for(unit, {workload.rows, workload.points, {}, workload.single})->cost;
    return card;
  }
  if (BrokenLineSums::pay(unit, workload.rows, workload.points))
    return std::make_unique<SectorSums>(unit, workload.rows);
  if (form && !form->width) return ridge_sums(*form, workload);
  auto plain = std::make_unique<PlainSums>(unit);
  // A few points would leave most of a block idle.
  if (workload.points < 8 || dynamic_cast<const FormulaUnit*>(&unit.output(0)) == nullptr)
    return plain;
  return formula_sums(unit, std::move(plain));
}

bool suits_card(const Unit& unit) {
  const std::optional<UnitForm> form = form_of(unit);
  return form ? !form->formula : dynamic_cast<const DiagonalUnit*>(&unit) != nullptr;
}

}  // namespace mirrorflow
