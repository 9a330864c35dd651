// Where the mass lay along each axis during a run on the mesh, and the mesh that would suit it.
#pragma once

#include <vector>

#include "method/method.hpp"

namespace mirrorflow {

class Marginals {
 public:
  Marginals() = default;
  explicit Marginals(const Json& stored);
  Json to_json() const;

  /// Whether the state is one of the few that stand for a run to that end.
  bool wants(const Record& record, double end) const;
  /// All ranks call it.
  void add(Method& method, const Communicator& ranks);

  /// The level's box, made to end where a slab of cells never held more than `tail`. It shrinks
  /// only with `may_shrink`.
  Region box(const Case& level, double tail, bool may_shrink) const;

  /// The level on that box with the grading that suits the mass, as far as the case leaves it open.
  /// `needed` gets the cells along each axis with which it would be as accurate as it was.
  Case graded(Case level, const Region& box, std::vector<double>& needed) const;

 private:
  /// The sum of `roughness` that a scheme of order 4 would leave along an axis of other cells.
  double error_on(const Case& level, const MeshSettings& other, int d) const;

  long step_ = -1;  // of the last state
  double time_ = 0;
  // For each slab of cells along each axis: the most mass, and the size of the fourth difference
  // of the masses, summed over time and at the last.
  GridLines most_;
  GridLines roughness_;
  GridLines last_roughness_;
};

}  // namespace mirrorflow
