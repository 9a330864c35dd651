#pragma once

#include <memory>

#include "case/case.hpp"
#include "core/communicator.hpp"

namespace mirrorflow {

/// Minimises a finite ensemble's energy on the full batch, by PETSc's limited-memory BFGS matrix
/// and TAO's line search of Moré and Thuente: Nocedal and Wright (2006), algorithm 7.5.
/// All ranks call every function.
class Lbfgs {
 public:
  /// From this rank's even share of `width` units. Keeps a reference to the case.
  Lbfgs(const Case& problem, const Points& thetas, std::size_t width, const Communicator& ranks);
  ~Lbfgs();

  /// One iteration, which never raises the energy. False, with θ as it was, once not even a step
  /// along the gradient lowers it.
  bool update(Points& thetas);

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

/// The order of the quadrature that stands for the full batch of a distribution.
int full_batch_order(const Case& problem);

}  // namespace mirrorflow
