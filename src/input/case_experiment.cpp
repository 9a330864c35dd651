// The keys that make an experiment of a run: the learning rate, the risk at which to stop, and the
// user's own columns.

#include <algorithm>
#include <regex>

#include "core/failure.hpp"
#include "input/case_sections.hpp"
#include "model/catalogue.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t most_observed = 100;

void read_learning_rate(const Section& time, CaseDraft& problem) {
  if (!time.has("learning_rate")) return;
  Formula formula = read_formula(time, "learning_rate", {"t"});
  try {
    problem.times().learning_rate =
        std::make_shared<LearningRate>(std::move(formula), problem.times().end);
  } catch (const Refusal& fault) {
    time.fail(fault.cause.code, "learning_rate", fault.cause.words());
  }
  problem.model_settings["time.learning_rate"] = time.at("learning_rate").toml();
}

void read_stop_risk(const Section& time, CaseDraft& problem) {
  if (!time.has("stop_risk")) return;
  if (!problem.model().data) time.fail("stop_risk", "needs [data], without which there is no risk");
  if (problem.steps.method != TimeMethod::march)
    time.fail(Code::key_conflict, "stop_risk", "needs `other=time.method` = \"march\"");
  problem.times().stop_risk = time.number("stop_risk");
}

/// The columns of a history and of a sweep's tables.
bool is_taken(const std::string& name) {
  static const std::regex taken(
      "time|step|step_size|step_count|risk|energy|potential_energy|dissipation|entropy|mass|"
      "min_density|boundary_mass|linear_iterations|test_risk|accuracy|test_accuracy|margin|"
      "potential|"
      "folder|label|seconds|width|seed|batch|optimizer|momentum|decay|damping|"
      "(mean|var|cov)_[0-9]+|.*_error");
  return std::regex_match(name, taken);
}

bool is_identifier(const std::string& name) {
  static const std::regex word("[A-Za-z][A-Za-z0-9_]{0,63}");
  return name.size() <= 64 && std::regex_match(name, word);
}

void read_observed(const Section& output, CaseDraft& problem) {
  if (!output.has("observe")) return;
  const Section observe = output.section("observe");
  std::list<Value>& items = observe.table().items;
  if (items.empty()) return;
  if (items.size() > most_observed) {
    output.fail("observe", "has {} formulas, and the limit is {}", items.size(), most_observed);
  }
  items.sort([](const Value& a, const Value& b) { return a.key < b.key; });
  for (const Value& item : items) {
    if (!is_identifier(item.key)) {
      output.fail(
          "observe",
          "has the name `name=\"{}\"`. A column's name is a letter and then up to 63 letters, "
          "digits and underscores",
          excerpt(item.key));
    }
    if (is_taken(item.key))
      observe.fail(Code::key_conflict, item.key,
                   "is the name of a column that the program writes.\nChoose another");
    problem.model().observed.emplace_back(
        item.key, read_formula(observe, item.key, theta_variables(problem.model().parameters)));
  }
  problem.model_settings["output.observe"] = observe.table().toml();
}

void check_manufactured(const Section& document, CaseDraft& problem) {
  if (!problem.model().manufactured) return;
  const auto refuse_if = [&](bool clashes, const char* reason) {
    if (clashes) document.section("exact").fail(Code::key_conflict, "manufactured", reason);
  };
  refuse_if(problem.scheme.on_points(),
            "needs the mesh as its `other=scheme.method`, and so at most three parameters: points "
            "cannot take a source");
  refuse_if(problem.steps.method == TimeMethod::steady,
            "cannot go with `other=time.method` = \"steady\"");
  refuse_if(problem.times().learning_rate != nullptr, "cannot go with `other=time.learning_rate`");
}

}  // namespace

void read_experiment(const Section& document, CaseDraft& problem) {
  read_learning_rate(document.section("time"), problem);
  read_stop_risk(document.section("time"), problem);
  read_observed(document.section("output"), problem);
  check_manufactured(document, problem);
}

}  // namespace mirrorflow
