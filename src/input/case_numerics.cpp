// The tables of a case file that say how to solve the problem and what to write.
#include <fmt/format.h>

#include <algorithm>

#include "core/limits.hpp"
#include "input/case_sections.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

SchemeSettings read_scheme(const Section& section, const Model& model) {
  SchemeSettings scheme;
  scheme.drift = read_enum(section, "drift", words::drift, scheme.drift);
  const bool fitted = model.energy.temperature > 0 && scheme.drift != Drift::with_transport;
  const double order = section.number("order", fitted ? 4 : scheme.order);
  section.require(order == 1 || order == 2 || order == 4, "order", "`rule=1, 2 or 4`");
  scheme.order = static_cast<int>(order);
  scheme.limiter = read_enum(section, "limiter", names_of(limiter_options()), scheme.limiter);
  scheme.cfl = section.number("cfl", scheme.cfl);
  section.require(scheme.cfl > 0 && scheme.cfl <= 1, "cfl",
                  "above `above=0` and at most `highest=1`");
  scheme.integrator = read_enum(section, "integrator", words::integrator, scheme.integrator);
  scheme.max_peclet = section.non_negative("max_peclet", scheme.max_peclet);
  return scheme;
}

FieldSettings read_field(const Section& section) {
  FieldSettings field;
  field.method = read_enum(section, "method", words::field_method, field.method);
  field.precision = read_enum(section, "precision", words::precision, field.precision);
  if (section.has("tolerance"))
    field.tolerance = section.between("tolerance", limits::field_tolerance, 0.1);
  if (section.has("quadrature")) {
    field.quadrature = static_cast<int>(section.integer("quadrature", 1, limits::quadrature_order));
  }
  return field;
}

/// With a stopping rule, time.end says nothing of how long the run is.
bool may_stop_early(const Section& time) {
  return time.has("steady_tolerance") || time.has("stop_risk");
}

void read_time(const Section& section, CaseDraft& problem) {
  TimeSpan& time = problem.times();
  StepSettings& steps = problem.steps;
  steps.method = read_enum(section, "method", words::time_method, steps.method);
  if (steps.method == TimeMethod::steady) {
    if (!section.has("end") && !problem.mesh.box) {
      section.fail("method",
                   "= \"steady\" needs mesh.lower and mesh.upper, or a time.end up to which the "
                   "mass is followed to choose them");
    }
    time.end = section.positive("end", 1);
    if (problem.model().energy.at(time.end).temperature == 0)
      section.fail("method", "= \"steady\" needs an `other=energy.temperature` above zero");
  } else {
    time.end = section.non_negative("end");
  }
  check_schedules(problem.model().energy, time.end);
  if (section.has("max_step")) {
    steps.max_step = section.positive("max_step");
    section.require(may_stop_early(section) || time.end <= *steps.max_step * limits::steps,
                    "max_step",
                    fmt::format("at least time.end / {0:.0e}, since a run may take {0:.0e} steps",
                                limits::steps));
  }
  if (section.has("tolerance"))
    steps.tolerance = section.between("tolerance", limits::time_tolerance, 0.1);
  if (section.has("steady_tolerance")) time.steady_tolerance = section.positive("steady_tolerance");
  steps.picard_tolerance = section.positive("picard_tolerance", steps.picard_tolerance);
  steps.picard_sweeps =
      static_cast<int>(section.integer("picard_sweeps", 1, 1'000'000, steps.picard_sweeps));
}

std::vector<double> read_times(const Section& section, double end, bool end_overridden) {
  std::vector<double> times = section.numbers("times");
  std::sort(times.begin(), times.end());
  times.erase(std::unique(times.begin(), times.end()), times.end());
  section.require(times.empty() || times.front() >= 0, "times", "`rule=zero or positive`");
  if (!times.empty() && times.back() > end && !end_overridden) {
    section.fail("times", "has {}, which is after time.end = {}", times.back(), end);
  }
  return times_until(times, end);
}

