// Lets a plain kernel's arithmetic be written once, for C and for CUDA. UNROLLED stands where Taichi has ti.static.
#pragma once

#ifdef __CUDACC__
#define FUNCTION __device__ inline
#define UNROLLED _Pragma("unroll")

FUNCTION long long thread_number() { return (long long)blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION unsigned thread_count() { return gridDim.x * blockDim.x; }
// Taichi's parallel loop: the grid is capped, and a thread takes every iteration that is a whole grid further on.
#define PARALLEL_FOR(i, count) for (long long i = thread_number(); i < (count); i += thread_count())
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
