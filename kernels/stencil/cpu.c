// search TILE: 0 4
// search STREAM: 1 0
// search SERIAL: 0 1
#define RADIUS 1
#include "../_window/window.h"

static inline vec add_tap(vec sum, vec values, const real *weights, int dy, int dx) {
  return dy == 1 || dx == 1 ? sum + (real)0.2 * values : sum;
}

// On a small grid most vectors are at an edge, and this loop, shorter even than rows.h's, wins.
// A row's last vectors overlap.
static void by_rows(int64_t n, const real *restrict grid, real *restrict out) {
  for (int64_t y = 0; y < n; y++) {
    const real *row = grid + y * n, *above = y ? row - n : row, *below = y < n - 1 ? row + n : row;
    const real fifth = 0.2, up = y ? fifth : 0, down = y < n - 1 ? fifth : 0;
    real *means = out + y * n;
    means[0] = up * above[0] + down * below[0] + fifth * (row[0] + row[1]);
    for (int64_t at = 1; at < n - 1; at += LANES) {
      const int64_t x = at + LANES < n ? at : n - 1 - LANES;
      const vec across = load(row + x - 1) + load(row + x) + load(row + x + 1);
      store(means + x, up * load(above + x) + down * load(below + x) + fifth * across);
    }
    means[n - 1] = up * above[n - 1] + down * below[n - 1] + fifth * (row[n - 2] + row[n - 1]);
  }
}

void run(int64_t n, const real *grid, real *out) {
  const real unused_weights[TAPS * TAPS] = {0};
  if (SERIAL && !TILE && n >= LANES + 2) by_rows(n, grid, out);
  else sweep(n, grid, unused_weights, out);
}
