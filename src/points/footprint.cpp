#include "points/footprint.hpp"

#include <cmath>

#include "points/ensemble_diagnostics.hpp"

namespace mirrorflow {
namespace {

/// The examples of the finest quadrature that a training may measure with or minimise over.
double most_examples(const Case& problem) {
  const Model& model = problem.model();
  if (problem.field.quadrature) return example_count(model, *problem.field.quadrature);
  int order = first_quadrature;
  // A Gauss rule loses its lightest corners, and so may go an order further than its bound says.
  while (model.data && !model.data->finite() && may_refine(order, example_count(model, order) / 8))
    order = next_order(order);
  return example_count(model, order);
}

}  // namespace

double example_count(const Model& model, int order) {
  if (!model.data) return 0;
  const auto fewest = static_cast<double>(model.data->quadrature(1).size());
  if (model.data->finite()) return fewest;
  const std::size_t inputs = model.data->inputs();
  return fewest * (inputs <= most_tensor_inputs ? std::pow(order, inputs) : 2.0 * order * order);
}

double bytes_beside_points(const Case& problem, double examples) {
  const Model& model = problem.model();
  double bytes = 120e6;
  if (!model.initial->normalised()) bytes += 60e6;
  for (const auto& [key, path] : problem.files) {
    std::error_code no_size;  // as of a pipe
    const auto size = std::filesystem::file_size(path, no_size);
    if (!no_size && !key.starts_with("data.")) bytes += 3.0 * static_cast<double>(size);
  }
  if (!model.data) return bytes;
  // The copies of a table share its inputs. It is read as columns, which the root keeps while it
  // sends them. A distribution's examples each have their own.
  double rows = model.data->finite() ? example_count(model, 1) : 0;
  if (model.test) rows += static_cast<double>(model.test->size());
  const double with_inputs = 2.2 * rows + (model.data->finite() ? 0 : examples);
  const double others = 3.0 + static_cast<double>(model.unit->outputs());
  return bytes + sizeof(double) * (with_inputs * static_cast<double>(model.data->inputs()) +
                                   (examples + 3 * rows) * others);
}

double training_bytes_needed(const Case& problem, const Training& training, int ranks) {
  const Model& model = problem.model();
  const double size = model.parameters;
  const auto width = static_cast<double>(training.width);
  // For each unit: θ, ω, their updates and ∇σ, and then a frame, a state or a checkpoint.
  double numbers = 10 * size + 16;
  if (model.energy.temperature > 0) numbers += 4 * size;
  if (model.energy.interaction) numbers += size + 1;
  if (training.optimizer != Optimizer::mirror) numbers += 4 * size;
  if (training.optimizer == Optimizer::natural_gradient) numbers += 4 * size * size;
  // Its matrix, up to 16 iterates with their checkpoint, and a block of activations.
  if (training.optimizer == Optimizer::lbfgs) numbers += 96 * size + 192;
  // The interaction's energy, or its sum over the pairs, gathers all the units.
  const double gathered = model.energy.interaction ? 2 * width * (size + 1) : 0;
  return sizeof(double) * (std::ceil(width / ranks) * numbers + gathered) +
         bytes_beside_points(problem, 3 * most_examples(problem));
}

}  // namespace mirrorflow
