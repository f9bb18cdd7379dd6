// CHAINS independent vectors are in flight, which hides the latency of dependent multiply-adds.
// search CHAINS: 8 4 12
// search SERIAL: 0 1
#include <kernelsweep/simd.h>

#include "../_lanes/team.h"

enum { STEP = CHAINS * LANES, AHEAD = 2048 / sizeof(real) };

void run(int64_t n, real a, const real *x, real *y) {
  const int64_t whole = n / STEP * STEP;
  OMP(parallel for schedule(static))
  for (int64_t i = 0; i < whole; i += STEP) {
    vec v[CHAINS], addend[CHAINS];
    UNROLLED for (int c = 0; c < CHAINS; c++) {
      // A long nest fills the core's window, so it would not reach the next loads by itself.
      if (DEPTH > 2) __builtin_prefetch(x + i + c * LANES + AHEAD), __builtin_prefetch(y + i + c * LANES + AHEAD);
      v[c] = load(x + i + c * LANES);
      addend[c] = load(y + i + c * LANES);
    }
    for (int step = 0; step < DEPTH; step++) UNROLLED for (int c = 0; c < CHAINS; c++) v[c] = a * v[c] + addend[c];
    UNROLLED for (int c = 0; c < CHAINS; c++) store(y + i + c * LANES, v[c]);
  }
  for (int64_t i = whole; i < n; i++) {
    real v = x[i];
    for (int step = 0; step < DEPTH; step++) v = a * v + y[i];
    y[i] = v;
  }
}
