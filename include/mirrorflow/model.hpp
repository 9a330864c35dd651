// The parts of a model that a program can supply: a potential, a unit and a loss.
//
// A point is a span of its coordinates. The functions named `..._many` take n points stored one
// coordinate after the other (coordinate d of point k is at d * n + k). By default they call the
// pointwise functions; override them only for speed.
//
// A part has two parameters unless it overrides `Potential::accepts` or `Unit::parameters`.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace mirrorflow {

using ConstVector = std::span<const double>;
using Vector = std::span<double>;

/// A strictly convex mirror potential ψ on an open convex domain.
class Potential {
 public:
  virtual ~Potential() = default;

  virtual double value(ConstVector theta) const = 0;
  /// ω = ∇ψ(θ).
  virtual void gradient(ConstVector theta, Vector omega) const = 0;
  /// The θ at which ∇ψ(θ) = ω.
  virtual void inverse_gradient(ConstVector omega, Vector theta) const = 0;
  /// ∇²ψ(θ), row by row. It may be infinite or singular on a set of measure zero.
  virtual void hessian(ConstVector theta, Vector matrix) const = 0;

  /// Whether θ is in the domain, and ω in the domain's image under ∇ψ.
  virtual bool contains(ConstVector /*theta*/) const { return true; }
  virtual bool contains_mirror(ConstVector /*omega*/) const { return true; }
  /// The same two sets in words, for messages.
  virtual std::string domain() const { return "every theta"; }
  virtual std::string mirror_domain() const { return "every omega"; }

  /// Whether ψ is a sum of functions of one coordinate each, which makes a run faster.
  virtual bool separable() const { return false; }
  /// Whether the Hessian is constant.
  virtual bool quadratic() const { return false; }

  virtual void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const;
  virtual void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const;

  /// Whether θ may have this many coordinates. The spans' sizes then tell how many it has.
  virtual bool accepts(std::size_t parameters) const { return parameters == 2; }
};

/// One member σ(x, θ) of the ensemble.
class Unit {
 public:
  virtual ~Unit() = default;

  /// The number of coordinates of x.
  virtual std::size_t inputs() const = 0;
  virtual double value(ConstVector x, ConstVector theta) const = 0;
  /// The gradient in θ.
  virtual void gradient(ConstVector x, ConstVector theta, Vector slope) const = 0;
  /// False if σ has kinks, which interpolation cannot resolve.
  virtual bool smooth() const { return true; }

  /// σ and its gradient at one x and n values of θ. An empty `slopes` asks for the values alone.
  virtual void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                             Vector slopes) const;

  /// The number of coordinates of θ.
  virtual std::size_t parameters() const { return 2; }

  /// A unit with several outputs has a unit for each, and all take the same x and θ. The functions
  /// above are then those of the first.
  virtual std::size_t outputs() const { return 1; }
  virtual const Unit& output(std::size_t /*k*/) const { return *this; }
};

/// A loss ℓ(y, h) that is convex in the prediction h.
class Loss {
 public:
  virtual ~Loss() = default;

  virtual double value(double label, double prediction) const = 0;
  /// ∂ℓ/∂h.
  virtual double derivative(double label, double prediction) const = 0;
  /// Whether ℓ depends on the margin y·h, so that the labels must be −1 and +1.
  virtual bool margin() const { return false; }
  /// Whether ℓ is ½(y − h)², whose steps need no pass over the data.
  virtual bool squared() const { return false; }

  /// ℓ and its gradient in h, for several outputs. By default ℓ is the sum over them.
  virtual double joint_value(ConstVector labels, ConstVector predictions) const;
  virtual void joint_gradient(ConstVector labels, ConstVector predictions, Vector slopes) const;
  /// Whether there is an output for each class, whose label is 1 in its own rows and otherwise 0.
  virtual bool classes() const { return false; }
};

/// A program's own parts, each under the `type` by which a case file names it.
struct CustomParts {
  std::map<std::string, std::shared_ptr<const Potential>> potentials;
  std::map<std::string, std::shared_ptr<const Unit>> units;
  std::map<std::string, std::shared_ptr<const Loss>> losses;
};

}  // namespace mirrorflow
