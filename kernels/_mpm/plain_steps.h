#include <stdlib.h>

#include "plain_scatter.h"

void run(int64_t side, const real *restrict before, real *restrict state) {
  (void)side;
  static real *grid;
  if (!grid) grid = malloc(sizeof(real) * NODES * ROW);
#pragma omp parallel for
  for (int k = 0; k < COUNT * RECORD; k++) state[k] = before[k];
  for (int step = 0; step < STEPS; step++) {
    scatter(state, grid);
#pragma omp parallel for
    for (int node = 0; node < NODES; node++) update_node(grid, node);
#pragma omp parallel for
    for (int p = 0; p < COUNT; p++) gather_particle(grid, state + p * RECORD);
  }
}
