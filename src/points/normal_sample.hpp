#pragma once

#include <cstdint>
#include <vector>

#include "core/communicator.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// Scrambled Sobol points for a Gaussian or a mixture of them. Their error comes mostly from the
/// few points in the tails. So each component gets its exact weight, and its points are shifted and
/// stretched to have its exact mean and variances: moment matching, Glasserman (2004), 4.5.
class NormalSample {
 public:
  /// It is empty for any other start. Keeps a reference to the start. The points are drawn
  /// `widening` times as far from the mean, and get weights that make up for it.
  NormalSample(const InitialDensity& start, double widening, bool polar);

  bool empty() const { return components_.empty(); }

  struct Drawn {
    Points thetas;
    std::vector<double> masses;
  };
  /// This rank's even share of `size` points. All ranks call it.
  Drawn operator()(std::uint64_t seed, int scrambling, std::size_t size,
                   const Communicator& ranks) const;

 private:
  struct Component {
    double weight;
    const InitialDensity* density;
    std::vector<double> mean;
    std::vector<double> variances{};
  };

  InitialDensity::Components owned_;
  std::vector<Component> components_;
  double widening_;
  bool polar_;  // whether the sequence is even in polar coordinates
};

}  // namespace mirrorflow
