#include "model/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "model/outer_potential.hpp"

namespace mirrorflow {
namespace {

bool among(const Names& names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

/// A program's own part takes the place of a built-in one of the same name.
template <class Part, class... Context>
Shared<Part> make(const Section& section, const std::vector<Entry<Part, Context...>>& entries,
                  const std::map<std::string, Shared<Part>>& custom, Names own_keys,
                  const Context&... context) {
  Names types;
  Names every_key = own_keys;
  for (const auto& entry : entries) {
    types.push_back(entry.name);
    for (const auto key : entry.keys) {
      if (!among(every_key, key)) every_key.push_back(key);
    }
  }
  for (const auto& part : custom) {
    if (!among(types, part.first)) types.push_back(part.first);
  }
  // A misspelt `type` is better named as such than reported missing.
  if (!section.has("type")) section.allow(every_key);
  const std::size_t index = section.choice("type", types);
  const auto supplied = custom.find(std::string(types[index]));
  if (supplied == custom.end()) {
    own_keys.insert(own_keys.end(), entries[index].keys.begin(), entries[index].keys.end());
  }
  std::erase_if(every_key, [&](std::string_view key) { return among(own_keys, key); });
  section.rule_out(every_key, "type");
  section.allow(own_keys);
  if (supplied == custom.end()) return entries[index].make(section, context...);
  if (!supplied->second) section.fail("type", "names a custom part that is null");
  return supplied->second;
}

}  // namespace

const std::vector<Option>& limiter_options() {
  static const std::vector<Option> options{
      {"minmod", "max(0, min(1, r))"},          {"van-leer", "(r + |r|) / (1 + |r|)"},
      {"mc", "max(0, min(2r, (1 + r)/2, 2))"},  {"koren", "max(0, min(2r, (1 + 2r)/3, 2))"},
      {"none", "(1 + r)/2, the central slope"},
  };
  return options;
}

Names names_of(const std::vector<Option>& options) {
  Names names;
  for (const Option& option : options) names.push_back(option.name);
  return names;
}

Shared<Potential> make_potential(const Section& section, const CustomParts& parts,
                                 std::size_t parameters) {
  const auto part = [&](const Section& table, std::size_t size, const Names& own_keys) {
    auto potential = make(table, potential_types(), parts.potentials, own_keys, size);
    if (!potential->accepts(size)) {
      table.fail("type",
                 "names a potential that does not take {} parameter(s). A program's own says what "
                 "it takes in Potential::accepts",
                 size);
    }
    return scaled(std::move(potential), table.positive("scale", 1));
  };
  const Names keys{"type", "scale", "outer"};
  if (!section.has("outer")) return part(section, parameters, keys);
  if (parameters < 2) section.fail("outer", "needs at least two parameters");
  const Section outer = section.section("outer");
  const std::size_t last = outer.integer("parameters", 1, static_cast<long>(parameters) - 1);
  Shared<Potential> inner = part(section, parameters - last, keys);
  return with_outer(std::move(inner), part(outer, last, {"type", "scale", "parameters"}),
                    static_cast<int>(parameters), static_cast<int>(last));
}

Shared<Unit> make_unit(const Section& section, const CustomParts& parts, const UnitShape& shape) {
  auto unit = make(section, unit_types(), parts.units, {"type", "scale"}, shape);
  return section.has("scale") ? scaled(std::move(unit), section.positive("scale")) : unit;
}

Shared<Loss> make_loss(const Section& section, const CustomParts& parts) {
  return make(section, loss_types(), parts.losses, {"type"});
}

Shared<DataSource> make_data(const Section& section, const DataContext& context) {
  return make(section, data_types(), {}, {"type"}, context);
}

Shared<InitialDensity> make_initial(const Section& section, std::size_t parameters) {
  return make(section, initial_types(), {}, {"type"}, parameters);
}

Shared<PrescribedFlow> make_flow(const Section& section, std::size_t parameters) {
  // A formula has a key for each coordinate, of which the table lists the first two.
  std::vector<std::string> further;
  if (section.has("type") && folded(section.text("type")) == "formula") {
    for (std::size_t d = 3; d <= parameters; ++d) further.push_back(fmt::format("v{}", d));
  }
  Names keys{"type"};
  keys.insert(keys.end(), further.begin(), further.end());
  return make(section, flow_types(), {}, keys, parameters);
}

std::vector<std::string> theta_variables(std::size_t parameters, const Names& others) {
  std::vector<std::string> variables;
  for (std::size_t d = 1; d <= parameters; ++d) variables.push_back(fmt::format("theta{}", d));
  variables.insert(variables.end(), others.begin(), others.end());
  return variables;
}

Formula read_formula(const Section& section, std::string_view key,
                     std::vector<std::string> variables) {
  std::string text = section.text(key);
  try {
    return {std::move(text), std::move(variables)};
  } catch (const Refusal& fault) {
    section.fail(fault.cause.code, key, {"is not valid: {}", fault.cause.words()});
  }
}

Region read_box(const Section& section, std::size_t size) {
  Region box{section.coordinates("lower", size), section.coordinates("upper", size)};
  for (std::size_t d = 0; d < size; ++d) {
    const double width = box.upper[d] - box.lower[d];
    if (width > 0 && std::isfinite(width)) continue;
    section.fail(
        section.overridden("lower") ? "lower" : "upper",
        "makes the box `box={}`: coordinate `coordinate={}` runs from lower = {} to upper = {}",
        width > 0 ? "too wide" : "empty", d + 1, box.lower[d], box.upper[d]);
  }
  return box;
}

}  // namespace mirrorflow
