#include "model/outer_potential.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/array_sums.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

class WithOuter final : public StructuredPotential {
 public:
  WithOuter(std::shared_ptr<const Potential> inner, std::shared_ptr<const Potential> outer,
            std::size_t size, std::size_t last)
      : inner_(std::move(inner)),
        outer_(std::move(outer)),
        parts_{Part{*inner_, 0, size - last}, Part{*outer_, size - last, last}},
        size_(size) {}

  std::vector<PotentialPart> parts() const {
    const auto split = static_cast<int>(parts_[1].first);
    return {{0, split, inner_.get()}, {split, static_cast<int>(size_) - split, outer_.get()}};
  }

  double value(ConstVector theta) const override {
    return inner_->value(parts_[0].of(theta)) + outer_->value(parts_[1].of(theta));
  }
  void gradient(ConstVector theta, Vector omega) const override {
    for (const Part& part : parts_) part.psi.gradient(part.of(theta), part.of(omega));
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    for (const Part& part : parts_) part.psi.inverse_gradient(part.of(omega), part.of(theta));
  }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    for (const Part& part : parts_)
      part.psi.gradient_many(n, part.of(thetas, n), part.of(omegas, n));
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    for (const Part& part : parts_)
      part.psi.inverse_gradient_many(n, part.of(omegas, n), part.of(thetas, n));
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    std::fill_n(matrix.begin(), size_ * size_, 0.0);
    for (const Part& part : parts_) {
      std::vector<double> block(part.size * part.size);
      part.psi.hessian(part.of(theta), block);
      for (std::size_t i = 0; i < part.size; ++i)
        std::copy_n(&block[i * part.size], part.size,
                    &matrix[(part.first + i) * size_ + part.first]);
    }
  }

  /// The form has room for one direction, or else for a whole triangular factor.
  InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const override {
    const std::size_t n = thetas.size();
    InverseHessian whole{thetas.blank()};
    for (const Part& part : parts_) {
      InverseHessian block =
          mirrorflow::inverse_hessian(part.psi, part.of(thetas), part.of(omegas));
      if (part.size == 1) {
        Points ones = block.diagonal.blank();
        fill_array(1, ones.coordinates);
        block = {block.times(ones)};
      }
      if (whole.directions.size() + block.directions.size() > 1)
        return invert_hessians(*this, thetas);
      const int first = static_cast<int>(part.first);
      whole.diagonal.put_axes(first, block.diagonal);
      for (const Points& direction : block.directions) {
        whole.directions.emplace_back(n, thetas.dimension(), thetas.device())
            .put_axes(first, direction);
        whole.factor = block.factor;
      }
    }
    return whole;
  }

  double exponent_at_zero() const override {
    return std::min(mirrorflow::exponent_at_zero(*inner_), mirrorflow::exponent_at_zero(*outer_));
  }

  bool contains(ConstVector theta) const override {
    return inner_->contains(parts_[0].of(theta)) && outer_->contains(parts_[1].of(theta));
  }
  bool contains_mirror(ConstVector omega) const override {
    return inner_->contains_mirror(parts_[0].of(omega)) &&
           outer_->contains_mirror(parts_[1].of(omega));
  }
  std::string domain() const override { return both(inner_->domain(), outer_->domain()); }
  std::string mirror_domain() const override {
    return both(inner_->mirror_domain(), outer_->mirror_domain());
  }
  bool separable() const override {
    return std::ranges::all_of(
        parts_, [](const Part& part) { return part.size == 1 || part.psi.separable(); });
  }
  bool quadratic() const override { return inner_->quadratic() && outer_->quadratic(); }
  bool accepts(std::size_t parameters) const override { return parameters == size_; }

 private:
  struct Part {
    const Potential& psi;
    std::size_t first;
    std::size_t size;

    template <class Number>
    std::span<Number> of(std::span<Number> points, std::size_t n = 1) const {
      return points.subspan(first * n, size * n);
    }
    Points of(const Points& points) const {
      return points.axes(static_cast<int>(first), static_cast<int>(size));
    }
  };

  static std::string both(const std::string& inner, const std::string& outer) {
    return fmt::format("{}; and among the output weights, counted from 1, {}", inner, outer);
  }

  std::shared_ptr<const Potential> inner_;
  std::shared_ptr<const Potential> outer_;
  std::array<Part, 2> parts_;
  std::size_t size_;
};

}  // namespace

std::shared_ptr<const Potential> with_outer(std::shared_ptr<const Potential> inner,
                                            std::shared_ptr<const Potential> outer, int parameters,
                                            int last) {
  return std::make_shared<WithOuter>(std::move(inner), std::move(outer), parameters, last);
}

std::vector<PotentialPart> parts_of(const Potential& potential, int parameters) {
  const auto* joined = dynamic_cast<const WithOuter*>(&potential);
  return joined != nullptr ? joined->parts()
                           : std::vector{PotentialPart{0, parameters, &potential}};
}

}  // namespace mirrorflow
