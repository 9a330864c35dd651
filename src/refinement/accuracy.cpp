#include "refinement/accuracy.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/chosen_keys.hpp"
#include "method/point_masses.hpp"

namespace mirrorflow {
namespace {

const Formula* observed_formula(const Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.observed, name, [](const auto& e) { return e.first; });
  return found == model.observed.end() ? nullptr : &found->second;
}

bool must_meet(const Case& level, const Quantity& quantity) {
  const Model& model = level.model();
  if (!level.refine.columns.empty())
    return std::ranges::count(level.refine.columns, quantity.name) > 0;
  // The moments of a network's weights are many, and seldom what is asked for.
  return !model.data || model.parameters <= most_mesh_dimensions ||
         quantity.kind == Quantity::Kind::risk || quantity.kind == Quantity::Kind::test_risk ||
         observed_formula(model, quantity.name) != nullptr;
}

/// Those of the quantities, raised where they are means whose terms may cancel.
class Scales {
 public:
  Scales(const Case& level, Method& method, const Columns& first, const Communicator& ranks)
      : level_(level),
        method_(method),
        ranks_(ranks),
        first_(first),
        last_(bounded_columns(method.measure())) {}

  const Columns& last() const { return last_; }

  double operator()(const Quantity& quantity, double bound) {
    const Model& model = level_.model();
    const double own = quantity.scale(first_, last_);
    if (quantity.kind == Quantity::Kind::energy) {
      // V has no natural zero.
      const Energy energy = model.energy.at(method_.measure().time);
      const double external =
          energy.confinement ? root_mean_square(energy.external(masses().thetas)) : 0;
      return std::fmax(std::max(own, energy.temperature * model.parameters), external);
    }
    // A pass over all the cells could only confirm that a size which was given is enough.
    if (!chooses_size(level_) && bound <= tolerance_of(level_) * own) return own;
    const Formula* formula = observed_formula(model, quantity.name);
    if (formula != nullptr) return std::fmax(own, of_formula(*formula));
    return quantity.kind == Quantity::Kind::potential ? std::fmax(own, of_potential()) : own;
  }

 private:
  const PointMasses& masses() {
    if (!masses_) masses_ = point_masses(level_, method_.state(), ranks_);
    return *masses_;
  }

  double root_mean_square(const std::vector<double>& values) {
    double sum = 0;
    for (std::size_t k = 0; k < values.size(); ++k)
      sum += std::isfinite(values[k]) ? masses().masses[k] * values[k] * values[k] : 0;
    return std::sqrt(ranks_.sum(sum));
  }

  double of_potential() {
    const Points& thetas = masses().thetas;
    std::vector<double> values(thetas.size());
    std::vector<double> theta(thetas.dimension());
    for (std::size_t k = 0; k < values.size(); ++k) {
      thetas.load(k, theta);
      values[k] = level_.model().potential->value(theta);
    }
    return root_mean_square(values);
  }

  double of_formula(const Formula& formula) {
    std::vector<double> values(masses().masses.size());
    formula.evaluate(masses().thetas, 0, values);
    const bool event = std::ranges::all_of(values, [](double x) { return x == 0 || x == 1; });
    return ranks_.any(!event) ? root_mean_square(values) : 1;
  }

  const Case& level_;
  Method& method_;
  const Communicator& ranks_;
  const Columns& first_;
  Columns last_;
  std::optional<PointMasses> masses_;
};

}  // namespace

double tolerance_of(const Case& level) {
  const bool noisy_points = level.scheme.on_points() && level.model().energy.temperature > 0;
  return level.refine.tolerance.value_or(noisy_points ? 1e-2 : 1e-3);
}

double budget_of(const Case& problem) { return 36 * problem.refine.budget; }

void require_columns(const Case& level, const Record& record) {
  const Columns columns = bounded_columns(record);
  Names names;
  for (const auto& column : columns) names.emplace_back(column.first);
  for (const std::string& name : level.refine.columns) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Refusal(Code::bad_value,
                  "`refine.columns` has \"{}\", which is no column with a stated error.\nThe "
                  "nearest is `nearest=\"{}\"`",
                  excerpt(name), nearest(name, names));
  }
}

Accuracy accuracy_of(const Case& level, Method& method, const Columns& first,
                     const ErrorBounds& bounds, const Communicator& ranks) {
  Scales scales(level, method, first, ranks);
  Accuracy accuracy;
  double most_growth = 0;
  for (const auto& [name, value] : scales.last()) {
    const Quantity quantity(name, level.model().parameters);
    if (std::isnan(value) || !must_meet(level, quantity)) continue;
    const double bound = value_in(bounds.rows.back(), name);
    if (std::isnan(bound)) {
      if (accuracy.unbounded++ == 0) accuracy.worst = name;
      continue;
    }
    // A number that is zero from first to last has no scale, and nothing to be refined for.
    const double unit = tolerance_of(level) * scales(quantity, bound);
    if (!(unit > 0)) continue;
    // Where the mirror map has a cusp the entropy is the mean of a singular function, for which no
    // number of points may be enough. It must not hold up the numbers that were asked for.
    if (quantity.kind == Quantity::Kind::entropy && level.scheme.on_points() &&
        level.refine.columns.empty() && bound > unit &&
        2 * method.work() * bound / unit > budget_of(level) / 4) {
      accuracy.entropy = bound / unit;
      continue;
    }
    if (bound / unit > accuracy.error && accuracy.unbounded == 0) accuracy.worst = name;
    accuracy.error = std::max(accuracy.error, bound / unit);

    const auto found = bounds.sources.find(name);
    const ErrorSources sources =
        found != bounds.sources.end() ? found->second : ErrorSources{bound};
    accuracy.steps = std::max(accuracy.steps, sources.steps / unit);
    accuracy.field = std::max(accuracy.field, sources.field / unit);
    accuracy.box = std::max(accuracy.box, sources.box / unit);
    if (const double growth = std::pow(2 * sources.size / unit, 1 / sources.order);
        growth > most_growth) {
      most_growth = growth;
      accuracy.size = sources.size / unit;
      accuracy.order = sources.order;
    }
  }
  return accuracy;
}

}  // namespace mirrorflow
