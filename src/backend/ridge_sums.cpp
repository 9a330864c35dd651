// Φ = s Σ B f(w·x) over the rows, where x has a 1 for the bias, s is the scale, and B = Σ cₖ aₖ
// over the outputs:
//   ∂Φ/∂w = s Σ B f′ x        ∂²Φ/∂w² = s Σ B f″ x xᵀ
//   ∂Φ/∂aₖ = s Σ cₖ f         ∂²Φ/∂w∂aₖ = s Σ cₖ f′ x
#include "backend/ridge_sums.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backend/ridge_kernels.hpp"
#include "core/device_array.hpp"

namespace mirrorflow {
namespace {

/// `depth` numbers for each point, tile by tile, so that a tile's are together in memory.
template <class Real>
class Tiles {
 public:
  void resize(std::size_t tiles, std::size_t depth) {
    tiles_ = tiles;
    depth_ = depth;
    const std::size_t doubles = tiles * stride() * sizeof(Real) / sizeof(double);
    if (storage_.size() < doubles) storage_ = DeviceArray(doubles);
  }
  std::size_t stride() const { return depth_ * width_; }
  Real* operator[](std::size_t tile) {
    return reinterpret_cast<Real*>(storage_.data()) + tile * stride();
  }

  /// Empty past the last tile.
  std::span<Real> all_of(std::size_t tile) {
    return tile < tiles_ ? std::span((*this)[tile], stride()) : std::span<Real>();
  }

  /// From `depth` arrays of `count` numbers. The last tile is padded with zeros.
  void fill(const double* arrays, std::size_t count) {
    for_rows(count, depth_, [&](Real* row, std::size_t place, std::size_t n) {
      kernels_.to_tiles(n, arrays + place, row, stride());
    });
  }

  /// Adds `factor` times the first `depth` rows to such arrays.
  void add_to(double factor, double* arrays, std::size_t count, std::size_t depth) {
    for_rows(count, depth, [&](Real* row, std::size_t place, std::size_t n) {
      kernels_.from_tiles(n, factor, row, stride(), arrays + place);
    });
  }

 private:
  /// Some tiles at a time, which stay in the cache while long stretches of the arrays pass.
  template <class Visit>
  void for_rows(std::size_t count, std::size_t depth, const Visit& visit) {
    constexpr std::size_t together = 64;
    for (std::size_t first = 0; first < tiles_; first += together) {
      for (std::size_t d = 0; d < depth; ++d) {
        visit((*this)[first] + d * width_, d * count + first * width_,
              std::min(together * width_, count - first * width_));
      }
    }
  }

  RidgeKernels<Real> kernels_ = ridge_kernels<Real>();
  DeviceArray storage_;
  std::size_t tiles_ = 0;
  std::size_t depth_ = 0;
  std::size_t width_ = kernels_.width;
};

Cost cost_of(const UnitForm& form, bool single) {
  const auto size = static_cast<double>(form.weights() + form.outputs);
  const double built_in = planes_of(form.activation) > 1 ? 1.25
                          : is_curved(form.activation)   ? 0.6
                                                         : 0.27;
  // A formula's table is in double precision either way.
  const double activation = form.formula ? 1.9 : (single ? 0.35 : 1) * built_in;
  const double a_term = activation + (single ? 0.015 : 0.03) * size;
  // A row has its loss, and the lanes that the last points leave idle.
  const double a_row = 0.3 * size + 4.0 * form.outputs + (single ? 16 : 8) * a_term;
  return {.a_point = 0.5 * size, .a_row = a_row, .a_term = a_term, .curved = 1.15};
}

/// The data go through it a block of rows at a time. The activations of one block are kept until
/// its predictions are known, so that each is computed once and no table has all the rows.
template <class Real>
class RidgeSums final : public Backend {
 public:
  RidgeSums(const UnitForm& form, const Workload& workload)
      : form_(form),
        weights_(static_cast<int>(form.weights())),
        outputs_(static_cast<int>(form.outputs)),
        planes_(planes_of(form.activation)),
        workload_(workload),
        ones_(width_, 1) {
    cost = cost_of(form, std::is_same_v<Real, float>);
  }

