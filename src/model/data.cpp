#include "model/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/gauss.hpp"
#include "core/limits.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"
#include "model/logistic.hpp"

namespace mirrorflow {
namespace {

struct Node {
  Point x;
  double weight;
};

/// The tensor product of a rule, without the corners whose weight is lost in rounding.
std::vector<Node> tensor_nodes(Rule (*rule_of)(int), int order, std::size_t inputs) {
  if (order < 1 || order > limits::quadrature_order) {
    throw InputError(fmt::format("field.quadrature must be from 1 to {}, not {}",
                                 limits::quadrature_order, order));
  }
  const Rule first = rule_of(order);
  const Rule second = inputs == 2 ? first : Rule{{0}, {1}};
  std::vector<Node> nodes;
  for (std::size_t j = 0; j < second.nodes.size(); ++j) {
    for (int i = 0; i < order; ++i) {
      const double weight = first.weights[i] * second.weights[j];
      if (weight >= 1e-14) nodes.push_back({{first.nodes[i], second.nodes[j]}, weight});
    }
  }
  return nodes;
}

void append(Samples& samples, const Point& x, double label, double weight) {
  if (weight == 0) return;
  samples.coordinates.insert(samples.coordinates.end(), x.begin(), x.begin() + samples.inputs);
  samples.labels.push_back(label);
  samples.weights.push_back(weight);
}

Samples normalised(Samples samples) {
  long double total = 0;
  for (const double weight : samples.weights) total += weight;
  for (double& weight : samples.weights) weight = static_cast<double>(weight / total);
  return samples;
}

void check_inputs(const Section& section, std::string_view key, std::size_t count,
                  const Unit& unit) {
  if (count == unit.inputs()) return;
  section.fail(key, fmt::format("gives {} input(s), but the unit takes {}. Give {}, or change "
                                "unit.type: ridge and bump take 2, affine and two-layer take 1",
                                count, unit.inputs(), unit.inputs()));
}

/// The number of inputs of data that are given by a distribution.
std::size_t distribution_inputs(const Section& section, const Unit& unit) {
  if (unit.inputs() < 1 || unit.inputs() > 2) {
    section.fail("type", fmt::format("has 1 or 2 inputs, but the unit takes {}. Use \"csv\" data",
                                     unit.inputs()));
  }
  return unit.inputs();
}

class Mixture final : public DataSource {
 public:
  Mixture(const Section& section, const DataContext& context)
      : Mixture(section, section.sections("components", limits::components), context) {}

  std::size_t inputs() const override { return inputs_; }
  bool finite() const override { return false; }

  Samples quadrature(int order) const override {
    const std::vector<Node> nodes = tensor_nodes(gauss_hermite, order, inputs_);
    if (nodes.size() * normals_.size() > limits::quadrature_points) {
      throw InputError(fmt::format(
          "the data's quadrature has {} points, and the limit is {}. Lower field.quadrature",
          nodes.size() * normals_.size(), limits::quadrature_points));
    }
    Samples samples;
    samples.inputs = inputs_;
    for (std::size_t c = 0; c < normals_.size(); ++c) {
      for (const Node& node : nodes) {
        append(samples, normals_[c].from_standard(node.x), labels_[c], weights_[c] * node.weight);
      }
    }
    return normalised(std::move(samples));
  }

  double draw(const Uniforms& uniforms, std::span<double> x) const override {
    const std::size_t c = chooser_(uniforms[0]);
    std::copy_n(normals_[c].draw(uniforms[1], uniforms[2]).begin(), inputs_, x.begin());
    return labels_[c];
  }

 private:
  Mixture(const Section& section, const std::vector<Section>& components,
          const DataContext& context)
      : inputs_(distribution_inputs(section, *context.unit)),
        weights_(read_weights(section, components)),
        chooser_(weights_) {
    for (const Section& component : components) {
      component.allow({"label", "weight", "mean", "std", "covariance"});
      check_inputs(component, "mean", component.numbers("mean").size(), *context.unit);
      normals_.emplace_back(component, inputs_);
      labels_.push_back(component.number("label"));
      component.require(!context.loss->margin() || std::abs(labels_.back()) == 1, "label",
                        "-1 or 1 for a loss of the margin (\"squared\" and \"huber\" take any)");
    }
  }

  std::size_t inputs_;
  std::vector<double> weights_;
  Chooser chooser_;
  std::vector<Normal> normals_;
  std::vector<double> labels_;
};

/// Random inputs, labelled by a fixed ensemble h(x) = Σ weight · σ(x, θ).
class Teacher final : public DataSource {
 public:
  Teacher(const Section& section, const DataContext& context)
      : unit_(context.unit), inputs_(distribution_inputs(section, *unit_)) {
    const std::vector<Section> units = section.sections("units", limits::components);
    for (const Section& member : units) {
      member.allow({"weight", "theta"});
      weights_.push_back(member.number("weight", 1.0 / units.size()));
      thetas_.push_back(member.point("theta"));
    }
    read_inputs(section);
    read_labels(section, context);
  }

