// The part of cuBLAS that the project uses: products of matrices that are stored by columns.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };

struct cublasContext {};
using cublasHandle_t = cublasContext*;

inline const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "invalid request"; }

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  static cublasContext context;
  *handle = &context;
  return CUBLAS_STATUS_SUCCESS;
}

namespace stand_in {

/// C (m × n) = alpha op(A) (m × k) op(B) (k × n) + beta C. The two factors are the host's.
template <class Real>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                    int n, int k, const Real* alpha, const Real* a, int lda, const Real* b, int ldb,
                    const Real* beta, Real* c, int ldc) {
  if (handle == nullptr || std::min({m, n, k}) < 0 ||
      lda < std::max(of_a == CUBLAS_OP_N ? m : k, 1) ||
      ldb < std::max(of_b == CUBLAS_OP_N ? k : n, 1) || ldc < std::max(m, 1))
    return CUBLAS_STATUS_INVALID_VALUE;
  for (const Real* matrix : {a, b, static_cast<const Real*>(c)}) require_reachable(matrix);
  enqueue([=, factor = *alpha, kept = *beta] {
    for (long j = 0; j < n; ++j) {
      for (long i = 0; i < m; ++i) {
        Real sum = 0;
        for (long p = 0; p < k; ++p)
          sum += a[of_a == CUBLAS_OP_N ? i + p * lda : p + i * lda] *
                 b[of_b == CUBLAS_OP_N ? p + j * ldb : j + p * ldb];
        c[i + j * ldc] = factor * sum + (kept != 0 ? kept * c[i + j * ldc] : 0);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace stand_in

inline constexpr auto cublasSgemm = stand_in::gemm<float>;
inline constexpr auto cublasDgemm = stand_in::gemm<double>;
