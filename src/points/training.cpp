#include "points/training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

void require_local_metric(const Case& problem, Optimizer optimizer) {
  const Model& model = problem.model();
  const auto refuse = [&](const Message& reason) {
    throw Refusal(Code::unsupported, "`--optimizer {}` {}",
                  optimizer_names[static_cast<std::size_t>(optimizer)], reason);
  };
  if (model.energy.temperature > 0) {
    refuse("has no Langevin form.\nUse mirror descent, or `--set energy.temperature=0`");
  }
  if (problem.domain().any_periodic()) refuse("does not run on a periodic mesh");
  if (optimizer == Optimizer::natural_gradient && !model.data) {
    refuse("needs [data] and [unit], from which it takes its Fisher matrix");
  }
  if (optimizer == Optimizer::lbfgs && model.energy.scheduled()) {
    refuse("minimises a fixed energy with steps of its own, so it takes no formula in t");
  }
  if (!is_everything(model.parameters,
                     [&](ConstVector theta) { return model.potential->contains(theta); })) {
    refuse(
        {"ignores the potential, and could leave its domain ({}).\nAdd `--set "
         "potential.type=euclidean`",
         model.potential->domain()});
  }
}

}  // namespace

bool has_momentum(Optimizer optimizer) {
  return optimizer == Optimizer::heavy_ball || optimizer == Optimizer::nesterov ||
         optimizer == Optimizer::adam;
}

bool has_decay(Optimizer optimizer) {
  return optimizer == Optimizer::rmsprop || optimizer == Optimizer::adam ||
         optimizer == Optimizer::natural_gradient;
}

bool has_damping(Optimizer optimizer) {
  return has_decay(optimizer) || optimizer == Optimizer::adagrad;
}

long Training::updates_by(double time) const {
  // A time that is meant as a multiple of the step must not fall short by rounding.
  return static_cast<long>(std::min(time / time_step() * (1 + 1e-14), 1e18));
}

Json options_of(const Training& training) {
  const Optimizer optimizer = training.optimizer;
  Json options{{"width", training.width},
               {"seed", training.seed},
               {"step", training.step},
               {"batch", training.batch},
               {"optimizer", optimizer_names[static_cast<std::size_t>(optimizer)]}};
  if (has_momentum(optimizer)) options["momentum"] = training.momentum;
  if (has_decay(optimizer)) options["decay"] = training.decay;
  if (has_damping(optimizer)) options["damping"] = training.damping;
  return options;
}

std::string note_on(const Training& training) {
  if (training.optimizer == Optimizer::mirror) return {};
  return "this optimizer ignores the potential, and the PDE is not its limit";
}

void require_trainable(const Case& problem, const Training& training) {
  if (problem.model().flow) {
    throw Refusal(Code::unsupported, "a case with a prescribed [velocity] has nothing to train");
  }
  if (problem.model().manufactured)
    throw Refusal(Code::unsupported,
                  "a training cannot follow the source that `exact.manufactured` adds.\nRemove it");
  if (problem.domain().any_periodic() && !problem.mesh.box) {
    throw Refusal(Code::missing_key,
                  "a periodic mesh needs `mesh.lower` and mesh.upper, which set its period");
  }
  if (problem.times().learning_rate && training.optimizer == Optimizer::lbfgs)
    throw Refusal(Code::option_conflict,
                  "`--optimizer lbfgs` finds its own steps, and takes no `time.learning_rate`");
  if (training.width > limits::width) {
    throw Refusal(Code::over_limit, "the width is {}, and the limit is {}", training.width,
                  limits::width);
  }
  // Natural gradient descent keeps two matrices for each unit.
  const double parameters = problem.model().parameters;
  const double numbers = static_cast<double>(training.width) * parameters *
                         (training.optimizer == Optimizer::natural_gradient ? parameters : 1);
  if (numbers > limits::particle_numbers) {
    throw Refusal(
        Code::over_limit,
        "width {} with {} parameters takes arrays of {:.3g} numbers, and the limit is {:g}",
        training.width, parameters, numbers, limits::particle_numbers);
  }
  const double updates = problem.times().end / training.time_step();
  if (!problem.times().stop_risk && !(updates * training.batch <= limits::samples)) {
    throw Refusal(Code::over_limit,
                  "width {} takes {:.3g} samples (`time.end` * width * batch / step), and the "
                  "limit is {:g}.\nRaise `--step`, or lower the others",
                  training.width, updates * training.batch, limits::samples);
  }
  if (problem.times().end > 0 && training.updates_by(problem.times().end) == 0) {
    throw Refusal(Code::bad_option,
                  "at width {} one update takes the time {:g}, which is more than "
                  "`time.end`.\nLower `--step`",
                  training.width, training.time_step());
  }
  if (training.optimizer != Optimizer::mirror) require_local_metric(problem, training.optimizer);
}

}  // namespace mirrorflow
