#include <kernelsweep/pack.cuh>

// One launch: blocks stride over the array with PACKS loads in flight, and add their sums to `running`.
// The last to end takes that, and leaves both counters at zero for the next call.
extern "C" __global__ void __launch_bounds__(BLOCK)
    reduce(const real *__restrict__ x, long long n, real *running, unsigned *ended, real *total) {
  __shared__ real of_warp[BLOCK / 32];
  const long long packs = n / LANES;
  const real unpacked = blockIdx.x == 0 && threadIdx.x < n % LANES ? x[packs * LANES + threadIdx.x] : 0;
  real sum = 0;
#pragma unroll 1
  for (long long first = (long long)blockIdx.x * (BLOCK * PACKS) + threadIdx.x; first < packs;
       first += (long long)gridDim.x * (BLOCK * PACKS)) {
    Pack loaded[PACKS] = {};
#pragma unroll
    for (int k = 0; k < PACKS; k++)
      if (first + k * BLOCK < packs) loaded[k] = ((const Pack *)x)[first + k * BLOCK];
#pragma unroll
    for (int k = 0; k < PACKS; k++) sum += sum_lanes(loaded[k]);
  }

  of_warp[threadIdx.x / 32] = warp_sum(sum + unpacked);
  __syncthreads();
  if (threadIdx.x) return;
  sum = 0;
#pragma unroll
  for (int warp = 0; warp < BLOCK / 32; warp++) sum += of_warp[warp];
  if (gridDim.x > 1) {
    atomicAdd(running, sum);
    __threadfence();
    if (atomicInc(ended, gridDim.x - 1) != gridDim.x - 1) return;
    sum = atomicAdd(running, real(0));
    *running = 0;
  }
  *total = sum;
}
