#pragma once

#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// Whether a particle may start at θ: inside the potential's domain and, where the mesh's box is
/// part of the problem (a formula is normalised on it, or it is a period), inside that box.
bool may_start_at(const Case& problem, ConstVector theta);

/// The start's mass on a fine grid in θ that is fitted around it.
class StartTable {
 public:
  static constexpr int most_parameters = 3;
  using Edges = std::vector<std::vector<double>>;

  /// Throws InputError if it finds no mass, or a formula that does not decay.
  explicit StartTable(const Case& problem);

  /// The first coordinate runs fastest. They add up to 1.
  const std::vector<double>& masses() const { return masses_; }

  const Edges& edges() const { return edges_; }
  /// The mass between each two edges along one coordinate.
  std::vector<double> marginal(std::size_t d) const;
  /// The point at the given fractions of a cell's sides.
  void within(std::size_t cell, ConstVector fractions, Vector theta) const;
  std::vector<double> centre(std::size_t cell) const;

 private:
  void search(const Case& problem);
  void fill(const Case& problem, Edges edges);
  Region occupied() const;

  std::size_t side_;
  Edges edges_;
  std::vector<double> masses_;
};

}  // namespace mirrorflow
