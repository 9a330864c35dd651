#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mirrorflow {

class Points;
namespace formula {
struct Tree;
}

/// A change of the time, in both directions. Neither map decreases.
struct Clock {
  std::function<double(double)> to_own;  ///< gives the t that a formula means
  std::function<double(double)> from_own;
};

/// An expression that the user typed, such as "0.5 * r^2 - log(r)". `log` is the natural logarithm.
/// A last variable "t" is the time, and the others are the coordinates of a point. Copies share
/// their work space, so one thread at a time may use them.
class Formula {
 public:
  /// Throws InputError, saying what is wrong and which variables there are.
  Formula(std::string text, std::vector<std::string> variables);

  /// The arguments come in the order of the variables. The time may be given apart from them.
  double operator()(std::span<const double> arguments, double time = 0) const;
  double operator()(std::initializer_list<double> arguments) const {
    return (*this)(std::span(arguments.begin(), arguments.size()));
  }
  void evaluate(const Points& points, double time, std::span<double> values) const;

  /// The exact gradient in the coordinates. Where the formula has no value, as sin(x)/x at 0, or
  /// one that == singles out, it is the mean of those on the two sides, and so NaN beyond its
  /// domain.
  void gradient(std::span<const double> point, double time, std::span<double> slopes) const;
  /// Adds `weight` times the gradient at each point.
  void add_gradient(const Points& points, double time, double weight, Points& sums) const;

  /// Of a formula that has the variable t, and no other clock. It keeps the text.
  Formula time_derivative() const;

  const std::string& text() const;

  /// False if it has a comparison, or a function with a jump or a kink.
  bool smooth() const;
  /// The same, but a jump in time alone, as in t > 1, does not count.
  bool smooth_in_theta() const;
  bool uses(const std::string& variable) const;

  /// The same formula, which then takes its times by that clock.
  Formula retimed(std::shared_ptr<const Clock> clock) const;

  // These two are for the rest of this folder.
  const formula::Tree& tree() const { return *tree_; }
  const Clock* clock() const { return clock_.get(); }

 private:
  struct Programs;
  explicit Formula(std::shared_ptr<const formula::Tree> tree);
  double own_time(double time) const { return clock_ ? clock_->to_own(time) : time; }

  std::shared_ptr<const formula::Tree> tree_;
  std::shared_ptr<Programs> programs_;
  std::shared_ptr<const Clock> clock_;
};

}  // namespace mirrorflow
