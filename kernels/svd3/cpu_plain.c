#include "plain.h"

void run(int64_t n, const real *restrict matrices, real *restrict u, real *restrict s, real *restrict vt) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) decompose(matrices + i, u + i, s + i, vt + i, n);
}
