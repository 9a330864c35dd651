#pragma once

#include <vector>

#include "points/start_table.hpp"

namespace mirrorflow {

/// The least share of the points that each of so many parts of a start gets, however rare it is.
constexpr double least_share(std::size_t parts) { return 1 / (8 * static_cast<double>(parts)); }

/// A density that is near a start's formula and is a product over the coordinates, so that even
/// uniform numbers give even points. The ratio of the two is a point's weight (importance
/// sampling). With few parameters its factors are the formula's marginals, and with more they are
/// normal.
class StartProposal {
 public:
  explicit StartProposal(const StartTable& table);
  /// With normal factors. Throws InputError if it finds no mass, if the weights would be too
  /// unequal, or if the formula has a peak that the points would miss.
  explicit StartProposal(const Case& problem);

  /// Makes a θ from one uniform number for each coordinate, and returns the log-density there.
  double transform(Uniforms uniforms, Vector theta) const;

  /// An attempt at an unweighted θ by rejection, which takes one more uniform number. It is for
  /// normal factors, and takes no weight to be above twice the largest that their fit has seen.
  bool accepts(const Case& problem, Uniforms uniforms, Vector theta) const;

 private:
  struct Marginal {
    std::vector<double> edges;
    std::vector<double> below;  // the probability below each edge
  };
  /// Cut off at `lower` and `upper`.
  struct CutNormal {
    double lower;
    double upper;
    double mean = 0;
    double deviation = 1;
    double below = 0;  // the probability that is cut off below
    double inside = 1;

    void set(double centre, double width);
    /// At z deviations from the mean.
    double log_density(double z) const;
  };
  void refuse_missed_peaks(const Case& problem, double log_total) const;

  std::vector<Marginal> marginals_;
  std::vector<CutNormal> normals_;
  double log_largest_weight_ = 0;
};

}  // namespace mirrorflow
