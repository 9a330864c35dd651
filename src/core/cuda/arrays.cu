#include "core/array_passes.hpp"
#include "core/cuda/passes.cuh"

namespace mirrorflow::cuda {
namespace {

using namespace passes;

const CardPasses<combine<1>, combine<2>, combine<3>, combine<4>, combine<5>, combine<6>, combine<7>,
                 fill, divide, multiply, take_logarithm, gather, add_axes, add_dots, add_along,
                 add_matrix_product, product, size_of, powers>
    array_passes;

}  // namespace
}  // namespace mirrorflow::cuda