std::vector<std::string> read_fields(const Section& section, const std::vector<std::string>& all) {
  std::vector<std::string> fields;
  for (const std::size_t k : section.choices("fields", {all.begin(), all.end()})) {
    if (std::ranges::count(fields, all[k]) == 0) fields.push_back(all[k]);
  }
  if (fields.empty()) section.fail("fields", "is empty. To write no frames, set frames = false");
  return fields;
}

OutputSettings read_output(const Section& section, const Section& time, TimeSpan& span) {
  const double end = span.end;
  section.either({"times"}, {"interval"});
  OutputSettings output;
  const auto limit_frames = [&](std::string_view key, double count) {
    if (count <= limits::frames) return;
    section.fail(key, "asks for {:.0f} frames, and the limit is `limit={}`", count, limits::frames);
  };
  if (section.has("interval")) {
    span.interval = section.positive("interval");
    if (!may_stop_early(time)) limit_frames("interval", end / *span.interval);
    span.outputs = interval_times(*span.interval, end);
  } else if (section.has("times")) {
    span.outputs = read_times(section, end, time.overridden("end"));
    limit_frames("times", span.outputs.size() - 1);
  } else {
    span.outputs = times_until({}, end);
  }
  if (section.has("fields")) output.fields = read_fields(section, output.fields);
  output.frames = section.flag("frames", output.frames);
  output.errors = section.flag("errors", output.errors);
  return output;
}

CheckpointSettings read_checkpoint(const Section& section) {
  CheckpointSettings checkpoint;
  checkpoint.steps = section.integer("steps", 0, 1'000'000'000'000, checkpoint.steps);
  checkpoint.wall_seconds = section.non_negative("wall_seconds", checkpoint.wall_seconds);
  return checkpoint;
}

}  // namespace

std::vector<double> times_until(const std::vector<double>& times, double end) {
  std::vector<double> result{0};
  for (const double time : times) {
    if (time > 0 && time < end) result.push_back(time);
  }
  if (end > 0) result.push_back(end);
  return result;
}

std::vector<double> interval_times(double interval, double end) {
  std::vector<double> times;
  // A multiple within a thousandth of an interval of the end gives way to the end.
  for (std::size_t k = 1; k <= limits::frames && (k + 1e-3) * interval < end; ++k) {
    // Rounding to 15 digits makes 3 × 0.1 the same double as 0.3.
    times.push_back(to_number(fmt::format("{:.15g}", k * interval)).value_or(k * interval));
  }
  return times_until(times, end);
}

RefineSettings read_refine(const Section& document) {
  const Section section = document.section("refine");
  RefineSettings refine;
  if (section.has("tolerance")) refine.tolerance = section.between("tolerance", 1e-9, 0.5);
  if (section.has("columns")) {
    refine.columns = section.texts("columns");
    if (refine.columns.empty())
      section.fail("columns", "is `value=empty`.\nLeave it out to have them all");
  }
  refine.budget = section.positive("budget", refine.budget);

  for (const std::string table : {"mesh", "scheme", "field", "time"}) {
    for (const Value& value : document.section(table).table().items) {
      const bool of_problem = table == "time" && value.key != "method" &&
                              value.key != "tolerance" && value.key != "max_step";
      const bool left_open = value.kind == Value::Kind::text && folded(value.text) == "auto";
      if (!of_problem && !left_open) refine.given.push_back(table + '.' + value.key);
    }
  }
  std::ranges::sort(refine.given);
  return refine;
}

void read_numerics(const Section& document, CaseDraft& problem) {
  problem.scheme = read_scheme(document.section("scheme"), problem.model());
  problem.field = read_field(document.section("field"));
  const Section time = document.section("time");
  read_time(time, problem);
  problem.output = read_output(document.section("output"), time, problem.times());
  if (problem.steps.method == TimeMethod::steady)
    problem.times().outputs = {0, problem.times().end};
  problem.checkpoint = read_checkpoint(document.section("checkpoint"));
  read_method(document, problem);
}

}  // namespace mirrorflow
