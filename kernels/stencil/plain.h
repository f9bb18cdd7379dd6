#include "../_plain/portable.h"

FUNCTION real mean_around(const real *grid, int n, int i, int j) {
  const real *centre = grid + (long long)i * n + j;
  real total = *centre;
  if (i > 0) total += centre[-n];
  if (i < n - 1) total += centre[n];
  if (j > 0) total += centre[-1];
  if (j < n - 1) total += centre[1];
  return (real)0.2 * total;
}
