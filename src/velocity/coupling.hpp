#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mirrorflow/model.hpp"
#include "model/data.hpp"
#include "model/energy.hpp"
#include "velocity/cross_approximation.hpp"

namespace mirrorflow {

/// A term of the energy that sees the density only through the moments ∫ f dρ of some features f.
/// Its first variation is then a sum of coefficients times the same features. A feature is the unit
/// σ(x, ·) at one of a list of inputs, or a fixed mix of all of those.
class Coupling {
 public:
  struct Response {
    std::vector<double> coefficients;
    double energy = 0;
  };

  virtual ~Coupling() = default;
  virtual const Unit& unit() const = 0;
  virtual std::span<const double> inputs() const = 0;
  /// Features × inputs, or empty if each input is a feature.
  virtual std::span<const double> mix() const { return {}; }
  /// How many of the first features need double precision.
  virtual std::size_t strong_features() const { return size(); }
  /// All ranks call it, with the same moments.
  virtual Response respond(std::span<const double> moments) = 0;

  /// The size of a change in the moments. For a risk it is the root mean square change in h.
  virtual double norm(std::span<const double> change) const;

  /// A risk's examples.
  virtual const Samples* examples() const { return nullptr; }
  /// h at those as the moments tell it. All ranks call it, and it may take a long pass.
  virtual std::vector<double> predictions(std::span<const double> /*moments*/) { return {}; }

  std::size_t input_count() const { return inputs().size() / unit().inputs(); }
  std::size_t size() const { return mix().empty() ? input_count() : mix().size() / input_count(); }
};

/// The risk over some examples. `unit` has one output: if the model's has several, each example is
/// among the `samples` once for each, with that output's number as a last input.
struct Risk {
  Risk(std::shared_ptr<const Unit> whole_unit, std::shared_ptr<const Loss> its_loss, Samples rows);

  std::shared_ptr<const Unit> unit;
  std::shared_ptr<const Loss> loss;
  std::shared_ptr<const Samples> examples;
  std::shared_ptr<const Samples> samples;

  /// w ∂ℓ for the samples of whole examples from `first` on, and their part of the risk.
  Coupling::Response weigh(std::size_t first, std::span<const double> predictions) const;
};

/// The moments are the predictions at every example.
std::unique_ptr<Coupling> exact_risk(Risk risk);

/// W(|x − θ|) as a unit, x being the other particle.
std::shared_ptr<const Unit> kernel_as_unit(const Energy& energy, int dimension);

/// ½ ∬ W dρ dρ through a cross approximation of the kernel.
std::unique_ptr<Coupling> compressed_interaction(std::shared_ptr<const Unit> kernel,
                                                 const CrossApproximation& cross);

}  // namespace mirrorflow
