#include "../_plain/portable.h"

enum { TAPS = 2 * RADIUS + 1 };

FUNCTION real weighted_sum(const real *grid, const real *weights, int n, int i, int j) {
  real total = 0;
  UNROLLED for (int dy = 0; dy < TAPS; dy++) UNROLLED for (int dx = 0; dx < TAPS; dx++) {
    const int y = i + dy - RADIUS, x = j + dx - RADIUS;
    if (0 <= y && y < n && 0 <= x && x < n) total += weights[dy * TAPS + dx] * grid[(long long)y * n + x];
  }
  return total;
}
