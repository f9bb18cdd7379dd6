// The ladder. Each rung adds one idea to the one before.
#include "body.cuh"

extern "C" __global__ void plain(const real *positions, real *accelerations, int n, real softening) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const Body target{positions[i], positions[n + i], positions[2 * n + i]};
  Pull pull;
  for (int j = 0; j < n; j++) attract(target, {positions[j], positions[n + j], positions[2 * n + j]}, softening, pull);
  store(accelerations, n, i, pull);
}

extern "C" __global__ void packed(const Body *__restrict__ bodies, real *accelerations, int n, real softening) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const Body target = bodies[i];
  Pull pull;
  for (int j = 0; j < n; j++) attract(target, bodies[j], softening, pull);
  store(accelerations, n, i, pull);
}

// Sources pass through shared memory a tile at a time, and a thread holds TARGETS bodies in registers.
// With gridDim.y above 1, each row of blocks takes a share of the sources and adds into zeroed output.
// Asking for one resident block lets the compiler spend registers on a better schedule.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    tiled(const Body *__restrict__ bodies, real *accelerations, int n, real softening) {
  __shared__ Body tile[BLOCK];
  Targets targets(bodies, n);
  constexpr int unroll = UNROLL;
  for (int start = blockIdx.y * BLOCK; start < n; start += gridDim.y * BLOCK) {
    const Body loaded = bodies[min(start + (int)threadIdx.x, n - 1)];
    __syncthreads();
    tile[threadIdx.x] = loaded;
    __syncthreads();
    if (start + BLOCK <= n) {
#pragma unroll unroll
      for (int j = 0; j < BLOCK; j++) targets.attract(tile[j], softening);
    } else {
#pragma unroll 1
      for (int j = 0; j < n - start; j++) targets.attract(tile[j], softening);
    }
  }
  targets.write(accelerations, n, gridDim.y > 1);
}
