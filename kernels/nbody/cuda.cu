// The ladder. Each rung adds one idea to the one before.
struct alignas(4 * sizeof(real)) Body { real x, y, z, unused; };
struct Pull { real x = 0, y = 0, z = 0; };

// In float64 a series corrects the cube of the hardware's estimate, in fewer steps than rsqrt takes to correct the estimate.
__device__ __forceinline__ real inverse_root_cubed(real squared) {
#if WIDTH == 64 && TARGETS > 1
  double estimate;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(squared));
  const double square = estimate * estimate, cube = square * estimate, error = fma(-squared, square, 1.0);
  return fma(cube * error, fma(error, 1.875, 1.5), cube);
#else
  const real inverse = rsqrt(squared);
  return inverse * inverse * inverse;
#endif
}

// Twelve instructions in float32.
__device__ __forceinline__ void attract(const Body &target, const Body &source, real softening, Pull &pull) {
  const real dx = source.x - target.x, dy = source.y - target.y, dz = source.z - target.z;
  const real weight = inverse_root_cubed(fma(dz, dz, fma(dy, dy, fma(dx, dx, softening))));
  pull.x = fma(weight, dx, pull.x), pull.y = fma(weight, dy, pull.y), pull.z = fma(weight, dz, pull.z);
}

__device__ void store(real *accelerations, int n, int i, const Pull &pull) {
  accelerations[i] = pull.x, accelerations[n + i] = pull.y, accelerations[2 * n + i] = pull.z;
}

extern "C" __global__ void plain(const real *positions, real *accelerations, int n, real softening) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const Body target{positions[i], positions[n + i], positions[2 * n + i]};
    Pull pull;
    for (int j = 0; j < n; j++) attract(target, {positions[j], positions[n + j], positions[2 * n + j]}, softening, pull);
    store(accelerations, n, i, pull);
  }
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
// The tile keeps x, y and z apart, so three 16-byte loads fetch four sources. With several
// targets, each row of blocks takes a share of the sources and adds into zeroed output.
// Asking for one resident block lets the compiler spend registers on avoiding register-bank conflicts.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    tiled(const Body *__restrict__ bodies, real *accelerations, int n, real softening) {
  __shared__ __align__(16) real tile[3][BLOCK];
  const int first = blockIdx.x * (BLOCK * TARGETS) + threadIdx.x;
  Body targets[TARGETS];
  real x[TARGETS] = {}, y[TARGETS] = {}, z[TARGETS] = {};  // apart, they get better banks than as Pulls
#pragma unroll
  for (int t = 0; t < TARGETS; t++) targets[t] = bodies[min(first + t * BLOCK, n - 1)];

  const auto visit = [&](int j) {
    const Body source{tile[0][j], tile[1][j], tile[2][j]};
#pragma unroll
    for (int t = 0; t < TARGETS; t++) {
      Pull pull{x[t], y[t], z[t]};
      attract(targets[t], source, softening, pull);
      x[t] = pull.x, y[t] = pull.y, z[t] = pull.z;
    }
  };
  constexpr int unroll = UNROLL;
  for (int start = blockIdx.y * BLOCK; start < n; start += gridDim.y * BLOCK) {
    const Body loaded = bodies[min(start + (int)threadIdx.x, n - 1)];
    __syncthreads();
    tile[0][threadIdx.x] = loaded.x, tile[1][threadIdx.x] = loaded.y, tile[2][threadIdx.x] = loaded.z;
    __syncthreads();
    if (start + BLOCK <= n) {
#pragma unroll unroll
      for (int j = 0; j < BLOCK; j++) visit(j);
    } else {
#pragma unroll 1
      for (int j = 0; j < n - start; j++) visit(j);
    }
  }
#pragma unroll
  for (int t = 0; t < TARGETS; t++) {
    const int i = first + t * BLOCK;
    if (TARGETS == 1) {
      if (i < n) store(accelerations, n, i, {x[t], y[t], z[t]});
    } else if (i < n) {
      atomicAdd(accelerations + i, x[t]);
      atomicAdd(accelerations + n + i, y[t]);
      atomicAdd(accelerations + 2 * n + i, z[t]);
    }
  }
}
