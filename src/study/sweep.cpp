#include "study/sweep.hpp"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "core/text.hpp"
#include "formats/history.hpp"
#include "formats/summary.hpp"
#include "run/run_case.hpp"
#include "study/preflight.hpp"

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

std::string header(const Variants& variants) {
  std::string line = "folder,label";
  for (const std::string& key : variants.keys) line += fmt::format(",{}", csv_field(key));
  for (const auto& column : columns_of(record_from([](std::string_view) { return 0.0; }))) {
    line += fmt::format(",{}", column.first);
  }
  return line + ",seconds\n";
}

std::string row(const Variants::Variant& variant, const RunOutcome& outcome) {
  std::string line = fmt::format("{},{}", csv_field(variant.folder), csv_field(variant.label));
  for (const std::string& value : variant.values) line += fmt::format(",{}", csv_field(value));
  for (const auto& column : columns_of(outcome.last)) line += fmt::format(",{}", column.second);
  return line + fmt::format(",{}\n", outcome.solve_seconds);
}

}  // namespace

bool sweep(const CaseLoader& load, const Variants& variants, const Job& job) {
  OutputFolder folder(job.output, job.existing, job.ranks);
  const bool resumed = job.existing == Existing::resume && read_summary(folder, "sweep");
  std::vector<std::string> names{summary_name, table_name};
  for (const Variants::Variant& variant : variants.all) {
    names.push_back(variant.folder + '/');
    try {
      Case problem = load(variant.overrides);
      if (!resumed) preflight(std::move(problem), job.ranks);
    } catch (const InputError& error) {
      throw InputError(fmt::format("with {}: {}", excerpt(variant.label), error.what()));
    }
  }
  resumed ? folder.claim(names) : folder.start_afresh(names);

  std::string table = header(variants);
  std::vector<std::string> warnings;
  std::size_t finished = 0;
  const auto save = [&](std::string_view status) {
    folder.write(table_name, table);
    write_summary(folder, "sweep", status,
                  {{"keys", variants.keys},
                   {"runs", variants.all.size()},
                   {"finished_runs", finished},
                   {"warnings", warnings}});
  };
  // A resumed sweep keeps its table until a run has accepted the case.
  if (!resumed) save("running");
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
    table += row(variant, outcome);
    for (const std::string& text : outcome.warnings)
      warnings.push_back(variant.label + ": " + text);
    save(++finished < variants.all.size() ? "running" : "finished");
  }
  return true;
}

}  // namespace mirrorflow
