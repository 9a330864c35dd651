#include <algorithm>
#include <cmath>

#include "model/catalogue.hpp"
#include "model/formula_parts.hpp"
#include "model/logistic.hpp"

namespace mirrorflow {
namespace {

struct Squared final : Loss {
  double value(double y, double h) const override { return (y - h) * (y - h) / 2; }
  double derivative(double y, double h) const override { return h - y; }
  bool squared() const override { return true; }
};

struct Logistic final : Loss {
  double value(double y, double h) const override { return softplus(-y * h); }
  double derivative(double y, double h) const override { return -y * sigmoid(-y * h); }
  bool margin() const override { return true; }
};

struct Exponential final : Loss {
  double value(double y, double h) const override { return std::exp(-y * h); }
  double derivative(double y, double h) const override { return -y * std::exp(-y * h); }
  bool margin() const override { return true; }
};

struct Huber final : Loss {
  explicit Huber(const Section& section) : delta(section.positive("delta", 1)) {}
  double value(double y, double h) const override {
    const double error = std::abs(h - y);
    return error <= delta ? error * error / 2 : delta * (error - delta / 2);
  }
  double derivative(double y, double h) const override { return std::clamp(h - y, -delta, delta); }
  double delta;
};

/// The cross-entropy −Σ y log softmax(h). One output alone stands against a class whose h is 0.
struct Softmax final : Loss {
  double value(double y, double h) const override { return softplus(h) - y * h; }
  double derivative(double y, double h) const override { return sigmoid(h) - y; }
  bool classes() const override { return true; }

  // The largest output is kept apart, so that a nearly certain class loses no digits.
  double joint_value(ConstVector y, ConstVector h) const override {
    const std::size_t top = std::ranges::max_element(h) - h.begin();
    double others = 0;
    double gaps = 0;
    for (std::size_t k = 0; k < h.size(); ++k) {
      if (k != top) others += std::exp(h[k] - h[top]);
      gaps += y[k] * (h[top] - h[k]);
    }
    return std::log1p(others) + gaps;
  }
  void joint_gradient(ConstVector y, ConstVector h, Vector slopes) const override {
    const std::size_t top = std::ranges::max_element(h) - h.begin();
    double others = 0;
    for (std::size_t k = 0; k < h.size(); ++k) {
      slopes[k] = k == top ? 0 : std::exp(h[k] - h[top]);
      others += slopes[k];
    }
    const double share = 1 / (1 + others);
    for (std::size_t k = 0; k < h.size(); ++k) slopes[k] = share * slopes[k] - y[k];
    slopes[top] = (1 - y[top]) - share * others;
  }
};

template <class Part>
Shared<Loss> make(const Section& section) {
  if constexpr (std::is_constructible_v<Part, Section>) {
    return std::make_shared<Part>(section);
  } else {
    return std::make_shared<Part>();
  }
}

}  // namespace

const std::vector<Entry<Loss>>& loss_types() {
  // clang-format off
  static const std::vector<Entry<Loss>> types{
      {"squared", "½(y − h)²", {}, "", make<Squared>},
      {"logistic", "log(1 + exp(−yh)), labels ±1", {}, "", make<Logistic>},
      {"huber", "½(y − h)² if |y − h| ≤ delta, else delta (|y − h| − delta/2)",
       {"delta"}, "delta = 0.5", make<Huber>},
      {"exponential", "exp(−yh), labels ±1", {}, "", make<Exponential>},
      {"softmax", "log Σ exp hₖ − h of the row's class, with an output for each class", {}, "", make<Softmax>},
      {"formula", "a formula in y and h; labels ±1 if it depends on yh alone", {"formula"},
       "formula = \"log(cosh(y - h))\"", formula_loss},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
