// A 3 x 3 window a row at a time, with ordinary stores.
#pragma once

#define INLINED static inline __attribute__((always_inline))

// The sums of the points from `x` on, or of that one alone in lane 0. `up` and `down`: such a row exists.
INLINED vec sums_at(int64_t n, const real *row, const real *weights, int64_t x, int up, int down, int alone) {
  vec sum = splat(0);
  UNROLLED for (int dy = 0; dy < TAPS; dy++) UNROLLED for (int dx = 0; dx < TAPS; dx++) {
    const int64_t column = x + dx - 1, at = (dy - 1) * n + column;
    if ((dy == 0 && !up) || (dy == 2 && !down) || (alone && (column < 0 || column >= n))) continue;
    sum = add_tap(sum, alone ? splat(row[at]) : load(row + at), weights, dy, dx);
  }
  return sum;
}

INLINED void sweep_row(int64_t n, const real *row, const real *weights, real *out, int up, int down) {
  const int64_t last = n - 1 - LANES;  // this vector overlaps the one before it
  if (last < 1) {
    for (int64_t x = 0; x < n; x++) out[x] = sums_at(n, row, weights, x, up, down, 1)[0];
    return;
  }
  out[0] = sums_at(n, row, weights, 0, up, down, 1)[0];
  for (int64_t x = 1; x < last; x += LANES) store(out + x, sums_at(n, row, weights, x, up, down, 0));
  store(out + last, sums_at(n, row, weights, last, up, down, 0));
  out[n - 1] = sums_at(n, row, weights, n - 1, up, down, 1)[0];
}

static void sweep(int64_t n, const real *in, const real *weights, real *out) {
  OMP(parallel)
  {
    real own[TAPS * TAPS];  // can stay in registers, while a vector store might change the caller's
    memcpy(own, weights, sizeof own);
    OMP(for schedule(static) nowait)
    for (int64_t y = 0; y < n; y++) {
      // Constants take the tests out of the inner rows.
      if (y > 0 && y < n - 1) sweep_row(n, in + y * n, own, out + y * n, 1, 1);
      else sweep_row(n, in + y * n, own, out + y * n, y > 0, y < n - 1);
    }
  }
}