  std::size_t inputs() const override { return inputs_; }
  bool finite() const override { return false; }

  Samples quadrature(int order) const override {
    Samples samples;
    samples.inputs = inputs_;
    for (const Node& node :
         tensor_nodes(normal_ ? gauss_hermite : gauss_legendre, order, inputs_)) {
      const Point x = normal_ ? normal_->from_standard(node.x) : in_box(node.x);
      const double h = output(x);
      if (labels_ == Labels::value) {
        append(samples, x, h, node.weight);
      } else {
        append(samples, x, 1, node.weight * chance_of_plus(h));
        append(samples, x, -1, node.weight * chance_of_plus(-h));
      }
    }
    return normalised(std::move(samples));
  }

  double draw(const Uniforms& uniforms, std::span<double> x) const override {
    const Point input =
        normal_ ? normal_->draw(uniforms[0], uniforms[1]) : in_box({uniforms[0], uniforms[1]});
    std::copy_n(input.begin(), inputs_, x.begin());
    const double h = output(input);
    if (labels_ == Labels::value) return h;
    return uniforms[2] < chance_of_plus(h) ? 1 : -1;
  }

 private:
  enum class Labels { value, logistic, sign };

  void read_inputs(const Section& section) {
    const bool uniform = section.choice("inputs", {"gaussian", "uniform"}, 0) == 1;
    section.rule_out(uniform ? Names{"mean", "std", "covariance"} : Names{"lower", "upper"},
                     "inputs");
    for (const auto* key : {"mean", "std", "lower", "upper"}) {
      if (section.has(key) && section.at(key).kind == Value::Kind::array) {
        check_inputs(section, key, section.numbers(key).size(), *unit_);
      }
    }
    if (uniform) {
      section.point("lower", -1, inputs_);
      section.point("upper", 1, inputs_);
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
  }

  Point in_box(const Point& fraction) const {
    return {std::lerp(box_.lower[0], box_.upper[0], fraction[0]),
            std::lerp(box_.lower[1], box_.upper[1], fraction[1])};
  }

  double output(const Point& x) const {
    double h = 0;
    for (std::size_t k = 0; k < thetas_.size(); ++k) {
      h += weights_[k] * unit_->value({x.data(), inputs_}, thetas_[k]);
    }
    return h;
  }

  double chance_of_plus(double h) const {
    if (labels_ == Labels::logistic || h == 0) return sigmoid(h);
    return h > 0 ? 1 : 0;
  }

  Shared<Unit> unit_;
  std::size_t inputs_;
  std::vector<double> weights_;
  std::vector<Point> thetas_;
  std::optional<Normal> normal_;  ///< without it, the inputs are uniform on the box
  Region box_{{0, 0}, {0, 0}};
  Labels labels_ = Labels::value;
};

class Table final : public DataSource {
 public:
  Table(const Section& section, const DataContext& context)
      : samples_(read(section, context)), chooser_(samples_.weights) {}

  std::size_t inputs() const override { return samples_.inputs; }
  bool finite() const override { return true; }
  Samples quadrature(int /*order*/) const override { return samples_; }
  double draw(const Uniforms& uniforms, std::span<double> x) const override {
    const std::size_t row = chooser_(uniforms[0]);
    std::copy_n(samples_.x(row).begin(), samples_.inputs, x.begin());
    return samples_.labels[row];
  }

 private:
  static Samples read(const Section& section, const DataContext& context) {
    check_inputs(section, "features", section.texts("features").size(), *context.unit);
    return normalised(context.read_csv(section));
  }

  Samples samples_;
  Chooser chooser_;
};

template <class Part>
Shared<DataSource> make(const Section& section, const DataContext& context) {
  return std::make_shared<Part>(section, context);
}

}  // namespace

const std::vector<Entry<DataSource, DataContext>>& data_types() {
  static const std::vector<Entry<DataSource, DataContext>> types{
      {"gaussian-mixture",
       "normal clusters of inputs, each with one label",
       {"components"},
       "components = [{ label = 1, weight = 1, mean = [1, 0], std = 0.2 }]",
       make<Mixture>},
      {"teacher",
       "normal or uniform inputs, labelled by h(x) = Σ weight σ(x, theta)",
       {"units", "inputs", "mean", "std", "covariance", "lower", "upper", "labels"},
       "units = [{ weight = 1, theta = [1, -0.5] }], inputs = \"gaussian\"",
       make<Teacher>},
      {"csv",
       "the rows of a file",
       {"file", "features", "label", "weight", "positive", "standardize", "decimal", "missing",
        "header", "row_names", "comments", "ragged", "skip_rows", "keep_rows"},
       "file = \"data.csv\", features = [\"x1\", \"x2\"], label = \"y\"",
       make<Table>},
  };
  return types;
}

}  // namespace mirrorflow
