// `vec`: as many `real` lanes as this CPU's widest vector holds. It takes C's arithmetic operators.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define LANES (VECTOR_BYTES * 8 / WIDTH)
#define UNROLLED _Pragma("GCC unroll 64")

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

static inline vec load(const real *from) { return *(const unaligned_vec *)from; }
static inline void store(real *to, vec value) { *(unaligned_vec *)to = value; }
static inline vec splat(real value) { return value - (vec){0}; }

static inline real sum_lanes(vec value) {
  real sum = 0;
  for (int lane = 0; lane < LANES; lane++) sum += value[lane];
  return sum;
}

// Inline assembly stands in for <immintrin.h>, which takes longer to compile than most cells to run.
#if defined(__AVX__)
// Hides a value from the optimiser, so that it keeps a chain of multiply-adds as written.
static inline vec opaque(vec value) { __asm__("" : "+v"(value)); return value; }
// A store past the caches, to an aligned address. Call stream_fence() after a thread's last one.
static inline void stream(real *to, vec value) { __asm__("vmovntps %1, %0" : "=m"(*(vec *)to) : "v"(value)); }
static inline void stream_fence(void) { __asm__ volatile("sfence" ::: "memory"); }
#else
#if defined(__aarch64__)
static inline vec opaque(vec value) { __asm__("" : "+w"(value)); return value; }
#else
static inline vec opaque(vec value) { return value; }
#endif
static inline void stream(real *to, vec value) { store(to, value); }
static inline void stream_fence(void) {}
#endif

// 1 / sqrt(x) for x > 0, to a few units in the last place: the CPU's estimate, then Newton's method.
// C23 gave the name to <math.h>. That is included above, so the macro renames only the calls that follow.
#undef rsqrt
#define rsqrt vector_rsqrt
static inline vec rsqrt(vec x) {
  vec y;
#if defined(__AVX512F__) && WIDTH == 32
  __asm__("vrsqrt14ps %1, %0" : "=v"(y) : "v"(x));
  const int refinements = 1;
#elif defined(__AVX512F__)
  __asm__("vrsqrt14pd %1, %0" : "=v"(y) : "v"(x));
  const int refinements = 2;
#elif defined(__AVX__) && WIDTH == 32
  __asm__("vrsqrtps %1, %0" : "=x"(y) : "x"(x));
  const int refinements = 1;
#elif defined(__aarch64__) && WIDTH == 32
  __asm__("frsqrte %0.4s, %1.4s" : "=w"(y) : "w"(x));
  const int refinements = 2;
#elif defined(__aarch64__)
  __asm__("frsqrte %0.2d, %1.2d" : "=w"(y) : "w"(x));
  const int refinements = 3;
#else
  for (int lane = 0; lane < LANES; lane++) y[lane] = 1 / sqrt(x[lane]);
  const int refinements = 0;
#endif
  for (int step = 0; step < refinements; step++) y = opaque(y * (real)-0.5) * (opaque(x * y) * y - 3);
  return y;
}
