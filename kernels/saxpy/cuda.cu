#include <kernelsweep/pack.cuh>

// Each thread loads PACKS 16-byte packs of x and y before it uses any, then runs their chains together.
extern "C" __global__ void __launch_bounds__(BLOCK)
    saxpy(real a, const real *__restrict__ x, real *__restrict__ y, long long n) {
  const long long packs = n / LANES, first = (long long)blockIdx.x * (BLOCK * PACKS) + threadIdx.x;
  if (first + (PACKS - 1) * BLOCK < packs) {
    Pack v[PACKS], addend[PACKS];
#pragma unroll
    for (int k = 0; k < PACKS; k++) {
      v[k] = ((const Pack *)x)[first + k * BLOCK];
      addend[k] = ((const Pack *)y)[first + k * BLOCK];
    }
#pragma unroll 64
    for (int step = 0; step < DEPTH; step++)
#pragma unroll
      for (int k = 0; k < PACKS; k++)
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) v[k].v[lane] = a * v[k].v[lane] + addend[k].v[lane];
#pragma unroll
    for (int k = 0; k < PACKS; k++) ((Pack *)y)[first + k * BLOCK] = v[k];
    return;
  }
#pragma unroll 1
  for (int element = 0; element < PACKS * LANES; element++) {
    const long long i = (first + element / LANES * BLOCK) * LANES + element % LANES;
    if (i >= n) return;
    real v = x[i];
#pragma unroll 1
    for (int step = 0; step < DEPTH; step++) v = a * v + y[i];
    y[i] = v;
  }
}
