#include <tgmath.h>

// The arguments are the size, the spec's inputs and then its outputs.
void run(int64_t n, const real *x, const real *y, real *length) {
#pragma omp parallel for simd
  for (int64_t i = 0; i < n; i++) length[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
}
