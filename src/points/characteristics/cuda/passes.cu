// The passes that the card has.
#include "core/cuda/passes.cuh"
#include "points/characteristics/noise_passes.hpp"
#include "points/characteristics/step_passes.hpp"
#include "points/random_passes.hpp"

namespace mirrorflow::passes {

const cuda::CardPasses<
    draw_uniforms, box_muller, wrap, spread_and_change, scaled_error, add_cusp_stage,
    compress_at_cusp, cap, linearise, subtract_on_cusp, mark_beyond, mark_near_zero, marked_excess,
    total, weighted_root, negative, halve, find_slab, collect_slab, project, add_standardised,
    invert, step_aside, smooth_drift, smooth_move, simplex_drift, take_weight, add_radial_part,
    remove_radial_part, simplex_move, raise_floor, lift_to_floor, power_move, match_clock,
    add_moved_radius, root_of_ratio, drift_change>
    step_passes;

}  // namespace mirrorflow::passes
