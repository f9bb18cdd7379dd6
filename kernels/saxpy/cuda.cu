#include <kernelsweep/pack.cuh>

// Each thread loads PACKS 16-byte packs of x and y before it uses any, then runs their chains together.
// A further block takes the elements that fill no pack.
extern "C" __global__ void __launch_bounds__(BLOCK)
    saxpy(real a, const real *__restrict__ x, real *__restrict__ y, long long n) {
  const long long packs = n / LANES, start = (long long)blockIdx.x * (BLOCK * PACKS), first = start + threadIdx.x;
  if (start >= packs) {
    const long long i = packs * LANES + threadIdx.x;
    if (i >= n) return;
    const real addend = y[i];
    real v = x[i];
#pragma unroll 1
    for (int step = 0; step < DEPTH; step++) v = a * v + addend;
    y[i] = v;
    return;
  }
  Pack v[PACKS] = {}, addend[PACKS] = {};
#pragma unroll
  for (int k = 0; k < PACKS; k++)
    if (first + k * BLOCK < packs) v[k] = ((const Pack *)x)[first + k * BLOCK], addend[k] = ((const Pack *)y)[first + k * BLOCK];
#pragma unroll 64
  for (int step = 0; step < DEPTH; step++)
#pragma unroll
    for (int k = 0; k < PACKS; k++)
#pragma unroll
      for (int lane = 0; lane < LANES; lane++) v[k].v[lane] = a * v[k].v[lane] + addend[k].v[lane];
#pragma unroll
  for (int k = 0; k < PACKS; k++)
    if (first + k * BLOCK < packs) ((Pack *)y)[first + k * BLOCK] = v[k];
}
