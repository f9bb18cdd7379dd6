#include "../_plain/portable.h"

FUNCTION real row_times_column(const real *a, const real *b, int n, int i, int j) {
  real total = 0;
  for (int k = 0; k < n; k++) total += a[(long long)i * n + k] * b[(long long)k * n + j];
  return total;
}
