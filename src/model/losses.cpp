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
      {"formula", "a formula in y and h; labels ±1 if it depends on yh alone", {"formula"},
       "formula = \"log(cosh(y - h))\"", formula_loss},
  };
  // clang-format on
  return types;
}

}  // namespace mirrorflow
