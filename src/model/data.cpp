#include "model/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <set>

#include "core/gauss.hpp"
#include "core/limits.hpp"
#include "core/sobol.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"
#include "model/labels.hpp"
#include "model/logistic.hpp"

namespace mirrorflow {
namespace {

enum class Weight { normal, uniform };

void append(Samples& samples, Input x, ConstVector y, double weight) {
  if (weight == 0) return;
  std::ranges::copy(x, std::back_inserter(samples.coordinates.edit()));
  std::ranges::copy(y, std::back_inserter(samples.labels));
  samples.weights.push_back(weight);
}

void append(Samples& samples, Input x, double label, double weight) {
  append(samples, x, std::array{label}, weight);
}

void require_within_limit(std::size_t points, std::size_t inputs) {
  const std::size_t most = 2 * limits::quadrature_points / std::max<std::size_t>(inputs, 2);
  if (points <= most) return;
  throw InputError(fmt::format(
      "the data's quadrature has {} points, and the limit is {}. Lower field.quadrature", points,
      most));
}

/// The tensor product of a rule, without the corners whose weight is lost in rounding.
Samples tensor_nodes(const Rule& rule, std::size_t inputs) {
  const std::size_t order = rule.nodes.size();
  Samples nodes{inputs, {}, {}, {}};
  std::vector<double> x(inputs);
  for (std::size_t node = 0; node < std::pow(order, inputs); ++node) {
    double weight = 1;
    for (std::size_t d = 0, rest = node; d < inputs; ++d, rest /= order) {
      x[d] = rule.nodes[rest % order];
      weight *= rule.weights[rest % order];
    }
    if (weight >= 1e-14) append(nodes, x, 0, weight);
  }
  return nodes;
}

/// A rule for the standard normal distribution, or for the unit cube.
Samples standard_nodes(Weight weight, int order, std::size_t inputs, int scrambling) {
  if (order < 1 || order > limits::quadrature_order) {
    throw InputError(fmt::format("field.quadrature must be from 1 to {}, not {}",
                                 limits::quadrature_order, order));
  }
  const bool normal = weight == Weight::normal;
  if (inputs <= most_tensor_inputs) {
    return tensor_nodes(normal ? gauss_hermite(order) : gauss_legendre(order), inputs);
  }
  const std::size_t count = std::bit_ceil(16U * order * order);
  require_within_limit(count, inputs);
  // No case can choose this seed for its start.
  ScrambledSobol sequence(inputs, limits::seed + 1, scrambling);
  Samples nodes{inputs, {}, {}, {}};
  std::vector<double> x(inputs);
  for (std::size_t node = 0; node < count; ++node) {
    sequence.next(x);
    if (normal) std::transform(x.begin(), x.end(), x.begin(), normal_quantile);
    append(nodes, x, 0, 1.0 / count);
  }
  return nodes;
}

Samples normalised(Samples samples) {
  long double total = 0;
  for (const double weight : samples.weights) total += weight;
  for (double& weight : samples.weights) weight = static_cast<double>(weight / total);
  return samples;
}

/// The label of the class that is not +1.
double other_class(const Section& section, const DataContext& context) {
  const double label = read_negative_label(section, *context.loss);
  if (label == 0) context.note("The loss is written for the labels 0 and 1, so -1 becomes 0.");
  return label;
}

class Mixture final : public DataSource {
 public:
  Mixture(const Section& section, const DataContext& context)
      : Mixture(section, section.sections("components", limits::components), context) {}

  std::size_t inputs() const override { return inputs_; }
  const Outputs& outputs() const override { return outputs_; }
  bool finite() const override { return false; }

  Samples quadrature(int order, int scrambling) const override {
    const Samples nodes = standard_nodes(Weight::normal, order, inputs_, scrambling);
    require_within_limit(nodes.size() * normals_.size(), inputs_);
    Samples samples{inputs_, {}, {}, {}};
    std::vector<double> x(inputs_);
    for (std::size_t c = 0; c < normals_.size(); ++c) {
      for (std::size_t q = 0; q < nodes.size(); ++q) {
        std::ranges::copy(nodes.x(q), x.begin());
        normals_[c].from_standard(x);
        append(samples, x, labels_[c], weights_[c] * nodes.weights[q]);
      }
    }
    return normalised(std::move(samples));
  }

  std::size_t uniforms() const override { return 1 + uniforms_for_normals(inputs_); }
  void draw(Uniforms uniforms, Vector x, Vector y) const override {
    const std::size_t c = chooser_(uniforms[0]);
    standard_normals(uniforms.subspan(1), x);
    normals_[c].from_standard(x);
    std::ranges::copy(labels_[c], y.begin());
  }

