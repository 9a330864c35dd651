#include "backend/single_row_sums.hpp"

#include "backend/backend_passes.hpp"
#include "core/array_sums.hpp"
#include "core/dense.hpp"
#include "model/unit_kernels.hpp"

namespace mirrorflow {
namespace {

class SingleRowSums final : public Backend {
 public:
  explicit SingleRowSums(const Unit& unit) : unit_(unit), ridge_(form_of(unit)) {
    if (ridge_ && ridge_->width) ridge_.reset();
  }

  std::size_t block_rows(bool /*keep*/) const override { return 1; }

  void predict(Inputs block, std::span<double> sums, bool /*keep*/) override {
    const std::size_t count = thetas_->size();
    x_ = block[0];
    values_.resize(count);
    if (slopes_.size() != count) slopes_ = Points(count, ridge_ ? 2 : thetas_->dimension());
    if (ridge_) {
      evaluate_units(*ridge_, x_.data(),
                     {.n = count,
                      .thetas = thetas_->axis(0),
                      .values = values_.data(),
                      .slopes = slopes_.axis(0),
                      .factored = true});
    } else {
      unit_.evaluate_many(x_, count, thetas_->coordinates, values_, slopes_.coordinates);
    }
    sums[0] = 0;
    add_product(1, static_cast<int>(masses_.size()), {values_.data(), 0}, masses_.data(),
                sums.data());
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    if (!ridge_) return add_multiple(-coefficients[0], slopes_, velocities);
    const auto add = [&](int first, int axes, const double* factors, const double* inputs) {
      for_all<passes::add_ridge_slopes>({Device::cpu, values_.size(), axes}, -coefficients[0],
                                        factors, inputs, velocities.axis(first));
    };
    const int inputs = static_cast<int>(x_.size());
    const double one = 1;
    add(0, inputs, slopes_.axis(0), x_.data());
    if (ridge_->bias) add(inputs, 1, slopes_.axis(0), &one);
    if (ridge_->amplitude) add(velocities.dimension() - 1, 1, slopes_.axis(1), &one);
  }

 private:
  const Unit& unit_;
  std::optional<UnitForm> ridge_;
  Input x_;
  std::vector<double> values_;
  Points slopes_;  // for a ridge, only its two factors
};

}  // namespace

std::unique_ptr<Backend> single_row_sums(const Unit& unit) {
  return std::make_unique<SingleRowSums>(unit);
}

}  // namespace mirrorflow
