#include "core/cuda/passes.cuh"
#include "model/potential_passes.hpp"

namespace mirrorflow::passes {

const cuda::CardPasses<invert_norm_hessian, invert_root, add_rank_one, map_entry, map_point,
                       invert_curvature, weighted_value, mark_outside, reflect_point>
    potential_passes;

}  // namespace mirrorflow::passes
