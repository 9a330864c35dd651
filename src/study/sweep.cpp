#include "study/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "case/case_file.hpp"
#include "core/text.hpp"
#include "formats/history.hpp"
#include "formats/summary.hpp"
#include "run/run_case.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {
namespace {

constexpr const char* table_name = "sweep.csv";

/// A spreadsheet would evaluate a formula that starts with a sign, so that keeps TOML's quotes.
std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@") == 0 && !to_number(text)) text = '"' + text + '"';
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::ostringstream field;
  field << std::quoted(text, '"', '"');
  return field.str();
}

/// The runs may differ in their columns, as those of different releases or cases do. The table has
/// them all.
std::string table_of(const Variants& variants, const std::vector<RunOutcome>& outcomes) {
  std::vector<Columns> rows;
  std::vector<std::string> names;
  const auto add_names = [&](const Columns& columns) {
    for (const auto& column : columns) {
      if (std::ranges::find(names, column.first) == names.end()) names.push_back(column.first);
    }
  };
  for (const RunOutcome& outcome : outcomes) add_names(rows.emplace_back(columns_of(outcome.last)));
  if (rows.empty()) add_names(columns_of({.mean = {0, 0}, .covariance = {0, 0, 0, 0}}));
  // `seconds` keeps its place, ahead of the columns that only some cases have.
  names.insert(std::ranges::find(names, "linear_iterations") + 1, "seconds");

  std::string text = "folder,label";
  for (const std::string& key : variants.keys) text += ',' + csv_field(key);
  for (const std::string& name : names) text += ',' + name;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const Variants::Variant& variant = variants.all[k];
    text += fmt::format("\n{},{}", csv_field(variant.folder), csv_field(variant.label));
    for (const std::string& value : variant.values) text += ',' + csv_field(value);
    rows[k].emplace_back("seconds", outcomes[k].solve_seconds);
    for (const std::string& name : names) {
      const double value = value_in(rows[k], name);
      text += std::isnan(value) ? "," : fmt::format(",{}", value);
    }
  }
  return text + '\n';
}

/// The overrides of each member so far, by its folder.
Json overrides_by_folder(const StudyFolder& folder, const Variants& variants) {
  Json all =
      folder.summary() ? folder.summary()->value("overrides", Json::object()) : Json::object();
  for (const std::string& name : folder.stored_members()) {
    // A summary may be lost, or too old to list them. Plain overrides are their folder's name.
    if (!all.contains(name) && !Variants::is_abridged(name)) all[name] = split(name, ',');
  }
  for (const Variants::Variant& variant : variants.all) all[variant.folder] = variant.overrides;
  return all;
}

}  // namespace

bool sweep(const CaseLoader& load, const Variants& variants, const Job& job) {
  StudyFolder folder(job, "sweep");
  const Json overrides = overrides_by_folder(folder, variants);
  std::vector<std::string> names{summary_name, table_name};
  std::vector<std::filesystem::path> inputs;
  for (const Variants::Variant& variant : variants.all) {
    names.push_back(variant.folder + '/');
    try {
      const Case problem = load(variant.overrides);
      folder.check(variant.folder, problem);
      std::ranges::copy(inputs_of(problem), std::back_inserter(inputs));
    } catch (const InputError& error) {
      throw InputError(fmt::format("with {}: {}", excerpt(variant.label), error.what()));
    }
  }
  // A member that is no longer asked for must be of this case too.
  for (const std::string& name : folder.stored_members()) {
    if (overrides.contains(name) && std::ranges::find(names, name + '/') == names.end())
      folder.stored_choices(name, load(overrides[name]));
  }
  folder.begin(names, inputs);

  std::vector<RunOutcome> outcomes;
  std::vector<std::string> warnings;
  std::size_t finished = 0;
  const auto save = [&](std::string_view status) {
    folder.write(table_name, table_of(variants, outcomes));
    write_summary(folder, "sweep", status,
                  {{"keys", variants.keys},
                   {"runs", variants.all.size()},
                   {"finished_runs", finished},
                   {"overrides", overrides},
                   {"warnings", warnings}});
  };
  if (!folder.summary()) save("running");
  for (const Variants::Variant& variant : variants.all) {
    job.console.line(
        fmt::format("run {} of {}: {}", finished + 1, variants.all.size(), variant.label));
    const Case problem = load(variant.overrides);
    RunOutcome outcome;
    try {
      outcome = run_case(problem, job.member(variant.folder), {.brief = true});
    } catch (const RunError& error) {
      const std::string message = fmt::format("with {}: {}", excerpt(variant.label), error.what());
      mark_failed(folder, message, Json::object());
      throw RunError(message);
    }
    if (!outcome.finished) {
      save("stopped");
      return false;
    }
    job.console.line(problem.model.data ? fmt::format("risk      {:.7f}", outcome.last.risk)
                                        : fmt::format("energy    {:.7g}", outcome.last.energy));
    outcomes.push_back(outcome);
    for (const std::string& text : outcome.warnings)
      warnings.push_back(variant.label + ": " + text);
    save(++finished < variants.all.size() ? "running" : "finished");
  }
  return true;
}

}  // namespace mirrorflow