  /// Each block reads all the θ and the gradients, so many weights call for many rows. Otherwise
  /// the table should stay in the second-level cache, as the block's inputs must. On several ranks
  /// each block also costs a reduction, so they are not made small.
  std::size_t block_rows(bool keep) const override {
    constexpr std::size_t cached = (400 << 10) / sizeof(Real);
    const std::size_t by_table =
        keep ? cached / (planes_ * (workload_.points / workload_.ranks + 1)) : 32;
    const std::size_t wanted = std::max<std::size_t>(by_table, 4 * (weights_ + outputs_));
    const std::size_t most = std::min<std::size_t>(planes_ > 1 ? 64 : 128, cached / weights_);
    const std::size_t least =
        workload_.ranks > 1 ? std::clamp<std::size_t>(workload_.rows / 4 + 8, 16, 128) : 16;
    return std::max(std::min(wanted, most), least) / 8 * 8;
  }

  void prepare() override {
    count_ = thetas_->size();
    tiles_ = (count_ + width_ - 1) / width_;
    points_.resize(tiles_, thetas_->dimension());
    points_.fill(thetas_->coordinates.data(), count_);
    if (!masses_.empty()) weigh_amplitudes();
    pulled_blocks_ = 0;
    if (curvature_ == nullptr) return;
    directions_.resize(curvature_->constant ? 0 : curvature_->metric.directions.size());
    for (std::size_t j = 0; j < directions_.size(); ++j) {
      directions_[j].resize(tiles_, thetas_->dimension());
      directions_[j].fill(curvature_->metric.directions[j].coordinates.data(), count_);
    }
  }

  void predict(Inputs block, std::span<double> sums, bool keep) override {
    block_ = block;
    rows_ = static_cast<int>(block.size());
    constexpr int group = RidgeKernels<Real>::row_group;
    plane_ = static_cast<std::size_t>((rows_ + group - 1) / group * group) * width_;
    inputs_.resize(rows_ * stride_, 1);
    for (int row = 0; row < rows_; ++row)
      kernels_.convert(block.dimension, block[row].data(), &inputs_[row * stride_]);
    constexpr std::size_t together = 16;  // whose predictions are summed in registers
    table_.resize(keep ? tiles_ : std::min(tiles_, together),
                  (keep ? planes_ : 1) * plane_ / width_);
    std::ranges::fill(sums, 0.0);
    for (std::size_t first = 0; first < tiles_; first += together) {
      const std::size_t count = std::min(together, tiles_ - first);
      const std::size_t kept = keep ? first : 0;
      for (std::size_t t = 0; t < count; ++t) {
        kernels_.multiply(rows_, weights_, xs(), points_[first + t], table_[kept + t],
                          Write::replace, table_.all_of(keep ? first + t + 1 : tiles_));
        kernels_.activate(form_, rows_ * width_, table_[kept + t], keep ? plane_ : 0);
      }
      if (masses_.empty()) continue;
      kernels_.predict(rows_, outputs_, static_cast<int>(count), table_[kept], table_.stride(),
                       amounts_[first], sums.data());
    }
  }

  void pull_back(std::span<const double> coefficients, Points& velocities) override {
    gradients_.resize(tiles_, weights_ + outputs_);
    traces_.resize(tiles_, curvature_ != nullptr ? 1 : 0);
    diagonals_.resize(tiles_, has_diagonal() ? weights_ : 0);
    coefficients_.assign(coefficients.begin(), coefficients.end());
    if (has_diagonal()) {
      squares_.resize(inputs_.size());
      std::ranges::transform(inputs_, squares_.begin(), [](Real x) { return x * x; });
    }
    if (curvature_ != nullptr) weigh_traces(coefficients);
    scratch_.resize(4, rows_);
    for (std::size_t t = 0; t < tiles_; ++t) pull_back_tile(t);
    if (++pulled_blocks_ == 16 && std::is_same_v<Real, float>) finish(velocities);
  }

