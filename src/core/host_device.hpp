#pragma once

/// Marks a formula that the loops of both the CPU and the card call.
#ifdef __CUDACC__
#define MIRRORFLOW_HOST_DEVICE __host__ __device__
#else
#define MIRRORFLOW_HOST_DEVICE
#endif
