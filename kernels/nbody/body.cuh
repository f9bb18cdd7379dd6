struct alignas(4 * sizeof(real)) Body { real x, y, z, unused; };
struct Pull { real x = 0, y = 0, z = 0; };

// Twelve instructions in float32.
__device__ __forceinline__ void attract(const Body &target, const Body &source, real softening, Pull &pull) {
  const real dx = source.x - target.x, dy = source.y - target.y, dz = source.z - target.z;
  const real inverse = rsqrt(fma(dz, dz, fma(dy, dy, fma(dx, dx, softening))));
  const real weight = inverse * inverse * inverse;
  pull.x = fma(weight, dx, pull.x), pull.y = fma(weight, dy, pull.y), pull.z = fma(weight, dz, pull.z);
}

__device__ __forceinline__ void store(real *accelerations, int n, int i, const Pull &pull) {
  accelerations[i] = pull.x, accelerations[n + i] = pull.y, accelerations[2 * n + i] = pull.z;
}

// The TARGETS bodies that a thread holds in registers, a block's width apart.
struct Targets {
  const int first = blockIdx.x * (BLOCK * TARGETS) + threadIdx.x;
  Body held[TARGETS];
  Pull pulls[TARGETS];

  __device__ __forceinline__ Targets(const Body *bodies, int n) {
#pragma unroll
    for (int t = 0; t < TARGETS; t++) held[t] = bodies[min(first + t * BLOCK, n - 1)];
  }

  __device__ __forceinline__ void attract(const Body source, real softening) {
#pragma unroll
    for (int t = 0; t < TARGETS; t++) ::attract(held[t], source, softening, pulls[t]);
  }

  __device__ __forceinline__ void write(real *accelerations, int n, bool add) const {
#pragma unroll
    for (int t = 0; t < TARGETS; t++) {
      const int i = first + t * BLOCK;
      if (i >= n) break;
      if (add) {
        atomicAdd(accelerations + i, pulls[t].x);
        atomicAdd(accelerations + n + i, pulls[t].y);
        atomicAdd(accelerations + 2 * n + i, pulls[t].z);
      } else {
        store(accelerations, n, i, pulls[t]);
      }
    }
  }
};
