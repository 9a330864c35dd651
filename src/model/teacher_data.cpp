// Random inputs, labelled by a fixed ensemble h(x) = Σ weight · σ(x, θ).

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/gauss.hpp"
#include "core/limits.hpp"
#include "core/sobol.hpp"
#include "model/data_rules.hpp"
#include "model/data_sources.hpp"
#include "model/distributions.hpp"
#include "model/logistic.hpp"

namespace mirrorflow {
namespace {

class Teacher final : public DataSource {
 public:
  Teacher(const Section& section, const DataContext& context) {
    if (context.loss->classes())
      section.fail("type",
                   "is \"teacher\", which has one output and so no classes.\nFor two, use the "
                   "\"logistic\" loss");
    const std::vector<Section> units = section.sections("units", limits::components);
    unit_ = settle_unit(section, units, context);
    inputs_ = unit_->inputs();
    for (const Section& member : units) {
      member.allow({"weight", "theta"});
      weights_.push_back(member.number("weight", 1.0 / units.size()));
      thetas_.push_back(member.coordinates("theta", unit_->parameters()));
    }
    read_inputs(section);
    read_labels(section, context);
  }

  std::size_t inputs() const override { return inputs_; }
  const Outputs& outputs() const override { return outputs_; }
  bool finite() const override { return false; }

  Samples quadrature(int order, int scrambling) const override {
    // The noise on a value has a Gauss rule, which for the squared loss is exact with two points.
    // Otherwise it is one more coordinate of a sample.
    const bool noisy = noise_ > 0 && labels_ == Labels::value;
    const bool sampled = noisy && !squared_ && inputs_ > most_tensor_inputs;
    const Samples nodes = standard_nodes(normal_ ? Weight::normal : Weight::uniform, order,
                                         inputs_ + (sampled ? 1 : 0), scrambling, !unit_->smooth());
    Rule noise = noisy && !sampled ? gauss_hermite(squared_ ? 2 : order) : Rule{{0}, {1}};
    require_within_limit(nodes.size() * noise.nodes.size(), inputs_);
    Samples samples{inputs_, {}, {}, {}};
    std::vector<double> x(inputs_);
    for (std::size_t q = 0; q < nodes.size(); ++q) {
      std::copy_n(nodes.x(q).begin(), inputs_, x.begin());
      from_standard(x);
      const double h = output(x);
      if (labels_ != Labels::value) {
        append(samples, x, 1, nodes.weights[q] * chance_of_plus(h));
        append(samples, x, negative_, nodes.weights[q] * chance_of_plus(-h));
        continue;
      }
      if (sampled)
        noise.nodes[0] = normal_ ? nodes.x(q).back() : normal_quantile(nodes.x(q).back());
      for (std::size_t k = 0; k < noise.nodes.size(); ++k)
        append(samples, x, h + noise_ * noise.nodes[k], nodes.weights[q] * noise.weights[k]);
    }
    return normalised(std::move(samples));
  }

  std::size_t uniforms() const override { return uniforms_for_normals(inputs_) + 1; }
  void draw(Uniforms uniforms, Vector x, Vector y) const override {
    if (normal_) {
      standard_normals(uniforms, x);
    } else {
      std::copy_n(uniforms.begin(), inputs_, x.begin());
    }
    from_standard(x);
    const double h = output(x);
    const double uniform = uniforms[uniforms_for_normals(inputs_)];
    if (labels_ == Labels::value) {
      y[0] = noise_ > 0 ? h + noise_ * normal_quantile(uniform) : h;
    } else {
      y[0] = uniform < chance_of_plus(h) ? 1 : negative_;
    }
  }

 private:
  enum class Labels { value, logistic, sign };

