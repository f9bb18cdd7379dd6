// What Taichi makes of `+=` in a parallel loop: a sum for each thread, and one atomic for each warp.
#include "../_plain/portable.h"

extern "C" __global__ void reduce(const real *__restrict__ x, real *total, long long n) {
  real sum = 0;
  PARALLEL_FOR(i, n) sum += x[i];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(0xFFFFFFFF, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
