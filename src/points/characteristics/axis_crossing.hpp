#pragma once

#include "points/characteristics/noise_passes.hpp"

namespace mirrorflow {

/// The exact law of pure noise near an axis on which θ goes as sign(ω) |ω|^α.
///
/// There x = sign(ω) |ω|^((α + 1)/2), in units of the noise's reach in one step, is a symmetric
/// Bessel process of dimension 2α/(α + 1). It crosses the axis at a rate that no normal step
/// gives: for p = 1.1 the error of those falls only as the eleventh root of their length.
class AxisCrossing {
 public:
  AxisCrossing(double exponent, Device device);

  passes::CrossingTable table() const { return {exponent_, power_, spacing_, ends_.data()}; }

 private:
  double exponent_;
  double power_;
  double spacing_;
  DeviceArray ends_;
};

}  // namespace mirrorflow
