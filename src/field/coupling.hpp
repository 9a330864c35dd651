#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/communicator.hpp"
#include "field/skeleton.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"
#include "model/energy.hpp"

namespace mirrorflow {

/// A term of the energy that sees the density only through the moments ∫ σ(x, θ) dρ at a list of
/// inputs x. Its first variation is then Σ c(x) σ(x, ·) over the same inputs.
class Coupling {
 public:
  struct Response {
    std::vector<double> coefficients;
    double energy = 0;
  };

  virtual ~Coupling() = default;
  virtual const Unit& unit() const = 0;
  virtual std::span<const double> inputs() const = 0;
  /// All ranks call it, with the same moments.
  virtual Response respond(std::span<const double> moments) = 0;

  std::size_t size() const { return inputs().size() / unit().inputs(); }
};

/// The risk over some examples.
struct Risk {
  std::shared_ptr<const Unit> unit;
  std::shared_ptr<const Loss> loss;
  std::shared_ptr<const Samples> samples;
};

/// The moments are the predictions at every example.
std::unique_ptr<Coupling> exact_risk(Risk risk);

/// The moments are the predictions at a skeleton's inputs. The ranks share the examples.
std::unique_ptr<Coupling> compressed_risk(Risk risk, Skeleton skeleton, const Communicator& ranks);

/// W(|x − θ|) as a unit, x being the other particle.
std::shared_ptr<const Unit> kernel_as_unit(const Energy& energy);

/// ½ ∬ W dρ dρ through a skeleton of the kernel.
std::unique_ptr<Coupling> compressed_interaction(std::shared_ptr<const Unit> kernel,
                                                 const Skeleton& skeleton);

}  // namespace mirrorflow
