#include <kernelsweep/pack.cuh>

// Each thread stores PACKS 16-byte packs, a block's width apart.
extern "C" __global__ void __launch_bounds__(BLOCK) fill(real *out, real value) {
  constexpr long long n = COUNT;
  Pack values;
  for (int lane = 0; lane < LANES; lane++) values.v[lane] = value;
  const long long packs = n / LANES, first = (long long)blockIdx.x * (BLOCK * PACKS) + threadIdx.x;
#pragma unroll
  for (int k = 0; k < PACKS; k++)
    if (first + k * BLOCK < packs) ((Pack *)out)[first + k * BLOCK] = values;
  if (first < n % LANES) out[packs * LANES + first] = value;
}