 private:
  Mixture(const Section& section, const std::vector<Section>& components,
          const DataContext& context)
      : weights_(read_weights(section, components)), chooser_(weights_) {
    for (const Section& component : components) {
      component.allow({"label", "weight", "mean", "std", "covariance"});
      const std::size_t inputs = component.numbers("mean").size();
      if (normals_.empty()) inputs_ = inputs;
      if (inputs != inputs_) {
        component.fail("mean", fmt::format("gives {} input(s), but the first component has {}",
                                           inputs, inputs_));
      }
      normals_.emplace_back(component, inputs_);
      labels_.push_back(component.at("label").kind == Value::Kind::array
                            ? component.numbers("label")
                            : std::vector{component.number("label")});
      const std::vector<double>& y = labels_.back();
      component.require(!y.empty() && y.size() == labels_[0].size(), "label",
                        "as long as the first component's, and not empty");
      component.require(!context.loss->classes() || y.size() == 1, "label",
                        "one number, which names its class");
      component.require(!context.loss->margin() || std::ranges::all_of(y, is_sign), "label",
                        "-1 or 1 for a loss of the margin (\"squared\" and \"huber\" take any)");
    }
    if (context.loss->classes()) {
      number_classes(section);
    } else if (labels_[0].size() > 1) {
      for (std::size_t k = 1; k <= labels_[0].size(); ++k)
        outputs_.names.push_back(std::to_string(k));
    } else if (const std::vector minus{-1.0};
               std::ranges::count(labels_, minus) > 0 &&
               std::ranges::all_of(labels_, [](const auto& y) { return is_sign(y[0]); })) {
      std::ranges::replace(labels_, minus, std::vector{other_class(section, context)});
    }
    context.unit_for(components[0], "mean", {inputs_, outputs_.size()});
  }

  static bool is_sign(double label) { return std::abs(label) == 1; }

  void number_classes(const Section& section) {
    const std::set<std::vector<double>> classes(labels_.begin(), labels_.end());
    if (classes.size() < 2)
      section.fail("components", "have one label, and the loss needs two classes or more");
    outputs_.classes = true;
    for (const std::vector<double>& each : classes)
      outputs_.names.push_back(fmt::format("{}", each[0]));
    for (std::vector<double>& y : labels_) {
      const auto own = std::distance(classes.begin(), classes.find(y));
      y.assign(classes.size(), 0);
      y[own] = 1;
    }
  }

  std::size_t inputs_ = 0;
  Outputs outputs_;
  std::vector<double> weights_;
  Chooser chooser_;
  std::vector<Normal> normals_;
  std::vector<std::vector<double>> labels_;
};

/// Random inputs, labelled by a fixed ensemble h(x) = Σ weight · σ(x, θ).
class Teacher final : public DataSource {
 public:
  Teacher(const Section& section, const DataContext& context) {
    if (context.loss->classes())
      section.fail("type",
                   "is \"teacher\", which has one output and so no classes. For two, use the "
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
                                         inputs_ + (sampled ? 1 : 0), scrambling);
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
      section.fail(key, fmt::format("gives {} input(s), but a unit with {} parameter(s) takes {}",
                                    count, unit_->parameters(), inputs_));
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
                   "does not go with \"logistic\" labels, which are random already. Set "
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

class Table final : public DataSource {
 public:
  Table(Samples samples, Outputs outputs)
      : samples_(normalised(std::move(samples))),
        outputs_(std::move(outputs)),
        chooser_(samples_.weights) {}

  std::size_t inputs() const override { return samples_.inputs; }
  const Outputs& outputs() const override { return outputs_; }
  bool finite() const override { return true; }
  Samples quadrature(int /*order*/, int /*scrambling*/) const override { return samples_; }
  std::size_t uniforms() const override { return 1; }
  void draw(Uniforms uniforms, Vector x, Vector y) const override {
    const std::size_t row = chooser_(uniforms[0]);
    std::copy_n(samples_.x(row).begin(), samples_.inputs, x.begin());
    std::ranges::copy(samples_.y(row), y.begin());
  }

 private:
  Samples samples_;
  Outputs outputs_;
  Chooser chooser_;
};

Shared<DataSource> csv(const Section& section, const DataContext& context) {
  auto [samples, outputs] = context.read_csv(section);
  context.unit_for(section, "features", {samples.inputs, outputs.size()});
  return table_of(std::move(samples), std::move(outputs));
}

template <class Part>
Shared<DataSource> make(const Section& section, const DataContext& context) {
  return std::make_shared<Part>(section, context);
}

}  // namespace

Shared<DataSource> table_of(Samples samples, Outputs outputs) {
  return std::make_shared<Table>(std::move(samples), std::move(outputs));
}

const std::vector<Entry<DataSource, DataContext>>& data_types() {
  static const std::vector<Entry<DataSource, DataContext>> types{
      {"gaussian-mixture",
       "normal clusters of inputs, each with one label",
       {"components", "negative", "train_rows", "test_rows", "seed"},
       "components = [{ label = 1, weight = 1, mean = [1, 0], std = 0.2 }]",
       make<Mixture>},
      {"teacher",
       "normal or uniform inputs, labelled by h(x) = Σ weight σ(x, theta)",
       {"units", "inputs", "mean", "std", "covariance", "lower", "upper", "labels", "negative",
        "noise", "train_rows", "test_rows", "seed"},
       "units = [{ weight = 1, theta = [1, -0.5] }], inputs = \"gaussian\"",
       make<Teacher>},
      {"csv",
       "the rows of a CSV file, or the arrays X and y of a NumPy file",
       {"file",        "features",       "label",
        "weight",      "positive",       "negative",
        "standardize", "decimal",        "missing",
        "header",      "row_names",      "comments",
        "ragged",      "skip_rows",      "keep_rows",
        "test_file",   "test_skip_rows", "test_fraction",
        "train_rows",  "seed",           "standardize_label"},
       "file = \"data.csv\", features = [\"x1\", \"x2\"], label = \"y\"",
       csv},
  };
  return types;
}

}  // namespace mirrorflow
