#include <stdint.h>

#define PRAGMA(text) _Pragma(#text)
#define UNROLL(factor) PRAGMA(GCC unroll factor)

#if LANES == 1
typedef float vec;
#else
typedef float vec __attribute__((vector_size(4 * LANES), may_alias));
#endif

// A function of its own, so that its listing holds no loop but the one under study.
__attribute__((noinline)) void kernel(unsigned item, const float *restrict x, const float *restrict y,
                                      float *restrict out) {
#include "loop.h"
}

void run(int64_t n, const float *x, const float *y, float *out) {
#pragma omp parallel for schedule(static)
  for (unsigned item = 0; item < ITEMS; item++) kernel(item, x, y, out);
}
