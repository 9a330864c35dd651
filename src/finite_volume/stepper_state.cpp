#include "finite_volume/stepper_state.hpp"

#include <nlohmann/json.hpp>

namespace mirrorflow {
namespace {

/// The names are part of the stored format, and stay if a member is renamed.
template <class State, class Visit>
void for_each_number(State& state, Visit visit) {
  visit("time", state.time);
  visit("step", state.step);
  visit("step_size", state.step_size);
  visit("peak_step", state.peak_step);
  visit("rate", state.rate);
  visit("peak_rate", state.peak_rate);
  visit("stretch", state.stretch);
  visit("stiffness", state.velocity.rate);
  visit("diffusion_rate", state.diffusion.rate);
  visit("transport_rate", state.transport.rate);
  for (const auto& [name, part] : {std::pair{"velocity", &state.velocity},
                                   {"diffusion", &state.diffusion},
                                   {"transport", &state.transport}}) {
    visit(name + std::string("_size"), part->size);
    visit(name + std::string("_peak"), part->peak);
    visit(name + std::string("_trough"), part->trough);
  }
  visit("slowing", state.slowing);
  visit("change", state.change);
  visit("implicit", state.implicit);
  visit("implicit_steps", state.implicit_steps);
  visit("steady_error", state.steady_error);
  visit("retaken", state.retaken);
  visit("linear_iterations", state.linear_iterations);
  visit("corrected", state.corrected);
  visit("pace_step", state.pace.step);
  visit("pace_failed_step", state.pace.failed_step);
  visit("pace_break_even", state.pace.break_even);
  visit("pace_decay", state.pace.decay);
  visit("pace_on_trial", state.pace.on_trial);
  visit("pace_symmetric", state.pace.symmetric);
  visit("pace_work", state.pace.work);
  visit("pace_work_at_trial", state.pace.work_at_trial);
  visit("pace_exponential_steps", state.pace.exponential_steps);
  visit("pace_implicit_steps", state.pace.implicit_steps);
  visit("pace_second_order_steps", state.pace.second_order_steps);
}

}  // namespace

void to_json(nlohmann::ordered_json& stored, const StepperState& state) {
  for_each_number(state, [&](const std::string& name, auto value) { stored[name] = value; });
  auto& snapshots = stored["snapshots"] = nlohmann::ordered_json::array();
  for (const Snapshot& snapshot : state.snapshots)
    snapshots.push_back({{"time", snapshot.time}, {"coefficients", snapshot.coefficients}});
}

void from_json(const nlohmann::ordered_json& stored, StepperState& state) {
  for_each_number(state,
                  [&](const std::string& name, auto& value) { value = stored.value(name, value); });
  for (const auto& snapshot : stored.at("snapshots"))
    state.snapshots.push_back({snapshot.at("time"), snapshot.at("coefficients")});
}

}  // namespace mirrorflow
