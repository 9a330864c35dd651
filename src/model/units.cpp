#include "model/catalogue.hpp"
#include "model/unit_kernels.hpp"

namespace mirrorflow {
namespace {

/// A unit that is defined by its kernel alone: one point is a batch of one.
template <class Kernel>
class KernelUnit final : public Unit {
 public:
  KernelUnit(std::size_t inputs, bool smooth, Kernel kernel)
      : inputs_(inputs), smooth_(smooth), kernel_(kernel) {}

  std::size_t inputs() const override { return inputs_; }
  bool smooth() const override { return smooth_; }

  double value(ConstVector x, ConstVector theta) const override {
    double result = 0;
    kernel_(x, {1, theta.data(), &result, nullptr});
    return result;
  }
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override {
    double unused = 0;
    kernel_(x, {1, theta.data(), &unused, slope.data()});
  }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    kernel_(x, {n, thetas.data(), values.data(), slopes.empty() ? nullptr : slopes.data()});
  }

 private:
  std::size_t inputs_;
  bool smooth_;
  Kernel kernel_;
};

template <class Kernel>
Shared<Unit> from_kernel(std::size_t inputs, bool smooth, Kernel kernel) {
  return std::make_shared<KernelUnit<Kernel>>(inputs, smooth, kernel);
}

Activation read_activation(const Section& section) {
  return static_cast<Activation>(section.choice("activation", names_of(activation_options()), 0));
}

Shared<Unit> ridge(const Section& section) {
  const Activation f = read_activation(section);
  return from_kernel(2, f != Activation::relu, [f](ConstVector x, const UnitBatch& batch) {
    ridge_many(f, {x[0], x[1]}, batch);
  });
}

Shared<Unit> affine(const Section& section) {
  const Activation f = read_activation(section);
  return from_kernel(1, f != Activation::relu, [f](ConstVector x, const UnitBatch& batch) {
    ridge_many(f, {x[0], 1}, batch);
  });
}

Shared<Unit> two_layer(const Section& section) {
  const Activation f = read_activation(section);
  return from_kernel(1, f != Activation::relu, [f](ConstVector x, const UnitBatch& batch) {
    two_layer_many(f, x[0], batch);
  });
}

Shared<Unit> bump(const Section& section) {
  const double width = section.positive("width", 1);
  section.require(width > 1e-100, "width", "above 1e-100");
  return from_kernel(2, true, [width](ConstVector x, const UnitBatch& batch) {
    bump_many(width, {x[0], x[1]}, batch);
  });
}

}  // namespace

const std::vector<Entry<Unit>>& unit_types() {
  static const std::vector<Entry<Unit>> types{
      {"ridge", "f(θ·x), two inputs", {"activation"}, "activation = \"erf\"", ridge},
      {"affine", "f(θ₁x + θ₂), one input", {"activation"}, "activation = \"tanh\"", affine},
      {"two-layer", "θ₂ f(θ₁x), one input", {"activation"}, "activation = \"tanh\"", two_layer},
      {"bump", "exp(−‖x − θ‖² / (2 width²)), two inputs", {"width"}, "width = 0.7", bump},
  };
  return types;
}

const std::vector<Option>& activation_options() {
  static const std::vector<Option> options{
      {"erf", "erf z"},
      {"tanh", "tanh z"},
      {"sigmoid", "1 / (1 + exp(−z))"},
      {"softplus", "log(1 + exp z)"},
      {"relu", "max(z, 0), with slope ½ at 0"},
      {"linear", "z"},
  };
  return options;
}

}  // namespace mirrorflow
