#include "finite_volume/velocity/modal_risk.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/unit_table.hpp"

namespace mirrorflow {
namespace {

/// For the table of a rank's examples × the modes' units. Less than half of it would save too
/// little time for its memory, so then none is stored.
std::size_t table_bytes(std::size_t examples, const Modes& modes) {
  constexpr std::size_t most = most_modal_table_bytes;
  return examples * modes.thetas.size() * sizeof(double) <= 2 * most ? most : 0;
}

/// Sums over the examples of w b b and of w b σ, b being ∂ℓ(y, 0) and then the modes.
struct Projections {
  int count;
  std::vector<double> gram;
  std::vector<double> units;  // σ at a cross approximation's Θ; without one, w b for each example
};

Projections project(const Risk& risk, const Modes& modes, const CrossApproximation* cross,
                    std::pair<std::size_t, std::size_t> share) {
  constexpr int block = 96;
  const Samples& samples = *risk.samples;
  const int count = static_cast<int>(modes.size()) + 1;
  const int sources = static_cast<int>(modes.thetas.size());
  const int width = static_cast<int>(cross != nullptr ? cross->thetas.size() : samples.size());
  const int stride = padded(count);
  std::vector<double> by_source(sources * stride);
  for (std::size_t k = 0; k < modes.weights.size(); ++k)
    by_source[k % sources * stride + k / sources + 1] = modes.weights[k];

  Projections sums{count, std::vector<double>(count * count), std::vector<double>(count * width)};
  DeviceArray storage(block * (sources + 2 * stride + (cross != nullptr ? width : 0)));
  const Rows<double> basis{storage.data(), stride};
  const Rows<double> weighted{basis[block], block};
  const Rows<double> at_sources{weighted[stride], sources};
  const Rows<double> at_skeleton{at_sources[block], width};
  for (std::size_t first = share.first; first < share.second; first += block) {
    const int n = static_cast<int>(std::min<std::size_t>(block, share.second - first));
    const auto evaluate = [&](const Points& thetas, Rows<double> rows) {
      for (int q = 0; q < n; ++q) {
        risk.unit->evaluate_many(samples.x(first + q), thetas.size(), thetas.coordinates,
                                 {rows[q], thetas.size()}, {});
      }
    };
    evaluate(modes.thetas, at_sources);
    multiply(n, stride, sources, at_sources, {by_source.data(), stride}, basis, Write::replace);
    for (int q = 0; q < n; ++q) {
      basis[q][0] = risk.loss->derivative(samples.labels[first + q], 0);
      for (int k = 0; k < count; ++k) weighted[k][q] = samples.weights[first + q] * basis[q][k];
    }
    multiply(count, count, n, weighted, basis, {sums.gram.data(), count}, Write::add);
    if (cross != nullptr) {
      evaluate(cross->thetas, at_skeleton);
      multiply(count, width, n, weighted, at_skeleton, {sums.units.data(), width}, Write::add);
    } else {
      for (int k = 0; k < count; ++k) std::copy_n(weighted[k], n, &sums.units[k * width + first]);
    }
  }
  return sums;
}

/// The lower triangle T for which T b is orthonormal, by Gram–Schmidt on the Gram matrix. It has no
/// row for a function that the earlier ones all but span.
std::vector<double> orthonormaliser(const std::vector<double>& gram, int count) {
  std::vector<double> triangle;
  for (int k = 0; k < count; ++k) {
    const int rows = static_cast<int>(triangle.size()) / count;
    std::vector<double> overlaps(rows);
    add_product(rows, count, {triangle.data(), count}, &gram[k * count], overlaps.data());
    const double whole = gram[k * count + k];
    const double left =
        whole - std::inner_product(overlaps.begin(), overlaps.end(), overlaps.begin(), 0.0);
    if (!(left > 1e-11 * whole)) continue;
    std::vector<double> row(count);
    row[k] = -1;
    add_transposed_product(rows, count, {triangle.data(), count}, overlaps.data(), row.data());
    for (const double entry : row) triangle.push_back(-entry / std::sqrt(left));
  }
  return triangle;
}

/// A rank's samples, which are those of whole examples.
std::pair<std::size_t, std::size_t> share_of(const Samples& examples, const Communicator& ranks) {
  const auto [first, last] = ranks.share(examples.size());
  return {first * examples.outputs(), last * examples.outputs()};
}

class ModalRisk final : public Coupling {
 public:
  ModalRisk(const Risk& risk, const Modes& modes, const CrossApproximation* cross,
            const ErrorProbe& probe)
      : risk_(risk),
        modes_(modes),
        tolerance_(probe.tolerance),
        ranks_(cross != nullptr ? probe.mesh.ranks() : Communicator::self()),
        share_(share_of(*risk.examples, ranks_)),
        examples_(*risk.unit, my_inputs(), modes.thetas, UnitTable::values,
                  risk.loss->squared() && cross != nullptr
                      ? 0
                      : table_bytes(share_.second - share_.first, modes)) {
    Projections sums = project(risk, modes, cross, share_);
    ranks_.sum(sums.gram);
    ranks_.sum(sums.units);
    triangle_ = orthonormaliser(sums.gram, sums.count);
    const int features = static_cast<int>(triangle_.size()) / sums.count;
    const int width = static_cast<int>(sums.units.size()) / sums.count;
    mix_.resize(features * width);
    multiply(features, width, sums.count, {triangle_.data(), sums.count},
             {sums.units.data(), width}, {mix_.data(), width}, Write::replace);
    if (cross != nullptr) {
      cross_inputs_ = cross->inputs;
      mix_ = CrossMatrix(*risk.unit, *cross).solve_transposed(mix_);
    }

    label_norm_ = std::sqrt(sums.gram[0]);
  }

