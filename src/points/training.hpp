#pragma once

#include <cstdint>

#include "core/text.hpp"
#include "input/case.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

enum class Optimizer {
  mirror,
  heavy_ball,
  nesterov,
  adagrad,
  rmsprop,
  adam,
  natural_gradient,
  lbfgs
};

/// In the order of the enumeration.
inline const Names optimizer_names{"mirror",  "heavy-ball", "nesterov",         "adagrad",
                                   "rmsprop", "adam",       "natural-gradient", "lbfgs"};

/// Which of the constants of `Training` an optimizer uses.
bool has_momentum(Optimizer optimizer);
bool has_decay(Optimizer optimizer);
bool has_damping(Optimizer optimizer);

/// How one finite ensemble is trained. The case says on what, and for how long.
struct Training {
  std::size_t width = 1000;
  std::uint64_t seed = 0;
  double step = 1;  ///< an update takes the time step / width
  int batch = 1;
  Optimizer optimizer = Optimizer::mirror;
  double momentum = 0.9;
  double decay = 0.999;        ///< of the running averages of squared gradients
  double damping = 1e-8;       ///< added to the metric's diagonal
  std::optional<long> rows{};  ///< of the history, beside those at the output times

  double time_step() const { return step / static_cast<double>(width); }
  /// The number of updates that have been made by a given time: eq. (12) of the paper.
  long updates_by(double time) const;
};

/// The options on which the result depends, by name.
Json options_of(const Training& training);

/// What is said before it begins, beside the case's notes. Empty if nothing is.
std::string note_on(const Training& training);

/// Throws InputError if the case cannot be trained in this way.
void require_trainable(const Case& problem, const Training& training);

}  // namespace mirrorflow
