#pragma once

#include <memory>

#include "case/case.hpp"
#include "core/communicator.hpp"
#include "formats/summary.hpp"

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

  /// What it remembers from one update to the next, beside θ: some numbers, and arrays.
  Json state() const;
  std::vector<Points*> memory();
  /// Takes the numbers, and makes room in the arrays. Once those are filled, `resume` goes on.
  void set_state(const Json& state);
  void resume(const Points& thetas);

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

/// The order of the quadrature that stands for the full batch of a distribution.
int full_batch_order(const Case& problem);

}  // namespace mirrorflow
