#pragma once

#include <array>
#include <vector>

#include "case/case.hpp"

namespace mirrorflow {

/// Whether a particle may start at θ: inside the potential's domain and, where the mesh's box is
/// part of the problem (a formula is normalised on it, or it is a period), inside that box.
bool may_start_at(const Case& problem, const Point& theta);

/// The start's mass on a fine grid in θ that is fitted around it.
class StartTable {
 public:
  /// Throws InputError if it finds no mass, or a formula that does not decay.
  explicit StartTable(const Case& problem);

  /// Row by row. They add up to 1.
  const std::vector<double>& masses() const { return masses_; }

  /// The point at the given fractions of a cell's sides.
  Point within(std::size_t cell, const Point& fractions) const;

 private:
  using Edges = std::array<std::vector<double>, mesh_dimensions>;

  void search(const Case& problem);
  void fill(const Case& problem, Edges edges);
  Region occupied() const;

  Edges edges_;
  std::vector<double> masses_;
};

}  // namespace mirrorflow
