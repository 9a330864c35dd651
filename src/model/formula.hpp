#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mirrorflow {

/// An expression that the user typed, such as "0.5 * r^2 - log(r)". `log` is the natural logarithm.
class Formula {
 public:
  /// Throws InputError, saying what is wrong and which variables there are.
  Formula(std::string text, std::vector<std::string> variables);

  /// The arguments come in the order of the variables.
  double operator()(std::span<const double> arguments) const;
  double operator()(std::initializer_list<double> arguments) const {
    return (*this)(std::span(arguments.begin(), arguments.size()));
  }

  const std::string& text() const { return text_; }

  /// False if it has a comparison, or a function with a jump or a kink.
  bool smooth() const;
  /// The same, but a jump in brackets that hold no θ, as in (t > 1), does not count.
  bool smooth_in_theta() const;
  bool uses(const std::string& variable) const;

  /// The same formula, in which a variable stands for `map` of its argument.
  Formula composed(const std::string& variable, std::function<double(double)> map) const;

 private:
  struct Parser;
  std::string text_;
  std::shared_ptr<Parser> parser_;
};

}  // namespace mirrorflow