  const Unit& unit() const override { return *risk_.unit; }
  std::span<const double> inputs() const override {
    return cross_inputs_.empty() ? risk_.samples->xs().coordinates : std::span(cross_inputs_);
  }
  std::span<const double> mix() const override { return mix_; }

  /// Rounding a mode to single precision costs about 10⁻⁷ of its amplitude. It must also stay out
  /// of sight of the 10⁻¹² to which rank counts agree, since they may round an entry differently.
  std::size_t strong_features() const override {
    const double weak =
        std::min(std::pow(tolerance_ / 1e-6, 2), cross_inputs_.empty() ? 1e-2 : 1e-4);
    return 1 + std::count_if(modes_.strengths.begin(), modes_.strengths.end(),
                             [&](double strength) { return strength > weak; });
  }

  Response respond(std::span<const double> moments) override {
    return risk_.loss->squared() ? respond_squared(moments) : respond_by_example(moments);
  }

  const Samples* examples() const override { return risk_.examples.get(); }
  std::vector<double> predictions(std::span<const double> moments) override {
    std::vector<double> all(risk_.samples->size());
    std::ranges::copy(my_predictions(moments), all.data() + share_.first);
    ranks_.sum(all);
    return all;
  }

 private:
  Response respond_squared(std::span<const double> moments) const {
    Response response{{moments.begin(), moments.end()}};
    response.coefficients[0] += label_norm_;
    response.energy = std::pow(norm(response.coefficients), 2) / 2;
    return response;
  }

  std::span<const double> my_inputs() const {
    const std::size_t size = risk_.samples->inputs;
    return std::span(risk_.samples->coordinates)
        .subspan(share_.first * size, (share_.second - share_.first) * size);
  }

  double label_part(std::size_t q) const {
    return risk_.loss->derivative(risk_.samples->labels[share_.first + q], 0);
  }

  std::vector<double> my_predictions(std::span<const double> moments) {
    const int modes = static_cast<int>(modes_.size());
    const int sources = static_cast<int>(modes_.thetas.size());
    std::vector<double> amounts(modes + 1);
    std::vector<double> of_sources(sources);
    add_transposed_product(static_cast<int>(moments.size()), modes + 1,
                           {triangle_.data(), modes + 1}, moments.data(), amounts.data());
    add_transposed_product(modes, sources, {modes_.weights.data(), sources}, &amounts[1],
                           of_sources.data());
    std::vector<double> predictions = examples_.integrate(of_sources);
    for (std::size_t q = 0; q < predictions.size(); ++q)
      predictions[q] += amounts[0] * label_part(q);
    return predictions;
  }

  Response respond_by_example(std::span<const double> moments) {
    const int features = static_cast<int>(moments.size());
    const int modes = static_cast<int>(modes_.size());
    const int sources = static_cast<int>(modes_.thetas.size());
    const ConstRows triangle{triangle_.data(), modes + 1};
    const ConstRows weights{modes_.weights.data(), sources};
    const std::vector<double> predictions = my_predictions(moments);
    const Response mine = risk_.weigh(share_.first, predictions);
    long double along_labels = 0;
    for (std::size_t q = 0; q < predictions.size(); ++q)
      along_labels += mine.coefficients[q] * label_part(q);
    std::vector<double> sums(modes + 2);
    sums.front() = static_cast<double>(along_labels);
    add_product(modes, sources, weights, examples_.combine(mine.coefficients).data(), &sums[1]);
    sums.back() = mine.energy;
    ranks_.sum(sums);

    Response response{std::vector<double>(features), sums.back()};
    add_product(features, modes + 1, triangle, sums.data(), response.coefficients.data());
    return response;
  }

  Risk risk_;
  Modes modes_;
  double tolerance_;
  Communicator ranks_;
  std::pair<std::size_t, std::size_t> share_;
  UnitTable examples_;
  std::vector<double> cross_inputs_;
  std::vector<double> triangle_;
  std::vector<double> mix_;
  double label_norm_ = 0;  // of ∂ℓ(y, 0)
};

}  // namespace

std::unique_ptr<Coupling> modal_risk(const Risk& risk, const Modes& modes,
                                     const CrossApproximation* cross, const ErrorProbe& probe) {
  return std::make_unique<ModalRisk>(risk, modes, cross, probe);
}

}  // namespace mirrorflow
