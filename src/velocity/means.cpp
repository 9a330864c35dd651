#include "velocity/means.hpp"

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

Columns means_of(const Model& model, const Points& thetas, std::span<const double> masses,
                 const Communicator& ranks) {
  const std::vector<Observable> observables = observables_of(model);
  std::vector<double> sums(observables.size());
  std::vector<double> theta(thetas.dimension());
  for (std::size_t k = 0; k < masses.size(); ++k) {
    thetas.load(k, theta);
    for (std::size_t c = 0; c < sums.size(); ++c)
      sums[c] += masses[k] * observables[c].value(theta);
  }
  ranks.sum(sums);
  Columns columns;
  for (std::size_t c = 0; c < sums.size(); ++c) columns.emplace_back(observables[c].name, sums[c]);
  return columns;
}

}  // namespace mirrorflow
