#include <stdint.h>

void run(int64_t n, real value, real *out) {
#pragma omp parallel for
  for (int64_t i = 0; i < n; i++) out[i] = value;
}