  void finish(Points& velocities) override {
    if (std::exchange(pulled_blocks_, 0) == 0) return;
    gradients_.add_to(-form_.scale, velocities.coordinates.data(), count_, velocities.dimension());
    if (curvature_ == nullptr) return;
    traces_.add_to(form_.scale, curvature_->rest.data(), count_, 1);
    if (has_diagonal())
      diagonals_.add_to(form_.scale, curvature_->diagonal.coordinates.data(), count_, weights_);
  }

 private:
  double input(int row, int d) const { return inputs_[row * stride_ + d]; }
  Strided<Real> xs() const { return {inputs_.data(), stride_, 1}; }
  Strided<Real> cs() const { return {coefficients_.data(), outputs_, 1}; }
  bool has_diagonal() const {
    return curvature_ != nullptr && curvature_->has_diagonal() && is_curved(form_.activation);
  }

  void weigh_amplitudes() {
    std::vector<double> products(outputs_ * count_, 1);
    if (form_.amplitude) std::copy_n(thetas_->axis(weights_), products.size(), products.begin());
    for (int c = 0; c < outputs_; ++c) {
      for (std::size_t k = 0; k < count_; ++k) products[c * count_ + k] *= form_.scale * masses_[k];
    }
    amounts_.resize(tiles_, outputs_);
    amounts_.fill(products.data(), count_);
  }

  /// Under a constant metric M, tr(M ∇²Φ) = s Σ (xᵀ M x B f″ + 2 xᵀ M c f′), where x and c stand
  /// for vectors along w and along a. What `Curvature::diagonal` holds is left out.
  void weigh_traces(std::span<const double> coefficients) {
    bend_weights_.assign(rows_, 0);
    slope_weights_.assign(rows_, 0);
    if (!curvature_->constant) return;
    const InverseHessian& metric = curvature_->metric;
    std::vector<double> scaled(block_.dimension);
    for (int row = 0; row < rows_; ++row) {
      double of_bend = curvature_->has_diagonal() ? 0 : diagonal_form(block_[row], scaled);
      double of_slope = 0;
      for (const Points& direction : metric.directions) {
        const DeviceArray& u = direction.coordinates;
        double along = 0;
        for (int d = 0; d < weights_; ++d) along += u[d] * input(row, d);
        of_bend += metric.factor * along * along;
        of_slope +=
            2 * metric.factor * along *
            std::inner_product(u.begin() + weights_, u.end(), &coefficients[row * outputs_], 0.0);
      }
      bend_weights_[row] = static_cast<Real>(of_bend);
      slope_weights_[row] = static_cast<Real>(of_slope);
    }
  }

  /// Σ Mᵢᵢ xᵢ², with the bias.
  double diagonal_form(Input x, std::vector<double>& scaled) const {
    const double* entries = curvature_->metric.diagonal.coordinates.data();
    for (std::size_t d = 0; d < x.size(); ++d) scaled[d] = entries[d] * x[d];
    double sum = form_.bias ? entries[x.size()] : 0;
    add_product(1, static_cast<int>(x.size()), {scaled.data(), 0}, x.data(), &sum);
    return sum;
  }

