#pragma once

namespace mirrorflow {

/// The slope limiter of the second-order scheme.
enum class Limiter { minmod, van_leer, mc, koren, none };

}  // namespace mirrorflow
