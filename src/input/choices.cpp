#include "input/choices.hpp"

#include "input/toml_document.hpp"

namespace mirrorflow {

Choices choices_of(const Case& problem) {
  return {problem.mesh.box, problem.field.tolerance, problem.field.quadrature, problem.scheme.drift,
          problem.mesh.automatic_grading ? std::nullopt : std::optional(problem.mesh.grading)};
}

Choices choices_of(const Case& problem, const Settings& stored) {
  const auto numbers = [&](const char* key) {
    Value table = parse_toml("value = " + stored.at(key), key);
    return Section(table, "").numbers("value");
  };
  Choices choices = choices_of(problem);
  if (!choices.box && stored.contains("mesh.lower"))
    choices.box = {numbers("mesh.lower"), numbers("mesh.upper")};
  if (!choices.grading && stored.contains("mesh.grading")) {
    std::vector<double> ratios = numbers("mesh.grading");
    ratios.resize(problem.mesh.dimension(), ratios.at(0));
    choices.grading = Point(ratios);
  }
  if (!choices.field_tolerance && stored.contains("field.tolerance"))
    choices.field_tolerance = numbers("field.tolerance").at(0);
  if (!choices.quadrature && stored.contains("field.quadrature"))
    choices.quadrature = static_cast<int>(numbers("field.quadrature").at(0));
  if (problem.scheme.automatic_order && stored.contains("scheme.order"))
    choices.order = static_cast<int>(numbers("scheme.order").at(0));
  if (choices.drift == Drift::automatic && stored.contains("scheme.drift")) {
    const std::string& drift = stored.at("scheme.drift");
    if (drift == "\"transport\"") choices.drift = Drift::with_transport;
    if (drift == "\"diffusion\"") choices.drift = Drift::with_diffusion;
  }
  return choices;
}

Case with_choices(Case problem, const Choices& choices) {
  problem.mesh.box = choices.box;
  problem.mesh.grading = choices.grading.value_or(problem.mesh.grading);
  problem.mesh.automatic_grading = problem.mesh.automatic_grading && !choices.grading;
  problem.field.tolerance = choices.field_tolerance;
  problem.field.quadrature = choices.quadrature;
  problem.scheme.drift = choices.drift;
  problem.scheme.order = choices.order.value_or(problem.scheme.order);
  return problem;
}

}  // namespace mirrorflow
