#include "model/convex_term.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <optional>

#include "core/failure.hpp"

namespace mirrorflow {
namespace {

using Real = long double;

[[noreturn]] void refuse(Code code, std::string_view fault, Real theta, const Message& more) {
  throw Refusal(code, "{} theta = `at={:.6g}`{}", fault, static_cast<double>(theta), more);
}

[[noreturn]] void refuse_kink(Real theta) {
  refuse(Code::kink_in_potential, "has a kink at", theta,
         ", where it has no mirror map. Smooth it, as in sqrt(theta^2 + 1e-4) for abs(theta)");
}

/// Spaced by octaves from zero and from the ends, and most densely for sizes near 1.
std::vector<Real> places_in(const Interval& domain) {
  std::vector<Real> places;
  for (double octave = -64; octave <= 64; octave += octave >= -6 && octave < 10 ? 0x1p-7 : 0x1p-3)
    places.insert(places.end(), {std::exp2(octave), -std::exp2(octave)});
  const double width = domain.upper - domain.lower;
  for (int k = 1; k < 1024 && std::isfinite(width); ++k)
    places.push_back(domain.lower + width * k / 1024);
  for (const auto& [end, side] : {std::pair{domain.lower, 1}, {domain.upper, -1}}) {
    for (int k = 0; k <= 200 && std::isfinite(end); ++k)
      places.push_back(end + side * std::abs(end) * std::exp2(-k / 4.0));
  }
  std::erase_if(places, [&](Real x) { return x <= domain.lower || x >= domain.upper || x == 0; });
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

/// What rounding may leave of a curvature that is zero.
Real noise_in(const Jet<Real>& jet) { return 1e-17L * std::abs(jet.slope) + 1e-300L; }

/// Geometric where the two differ much in size.
Real between(Real a, Real b) {
  const bool far = a / b > 4 || b / a > 4;
  return far ? std::copysign(std::sqrt(std::abs(a)) * std::sqrt(std::abs(b)), a) : (a + b) / 2;
}

}  // namespace

ConvexTerm::ConvexTerm(FormulaJet function, const Interval& domain)
    : function_(std::move(function)), domain_(domain) {
  sample(places_in(domain));
  check_zero();
  check_curvatures();
  for (std::size_t k = 1; k < samples_.size(); ++k) {
    if (samples_[k - 1].theta > 0 || samples_[k].theta < 0)
      check_between(samples_[k - 1], samples_[k]);
  }
  image_ = {limit_of_slope(domain.lower, -1), limit_of_slope(domain.upper, 1)};
}

/// Far out a formula may overflow, as exp(θ) does, and that is no fault of its own.
void ConvexTerm::sample(const std::vector<Real>& thetas) {
  std::optional<Real> broken;
  for (const Real theta : thetas) {
    std::feclearexcept(FE_OVERFLOW);
    const Jet<Real> jet = function_.at(theta);
    if (std::fetestexcept(FE_OVERFLOW) != 0) continue;
    if (jet.finite() && !std::isnan(jet.curvature)) {
      samples_.push_back({theta, jet});
    } else if (!broken ||
               std::abs(std::log(std::abs(theta))) < std::abs(std::log(std::abs(*broken)))) {
      broken = theta;
    }
  }
  if (!broken && samples_.size() >= 8) return;
  refuse(Code::undefined_value, "is not finite at", broken.value_or(domain_.lower),
         ".\nGive the interval on which it is defined, as in `potential.domain` = [0, inf]");
}

/// A stretch without curvature passes only if the curvature faded into rounding on its way there,
/// as that of log(1 + exp(θ)) does.
void ConvexTerm::check_curvatures() const {
  const Sample* worst = nullptr;
  for (const Sample& here : samples_) {
    if (here.jet.curvature >= -100 * noise_in(here.jet)) continue;
    if (worst == nullptr || std::abs(here.theta) < std::abs(worst->theta)) worst = &here;
  }
  if (worst != nullptr) {
    refuse(Code::not_convex, "is not convex at", std::abs(worst->theta) < 1e-18 ? 0 : worst->theta,
           fmt::format(", where its second derivative is {:.3g}",
                       static_cast<double>(worst->jet.curvature)));
  }
  const auto flat = [](const Sample& here) { return here.jet.curvature <= noise_in(here.jet); };
  const auto faded = [](const Sample& here) {
    return here.jet.curvature < 1e4 * noise_in(here.jet);
  };
  for (auto first = samples_.begin(); first != samples_.end();) {
    const auto end = std::find_if_not(first, samples_.end(), flat);
    const bool from_start = first == samples_.begin();
    const bool to_end = end == samples_.end();
    const bool abrupt =
        (from_start && to_end) || (!from_start && !faded(first[-1])) || (!to_end && !faded(*end));
    if (end - first > 1 && abrupt) {
      refuse(Code::not_convex, "is not strictly convex: it is a straight line from",
             from_start ? domain_.lower : first->theta,
             Message(" to `straight_to={:.6g}`",
                     to_end ? domain_.upper : static_cast<double>(end[-1].theta)));
    }
    first = std::find_if(end, samples_.end(), flat);
  }
}

/// Bisects towards a change in the slope that the curvature does not explain, or in the value that
/// the slope does not.
void ConvexTerm::check_between(Sample left, Sample right) const {
  const auto unexplained = [](const Sample& a, const Sample& b) {
    const Real width = b.theta - a.theta;
    const Real rise = b.jet.slope - a.jet.slope;
    const Real steepest = std::max(std::abs(a.jet.slope), std::abs(b.jet.slope));
    const Real noise = 1e-9L * (std::abs(a.jet.value) + steepest + 1);
    return std::max(std::abs(rise - width * (a.jet.curvature + b.jet.curvature) / 2) -
                        std::abs(rise) / 50,
                    std::abs(b.jet.value - a.jet.value) - 1.001L * width * steepest) -
           noise;
  };
  const Real first = unexplained(left, right);
  if (!(first > 0)) return;
  for (int halving = 0; halving < 50; ++halving) {
    const Real theta = (left.theta + right.theta) / 2;
    const Sample middle{theta, function_.at(theta)};
    (unexplained(left, middle) > unexplained(middle, right) ? right : left) = middle;
    if (!(unexplained(left, right) > first / 100)) return;
  }
  if (right.jet.slope - left.jet.slope > first / 1000) refuse_kink(left.theta);
  refuse(Code::not_convex, "is not convex at", left.theta, ", where it or its slope jumps");
}

void ConvexTerm::check_zero() const {
  if (domain_.lower >= 0 || domain_.upper <= 0) return;
  const Jet<Real> below = function_.at(-FormulaJet::beside_zero);
  const Jet<Real> above = function_.at(FormulaJet::beside_zero);
  const Real rise = above.slope - below.slope;
  if (!(std::abs(above.value - below.value) < 1e-9) || !(rise > -1e-9))
    refuse(Code::not_convex, "is not convex at", 0, ", where it or its slope jumps");
  if (rise > 1e-9) refuse_kink(0);
}

/// Towards one end of the domain. If the slope has not settled between two very different distances
/// from it, it is taken to grow without bound. Keeps the further samples, as brackets.
double ConvexTerm::limit_of_slope(double end, Real side) {
  const auto outermost = [&](std::size_t k) {
    return samples_[side < 0 ? k : samples_.size() - 1 - k].jet.slope;
  };
  Real before = outermost(7);
  for (const Real small : {std::sqrt(FormulaJet::beside_zero), FormulaJet::beside_zero}) {
    const Real theta = std::isinf(end) ? side / small : -side * small;
    std::feclearexcept(FE_OVERFLOW);
    const Jet<Real> jet = function_.at(theta);
    if ((end != 0 && std::isfinite(end)) || std::fetestexcept(FE_OVERFLOW) != 0 || !jet.finite())
      break;
    before = outermost(0);
    samples_.insert(side < 0 ? samples_.begin() : samples_.end(), {theta, jet});
  }
  const Real last = outermost(0);
  const bool settled = std::abs(last - before) <= 1e-6 * (1 + std::abs(before));
  if (!settled) return static_cast<double>(side) * HUGE_VAL;
  return std::abs(last) < 1e-17 ? 0 : static_cast<double>(last);
}

/// Newton's method, kept within a bracket by bisection.
Jet<Real> ConvexTerm::conjugate(Real omega) const {
  if (!(omega > image_.lower && omega < image_.upper)) return {NAN, NAN, NAN};
  const auto at = [&](Real theta) {
    const Jet<Real> jet = (*this)(theta);
    return Jet<Real>{omega * theta - jet.value, theta, 1 / jet.curvature};
  };
  const auto above = std::ranges::partition_point(
      samples_, [&](const Sample& here) { return here.jet.slope < omega; });
  if (above == samples_.begin()) return {NAN, domain_.lower, 0};
  if (above == samples_.end()) return {NAN, domain_.upper, 0};
  Real lower = above[-1].theta;
  Real upper = above->theta;
  if (lower < 0 && upper > 0) {
    const Real at_zero = (*this)(0).slope;
    if (at_zero == omega) return at(0);
    (at_zero < omega ? lower : upper) = std::copysign(FormulaJet::beside_zero, omega - at_zero);
  }
  Real theta = between(lower, upper);
  for (int iteration = 0; iteration < 300; ++iteration) {
    const Jet<Real> jet = function_.at(theta);
    (jet.slope < omega ? lower : upper) = theta;
    const Real newton = theta - (jet.slope - omega) / jet.curvature;
    if (std::abs(newton - theta) <= 1e-17L * std::abs(theta)) break;
    const bool trusted = iteration < 30 && newton > lower && newton < upper &&
                         std::abs(newton - theta) < std::abs(theta) / 2;
    theta = trusted ? newton : between(lower, upper);
    if (upper - lower <= 1e-17L * std::abs(theta)) break;
  }
  return at(theta);
}

bool ConvexTerm::quadratic() const {
  const Real curvature = samples_[samples_.size() / 2].jet.curvature;
  return std::ranges::all_of(samples_, [&](const Sample& here) {
    return std::abs(here.jet.curvature - curvature) <= 1e-15L * curvature;
  });
}

double ConvexTerm::exponent_at_zero() const {
  if (domain_.lower >= 0 || domain_.upper <= 0 || (*this)(0).slope != 0) return 1;
  const Real theta = 1e-100L;
  const Jet<Real> jet = function_.at(theta);
  const auto exponent = static_cast<double>(jet.slope / (theta * jet.curvature));
  return std::isnormal(exponent) && std::abs(exponent - 1) > 1e-9 ? exponent : 1;
}

}  // namespace mirrorflow
