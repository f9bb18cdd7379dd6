// Lets a plain kernel's arithmetic be written once, for C and for CUDA. UNROLLED stands where Taichi has ti.static.
#pragma once

#ifdef __CUDACC__
#define FUNCTION __device__ inline
#define UNROLLED _Pragma("unroll")

FUNCTION long long thread_number() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION void atomic_add(real *sum, real term) { atomicAdd(sum, term); }
#else
#include <stdint.h>
#include <tgmath.h>
#define FUNCTION static inline
#define UNROLLED _Pragma("GCC unroll 256")

#undef rsqrt  // which only the newest C libraries have
#define rsqrt(x) (1 / sqrt(x))
FUNCTION void atomic_add(real *sum, real term) {
#pragma omp atomic
  *sum += term;
}
#endif
