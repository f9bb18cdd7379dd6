#include "plain.h"

void run(int64_t n, const real *restrict a, const real *restrict b, real *restrict c) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[i * n + j] = row_times_column(a, b, n, i, j);
}
