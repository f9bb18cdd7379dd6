// Each thread reads STREAMS distant parts at once, which keeps more prefetch streams busy.
// search STREAMS: 4 2 8
// search SERIAL: 0 1
#include <kernelsweep/simd.h>

#include "../_lanes/team.h"

void run(int64_t n, const real *x, real *total) {
  const int64_t part = n / (STREAMS * LANES) * LANES;
  real sum = 0;
  OMP(parallel reduction(+ : sum))
  {
    vec sums[STREAMS] = {0};
    OMP(for schedule(static) nowait)
    for (int64_t i = 0; i < part; i += LANES)
      UNROLLED for (int s = 0; s < STREAMS; s++) sums[s] += load(x + s * part + i);
    UNROLLED for (int s = 0; s < STREAMS; s++) sum += sum_lanes(sums[s]);
  }
  for (int64_t i = STREAMS * part; i < n; i++) sum += x[i];
  *total = sum;
}
