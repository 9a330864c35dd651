// Every part that a case file can name by its `type`. Each table lies beside the definitions of its
// parts. Validation, `mirrorflow list` and the property tests all follow from the tables.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/section.hpp"
#include "formula/formula.hpp"
#include "mirrorflow/model.hpp"
#include "model/data.hpp"
#include "model/flow.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

template <class Part>
using Shared = std::shared_ptr<const Part>;

template <class Part, class... Context>
struct Entry {
  std::string_view name;
  std::string_view formula;
  Names keys;
  std::string_view example;  ///< valid values for the keys, as the inside of an inline TOML table
  Shared<Part> (*make)(const Section&, const Context&...);
};

/// What a unit is made for. Most kinds have parameters, and some inputs or outputs, of their own.
struct UnitShape {
  std::size_t inputs = 1;
  std::size_t outputs = 1;
  std::size_t parameters = 0;  ///< zero if the case does not say
};

/// A file's training rows, whose weights need not be normalised.
struct TableRows {
  Samples samples;
  Outputs outputs;
};

/// What the data need from the rest of the case.
struct DataContext {
  /// The unit's inputs when the data do not say.
  std::size_t usual_inputs;
  /// Those for which it has about so many parameters, or zero if those do not tell.
  std::function<std::size_t(std::size_t parameters)> inputs_for;
  /// Settles the unit, once the section's `key` has told the number of inputs.
  std::function<Shared<Unit>(const Section&, std::string_view key, UnitShape)> unit_for;
  Shared<Loss> loss;
  /// Reads the file that a section names, which the model cannot do itself.
  std::function<TableRows(const Section&)> read_csv;
  std::function<void(std::string)> note;
};

/// The parts that take a number are made for so many parameters.
const std::vector<Entry<Potential, std::size_t>>& potential_types();
const std::vector<Entry<Unit, UnitShape>>& unit_types();
const std::vector<Entry<Loss>>& loss_types();
const std::vector<Entry<DataSource, DataContext>>& data_types();
const std::vector<Entry<InitialDensity, std::size_t>>& initial_types();
const std::vector<Entry<PrescribedFlow, std::size_t>>& flow_types();

/// A choice that has no keys of its own.
struct Option {
  std::string_view name;
  std::string_view formula;
};

/// In the order of the enumerations `Activation` and `Limiter`.
const std::vector<Option>& activation_options();
const std::vector<Option>& limiter_options();
Names names_of(const std::vector<Option>& options);

/// Each checks its section's keys and builds the part that the section's `type` names.
Shared<Potential> make_potential(const Section& section, const CustomParts& parts,
                                 std::size_t parameters);
Shared<Unit> make_unit(const Section& section, const CustomParts& parts, const UnitShape& shape);
Shared<Loss> make_loss(const Section& section, const CustomParts& parts);
Shared<DataSource> make_data(const Section& section, const DataContext& context);
/// Null for an earlier run, whose files the model cannot read.
Shared<InitialDensity> make_initial(const Section& section, std::size_t parameters);
Shared<PrescribedFlow> make_flow(const Section& section, std::size_t parameters);

/// Data that are these examples, whose weights need not be normalised.
Shared<DataSource> table_of(Samples samples, Outputs outputs);

/// The unit whose outputs are these units, which have one each.
Shared<Unit> side_by_side(std::vector<Shared<Unit>> outputs);

/// The potential `scale` · ψ.
Shared<Potential> scaled(Shared<Potential> potential, double scale);

/// The unit `scale` · σ.
Shared<Unit> scaled(Shared<Unit> unit, double scale);

/// theta1 to thetaD, and then `others`.
std::vector<std::string> theta_variables(std::size_t parameters, const Names& others = {});

/// The formula under `key`. A fault in it is reported with the key's place.
Formula read_formula(const Section& section, std::string_view key,
                     std::vector<std::string> variables);

/// A box of `size` dimensions from the keys `lower` and `upper`.
Region read_box(const Section& section, std::size_t size);

}  // namespace mirrorflow
