#include "plain.h"

extern "C" __global__ void stencil(const real *__restrict__ grid, real *__restrict__ out, int n) {
  const int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && j < n) out[(long long)i * n + j] = mean_around(grid, n, i, j);
}
