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
  // A few points at a time, since the axes are often a power of 2 apart, and so share cache sets.
  constexpr std::size_t block = 32;
  const std::size_t size = thetas.dimension();
  std::vector<double> rows(block * size);
  for (std::size_t first = 0; first < masses.size(); first += block) {
    const std::size_t count = std::min(block, masses.size() - first);
    for (std::size_t d = 0; d < size; ++d) {
      const double* axis = &thetas.coordinates[d * masses.size() + first];
      for (std::size_t k = 0; k < count; ++k) rows[k * size + d] = axis[k];
    }
    for (std::size_t c = 0; c < sums.size(); ++c) {
      for (std::size_t k = 0; k < count; ++k)
        sums[c] += masses[first + k] * observables[c].value({&rows[k * size], size});
    }
  }
  ranks.sum(sums);
  Columns columns;
  for (std::size_t c = 0; c < sums.size(); ++c) columns.emplace_back(observables[c].name, sums[c]);
  return columns;
}

}  // namespace mirrorflow
