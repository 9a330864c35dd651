// The optimizers that estimate a metric H as they go, in place of a potential. All are one update:
//   θ ← θ − α H⁻¹ ∇f(θ + γ Δ) + β H⁻¹ H′ Δ,
// where Δ is the last move and H′ the last metric.
#pragma once

#include <vector>

#include "core/point.hpp"
#include "particles/training.hpp"

namespace mirrorflow {

class LocalMetric {
 public:
  LocalMetric(const Training& training, std::size_t count, int parameters);

  /// Where the next gradient is to be taken.
  const Points& look_ahead(const Points& thetas);

  /// Takes note of ∇σ at one example of the batch, for the Fisher matrix.
  void observe(const Points& slopes);

  /// Makes the update after `done` others. `forces` are −∇f, averaged over the batch.
  void update(long done, const Points& forces, double learning_rate, Points& thetas);

  /// What it remembers from one update to the next.
  std::vector<Points*> memory() { return {&moves_, &squares_, &fisher_}; }

 private:
  void diagonal_update(double alpha, double beta, double weight, const Points& forces);
  void fisher_update(double alpha, double weight, const Points& forces);

  Training training_;
  Points moves_;
  Points ahead_;
  Points squares_;  // the diagonal of G, from which H = √G + damping
  // ∇σ∇σᵀ for each unit, row by row: the running average, and the mean over this batch.
  Points fisher_;
  Points batch_fisher_;
};

}  // namespace mirrorflow
