#pragma once

#include <vector>

#include "formula/peaks.hpp"
#include "input/case.hpp"

namespace mirrorflow {

/// Whether a particle may start at θ: inside the potential's domain and, where the mesh's box is
/// part of the problem (a formula is normalised on it, or it is a period), inside that box.
bool may_start_at(const Case& problem, ConstVector theta);

/// Those of a start by formula at which a particle may start. Another start has none.
std::vector<Peak> start_peaks(const Case& problem);

/// Whether a start's sampling looks for its rare and its narrow parts. A stored run that was
/// sampled without that must go on so, since its points' weights are not stored.
enum class RareParts : bool { ignored, sought };

/// The start's mass on a fine grid in θ that is fitted around it.
class StartTable {
 public:
  static constexpr int most_parameters = 3;
  /// The mass that the grid may leave out.
  static constexpr double tail = 1e-9;
  using Edges = std::vector<std::vector<double>>;

  /// Throws InputError if it finds no mass, or a formula that does not decay.
  explicit StartTable(const Case& problem, RareParts rare = RareParts::sought);

  /// The first coordinate runs fastest. They add up to 1.
  const std::vector<double>& masses() const { return masses_; }

  /// Those of a formula that have some of the mass, which is given as a share of the whole.
  const std::vector<Peak>& peaks() const { return peaks_; }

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
  void resolve_peaks(const Case& problem);
  bool resolves(const Peak& peak) const;

  std::size_t side_;
  Edges edges_;
  std::vector<double> masses_;
  double log_total_ = 0;  // of the masses, before they were normalised
  std::vector<Peak> peaks_;
};

}  // namespace mirrorflow
