#include "../_plain/portable.h"

void run(int64_t n, real a, const real *restrict x, real *restrict y) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) {
    real v = x[i];
    UNROLLED for (int step = 0; step < DEPTH; step++) v = a * v + y[i];
    y[i] = v;
  }
}
