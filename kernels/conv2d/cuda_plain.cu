#include "plain.h"

extern "C" __global__ void conv2d(const real *__restrict__ grid, const real *__restrict__ weights, real *__restrict__ out, int n) {
  const int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && j < n) out[(long long)i * n + j] = weighted_sum(grid, weights, n, i, j);
}
