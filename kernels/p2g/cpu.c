// Particles are sorted by tile, and tiles that share no node are scattered side by side.
#define PITCH SIDE
#include "../_mpm/transfer.h"

void run(int64_t n, const real *particles, real *grid) {
  (void)n;
#pragma omp parallel
  {
#pragma omp for schedule(static) nowait
    for (int plane = 0; plane < SIDE; plane++) memset((quad *)grid + plane * SIDE * SIDE, 0, SIDE * SIDE * sizeof(quad));
    sort_by_tile(particles);
    EACH_BATCH(first, count) {
      motion states[BATCH];
      quad places[BATCH];
      read_batch(particles, first, count, states);
      scatter(states, count, places, (quad *)grid);
    }
  }
}
