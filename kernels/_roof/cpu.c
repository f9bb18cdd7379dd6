// Each thread works through STREAMS distant parts at once; the best number depends on the pattern.
// search STREAMS: 1 2 4 8
#include <kernelsweep/simd.h>

enum { CHAINS = 12 };

void run(int64_t size, real a, const real *x, const real *y, real *out) {
#if FMA
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < COUNT; i += CHAINS * LANES) {
    vec v[CHAINS];
    UNROLLED for (int c = 0; c < CHAINS; c++) v[c] = load(x + i + c * LANES);
    for (int step = 0; step < STEPS; step++) UNROLLED for (int c = 0; c < CHAINS; c++) v[c] = opaque(a * v[c] + opaque(splat(a)));
    UNROLLED for (int c = 0; c < CHAINS; c++) store(out + i + c * LANES, v[c]);
  }
#elif CACHE
  typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES), may_alias));
  uint32_t total = 0;
#pragma omp parallel reduction(+ : total)
  {
    words sums[8] = {0};
#pragma omp for schedule(static) nowait
    for (int pass = 0; pass < PASSES; pass++) {
      const words *from = (const words *)x;
      __asm__ volatile("" : "+r"(from));  // so that no pass can take another's sum
      for (int i = 0; i < BYTES / VECTOR_BYTES; i += 8) UNROLLED for (int s = 0; s < 8; s++) sums[s] += from[i + s];
    }
    UNROLLED for (int s = 1; s < 8; s++) sums[0] += sums[s];
    for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) total += sums[0][lane];
  }
  memcpy(out, &total, sizeof total);
#else
  real total = 0;
#pragma omp parallel reduction(+ : total)
  {
    vec sums[STREAMS] = {0};
#pragma omp for schedule(static) nowait
    for (int64_t first = 0; first < COUNT / STREAMS; first += LANES) UNROLLED for (int s = 0; s < STREAMS; s++) {
      const int64_t i = s * (COUNT / STREAMS) + first;
#if READ
      sums[s] += load(x + i);
#elif WRITE
      stream(out + i, splat(a));
#elif UPDATE
      store(out + i, a * load(out + i));
#elif COPY
      stream(out + i, load(x + i));
#else
      stream(out + i, a * load(x + i) + load(y + i));
#endif
    }
    stream_fence();
    UNROLLED for (int s = 0; s < STREAMS; s++) total += sum_lanes(sums[s]);
  }
#if READ
  *out = total;
#endif
#endif
}
