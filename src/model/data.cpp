// Tables of examples, and the list of all kinds of data.
#include "model/data.hpp"

#include <algorithm>

#include "model/data_rules.hpp"
#include "model/data_sources.hpp"
#include "model/distributions.hpp"
#include "model/labels.hpp"

namespace mirrorflow {
namespace {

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

}  // namespace

double other_class(const Section& section, const DataContext& context) {
  const double label = read_negative_label(section, *context.loss);
  if (label == 0) context.note("The loss is written for the labels 0 and 1, so -1 becomes 0.");
  return label;
}

Shared<DataSource> table_of(Samples samples, Outputs outputs) {
  return std::make_shared<Table>(std::move(samples), std::move(outputs));
}

const std::vector<Entry<DataSource, DataContext>>& data_types() {
  static const std::vector<Entry<DataSource, DataContext>> types{
      {"gaussian-mixture",
       "normal clusters of inputs, each with one label",
       {"components", "negative", "train_rows", "test_rows", "seed"},
       "components = [{ label = 1, weight = 1, mean = [1, 0], std = 0.2 }]",
       mixture_data},
      {"teacher",
       "normal or uniform inputs, labelled by h(x) = Σ weight σ(x, theta)",
       {"units", "inputs", "mean", "std", "covariance", "lower", "upper", "labels", "negative",
        "noise", "train_rows", "test_rows", "seed"},
       "units = [{ weight = 1, theta = [1, -0.5] }], inputs = \"gaussian\"",
       teacher_data},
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
