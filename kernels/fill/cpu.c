// Streaming stores skip the read that an ordinary store makes before it overwrites a cache line.
// search STREAM: 1 0
// search SERIAL: 0 1
#include <kernelsweep/simd.h>

#include "../_lanes/team.h"

void run(int64_t n, real value, real *out) {
  const vec values = splat(value);
  const int64_t whole = n / LANES * LANES;
  OMP(parallel)
  {
    OMP(for schedule(static) nowait)
    for (int64_t i = 0; i < whole; i += LANES) {
      if (STREAM) stream(out + i, values);
      else store(out + i, values);
    }
    stream_fence();
  }
  for (int64_t i = whole; i < n; i++) out[i] = value;
}
