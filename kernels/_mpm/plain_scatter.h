#include "plain.h"

static void scatter(const real *restrict state, real *restrict grid) {
#pragma omp parallel for
  for (int k = 0; k < NODES * ROW; k++) grid[k] = 0;
#pragma omp parallel for
  for (int p = 0; p < COUNT; p++) scatter_particle(state + p * RECORD, grid);
}
