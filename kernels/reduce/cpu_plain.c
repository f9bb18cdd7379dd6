#include <stdint.h>

void run(int64_t n, const real *x, real *total) {
  real sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int64_t i = 0; i < n; i++) sum += x[i];
  *total = sum;
}
