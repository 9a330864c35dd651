#include "core/cuda/passes.cuh"
#include "model/potential_passes.hpp"

namespace mirrorflow::passes {

const cuda::CardPasses<slope_of_power, invert_root, stretch_point, add_rank_one, map_entry,
                       map_point, invert_curvature, weighted_value, mark_outside, reflect_point>
    potential_passes;

}  // namespace mirrorflow::passes
