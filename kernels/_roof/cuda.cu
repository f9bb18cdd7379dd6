#include <kernelsweep/pack.cuh>

#if FMA
extern "C" __global__ void roof(real a, const real *x, const real *, real *out) {
  const long long first = (long long)blockIdx.x * (BLOCK * PER_THREAD) + threadIdx.x;
  real v[PER_THREAD];
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) v[k] = x[first + k * BLOCK];
#pragma unroll 64
  for (int step = 0; step < STEPS; step++)
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) v[k] = fma(a, v[k], a);
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) out[first + k * BLOCK] = v[k];
}
#elif READ
extern "C" __global__ void roof(real, const Pack *__restrict__ x, const Pack *, real *out) {
  const long long first = (long long)blockIdx.x * (BLOCK * PER_THREAD) + threadIdx.x;
  __shared__ real of_warp[BLOCK / 32];
  real sum = 0;
#pragma unroll 8
  for (int k = 0; k < PER_THREAD; k++) sum += sum_lanes(x[first + k * BLOCK]);
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = warp_sum(threadIdx.x < BLOCK / 32 ? of_warp[threadIdx.x] : real(0));
  if (threadIdx.x == 0) atomicAdd(out, sum);
}
#elif CACHE
// Each row of the grid is a pass. __ldcg keeps the first level out, which no launch finds filled.
extern "C" __global__ void roof(real, const uint4 *x, const real *, unsigned *out) {
  __shared__ unsigned of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  unsigned sum = 0;
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    const uint4 words = __ldcg(x + (blockIdx.x * PER_THREAD + k) * BLOCK + threadIdx.x);
    sum += words.x + words.y + words.z + words.w;
  }
  atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(out, of_block);
}
#else
extern "C" __global__ void roof(real a, const Pack *__restrict__ x, const Pack *__restrict__ y, Pack *__restrict__ out) {
  const long long i = (long long)blockIdx.x * BLOCK + threadIdx.x;
  Pack result;
#if WRITE
  for (int lane = 0; lane < LANES; lane++) result.v[lane] = a;
#elif UPDATE
  result = out[i];
  for (int lane = 0; lane < LANES; lane++) result.v[lane] *= a;
#elif COPY
  result = x[i];
#else
  const Pack left = x[i], right = y[i];
  for (int lane = 0; lane < LANES; lane++) result.v[lane] = a * left.v[lane] + right.v[lane];
#endif
  out[i] = result;
}
#endif
