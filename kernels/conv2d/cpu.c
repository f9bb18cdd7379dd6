// search TILE: 0 4
// search STREAM: 1 0
// search SERIAL: 0 1
#include "../_window/window.h"

static inline vec add_tap(vec sum, vec values, const real *weights, int dy, int dx) {
  return sum + weights[dy * TAPS + dx] * values;
}

void run(int64_t n, const real *grid, const real *weights, real *out) { sweep(n, grid, weights, out); }
