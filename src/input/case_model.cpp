// The tables of a case file that pose the problem.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "core/codes.hpp"
#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "input/data_file.hpp"
#include "model/catalogue.hpp"
#include "model/distributions.hpp"
#include "model/region.hpp"
#include "model/terms.hpp"
#include "model/units.hpp"

namespace mirrorflow {
namespace {

/// A start with less than this outside the domain is cut off there, like one that a wall crosses.
constexpr double most_mass_outside = 0.01;

/// Fills in potential.outer.parameters, if the unit tells it.
void count_output_weights(const Section& outer, const Model& model) {
  const std::optional<UnitForm> form = model.unit ? form_of(*model.unit) : std::nullopt;
  if (form && form->amplitude) {
    const auto outputs = static_cast<double>(form->outputs);
    outer.require(outer.number("parameters", outputs) == outputs, "parameters",
                  fmt::format("the unit's {} output weight(s)", outputs));
  } else if (!outer.has("parameters")) {
    outer.fail(Code::missing_key, "",
               "needs a unit with output weights, such as \"two-layer\".\nFor another model, say "
               "in `potential.outer.parameters` how many of the last parameters it covers");
  }
}

Shared<Potential> read_potential(const Section& document, const CustomParts& parts,
                                 const Model& model) {
  const bool written = document.has("potential") && !document.overridden("potential");
  const Section potential = document.section("potential");
  const bool only_outer = potential.has("outer") && potential.table().items.size() == 1;
  if (!potential.has("type") && (!written || only_outer || document.has("velocity"))) {
    potential.choice("type", {"euclidean"}, 0);
  }
  if (potential.has("outer")) count_output_weights(potential.section("outer"), model);
  return make_potential(potential, parts, model.parameters);
}

std::optional<int> read_parameters(const Section& document) {
  const Section model = document.section("model");
  if (!model.has("parameters")) return std::nullopt;
  return static_cast<int>(model.integer("parameters", 1, limits::parameters));
}

/// Makes the unit for the number of inputs that the data's `key` gives, which settles d.
void settle_unit(const Section& document, const CustomParts& parts, const Section& data,
                 std::string_view key, UnitShape shape, Model& model) {
  const std::size_t inputs = shape.inputs;
  shape.parameters = read_parameters(document).value_or(0);
  if (inputs == 0)
    data.fail(Code::size_mismatch, key, "gives `inputs=0` inputs, and a unit needs at least one");
  model.unit = make_unit(document.section("unit"), parts, shape);
  if (model.unit->outputs() != shape.outputs) {
    document.section("unit").fail(
        Code::size_mismatch, "type",
        {"names a unit with {} output(s), but the data need `outputs={}`, one for each "
         "`each={}`.\nUse "
         "\"two-layer\", or \"formula\" with a formula for each",
         model.unit->outputs(), shape.outputs, model.loss->classes() ? "class" : "label"});
  }
  const auto refuse = [&](Code code, const Message& reason) {
    data.fail(code, key, {"gives `inputs={}` input(s), {}", inputs, reason});
  };
  if (model.unit->inputs() != inputs)
    refuse(Code::size_mismatch, {"but the unit takes `unit_inputs={}`", model.unit->inputs()});
  const std::size_t parameters = model.unit->parameters();
  const Message found("for which the unit has `parameters={}` parameter(s)", parameters);
  if (parameters < 1 || parameters > limits::parameters)
    refuse(Code::over_limit, {"{}, and the limit is `limit={}`", found, limits::parameters});
  if (shape.parameters != 0 && shape.parameters != parameters)
    refuse(Code::size_mismatch, {"{}, but model.parameters is {}", found, shape.parameters});
  model.parameters = static_cast<int>(parameters);
}

void read_learning(const Section& document, const CustomParts& parts, const CaseReaders& readers,
                   CaseDraft& problem) {
  if (!document.has("data") && !document.has("unit") && !document.has("loss")) return;
  for (const auto* table : {"data", "unit", "loss"}) {
    if (document.has(table)) continue;
    document.fail(Code::missing_key, "",
                  {"the table [`table={}`] is missing.\nGive [data], [unit] and [loss] together, "
                   "or none of them",
                   table});
  }
  if (const Section data = document.section("data"); data.has("file") && !data.has("type"))
    data.choice("type", {"csv"}, 0);
  Model& model = problem.model();
  // The parameters grow evenly with the inputs, if at all.
  const Shared<Unit> least = make_unit(document.section("unit"), parts, {1});
  const std::size_t each =
      make_unit(document.section("unit"), parts, {2})->parameters() - least->parameters();
  const auto inputs_for = [&](std::size_t parameters) -> std::size_t {
    return each == 0 || parameters < least->parameters()
               ? 0
               : 1 + (parameters - least->parameters()) / each;
  };
  model.loss = make_loss(document.section("loss"), parts);
  model.data = make_data(
      document.section("data"),
      {std::max(least->inputs(), inputs_for(model.parameters)), inputs_for,
       [&](const Section& data, std::string_view key, UnitShape shape) {
         settle_unit(document, parts, data, key, shape, model);
         return model.unit;
       },
       model.loss,
       [&](const Section& data) { return read_table_rows(data, *readers.files, problem); },
       [&](std::string note) { problem.notes.push_back(std::move(note)); }});
  if (model.data->finite()) return;
  model.signed_labels = model.unit->outputs() == 1 &&
                        std::ranges::all_of(model.data->quadrature(3).labels,
                                            [](double label) { return std::abs(label) == 1; });
  draw_rows(document.section("data"), problem);
}

/// What moves the density: data, energy terms and a prescribed velocity.
void read_dynamics(const Section& document, const CustomParts& parts, const CaseReaders& readers,
                   CaseDraft& problem) {
  Model& model = problem.model();
  read_learning(document, parts, readers, problem);
  if (document.has("energy") || !document.has("velocity"))
    model.energy = read_energy(document.section("energy"), model.parameters);
  if (document.has("velocity")) {
    model.flow = make_flow(document.section("velocity"), model.parameters);
  } else if (!has_free_energy(model)) {
    document.fail(Code::no_dynamics, "",
                  "nothing moves the density.\nGive [data] with [unit] and [loss], a term in "
                  "[energy], or a prescribed [velocity]");
  }
}

/// By draws at the points of a Kronecker sequence, which are the same in every run.
double mass_outside(const Model& model) {
  const InitialDensity& initial = *model.initial;
  const Potential& potential = *model.potential;
  const std::optional<Region> bulk = initial.support(most_mass_outside / 10);
  if (!bulk) return 0;
  // The domain is convex. Beyond a few parameters the corners are too many to try.
  const auto inside = [&](const std::vector<double>& theta) { return potential.contains(theta); };
  if (model.parameters <= 12 && std::ranges::all_of(corners_of(*bulk), inside)) return 0;
  const int draws = std::min(20'000, 4'000'000 / model.parameters);
  const KroneckerSequence sequence(uniforms_for_start(model.parameters));
  std::vector<double> theta(model.parameters);
  int outside = 0;
  for (int k = 0; k < draws; ++k) {
    if (initial.draw(sequence(k), theta) && !inside(theta)) ++outside;
  }
  return static_cast<double>(outside) / draws;
}

/// A manufactured solution is also the start, unless the case has one.
void read_exact(const Section& document, Model& model) {
  const Section exact = document.section("exact");
  model.exact = read_formula(exact, "density", theta_variables(model.parameters, {"t"}));
  model.manufactured = exact.has("manufactured") && exact.flag("manufactured", false);
  if (!model.manufactured || document.has("initial")) return;
  const std::string start = std::regex_replace(model.exact->text(), std::regex("\\bt\\b"), "(0)");
  Value& initial = document.section("initial").table();
  initial.set("type", Value::of(std::string("formula")));
  initial.set("density", Value::of(start)).origin = exact.at("density").origin;
}

void read_start(const Section& document, const CaseReaders& readers, CaseDraft& problem) {
  Model& model = problem.model();
  if (!document.has("initial")) {
    document.fail(Code::missing_key, "",
                  "the table [`table=initial`] is missing. It gives the density at time 0");
  }
  const Section initial = document.section("initial");
  model.initial = make_initial(initial, model.parameters);
  if (!model.initial) {
    if (!readers.earlier_run) initial.fail("type", "cannot be \"run\" here");
    model.initial = readers.earlier_run(initial, *readers.files, problem);
  }
  const double outside = mass_outside(model);
  if (outside <= most_mass_outside) return;
  document.fail(Code::bad_start, "initial",
                {"puts `percent={:.3g}` % of its mass outside the potential's domain "
                 "(`domain={}`).\nMove it inside "
                 "the domain or make it narrower, or change potential.type",
                 100 * outside, model.potential->domain()});
}

}  // namespace

void read_model(const Section& document, const CustomParts& parts, const CaseReaders& readers,
                CaseDraft& problem) {
  problem.model().parameters = read_parameters(document).value_or(problem.model().parameters);
  read_dynamics(document, parts, readers, problem);
  problem.model().potential = read_potential(document, parts, problem.model());
  problem.model_settings["potential.type"] = document.section("potential").at("type").toml();
  if (document.has("exact")) read_exact(document, problem.model());
  read_start(document, readers, problem);
  for (const std::string_view table : model_tables) {
    if (!document.has(table)) continue;
    for (const Value& item : document.at(table).items) {
      problem.model_settings[fmt::format("{}.{}", table, item.key)] = item.toml();
    }
  }
}

}  // namespace mirrorflow
