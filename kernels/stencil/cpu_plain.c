#include "plain.h"

void run(int64_t n, const real *restrict grid, real *restrict out) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[i * n + j] = mean_around(grid, n, i, j);
}
