#include "plain.h"

extern "C" __global__ void gemm(const real *__restrict__ a, const real *__restrict__ b, real *__restrict__ c, int n) {
  const int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && j < n) c[(long long)i * n + j] = row_times_column(a, b, n, i, j);
}
