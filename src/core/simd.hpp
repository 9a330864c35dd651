// Included first by every file of kernels, which Highway compiles once for each instruction set.
// Only AVX-512, AVX2, NEON and a portable fallback are built, to keep builds short.
#pragma once

#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
