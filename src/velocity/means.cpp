#include "velocity/means.hpp"

#include "core/array_sums.hpp"
#include "model/mirror_map.hpp"

namespace mirrorflow {

std::vector<Observable> observables_of(const Model& model) {
  std::vector<Observable> all{
      {"potential", [&model](ConstVector theta) { return model.potential->value(theta); }, true}};
  for (const auto& entry : model.observed) {
    all.push_back({entry.first, [&entry](ConstVector theta) { return entry.second(theta); },
                   entry.second.smooth()});
  }
  return all;
}

DeviceArray values_at(const Formula& formula, const Points& thetas, double time) {
  DeviceArray values(thetas.size(), thetas.device());
  formula.evaluate(thetas, time, values);
  return values;
}

Columns means_of(const Model& model, const Points& thetas, std::span<const double> masses,
                 const Communicator& ranks) {
  const std::vector<Observable> observables = observables_of(model);
  std::vector sums{mean_potential(*model.potential, thetas, masses)};
  for (const auto& [name, formula] : model.observed)
    sums.push_back(weighted_powers(masses, {values_at(formula, thetas), 1})[0]);
  ranks.sum(sums);
  Columns columns;
  for (std::size_t c = 0; c < sums.size(); ++c) columns.emplace_back(observables[c].name, sums[c]);
  return columns;
}

}  // namespace mirrorflow
