// The part of cuFFT that the project uses, by FFTW: batches in the basic layout, in double
// precision.
#pragma once

#include <cuda_runtime.h>
#include <fftw3.h>

#include <vector>

enum cufftResult { CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_SIZE = 8 };
enum cufftType { CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c, CUFFT_Z2Z = 0x69 };
#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

using cufftHandle = int;
struct __align__(16) cufftDoubleComplex {
  double x, y;
};

namespace stand_in {

struct FourierPlan {
  std::vector<int> lengths;
  cufftType type;
  int batch;
  int size = 1;  ///< of one transform, and of the half of its spectrum
  int modes = 1;
};
inline std::vector<FourierPlan> fourier_plans;

template <class MakePlan>
cufftResult transform(cufftHandle handle, cufftType type, const void* in, const void* out,
                      MakePlan make) {
  const FourierPlan plan = fourier_plans.at(handle);
  if (plan.type != type) return CUFFT_INVALID_PLAN;
  require_reachable(in);
  require_reachable(out);
  enqueue([=] {
    fftw_plan made = make(plan, static_cast<int>(plan.lengths.size()));
    fftw_execute(made);
    fftw_destroy_plan(made);
  });
  return CUFFT_SUCCESS;
}

inline fftw_complex* for_fftw(cufftDoubleComplex* values) {
  return reinterpret_cast<fftw_complex*>(values);
}

}  // namespace stand_in

/// Without the embeddings, the strides and distances are ignored.
inline cufftResult cufftPlanMany(cufftHandle* handle, int rank, int* lengths,
                                 const int* in_embedding, int /*in_stride*/, int /*in_distance*/,
                                 const int* out_embedding, int /*out_stride*/, int /*out_distance*/,
                                 cufftType type, int batch) {
  if (batch < 1 || in_embedding != nullptr || out_embedding != nullptr) return CUFFT_INVALID_SIZE;
  stand_in::FourierPlan plan{{lengths, lengths + rank}, type, batch};
  for (const int length : plan.lengths) plan.size *= length;
  plan.modes = plan.size / lengths[rank - 1] * (lengths[rank - 1] / 2 + 1);
  *handle = static_cast<int>(stand_in::fourier_plans.size());
  stand_in::fourier_plans.push_back(plan);
  return CUFFT_SUCCESS;
}

inline cufftResult cufftDestroy(cufftHandle /*handle*/) { return CUFFT_SUCCESS; }

inline cufftResult cufftExecD2Z(cufftHandle handle, double* in, cufftDoubleComplex* out) {
  return stand_in::transform(handle, CUFFT_D2Z, in, out, [=](const auto& plan, int rank) {
    return fftw_plan_many_dft_r2c(rank, plan.lengths.data(), plan.batch, in, nullptr, 1, plan.size,
                                  stand_in::for_fftw(out), nullptr, 1, plan.modes, FFTW_ESTIMATE);
  });
}

inline cufftResult cufftExecZ2D(cufftHandle handle, cufftDoubleComplex* in, double* out) {
  return stand_in::transform(handle, CUFFT_Z2D, in, out, [=](const auto& plan, int rank) {
    return fftw_plan_many_dft_c2r(rank, plan.lengths.data(), plan.batch, stand_in::for_fftw(in),
                                  nullptr, 1, plan.modes, out, nullptr, 1, plan.size,
                                  FFTW_ESTIMATE);
  });
}

inline cufftResult cufftExecZ2Z(cufftHandle handle, cufftDoubleComplex* in, cufftDoubleComplex* out,
                                int direction) {
  return stand_in::transform(handle, CUFFT_Z2Z, in, out, [=](const auto& plan, int rank) {
    return fftw_plan_many_dft(rank, plan.lengths.data(), plan.batch, stand_in::for_fftw(in),
                              nullptr, 1, plan.size, stand_in::for_fftw(out), nullptr, 1, plan.size,
                              direction, FFTW_ESTIMATE);
  });
}
