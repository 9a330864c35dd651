// The passes that the card has.
#include "backend/backend_passes.hpp"
#include "core/cuda/passes.cuh"
#include "formula/program_passes.hpp"
#include "velocity/velocity_passes.hpp"

namespace mirrorflow::passes {

const cuda::CardPasses<run_steps, shift_by_room, add_over_square, raise_length, shift_along,
                       add_squares, add_coefficients, add_products, difference_of_squares,
                       offset_powers, offset_product>
    velocity_passes;

}  // namespace mirrorflow::passes