  void pull_back_tile(std::size_t t) {
    for (Tiles<Real>* sums : {&gradients_, &traces_, &diagonals_}) {
      if (pulled_blocks_ == 0) std::ranges::fill(sums->all_of(t), Real{0});
    }
    const bool one = outputs_ == 1;
    const bool curved = curvature_ != nullptr;
    const bool directed = curved && !directions_.empty();
    const Real* amplitudes = form_.amplitude ? points_[t] + weights_ * width_ : ones_.data();
    Real* amplitude_sums = gradients_[t] + weights_ * width_;
    Real* pulls = scratch_[0];
    Real* bends = scratch_[1];
    if (!one) {
      kernels_.multiply(rows_, outputs_, cs(), amplitudes, pulls, Write::replace,
                        gradients_.all_of(t + 1));
      kernels_.multiply(outputs_, rows_, cs().transposed(), table_[t], amplitude_sums, Write::add,
                        {});
    }
    kernels_.differentiate(form_.activation, {.rows = rows_,
                                              .planes = table_[t],
                                              .plane = plane_,
                                              .coefficients = one ? coefficients_.data() : nullptr,
                                              .amplitudes = one ? amplitudes : nullptr,
                                              .pulls = pulls,
                                              .amplitude_sums = amplitude_sums,
                                              .traces = curved ? traces_[t] : nullptr,
                                              .bend_weights = bend_weights_.data(),
                                              .slope_weights = slope_weights_.data(),
                                              .bends = has_diagonal() || directed ? bends : nullptr,
                                              .slopes = directed ? scratch_[2] : nullptr});
    kernels_.multiply(weights_, rows_, xs().transposed(), pulls, gradients_[t], Write::add,
                      table_.all_of(t + 1));
    if (has_diagonal())
      kernels_.multiply(weights_, rows_, {squares_.data(), 1, stride_}, bends, diagonals_[t],
                        Write::add, {});
    if (!directed) return;
    for (Tiles<Real>& direction : directions_)
      add_direction(direction[t], bends, scratch_[2], traces_[t]);
  }

  /// uᵀ∇²Φ u, for one direction u of a metric that varies.
  void add_direction(const Real* u, const Real* bends, const Real* slopes, Real* traces) {
    Real* along_w = scratch_[0];
    Real* along_a = scratch_[3];
    kernels_.multiply(rows_, weights_, xs(), u, along_w, Write::replace, {});
    kernels_.multiply(rows_, form_.amplitude ? outputs_ : 0, cs(), u + weights_ * width_, along_a,
                      Write::replace, {});
    kernels_.add_traces(rows_, static_cast<Real>(curvature_->metric.factor), along_w, along_a,
                        bends, slopes, traces);
  }

  const RidgeKernels<Real> kernels_ = ridge_kernels<Real>();
  const int width_ = kernels_.width;
  const UnitForm form_;
  const int weights_;                           // the inputs and the bias
  const std::ptrdiff_t stride_ = weights_ | 1;  // odd, so that rows do not share cache sets
  const int outputs_;
  const int planes_;
  const Workload workload_;
  const std::vector<Real> ones_;  // the amplitudes of a unit that has none

  std::size_t count_ = 0;
  std::size_t tiles_ = 0;
  Tiles<Real> points_;
  Tiles<Real> amounts_;                  // the masses, times the amplitudes and the scale
  std::vector<Tiles<Real>> directions_;  // of a metric that varies
  // Sums over the rows, without the scale.
  int pulled_blocks_ = 0;
  Tiles<Real> gradients_;
  Tiles<Real> diagonals_;
  Tiles<Real> traces_;

  // Of one block.
  Inputs block_{};
  int rows_ = 0;
  std::size_t plane_ = 0;
  Tiles<Real> table_;
  Tiles<Real> scratch_;
  std::vector<Real> bend_weights_;
  std::vector<Real> slope_weights_;
  // Row by row.
  std::vector<Real> inputs_;  // with a 1 for the bias
  std::vector<Real> squares_;
  std::vector<Real> coefficients_;
};

}  // namespace

std::unique_ptr<Backend> ridge_sums(const UnitForm& form, const Workload& workload) {
  if (workload.single) return std::make_unique<RidgeSums<float>>(form, workload);
  return std::make_unique<RidgeSums<double>>(form, workload);
}

}  // namespace mirrorflow
