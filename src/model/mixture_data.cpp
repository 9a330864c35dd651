// Normal clusters of inputs, each with one label.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/limits.hpp"
#include "model/data_rules.hpp"
#include "model/data_sources.hpp"
#include "model/distributions.hpp"

namespace mirrorflow {
namespace {

class Mixture final : public DataSource {
 public:
  Mixture(const Section& section, const DataContext& context)
      : Mixture(section, section.sections("components", limits::components), context) {}

  std::size_t inputs() const override { return inputs_; }
  const Outputs& outputs() const override { return outputs_; }
  bool finite() const override { return false; }

  Samples quadrature(int order, int scrambling) const override {
    const Samples nodes = standard_nodes(Weight::normal, order, inputs_, scrambling, kinked_);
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
        component.fail("mean", "gives {} input(s), but the first component has {}", inputs,
                       inputs_);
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
    kinked_ = !context.unit_for(components[0], "mean", {inputs_, outputs_.size()})->smooth();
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
  bool kinked_ = false;
  Outputs outputs_;
  std::vector<double> weights_;
  Chooser chooser_;
  std::vector<Normal> normals_;
  std::vector<std::vector<double>> labels_;
};

}  // namespace

Shared<DataSource> mixture_data(const Section& section, const DataContext& context) {
  return std::make_shared<Mixture>(section, context);
}

}  // namespace mirrorflow
