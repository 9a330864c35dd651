#include "study/comparison_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/codes.hpp"
#include "input/case.hpp"
#include "study/rate.hpp"

namespace mirrorflow {
namespace {

/// Independent errors add in squares, so a mesh error this small changes the sum by 5 % at most.
constexpr double small_beside = 1.0 / 3;

struct Measure {
  std::string name;
  std::string column;
  double Errors::*error;
  bool applies;
  std::map<std::size_t, std::vector<double>> by_width{};
};

void add_rate(const Measure& measure, ComparisonReport& report) {
  const std::optional<Rate> rate = fit_rate(measure.by_width);  // none if it does not apply
  report.details[measure.name + "_rate"] = rate ? Json(rate->slope) : Json();
  report.details[measure.name + "_rate_interval"] =
      rate && rate->interval ? Json(*rate->interval) : Json();
  if (!rate) return;
  report.lines.push_back(
      fmt::format("rate      {} falls as width^{:.3f}", measure.column, rate->slope));
  if (!rate->interval) return;
  report.lines.back() +=
      fmt::format(" (95 % interval {:.3f} to {:.3f})", (*rate->interval)[0], (*rate->interval)[1]);
}

void check_mesh(const Measure& measure, const MeanFieldLimit& limit, bool on_points,
                ComparisonReport& report) {
  if (!measure.applies) return;
  const double mesh_error = limit.mesh_errors.*measure.error;
  report.details["mesh_error"][measure.name] = mesh_error;
  // A quarter of the points have at least twice the error.
  const double own_error = on_points ? mesh_error / 2 : mesh_error;
  for (const auto& [width, errors] : measure.by_width) {
    if (own_error <= small_beside * root_mean_square(errors)) continue;
    report.warnings.push_back({Code::rough_limit,
                               {{"on_points", on_points},
                                {"error", mesh_error},
                                {"column", measure.column},
                                {"value", root_mean_square(errors)},
                                {"width", width}}});
    return;
  }
}

struct Score {
  std::string name;
  std::map<std::size_t, std::vector<double>> by_width{};

  /// NaN if it was not measured.
  double of(const std::map<std::string, double>& scores) const {
    const auto find = [&](const std::string& key) {
      return scores.contains(key) ? scores.at(key) : NAN;
    };
    return name == gap ? find("test_risk") - find("risk") : find(name);
  }
  double mean(std::size_t width) const {
    const std::vector<double>& values = by_width.at(width);
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  }

  static constexpr const char* gap = "generalisation_gap";
};

std::string score_cell(double value) { return std::isnan(value) ? "," : fmt::format(",{}", value); }

/// The means over the seeds, above the limit's values.
void add_scores(const std::vector<Score>& scores, const MeanFieldLimit& limit,
                ComparisonReport& report) {
  if (scores.empty()) return;
  std::map<std::string, double> of_limit(limit.scores.begin(), limit.scores.end());
  of_limit["risk"] = limit.risk;
  const auto add_line = [&](const std::string& first, const auto& text_of) {
    std::string& line = report.lines.emplace_back(fmt::format("{:>9}", first));
    for (const Score& score : scores)
      line += fmt::format("  {:>{}}", text_of(score), std::max<std::size_t>(10, score.name.size()));
  };
  add_line("width", [](const Score& score) { return score.name; });
  for (const auto& entry : scores[0].by_width) {
    add_line(std::to_string(entry.first),
             [&](const Score& score) { return fmt::format("{:.4g}", score.mean(entry.first)); });
  }
  add_line("limit", [&](const Score& score) { return fmt::format("{:.4g}", score.of(of_limit)); });
  for (const Score& score : scores) report.details["pde"][score.name] = score.of(of_limit);
}

}  // namespace

std::vector<std::string> score_names(const Model& model) {
  if (!model.test && !model.classifies()) return {};
  std::vector<std::string> names{"risk"};
  if (model.test) names.emplace_back("test_risk");
  if (model.classifies()) names.emplace_back("accuracy");
  if (model.classifies() && model.test) names.emplace_back("test_accuracy");
  return names;
}

ComparisonReport::ComparisonReport(const Case& problem, const MeanFieldLimit& limit,
                                   const Members& members) {
  const Energy& energy = problem.model().energy;
  std::array measures{
      Measure{"risk", "risk_error", &Errors::risk, problem.model().data != nullptr},
      Measure{"wasserstein", "wasserstein", &Errors::wasserstein, true},
      Measure{"potential_energy", "potential_energy_error", &Errors::potential_energy,
              energy.has_external() || energy.interaction.has_value()}};
  const auto cell = [](const Measure& measure, double value) {
    return measure.applies ? fmt::format(",{}", value) : ",";
  };
  std::string columns;
  lines.push_back(fmt::format("{:>9}{:>7}", "width", "seeds"));
  for (const Measure& measure : measures) {
    columns += "," + measure.column;
    if (measure.applies) lines.back() += fmt::format("  {:>11}", measure.column);
  }

  std::vector<Score> scores;
  for (const std::string& name : score_names(problem.model())) scores.push_back({name});
  if (problem.model().test) scores.push_back({Score::gap});
  // A resumed comparison keeps the columns that it began with.
  if (std::ranges::any_of(members, [](const auto& entry) { return entry.second.scores.empty(); }))
    scores.clear();
  std::string score_columns;
  for (const Score& score : scores) score_columns += "," + score.name;

  members_csv = "width,seed" + columns + score_columns + '\n';
  for (const auto& [key, member] : members) {
    const Errors& errors = member.errors;
    members_csv += fmt::format("{},{}", key.first, key.second);
    for (Measure& measure : measures) {
      measure.by_width[key.first].push_back(errors.*measure.error);
      members_csv += cell(measure, errors.*measure.error);
    }
    for (Score& score : scores)
      members_csv += score_cell(score.by_width[key.first].emplace_back(score.of(member.scores)));
    members_csv += '\n';
  }

  comparison_csv = "width" + columns + ",seeds" + score_columns + '\n';
  for (const auto& [width, seeds] : measures[0].by_width) {
    comparison_csv += std::to_string(width);
    lines.push_back(fmt::format("{:9}{:7}", width, seeds.size()));
    for (const Measure& measure : measures) {
      const double error = root_mean_square(measure.by_width.at(width));
      comparison_csv += cell(measure, error);
      if (measure.applies)
        lines.back() +=
            fmt::format("  {:{}.3e}", error, std::max<std::size_t>(11, measure.column.size()));
    }
    comparison_csv += fmt::format(",{}", seeds.size());
    for (const Score& score : scores) comparison_csv += score_cell(score.mean(width));
    comparison_csv += '\n';
  }

  details["distance"] = "sliced Wasserstein-1 in theta";
  details["pde"] = {{"risk", limit.risk}, {"potential_energy", limit.potential_energy}};
  for (const Measure& measure : measures) add_rate(measure, *this);
  add_scores(scores, limit, *this);
  for (const Measure& measure : measures)
    check_mesh(measure, limit, problem.scheme.on_points(), *this);
}

}  // namespace mirrorflow
