#include <kernelsweep/pack.cuh>

// The sum over the block, valid in thread 0.
__device__ real block_sum(real value) {
  __shared__ real of_warp[BLOCK / 32];
  value = warp_sum(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(threadIdx.x < BLOCK / 32 ? of_warp[threadIdx.x] : real(0));
}

// One launch: blocks stride over the array with PACKS loads in flight, and the last to end adds their sums.
extern "C" __global__ void __launch_bounds__(BLOCK)
    reduce(const real *__restrict__ x, long long n, volatile real *of_block, unsigned *ended, real *total) {
  const long long packs = n / LANES;
  real sum = 0;
  long long first = (long long)blockIdx.x * (BLOCK * PACKS) + threadIdx.x;
  for (; first + (PACKS - 1) * BLOCK < packs; first += (long long)gridDim.x * (BLOCK * PACKS)) {
    Pack loaded[PACKS];
#pragma unroll
    for (int k = 0; k < PACKS; k++) loaded[k] = ((const Pack *)x)[first + k * BLOCK];
#pragma unroll
    for (int k = 0; k < PACKS; k++) sum += sum_lanes(loaded[k]);
  }
  for (; first < packs; first += BLOCK) sum += sum_lanes(((const Pack *)x)[first]);
  if (blockIdx.x == 0 && threadIdx.x < n % LANES) sum += x[packs * LANES + threadIdx.x];

  sum = block_sum(sum);
  bool last = false;
  if (threadIdx.x == 0) {
    of_block[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(ended, gridDim.x - 1) == gridDim.x - 1;  // wraps to 0 for the next call
  }
  if (!__syncthreads_or(last)) return;
  __threadfence();
  sum = 0;
  for (int block = threadIdx.x; block < gridDim.x; block += BLOCK) sum += of_block[block];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *total = sum;
}
