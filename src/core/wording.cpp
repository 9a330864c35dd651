// The words of every diagnostic. Each says what is wrong, and what cures it.
#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/codes.hpp"

namespace mirrorflow {
namespace {

struct Wording {
  Code code;
  std::string_view name;
  Concerns concerns = Concerns::failure;
  /// Marked as for a Message, with {field} for a field. <field?a|b> is a if that field is not 0.
  std::string_view words{};
  bool note = false;
};

// clang-format off
constexpr Wording wordings[]{
    {Code::one_class, "one-class", Concerns::everything,
     "the {rows} training row(s) are all of one class, and none has the label {label}, so "
     "nothing can be learnt about it. Train on more rows, or choose them by another data.seed"},
    {Code::start_cut_off, "start-cut-off", Concerns::everything,
     "the mesh cuts off {percent:.3g} % of the initial mass, and the rest was normalised. "
     "<given_box?Widen mesh.lower and mesh.upper, or leave them out to have them chosen|Raise "
     "mesh.cells, or give a wider mesh.lower and mesh.upper>"},
    {Code::start_too_coarse, "start-too-coarse", Concerns::everything,
     "the cells are too coarse for the initial density, which sums to {mass:.3g} on them. Use "
     "more cells or a smaller box"},
    {Code::quadrature, "quadrature", Concerns::everything,
     "the data's quadrature of order {order} leaves a relative error of about {error:.1e} in the"
     " velocity, above field.tolerance = {tolerance:g}. Raise field.quadrature if that matters"},
    {Code::jump_at_seam, "jump-at-seam", Concerns::everything,
     "energy.confinement has jumps, so its difference between the joined sides of the box is "
     "taken as one more jump, and not as a tilt"},
    {Code::drift_overruled, "drift-overruled", Concerns::nothing,
     "with a [velocity], or with data on a periodic axis, the upwind scheme carries the drift, "
     "whatever scheme.drift says"},
    {Code::unused_petsc_option, "unused-petsc-option", Concerns::nothing,
     "the PETSc option -{option} was not used"},
    {Code::wall, "wall", Concerns::everything,
     "at t = {time:.6g}, {percent:.2g} % of the mass lies against the closed walls, which hold "
     "back what would leave the box. <given_box?Widen mesh.lower and mesh.upper, or leave them "
     "out to have them chosen|The box was chosen too small for these cells: raise mesh.cells, or"
     " give a wider mesh.lower and mesh.upper>"},
    {Code::collapse, "collapse", Concerns::everything,
     "by t = {time:.6g} the attraction, which is singular at r = 0, has gathered the density "
     "into a cell or two. It may collapse in finite time, near t = {time_of_collapse:.3g}, and "
     "no number after that can be trusted. If more mesh.cells hardly move that time, the "
     "solution ends there: lower time.end, or raise energy.temperature"},
    {Code::too_thin, "too-thin", Concerns::everything,
     "at t = {time:.6g} the density is thinner than a cell, so the mesh does not resolve it and "
     "none of the numbers has an error bound. <noisy?Raise mesh.cells, or narrow the box or set "
     "mesh.grading around the mass|Use scheme.method = \"characteristics\", which needs no mesh."
     " Or raise mesh.cells, narrow the box, or lower time.end>"},
    {Code::thin, "thin", Concerns::entropy,
     "from t = {time:.6g} the density is about as thin as a cell, so the mesh does not resolve "
     "it and the entropy has no error bound. <noisy?Raise mesh.cells, or narrow the box or set "
     "mesh.grading around the mass|Use scheme.method = \"characteristics\", which needs no mesh."
     " Or raise mesh.cells, narrow the box, or lower time.end>"},
    {Code::cusp, "cusp", Concerns::everything,
     "the mirror map is so steep at zero that one cell there spans {percent:.0f} % of the mass's"
     " extent in <mirror?theta|omega>, and more cells barely help. The numbers may be far off, "
     "and have no error bounds. Set mesh.coordinates = \"<mirror?primal|mirror>\"<given_box?, "
     "and leave out mesh.lower and mesh.upper|>"},
    {Code::jump, "jump", Concerns::everything,
     "at t = {time:.6g} mass has reached a jump in energy.confinement, which has no gradient for"
     " the upwind scheme to see, so the numbers have no error bounds. Smooth the jump, or give a"
     " temperature with scheme.drift = \"auto\""},
    {Code::distortion, "distortion", Concerns::everything,
     "the potential's off-diagonal terms are too strong for the shape of these cells, so the "
     "diffusion is overstated and the numbers have no error bounds. Raise mesh.cells, change "
     "their proportion, or try the other mesh.coordinates"},
    {Code::rise, "rise", Concerns::everything,
     "by t = {time:.6g} the energy has risen by {rise:.2g}, and that of the exact solution never"
     " does. The mesh misses something of the velocity, such as a point of rest inside one cell,"
     " and the numbers have no error bounds. Raise mesh.cells, or try mesh.grading or the other "
     "mesh.coordinates"},
    {Code::balance, "balance", Concerns::everything,
     "by t = {time:.6g} the energy has fallen by {fall:.3g}, but the dissipation adds up to "
     "{dissipated:.3g}. The mesh misses something of the velocity, such as a point of rest "
     "inside one cell, and the numbers have no error bounds. Raise mesh.cells, or try "
     "mesh.grading or the other mesh.coordinates"},
    {Code::negative, "negative", Concerns::nothing,
     "the density is negative ({density:.3g}) at t = {time:.6g}: scheme.limiter = \"none\" does "
     "not prevent that. The column min_density follows it"},
    {Code::first_order, "first-order", Concerns::nothing,
     "by t = {time:.6g}, {steps} diffusion steps were retaken at first order to keep the density"
     " non-negative. Lower scheme.cfl if this matters"},
    {Code::outside_the_box, "outside-the-box", Concerns::everything,
     "by t = {time:.6g}, {percent:.2g} % of the mass is outside mesh.lower and mesh.upper. "
     "Characteristics meet no walls, so this is the solution without them. For walls, use "
     "scheme.method = \"upwind\""},
    {Code::held_back, "held-back", Concerns::everything,
     "{moves:.0f} noisy moves ({percent:.2g} % of all) would have left the potential's domain, "
     "and were not made. A smaller `--step` makes them rarer"},
    {Code::jump_on_points, "jump-on-points", Concerns::everything,
     "by t = {time:.6g} noisy points have crossed a jump in energy.confinement, which has no "
     "gradient for them to feel, so the numbers have no error bounds. Smooth the jump, as with "
     "tanh, or with up to three parameters use scheme.method = \"upwind\""},
    {Code::stop_risk_missed, "stop-risk-missed", Concerns::nothing,
     "the risk is still {risk:.6g} at the end, t = {time:.6g}, and has not fallen to "
     "time.stop_risk = {stop_risk}. Raise that, or time.end"},
    {Code::stop_risk_at_start, "stop-risk-at-start", Concerns::nothing,
     "the risk starts at {risk:.6g}, so time.stop_risk = {stop_risk} ends the run at once"},
    {Code::observed_not_finite, "observed-not-finite", Concerns::nothing,
     "output.observe.{name} has no mean, since its formula is not finite at some of the points. "
     "Change it where it is not defined, as in theta1 > 0 ? log(theta1) : 0"},
    {Code::tolerance_missed, "tolerance-missed", Concerns::nothing,
     "refine.tolerance = {tolerance:g} is not met: <bounded?the "
     "stated error of {column} is {excess:.1f} times too large|{column} has no error bound>. <fixed?The numerical keys of the "
     "case allow no more: leave them out to have them chosen|These are the best numbers that the "
     "work allowed gives. Raise refine.budget for better ones>"},
    {Code::entropy_tolerance_missed, "entropy-tolerance-missed", Concerns::nothing,
     "refine.tolerance = {tolerance:g} is met but for the entropy, <bounded?whose stated error is "
     "{excess:.1f} times too large|which has no error bound>. <fixed?The numerical keys of the case "
     "allow no more: leave them out to have them chosen|Raise refine.budget for a better one>", true},
    {Code::begun_without_errors, "begun-without-errors", Concerns::everything,
     "the run has no error bounds, since it began under an earlier release, which did not "
     "control the error in time. To get them, repeat it with `--overwrite`"},
    {Code::too_few_cells, "too-few-cells", Concerns::everything,
     "the run has no error bounds, which need at least {cells} cells along each side. Raise "
     "mesh.cells, or set output.errors = false"},
    {Code::coarse_run_failed, "coarse-run-failed", Concerns::everything,
     "the run has no error bounds, since it fails on the {cells} cells from which they are "
     "estimated ({cause}). Raise mesh.cells"},
    {Code::unsettled, "unsettled", Concerns::nothing,
     "there is no error bound for {columns}, which the coarser meshes do not give. Raise "
     "mesh.cells"},
    {Code::one_scrambling, "one-scrambling", Concerns::everything,
     "one scrambling shows no scatter, so no error is stated. Raise scheme.scramblings"},
    {Code::rerun_failed, "rerun-failed", Concerns::everything,
     "a run that was to measure the errors could not reach the end, so none is stated. Points "
     "may be about to run away: try an earlier time.end, or a lower time.tolerance"},
    {Code::no_density, "no-density", Concerns::entropy,
     "this start has no density, so there is no entropy. A narrow Gaussian start has one", true},
    {Code::entropy_at_kink, "entropy-at-kink", Concerns::entropy,
     "the case's {kink} brings a kink, a jump or a singularity, at which mass may gather, so there"
     " is no entropy. The other numbers hold. A smooth form has one, as softplus has for relu", true},
    {Code::entropy_unresolved, "entropy-unresolved", Concerns::entropy,
     "the density contracts faster than the steps can follow, so the entropy is left empty. "
     "The other numbers hold", true},
    {Code::entropy_with_noise, "entropy-with-noise", Concerns::entropy,
     "noisy points carry no density, so the entropy, the free energy and the dissipation are left "
     "empty. The column potential_energy has the other terms of the energy", true},
    {Code::checkpoint_damaged, "checkpoint-damaged", Concerns::nothing,
     "{file} is damaged (truncated or altered); resuming from the previous checkpoint, at t = "
     "{time:.6g}"},
    {Code::history_incomplete, "history-incomplete", Concerns::nothing,
     "history.csv lacks some rows from before the checkpoint"},
    {Code::stepping_changed, "stepping-changed", Concerns::nothing,
     "`{key}` has changed<shown? from {from} to {to}|> at t = {time:.6g}, so case.toml does not "
     "repeat this run exactly"},
    {Code::change_not_applied, "change-not-applied", Concerns::nothing,
     "`{key}` has changed<shown? from {from} to {to}|> since it finished. To apply that, use "
     "`--overwrite`"},
    {Code::from_earlier_release, "from-earlier-release", Concerns::everything},
    {Code::levels_without_errors, "levels-without-errors", Concerns::everything,
     "the study gives no uncertainty, since some levels are from an earlier release, which did "
     "not control the error in time. To get one, repeat it with `--overwrite`"},
    {Code::finest_level_in_doubt, "finest-level-in-doubt", Concerns::everything,
     "the levels are not in the asymptotic range: the finest, {level}, is in doubt, as its "
     "warning says, and the uncertainty is withheld"},
    {Code::no_order, "no-order", Concerns::everything,
     "these levels give no order, so they may not be in the asymptotic range. Add a finer one"},
    {Code::low_order, "low-order", Concerns::everything,
     "the density is not in the asymptotic range of order {design_order}: its L1 order is "
     "{order:.2f}. Add finer levels"},
    {Code::levels_disagree, "levels-disagree", Concerns::everything,
     "the {quantity} of the last two levels differs by more than their stated errors, so they "
     "are not in the asymptotic range, and that difference is the uncertainty. Add a finer level"},
    {Code::rough_reference, "rough-reference", Concerns::everything,
     "the reference's {quantity} is good to {error:.1e}, which is not small beside the {gap:.1e}"
     " by which {level} differs from it. Raise `--points`"},
    {Code::rough_limit, "rough-limit", Concerns::everything,
     "the <on_points?points'|mesh> error, up to {error:.2g}, is not small beside {column} = "
     "{value:.2g} at width {width}, and may flatten the rate. Raise "
     "<on_points?scheme.points|mesh.cells>"},
    {Code::optimum_outside_bounds, "optimum-outside-bounds", Concerns::nothing,
     "problem.optimum is {optimum:g}, but the iterates show that it lies from {lower:g} to "
     "{upper:g}"},
    {Code::not_finite, "not-finite", Concerns::failure,
     "<located?the {quantity} is not finite at {place}|the velocity overflows>, in the step from "
     "t = {time:.9g}"},
    {Code::energy_not_finite, "energy-not-finite", Concerns::failure,
     "the energy is not finite at t = {time:.9g}: the loss or the potential overflows on this "
     "density"},
    {Code::step_collapsed, "step-collapsed", Concerns::failure,
     "the time step has collapsed to {step:.3g} at t = {time:.9g}, so the run would take more "
     "than {most_steps:.0e} further steps. <by_max_step?Raise time.max_step|The flow crosses "
     "cells fastest at {place}: keep the box away from there, switch mesh.coordinates, or lower "
     "time.end>"},
    {Code::diffusion_unsolved, "diffusion-unsolved", Concerns::failure,
     "at t = {time:.6g} the diffusion's solver did not converge: <rejected?its solution is negative, or has a higher free energy|its true relative residual is {residual:.1e}, and the last linear solve ended with {reason}>. Lower time.max_step, "
     "or choose another solver with PETSc options after --, such as -ksp_type bcgs or -pc_type "
     "lu"},
    {Code::steady_unsolved, "steady-unsolved", Concerns::failure,
     "the steady solver did not converge: its residual is still {residual:.1e}. Start from a "
     "density nearer to the steady state, or march there with time.method = \"march\""},
    {Code::no_step_possible, "no-step-possible", Concerns::failure,
     "no step can be taken from t = {time:.6g}. Points may run away in finite time there, or "
     "leave the region where the potential and the energy are defined"},
    {Code::step_failed, "step-failed", Concerns::failure,
     "the step to t = {time:.6g} failed"},
    {Code::diverged, "diverged"},
    {Code::bad_usage, "bad-usage"},
    {Code::bad_option, "bad-option"},
    {Code::option_conflict, "option-conflict"},
    {Code::bad_toml, "bad-toml"},
    {Code::unknown_key, "unknown-key"},
    {Code::missing_key, "missing-key"},
    {Code::no_dynamics, "no-dynamics"},
    {Code::bad_value, "bad-value"},
    {Code::size_mismatch, "size-mismatch"},
    {Code::outside_domain, "outside-domain"},
    {Code::key_conflict, "key-conflict"},
    {Code::bad_formula, "bad-formula"},
    {Code::constant_formula, "constant-formula"},
    {Code::not_convex, "not-convex"},
    {Code::kink_in_potential, "kink-in-potential"},
    {Code::not_even, "not-even"},
    {Code::not_integrable, "not-integrable"},
    {Code::over_limit, "over-limit"},
    {Code::unreadable_file, "unreadable-file"},
    {Code::not_text, "not-text"},
    {Code::damaged_file, "damaged-file"},
    {Code::later_format, "later-format"},
    {Code::bad_table, "bad-table"},
    {Code::bad_array, "bad-array"},
    {Code::no_rows, "no-rows"},
    {Code::open_quote, "open-quote"},
    {Code::missing_value, "missing-value"},
    {Code::not_a_number, "not-a-number"},
    {Code::bad_weight, "bad-weight"},
    {Code::doubtful_row, "doubtful-row"},
    {Code::no_such_column, "no-such-column"},
    {Code::ambiguous_column, "ambiguous-column"},
    {Code::bad_label, "bad-label"},
    {Code::empty_split, "empty-split"},
    {Code::folder_taken, "folder-taken"},
    {Code::folder_in_use, "folder-in-use"},
    {Code::in_the_way, "in-the-way"},
    {Code::input_at_risk, "input-at-risk"},
    {Code::through_link, "through-link"},
    {Code::unwritable, "unwritable"},
    {Code::no_results, "no-results"},
    {Code::other_case, "other-case", Concerns::failure,
     "cannot resume in {file}: `{key}` has changed<shown? from {from} to {to}|>.\nRestore it, or "
     "start afresh with `--overwrite` or another `-o`"},
    {Code::past_the_end, "past-the-end"},
    {Code::bad_start, "bad-start"},
    {Code::bad_mesh, "bad-mesh"},
    {Code::undefined_value, "undefined-value"},
    {Code::unsupported, "unsupported"},
    {Code::out_of_reach, "out-of-reach"},
    {Code::out_of_memory, "out-of-memory"},
    {Code::bad_input, "bad-input"},
    {Code::failed, "failed"},
};
// clang-format on

const Wording& wording_of(Code code) { return *std::ranges::find(wordings, code, &Wording::code); }

}  // namespace

Code code_named(std::string_view name) {
  const Wording* found = std::ranges::find(wordings, name, &Wording::name);
  return found == std::end(wordings) ? Code::from_earlier_release : found->code;
}

std::string_view Diagnostic::name() const { return wording_of(code).name; }

Concerns Diagnostic::concerns() const { return wording_of(code).concerns; }

bool Diagnostic::is_note() const { return wording_of(code).note; }

Message Diagnostic::words() const {
  Message message = member.empty() ? Message() : Message(member + ": ");
  if (!own_words.parts.empty()) return {"{}{}", message, own_words};
  std::string words(wording_of(code).words);
  for (auto open = words.find('<'); open != std::string::npos; open = words.find('<', open)) {
    const std::size_t ask = words.find('?', open);
    const std::size_t bar = words.find('|', ask);
    const std::size_t close = words.find('>', bar);
    const bool first = std::get<double>(fields.at(words.substr(open + 1, ask - open - 1))) != 0;
    words.replace(
        open, close + 1 - open,
        first ? words.substr(ask + 1, bar - ask - 1) : words.substr(bar + 1, close - bar - 1));
  }
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const auto& [key, field] : fields) {
    if (const double* number = std::get_if<double>(&field)) {
      arguments.push_back(fmt::arg(key.c_str(), *number));
    } else {
      arguments.push_back(fmt::arg(key.c_str(), std::get<std::string>(field)));
    }
  }
  message.add(words, arguments);
  return message;
}

}  // namespace mirrorflow
