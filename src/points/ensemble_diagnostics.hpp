#pragma once

#include <span>
#include <vector>

#include "output/history.hpp"
#include "points/ensemble.hpp"

namespace mirrorflow {

/// Measures an ensemble against the whole distribution of the data. All ranks call every function
/// that does not just return a member.
class EnsembleDiagnostics {
 public:
  explicit EnsembleDiagnostics(const Ensemble& ensemble);

  /// Raises the order of the data's quadrature until its error is small beside the ensemble's own
  /// scatter. It leaves alone an order that the case sets, and a table of examples.
  void refine();
  /// The change in the risk that `refine` last saw from one order to the next.
  double quadrature_error() const { return quadrature_error_; }
  std::size_t examples() const { return examples_.size(); }
  int order() const { return order_; }
  /// Goes on from where `refine` had got to.
  void restore(int order, double quadrature_error);

  /// h at the given inputs, one after the other.
  std::vector<double> predict(std::span<const double> inputs) const;

  /// Zero without data.
  double risk() const { return risk_on(examples_); }
  /// λ E‖θ‖²/2 + E V + ½ E W, the last from up to 32 partners of each unit.
  double potential_energy() const;

  /// The risk, and then those of `scores_of`. Empty without data.
  Columns scores() const;

  /// Those columns of history.csv that apply to the case, other than the time and the step. Throws
  /// RunError if one is not finite.
  Columns columns() const;

 private:
  double risk_on(const Samples& examples) const;
  double interaction_energy() const;
  Columns moments() const;

  const Ensemble& ensemble_;
  const Model& model_;
  const DeviceArray& masses_;
  int order_;
  Samples examples_;
  double quadrature_error_ = 0;
};

/// The orders of the data's quadrature through which `refine` goes, and where it ends.
inline constexpr int first_quadrature = 6;
constexpr int next_order(int order) { return order * 3 / 2; }
constexpr bool may_refine(int order, double examples) { return order < 100 && examples < 200'000; }

}  // namespace mirrorflow
