#include "finite_volume/velocity/gridded_risk.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/lattice_kernels.hpp"

namespace mirrorflow {
namespace {

class GriddedRisk final : public Coupling {
 public:
  GriddedRisk(Risk risk, Points rows, const Lattice& lattice)
      : risk_(std::move(risk)), rows_(std::move(rows)), lattice_(lattice) {
    std::vector<unsigned char> marks(lattice.size());
    mark_stencils(lattice, rows_, marks);
    for (std::size_t place = 0; place < marks.size(); ++place) {
      if (marks[place] == 0) continue;
      used_.push_back(place);
      for (std::size_t d = 0, rest = place; d < lattice.dimension; rest /= lattice.counts[d++])
        inputs_.push_back((lattice.first[d] + static_cast<double>(rest % lattice.counts[d])) *
                          lattice.spacing[d]);
    }
  }

  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override { return inputs_; }
  const Samples* examples() const override { return risk_.examples.get(); }
  std::vector<double> predictions(std::span<const double> moments) override {
    return at_rows(moments);
  }

  Response respond(std::span<const double> moments) override {
    Response response = risk_.weigh(0, at_rows(moments));
    std::vector<double> at_nodes(lattice_.size());
    spread_to_lattice(lattice_, rows_, response.coefficients, at_nodes);
    response.coefficients.clear();
    for (const std::size_t place : used_) response.coefficients.push_back(at_nodes[place]);
    return response;
  }

  double norm(std::span<const double> change) const override {
    return exact_risk(risk_)->norm(at_rows(change));
  }

 private:
  std::vector<double> at_rows(std::span<const double> moments) const {
    std::vector<double> at_nodes(lattice_.size());
    for (std::size_t k = 0; k < used_.size(); ++k) at_nodes[used_[k]] = moments[k];
    Points values(rows_.size(), 1);
    interpolate_lattice(lattice_, at_nodes.data(), rows_, values, {});
    return std::move(values.coordinates);
  }

  Risk risk_;
  Points rows_;
  Lattice lattice_;
  std::vector<std::size_t> used_;  // places in the lattice
  std::vector<double> inputs_;     // of those
};

double deviation_of(const double* values, std::span<const double> weights) {
  const double mean = std::inner_product(weights.begin(), weights.end(), values, 0.0);
  double variance = 0;
  for (std::size_t q = 0; q < weights.size(); ++q)
    variance += weights[q] * std::pow(values[q] - mean, 2);
  return std::sqrt(variance);
}

}  // namespace

std::unique_ptr<Coupling> gridded_risk(const Risk& risk, double spacing, std::size_t most_nodes) {
  const Samples& examples = *risk.examples;
  if (examples.outputs() > 1 || examples.inputs > Lattice::most_dimensions) return nullptr;
  Points rows(examples.size(), static_cast<int>(examples.inputs));
  for (std::size_t q = 0; q < examples.size(); ++q) rows.store(q, examples.x(q));
  Lattice lattice{rows.dimension()};
  double nodes = 1;
  for (int d = 0; d < rows.dimension(); ++d) {
    const auto [lowest, highest] = std::ranges::minmax(std::span(rows.axis(d), rows.size()));
    const double step =
        lowest < highest ? spacing * deviation_of(rows.axis(d), examples.weights) : 1;
    nodes *= lattice.cover(d, lowest, highest, step);
  }
  // Outliers leave most of a lattice unused, which costs little.
  if (!(nodes <= 64.0 * static_cast<double>(most_nodes))) return nullptr;
  auto coupling = std::make_unique<GriddedRisk>(risk, std::move(rows), lattice);
  return coupling->size() <= most_nodes ? std::move(coupling) : nullptr;
}

}  // namespace mirrorflow
