// search TILE: 0 4
#define RADIUS 1
#include "../_window/window.h"

static inline vec add_tap(vec sum, vec values, const real *weights, int dy, int dx) {
  return dy == 1 || dx == 1 ? sum + (real)0.2 * values : sum;
}

void run(int64_t n, const real *grid, real *out) { sweep(n, grid, NULL, out); }