  /// The first array among the teacher's θ, or else among the keys of its inputs, tells their
  /// number.
  static Shared<Unit> settle_unit(const Section& section, const std::vector<Section>& units,
                                  const DataContext& context) {
    const auto length = [](const Section& table, const char* key) -> std::size_t {
      return table.has(key) ? table.at(key).items.size() : 0;
    };
    for (const Section& member : units) {
      const std::size_t inputs = context.inputs_for(length(member, "theta"));
      if (inputs > 0) return context.unit_for(member, "theta", {inputs});
    }
    for (const auto* key : {"mean", "std", "covariance", "lower", "upper"}) {
      if (length(section, key) > 0) return context.unit_for(section, key, {length(section, key)});
    }
    return context.unit_for(section, "units", {context.usual_inputs});
  }

  void read_inputs(const Section& section) {
    const bool uniform = section.choice("inputs", {"gaussian", "uniform"}, 0) == 1;
    section.rule_out(uniform ? Names{"mean", "std", "covariance"} : Names{"lower", "upper"},
                     "inputs");
    for (const auto* key : {"mean", "std", "lower", "upper"}) {
      if (!section.has(key) || section.at(key).kind != Value::Kind::array) continue;
      const std::size_t count = section.numbers(key).size();
      if (count == inputs_) continue;
      section.fail(key, "gives {} input(s), but a unit with {} parameter(s) takes {}", count,
                   unit_->parameters(), inputs_);
    }
    if (uniform) {
      section.coordinates("lower", inputs_, -1);
      section.coordinates("upper", inputs_, 1);
      box_ = read_box(section, inputs_);
    } else {
      normal_.emplace(section, inputs_);
    }
  }

  /// Random labels are the default for a margin loss: unlike the sign, their probability is smooth
  /// in x, so the quadrature converges fast.
  void read_labels(const Section& section, const DataContext& context) {
    const bool margin = context.loss->margin();
    if (margin && !section.has("labels")) {
      context.note(
          "The loss needs labels -1 and +1, so the teacher's label is +1 with probability "
          "1 / (1 + exp(-h)). Set data.labels = \"sign\" for the sign of h.");
    }
    labels_ = static_cast<Labels>(
        section.choice("labels", {"value", "logistic", "sign"}, margin ? 1 : 0));
    section.require(!margin || labels_ != Labels::value, "labels",
                    "\"logistic\" or \"sign\" for a loss of the margin, which needs -1 and +1");
    if (labels_ != Labels::value) negative_ = other_class(section, context);
    if (section.has("noise")) noise_ = section.non_negative("noise");
    if (noise_ > 0 && labels_ == Labels::logistic)
      section.fail("noise",
                   "does not go with \"logistic\" labels, which are random already.\nSet "
                   "data.labels = \"sign\"");
    squared_ = context.loss->squared();
  }

  void from_standard(Vector x) const {
    if (normal_) return normal_->from_standard(x);
    for (std::size_t d = 0; d < inputs_; ++d) x[d] = std::lerp(box_.lower[d], box_.upper[d], x[d]);
  }

  double output(Input x) const {
    double h = 0;
    for (std::size_t k = 0; k < thetas_.size(); ++k) {
      h += weights_[k] * unit_->value(x, thetas_[k]);
    }
    return h;
  }

  double chance_of_plus(double h) const {
    if (labels_ == Labels::logistic || h == 0) return sigmoid(h);
    if (noise_ > 0) return std::erfc(-h / noise_ / std::numbers::sqrt2) / 2;
    return h > 0 ? 1 : 0;
  }

  Shared<Unit> unit_;
  std::size_t inputs_;
  std::vector<double> weights_;
  std::vector<std::vector<double>> thetas_;
  std::optional<Normal> normal_;  ///< without it, the inputs are uniform on the box
  Region box_;
  Labels labels_ = Labels::value;
  double negative_ = -1;
  double noise_ = 0;  ///< the deviation of what is added to h
  bool squared_ = false;
  Outputs outputs_;
};

}  // namespace

Shared<DataSource> teacher_data(const Section& section, const DataContext& context) {
  return std::make_shared<Teacher>(section, context);
}

}  // namespace mirrorflow
